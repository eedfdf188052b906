#pragma once

#include "core/search/budget.h"
#include "slay/run/run.h"

// A fair player of fights. It tries each move in imagined fights (imagine.h), which the heuristic
// plays to their end, and keeps the move that leaves the hero best off.
namespace slay::search {

// The imagined fights for one decision.
inline constexpr int kDefaultBudget = 200;

// A legal move in `run.combat`, which must not be over. The same view gives the same move.
// Of the run it reads only `act`, `floor` and `setup`, to know what HP and potions are still worth.
Move best_move(const Run& run, core::Budget budget);

}  // namespace slay::search
