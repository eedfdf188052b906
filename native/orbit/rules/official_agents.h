// The agents that come with Kaggle's engine, launch for launch.
#pragma once

#include "orbit/rules/python_random.h"
#include "orbit/rules/state.h"

namespace orbit {

// Sends half of each garrison of 40 or more at the nearest outer planet that is not its own.
Launches starter_launches(const State& state, int seat);

// Sends the same halves in random directions. `random` stands for Python's global generator.
Launches random_launches(const State& state, int seat, PythonRandom& random);

inline Launches noop_launches(const State&, int) {
  Launches none;
  return none;
}

}  // namespace orbit
