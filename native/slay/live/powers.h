#pragma once

#include "slay/combat/creature.h"
#include "slay/live/ids.h"

namespace slay::live {

// In the listed order, which is the order that they act in.
void read_powers(const Json& powers, Player& player, Notes& notes);
// The monster has its id already. A card in Stasis is left to the caller.
void read_powers(const Json& powers, Monster& monster, Notes& notes);

// The listed power with this id, or nothing.
const Json& listed_power(const Json& creature, std::string_view id);

}  // namespace slay::live
