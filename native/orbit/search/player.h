// The search of one position, for a caller that answers through a C function.
#pragma once

#include <cstdint>

#include "orbit/search/problem.h"

namespace orbit::search {

// Scores the legal `(rows, bits)` pairs of `count` observations or, given no pairs, writes the
// return that each can expect. Returns 0, or anything else for a fault.
using Network = int (*)(int count, const env::Feature* features, int pairs,
                        const std::int64_t* rows, const std::int64_t* bits, float* answers);

struct Request {
  const State& state;
  const env::Memory& memory;  // As the last look at that state left it.
  int seat;
  env::Layout layout;
  core::search::GameRules rules;
  Lookahead lookahead;
};

// With no budget or no time, this is the policy's likeliest action.
env::Action best_action(const Request& request, Network network, core::Budget budget);

}  // namespace orbit::search
