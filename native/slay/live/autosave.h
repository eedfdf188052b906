#pragma once

#include "slay/live/ids.h"
#include "slay/run/run.h"

namespace slay::live {

// Rebuilds the screen that the game shows for an autosave. The file holds that screen only as a
// seed and counts of draws, so those are used to enter the one room, and then dropped.
//
// `state` is the hero and the place, as a `game_state` of the mod's. `save` has the autosave's own
// keys. Throws Unreadable.
void read_autosave(const Json& state, const Json& save, Run& run, Notes& notes);

}  // namespace slay::live
