#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <limits>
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
// of `simulate(candidate, sample)`. Each round shares out its part of the budget, and keeps the
// better half.
//
// Every candidate meets the same sample numbers. Draw a sample's hidden state from its number, and
// luck cancels between them. A sample that the budget cuts short is dropped, but for the first.
// Ties go to the earlier candidate, so list the likeliest first.
template <class Simulate>
Best best_by_halving(int candidates, Budget& budget, const Simulate& simulate,
                     int most_samples = std::numeric_limits<int>::max()) {
  struct Arm {
    int candidate;
    double total = 0;
    double latest = 0;
  };
  std::vector<Arm> arms;
  for (int candidate = 0; candidate < candidates; ++candidate) arms.push_back({candidate});
  int samples = 0;

  const auto sample_all = [&] {
    for (std::size_t done = 0; done < arms.size(); ++done) {
      if (budget.take()) {
        arms[done].latest = simulate(arms[done].candidate, samples);
        continue;
      }
      if (samples > 0 || done == 0) return false;
      arms.resize(done);
    }
    for (Arm& arm : arms) arm.total += arm.latest;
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

}  // namespace core
