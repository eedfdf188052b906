#pragma once

#include "slay/run/run.h"

namespace slay {

// A legal choice on any screen but Combat and Over, made from what a player can see.
// Following it always gets to a fight or to the end of the run.
Choice heuristic_choice(const Run& run);

}  // namespace slay
