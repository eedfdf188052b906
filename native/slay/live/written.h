#pragma once

#include "slay/live/ids.h"
#include "slay/run/run.h"

// A position that a player has written down. `state` is a `game_state` of the mod's, as
// envs/slay/positions/ makes it: fields may be left out, and some that the mod lacks are there.
// What it cannot stand for throws Unreadable.
namespace slay::live {

void read_written(const Json& state, Run& run, Notes& notes);

// Its fight. `run` holds its progress.
void read_written_fight(const Json& fight, const Json& state, Run& run, Notes& notes);

}  // namespace slay::live
