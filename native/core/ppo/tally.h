// Adds up the episodes of a batch with one seat.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace core::ppo {

inline bool all_finite(std::span<const float> values) {
  constexpr std::uint32_t kExponent = 0x7f800000, kLeastExponent = 0x00800000;
  std::uint32_t carries = 0;  // Only an exponent of all ones carries into the sign.
  for (const float value : values) {
    carries |= (std::bit_cast<std::uint32_t>(value) & kExponent) + kLeastExponent;
  }
  return carries >> 31 == 0;
}

// The arrays of envs/buffers.py that are read, and then the totals of the episodes under way.
struct TallyArrays {
  std::size_t slots = 0, terms = 0, stat_count = 0;
  const float *rewards, *reward_terms, *stats;
  const std::int32_t* elapsed;
  const std::uint8_t *terminated, *truncated, *failed, *game_over;
  const std::int8_t* outcomes;
  double *returns, *earlier_returns;
  std::int64_t* lengths;
  float* term_totals;
};

struct StepCounts {
  std::int64_t moves = 0, ended = 0, truncated = 0, failed = 0;
};

// An episode's row has these numbers, in the order of `Episodes`, and then its terms and stats.
inline constexpr std::size_t kEpisodeFields = 6;

// Takes a step's results, and appends a row to `episodes` for each episode that it ended.
inline StepCounts tally_step(const TallyArrays& in, const std::uint8_t* decided,
                             std::vector<double>& episodes) {
  StepCounts counts;
  for (std::size_t at = 0; at < in.slots * in.terms; ++at)
    in.term_totals[at] += in.reward_terms[at];
  for (std::size_t slot = 0; slot < in.slots; ++slot) {
    double& paid = in.returns[slot] += in.rewards[slot];
    // Unsigned, since a saved length may be any number.
    const std::uint64_t length =
        static_cast<std::uint64_t>(in.lengths[slot]) + (decided[slot] != 0);
    in.lengths[slot] = static_cast<std::int64_t>(length);
    counts.moves += in.elapsed[slot];
    if (!in.terminated[slot] && !in.truncated[slot]) continue;

    const bool truncated = !in.terminated[slot], game_over = in.game_over[slot];
    const double game_return = in.earlier_returns[slot] + paid;
    float* terms = in.term_totals + slot * in.terms;
    const float* stats = in.stats + slot * in.stat_count;
    episodes.insert(episodes.end(), {paid, static_cast<double>(length), 1.0 * in.outcomes[slot],
                                     1.0 * truncated, 1.0 * game_over, game_return});
    episodes.insert(episodes.end(), terms, terms + in.terms);
    episodes.insert(episodes.end(), stats, stats + in.stat_count);
    in.earlier_returns[slot] = game_over ? 0 : game_return;
    paid = 0;
    in.lengths[slot] = 0;
    std::fill_n(terms, in.terms, 0.0f);
    ++counts.ended;
    counts.truncated += truncated;
    counts.failed += in.failed[slot] != 0;
  }
  return counts;
}

}  // namespace core::ppo
