#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include "core/game.h"
#include "core/seeds.h"

namespace core {

// What `evaluation.benchmark` can time of any game: whole episodes of random play, until there have
// been `count` steps. Returns how many there were.
template <Game G, bool Observed>
std::int64_t random_steps(const typename G::Options& options, std::int64_t count,
                          std::uint64_t seed) {
  Random random(seed);
  std::vector<typename G::Feature> features(feature_count<G>(options));
  const auto state = std::make_unique<typename G::State>();
  std::int64_t steps = 0;
  while (steps < count) {
    G::start(*state, options, random.next());
    int step = 0;
    for (; step < G::kDecisionCap && !G::episode_over(*state); ++step) {
      Actions<G> actions{};
      for (int seat = 0; seat < G::kSeats; ++seat) {
        if (!G::acts(*state, seat)) continue;
        actions[seat] = legal_mask<G>(*state, seat).sample(random);
        if constexpr (Observed) {
          std::ranges::fill(features, typename G::Feature{});
          G::observe(*state, seat, features.data());
        }
      }
      G::apply(*state, actions);
    }
    steps += std::max(step, 1);  // So that games which are over at once cannot loop for ever.
  }
  return steps;
}

}  // namespace core
