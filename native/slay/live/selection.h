#pragma once

#include <vector>

#include "slay/live/piles.h"

namespace slay::live {

// The task of a screen that has paused a fight, or None on any other screen.
Task task_of(const Json& state);

// Pauses `combat` on that task. `expected`, if not null, is paused on the same one, and supplies
// what is queued behind it. Returns, for each of Combat::choices(), its place in `choice_list` or
// -1.
std::vector<int> read_selection(const Json& state, Task task, const Combat* expected,
                                Serials& serials, Combat& combat, Notes& notes);

}  // namespace slay::live
