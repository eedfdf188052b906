#pragma once

#include <functional>
#include <vector>

#include "slay/combat/combat.h"

namespace slay::live {

// Ways that a fight may have gone from `last` to what `shown` shows, by moves that nobody reported.
// A quick player makes several between two messages. `worlds` are `last` with its secrets drawn
// anew. Each gives the way that `likeness` rates highest, and the best of those comes first.
std::vector<Combat> after_unseen_moves(const std::vector<Combat>& worlds, const Combat& shown,
                                       const std::function<int(const Combat&)>& likeness);

}  // namespace slay::live
