// The policy and its critic, which live in Python and are asked about many positions at once.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "orbit/env/observation.h"

namespace orbit::search {

// Scores the legal `(rows, bits)` pairs of `count` observations or, given no pairs, writes the
// result that each can expect. Returns 0, or anything else for a fault.
using Network = int (*)(int count, const env::Feature* features, int pairs,
                        const std::int64_t* rows, const std::int64_t* bits, float* answers);

// How much a policy likes each of a seat's choices: its logit less that of its planet's holding.
using Likings = std::array<float, env::kMaxChoices>;

class Adviser {
 public:
  explicit Adviser(Network network) : network_(network) {}

  // Adds a position to the next question. `choices` must last until that is answered.
  void add(const State& state, const env::Outlook& outlook, int seat, const env::Choices& choices);
  // Each answers the positions that were added, in order, and forgets them.
  std::vector<Likings> likings();
  std::vector<float> values();

 private:
  std::vector<float> ask(std::span<const std::int64_t> rows, std::span<const std::int64_t> bits);

  Network network_;
  std::vector<env::Observation> seen_;
  std::vector<const env::Choices*> choices_;
};

// Each planet's best liked order.
env::Action likeliest(const env::Choices& choices, const Likings& likings);

}  // namespace orbit::search
