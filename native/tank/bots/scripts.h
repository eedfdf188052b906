#pragma once

#include <array>
#include <cstdint>

#include "tank/bots/driver.h"

// How six of Tank Royale's sample bots behave. Mathew Nelson and Flemming N. Larsen designed them.
namespace tank {

inline constexpr std::array kSampleNames{"walls",   "spin",    "crazy",
                                         "corners", "ramfire", "trackfire"};

// What sets a routine going. One can interrupt any that comes earlier in this list.
enum class Trigger : std::uint8_t { Start, Scan, Crash, Wall };

// What a routine waits for before its next step. A wait for anything takes at least a turn.
enum class Wait : std::uint8_t { Nothing, OneTurn, Arrival, BodyTurn, GunTurn, Finished };

// A routine's cause, and what it keeps between its steps.
struct Cue {
  Trigger trigger = Trigger::Start;
  int turn = 0;
  Point place{};  // this and the next two are of the other bot
  double energy = 0;
  bool rammed = false;
  double noted = 0;
};

// A bot's controls, and all that its routines share.
struct Cockpit : Driver {
  double arena_side = 0;  // the longer one
  double corner = 0;      // the heading on which `corners` sets off
  bool watchful = false;  // whether a scan holds the bot up
  int way = 1;
};

// Gives the commands of a routine's step, which counts from 0.
using Routine = Wait (*)(Cockpit& bot, Cue& cue, int step);
// By trigger, and null for one that the bot ignores.
using Script = std::array<Routine, 4>;

extern const std::array<Script, kSampleNames.size()> kScripts;

}  // namespace tank
