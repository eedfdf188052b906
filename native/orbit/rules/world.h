// What the seed decides: the planets, and the comets that visit them.
#pragma once

#include "orbit/rules/python_random.h"
#include "orbit/rules/state.h"

namespace orbit {

// A neutral planet at the start of a game, with its orbit worked out.
Planet make_planet(Point at, double radius, int ships, int production);

// Fills the empty `state.planets`.
void draw_planets(State& state, PythonRandom& random);

// Whether comets arrive in the tick that leads to `step`: 50, 150, and so on to 450.
constexpr bool comets_due(int step) {
  constexpr int kFirst = 50, kEvery = 100, kLast = 450;
  return step % kEvery == kFirst && step <= kLast;
}

// Adds the four comets that the seed sends in this tick, unless no clear path turns up.
void draw_comets(State& state);

// A neutral comet, waiting off the board for its first move.
Planet make_comet(int ships);

}  // namespace orbit
