#pragma once

#include <cstdint>

// The engine's work with no batch or Python round it, for evaluation.benchmark to time. Each does
// at least `count` of its unit, and returns how many it did.
namespace slay::env::workloads {

// Decisions of random play. Setting up each fight and listing the legal moves are part of it.
std::int64_t starter_fights(std::int64_t count, std::uint64_t seed);  // every Act 1 encounter
std::int64_t act_two_fights(std::int64_t count, std::uint64_t seed);  // as the heuristic meets them
// The starter deck's fights, with an observation and a mask for each decision.
std::int64_t observed_fights(std::int64_t count, std::uint64_t seed);

std::int64_t run_starts(std::int64_t count, std::uint64_t seed);
std::int64_t heuristic_runs(std::int64_t count, std::uint64_t seed);

}  // namespace slay::env::workloads
