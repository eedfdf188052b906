#pragma once

#include <cstdint>

// Duels for evaluation.benchmark to time. Each plays whole rounds until it has done `count` turns,
// and returns how many it did.
namespace tank::workloads {

// Random intents that drive, turn all three parts and fire, each held for a few turns.
std::int64_t random_turns(std::int64_t count, std::uint64_t seed);
// Every pairing of the sample bots.
std::int64_t sample_turns(std::int64_t count, std::uint64_t seed);
// Random actions, with an observation and a mask for both seats on every turn.
std::int64_t observed_turns(std::int64_t count, std::uint64_t seed);

}  // namespace tank::workloads
