// The plain C library that a Kaggle submission plays through. envs/orbit/deployed/session.py is its
// one caller. A function returns a count, or -1 and leaves the cause for `orbit_error`.
#pragma once

#include <cstdio>
#include <exception>
#include <stdexcept>

#include "core/library.h"
#include "orbit/env/choices.h"
#include "orbit/rules/python_random.h"

namespace orbit::library {

// One player's view of the position that it last read. Sessions share nothing.
struct Session {
  State state;
  env::Memory memory;
  env::Outlook outlook;
  env::Choices choices;
  env::Layout layout;
  PythonRandom random;
  int seat = -1;  // Until an observation has been read.
  char error[256] = "";
};

// Runs `work`, which returns a count, and keeps any exception from leaving the library.
int guarded(Session& session, auto work) noexcept {
  try {
    return work();
  } catch (const std::exception& error) {
    std::snprintf(session.error, sizeof session.error, "%s", error.what());
    return -1;
  }
}

// The same, for work that needs a position.
int on_position(Session& session, auto work) noexcept {
  return guarded(session, [&] {
    if (session.seat < 0) throw std::logic_error("no observation has been read");
    return work();
  });
}

// Writes planet, angle and ships for each launch. `moves` has room for kMaxPlanets of them.
inline int write_launches(const Launches& launches, double* moves) {
  for (const Launch& launch : launches) {
    *moves++ = launch.planet;
    *moves++ = launch.angle;
    *moves++ = launch.ships;
  }
  return launches.size();
}

}  // namespace orbit::library
