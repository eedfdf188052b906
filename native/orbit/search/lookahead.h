// Search at play time: it tries changes to a policy's move, and keeps those that rollouts favour.
#pragma once

#include "core/search/budget.h"
#include "orbit/search/rollouts.h"

namespace orbit::search {

struct Lookahead {
  Rollout rollout;
  bool per_planet;  // Try other orders for one planet at a time, and join those that gain.
  bool joint;       // Try whole other moves.
  // The value that a move must gain, for each unit by which its log-probability is lower.
  float trust;
};

// A simulation is one rollout. With none to spend, this is the policy's likeliest action.
env::Action best_action(const Root& root, const Lookahead& settings, Network network,
                        core::Budget& budget);

}  // namespace orbit::search
