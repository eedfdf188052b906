#pragma once

#include <string>
#include <vector>

#include "civ/rules/world.h"

namespace civ {

// By the value of an action's second component, as "attack" or "build archer".
std::vector<std::string> order_names();

// The map, the realm and the decision at hand, as far as `seat` knows them.
template <class M>
std::string describe(const World<M>& world, int seat);

// What each piece on offer is, as "archer at 3,4 (12 HP)".
template <class M>
std::vector<std::string> describe_pieces(const World<M>& world);

}  // namespace civ
