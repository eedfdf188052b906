#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "core/seeds.h"
#include "slay/env/combat_game.h"

namespace slay::env {

// The engine's work without a batch or Python round it, for evaluation.benchmark to time.
// Each call does at least `count` of its unit, and returns how many it did.
class Workloads {
 public:
  Workloads();

  // Decisions of random play. Setting up each fight and listing the legal moves are part of it.
  long starter_fights(long count);
  long act_two_fights(long count);
  long observed_fights(long count);  // the starter deck's, with an observation and a mask each

  long run_starts(long count);
  long heuristic_runs(long count);

 private:
  template <class Decide>
  long play(const std::vector<LoneFight>& fights, long count, const Decide& decide);
  long play_listed(const std::vector<LoneFight>& fights, long count);

  core::Random random_;
  Observation seen_{};
  std::unique_ptr<Run> run_ = std::make_unique<Run>();
  std::vector<LoneFight> starter_;  // every encounter of Act 1
  std::vector<LoneFight> act_two_;  // as the heuristic player meets them
};

}  // namespace slay::env
