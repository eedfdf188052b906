#pragma once

#include <set>
#include <string>

#include "slay/live/ids.h"
#include "slay/run/run.h"

namespace slay::live {

// What a player remembers of the run, and the mod does not report on every screen.
struct RunMemory {
  int floor = -1, x = -1, y = -1;  // the latest step on the map, and the floor that it led to
  int cards_removed_in_shops = 0;
  std::uint8_t keys = 0;          // release 1.2.1 of the mod reports none
  std::set<std::string> bottled;  // by uuid
};

// By its symbol on the map, or the game's name for its class.
Room room_named(std::string_view name);

// The floor gives the row. The column is a guess, until the map is next shown.
void guess_place(Run& run);

// The run at Neow whose pools, odds and streams every rebuilt one has.
const Run& fixed_run(Character character);

// Rebuilds all of a run but its screen: the hero, the map and the place on it. What is still to
// come (pools, odds and streams) is that of one fixed run, whatever the message's seed.
void read_progress(const Json& state, int final_act, const RunMemory& memory, Run& run,
                   Notes& notes);

}  // namespace slay::live
