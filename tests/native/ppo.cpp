// Gives PPO's bookkeeping arrays of random sizes and values, and rows that may not exist.
#include <cmath>
#include <utility>

#include "core/ppo/adam.h"
#include "core/ppo/gather.h"
#include "core/ppo/tally.h"
#include "draws.h"

namespace {

using namespace core::ppo;
using driver::Draws;
using kernels::Size;

// Always of the size that is asked for, since the bindings check those. A value may still be wrong.
template <class Value>
std::vector<Value> own(Draws& draws, Size count, Size least, Size end) {
  const std::span<const Value> drawn = draws.values<Value>(count, least, end);
  std::vector<Value> values(count);
  std::copy_n(drawn.begin(), std::min(count, std::ssize(drawn)), values.begin());
  return values;
}

void try_gather(Draws& draws) {
  const Size stored = 1 + draws.below(30), count = draws.below(30);
  std::vector<std::vector<std::uint8_t>> arrays;
  std::vector<Column> columns;
  for (Size column = 1 + draws.below(3); column > 0; --column) {
    const std::size_t bytes = draws.below(draws.flag() ? 6 : 700);
    const std::size_t from = draws.about(stored), to = draws.about(count);
    const std::uint8_t* source =
        arrays.emplace_back(own<std::uint8_t>(draws, from * bytes, 0, 256)).data();
    columns.push_back({source, arrays.emplace_back(to * bytes).data(), bytes, from, to});
  }
  const kernels::Indices rows = draws.indices(count, 0, stored);
  gather(columns, rows);
  for (const Column& column : columns) {
    const std::size_t bytes = column.row_bytes;
    for (std::size_t at = 0; at < rows.size() * bytes; ++at) {
      driver::require(column.target[at] == column.source[rows[at / bytes] * bytes + at % bytes],
                      "a row was not copied");
    }
  }
}

void try_adam(Draws& draws) {
  const Size size = draws.below(80);
  std::vector<float> weights = own<float>(draws, size, -2, 3), mean(size), square(size);
  std::vector<float> gradient = own<float>(draws, size, -2, 3);
  if (size > 0 && draws.is_careless() && draws.flag()) gradient[draws.below(size)] = NAN;
  const std::vector<float> before = weights;
  float step = 0;
  const AdamParameter parameter{weights.data(), gradient.data(),
                                mean.data(),    square.data(),
                                &step,          weights.size(),
                                0.25,           0.9,
                                0.999,          1e-8};
  const bool taken = std::isfinite(clipped_adam_step({&parameter, 1}, 0.5f));
  driver::require(taken || draws.is_careless(), "a finite gradient was refused");
  driver::require(step == taken && !(taken && !all_finite(gradient)), "a wrong step was taken");
  for (Size at = 0; at < size; ++at) {
    // Adam's first step is the rate, against the gradient.
    const float move = taken ? 0.25f * ((gradient[at] < 0) - (gradient[at] > 0)) : 0;
    driver::require(std::abs(weights[at] - (before[at] + move)) < 1e-3, "a weight moved wrongly");
  }
}

void try_tally(Draws& draws) {
  const std::size_t slots = draws.below(9), terms = draws.below(4), stat_count = draws.below(4);
  const auto flags = [&] { return own<std::uint8_t>(draws, slots, 0, 2); };
  const auto floats = [&](std::size_t each) { return own<float>(draws, slots * each, -2, 3); };
  const auto rewards = floats(1), reward_terms = floats(terms), stats = floats(stat_count);
  const auto terminated = flags(), truncated = flags(), failed = flags(), game_over = flags();
  const auto elapsed = own<std::int32_t>(draws, slots, 0, 9);
  const auto outcomes = own<std::int8_t>(draws, slots, -1, 2);
  auto returns = own<double>(draws, slots, -2, 3), earlier = own<double>(draws, slots, -2, 3);
  auto lengths = own<std::int64_t>(draws, slots, 0, 99);
  auto totals = floats(terms);
  std::vector<double> episodes;
  const StepCounts counts = tally_step(
      {slots, terms, stat_count, rewards.data(), reward_terms.data(), stats.data(), elapsed.data(),
       terminated.data(), truncated.data(), failed.data(), game_over.data(), outcomes.data(),
       returns.data(), earlier.data(), lengths.data(), totals.data()},
      flags().data(), episodes);
  std::size_t ended = 0;
  for (std::size_t slot = 0; slot < slots; ++slot) ended += terminated[slot] || truncated[slot];
  driver::require(std::cmp_equal(counts.ended, ended) &&
                      episodes.size() == ended * (kEpisodeFields + terms + stat_count),
                  "the episodes that ended were miscounted");
}

// Only the gather takes indices, so only it can refuse.
void try_all(Draws& draws) {
  try_adam(draws);
  try_tally(draws);
  try_gather(draws);
}

}  // namespace

int main(int count, char** arguments) {
  const std::int64_t actions = driver::actions_wanted(count, arguments);
  driver::try_draws({try_all}, std::max<std::int64_t>(actions / 500, 500));
  driver::report_clean("ppo", actions);
}
