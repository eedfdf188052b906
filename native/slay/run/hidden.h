#pragma once

#include <cstdint>

#include "slay/run/run.h"

namespace slay {

// Draws anew all that a player cannot know of a run, but for what its fight hides: the seed and the
// streams, the fights, relics and maps to come, and what lies in a chest or an event. The result
// depends on none of those. The odds stay, since they follow from what has happened.
void redraw_future(Run& run, std::uint64_t seed);

}  // namespace slay
