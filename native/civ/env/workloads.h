#pragma once

// What `evaluation.benchmark` times. Each returns how many it did.

#include <cstdint>
#include <vector>

#include "civ/env/game.h"

namespace civ::workloads {

// Whole games of random play, until there have been `count` decisions.
template <class G, bool Observed>
long random_steps(long count, std::uint64_t seed) {
  core::Random random(seed);
  std::vector<typename G::Feature> features(G::kFeatures);
  typename G::State world;
  long steps = 0;
  while (steps < count) {
    for (G::start(world, {}, random.next()); !world.over(); ++steps) {
      typename G::Space::Mask mask;
      G::legal(world, world.seat, mask);
      if constexpr (Observed) {
        std::ranges::fill(features, 0);
        G::observe(world, world.seat, features.data());
      }
      std::array<typename G::Action, G::kSeats> actions{};
      actions[world.seat] = mask.sample(random);
      G::apply(world, actions);
    }
  }
  return steps;
}

// Games with one of `G::kAgents` in the first seat, and the heuristic in the others.
template <class G, int Agent>
long games(long count, std::uint64_t seed) {
  core::Random random(seed);
  typename G::State world;
  for (long game = 0; game < count; ++game) {
    for (G::start(world, {}, random.next()); !world.over();) {
      std::array<typename G::Action, G::kSeats> actions{};
      actions[world.seat] = G::choose(world, world.seat, world.seat == 0 ? Agent : 0);
      G::apply(world, actions);
    }
  }
  return count;
}

}  // namespace civ::workloads
