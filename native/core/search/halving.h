#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "core/search/budget.h"

namespace core {

struct Best {
  int candidate = 0;
  // Its mean over the samples that it was given, or 0 if there were none.
  double value = 0;
  int samples = 0;
};

// Sequential halving (Karnin, Koren and Somekh, 2013): the best of `candidates` moves, by the mean
// of their simulations. Each round shares out its part of the budget, and keeps the
// better half.
//
// Every candidate meets the same sample numbers. Draw a sample's hidden state from its number, and
// luck cancels between them. A sample that the budget cuts short is dropped, but for the first.
// Ties go to the earlier candidate, so list the likeliest first.
//
// `simulate_all(candidates, sample, values)` takes one simulation from the budget for each value
// that it writes, and returns how many it wrote.
template <class SimulateAll>
Best best_by_halving_together(int candidates, Budget& budget, const SimulateAll& simulate_all,
                              int most_samples = std::numeric_limits<int>::max()) {
  struct Arm {
    int candidate;
    double total = 0;
  };
  std::vector<Arm> arms;
  for (int candidate = 0; candidate < candidates; ++candidate) arms.push_back({candidate});
  std::vector<int> living;
  std::vector<double> values(arms.size());
  int samples = 0;

  const auto sample_all = [&] {
    living.clear();
    for (const Arm& arm : arms) living.push_back(arm.candidate);
    const std::size_t done =
        simulate_all(std::span<const int>(living), samples, std::span(values).first(arms.size()));
    if (done == 0 || (done < arms.size() && samples > 0)) return false;
    arms.resize(done);
    for (std::size_t at = 0; at < done; ++at) arms[at].total += values[at];
    return ++samples < most_samples;
  };

  for (bool more = true; more && arms.size() > 1; arms.resize((arms.size() + 1) / 2)) {
    const auto rounds = static_cast<int>(std::bit_width(arms.size() - 1));
    const int each = std::max(1, budget.left() / rounds / static_cast<int>(arms.size()));
    for (int taken = 0; more && taken < each; ++taken) more = sample_all();
    std::ranges::sort(arms, [](const Arm& a, const Arm& b) {
      return a.total != b.total ? a.total > b.total : a.candidate < b.candidate;
    });
  }
  if (samples == 0) return {};
  return {arms[0].candidate, arms[0].total / samples, samples};
}

// The same, with one `simulate(candidate, sample)` at a time.
template <class Simulate>
Best best_by_halving(int candidates, Budget& budget, const Simulate& simulate,
                     int most_samples = std::numeric_limits<int>::max()) {
  const auto in_turn = [&](std::span<const int> living, int sample, std::span<double> values) {
    std::size_t done = 0;
    for (; done < living.size() && budget.take(); ++done) {
      values[done] = simulate(living[done], sample);
    }
    return done;
  };
  return best_by_halving_together(candidates, budget, in_turn, most_samples);
}

}  // namespace core
