#pragma once

#include <vector>

#include "slay/live/ids.h"
#include "slay/run/run.h"

namespace slay::live {

// Puts the run on the page of an event that has two options or more; `choices_made` counts the
// earlier ones on this floor. Returns the engine's number for each of the game's options.
// Throws Unreadable for an event or a page that the engine lacks.
std::vector<int> read_event(const Json& state, int choices_made, Run& run);

// Likewise for the board of Match and Keep. Returns each listed card's place on it.
std::vector<int> read_board(const Json& state, int choices_made, Run& run);

}  // namespace slay::live
