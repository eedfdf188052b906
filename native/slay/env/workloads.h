#pragma once

#include <cstdint>

#include "slay/content/character.h"

// The engine's work with no batch or Python round it, for evaluation.benchmark to time. Each does
// at least `count` of its unit, and returns how many it did.
namespace slay::env::workloads {

// Decisions of random play, with setting up each fight and listing the legal moves: in every Act 1
// encounter with the starter deck, and in Act 2's as the heuristic meets them.
std::int64_t starter_fights(std::int64_t count, std::uint64_t seed, Character character);
std::int64_t act_two_fights(std::int64_t count, std::uint64_t seed, Character character);
// The starter deck's fights, with an observation and a mask for each decision.
std::int64_t observed_fights(std::int64_t count, std::uint64_t seed, Character character);

std::int64_t run_starts(std::int64_t count, std::uint64_t seed, Character character);
std::int64_t heuristic_runs(std::int64_t count, std::uint64_t seed, Character character);

}  // namespace slay::env::workloads
