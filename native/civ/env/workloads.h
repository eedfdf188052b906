#pragma once

// What `evaluation.benchmark` times of Civ's agents.

#include <cstdint>

#include "civ/env/game.h"

namespace civ::workloads {

// Games with one of `G::kAgents` in the first seat, and the heuristic in the others.
template <class G, int Agent>
std::int64_t games(std::int64_t count, std::uint64_t seed) {
  core::Random random(seed);
  typename G::State world;
  for (std::int64_t game = 0; game < count; ++game) {
    for (G::start(world, {}, random.next()); !world.over();) {
      std::array<typename G::Action, G::kSeats> actions{};
      actions[world.seat] = G::choose(world, world.seat, world.seat == 0 ? Agent : 0);
      G::apply(world, actions);
    }
  }
  return count;
}

}  // namespace civ::workloads
