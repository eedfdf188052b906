// Checks core::Batch on a toy game that has what Slay lacks: two seats that move at once, and an
// action whose second component depends on its first.

#include <cstdlib>
#include <memory>
#include <vector>

#include "core/action_space.h"
#include "core/batch.h"
#include "driver.h"

namespace {

// Each seat picks a digit, then one no greater. A sum of 13 overflows and one of 20 or more ends
// it.
struct Toy {
  using Space = core::ActionSpace<core::Component{5}, core::Component{70, 0}>;
  using Feature = std::int16_t;
  struct Options {};
  struct State {
    int sum = 0;
  };
  static constexpr int kSeats = 2;
  static constexpr int kFeatures = 1;
  static constexpr int kDecisionCap = 4;
  static constexpr std::array kTerms{"sum"};
  static constexpr std::array kStats{"sum"};
  static constexpr std::array kAgents{"first"};

  static void start(State& state, const Options&, std::uint64_t seed) { state.sum = seed % 4; }
  static bool acts(const State& state, int seat) { return seat == 0 || state.sum % 2 == 0; }
  static void legal(const State& state, int, Space::Mask& mask) {
    const std::uint16_t highest = state.sum % 5 == 0 ? 1 : 4;
    for (std::uint16_t first = 1; first <= highest; ++first) {
      for (std::uint16_t second = 1; second <= first; ++second) mask.allow({first, second});
    }
  }
  static void apply(State& state, const std::array<Space::Action, kSeats>& actions) {
    for (int seat = acts(state, 1) ? 1 : 0; seat >= 0; --seat) {
      if (actions[seat][1] > actions[seat][0] || actions[seat][1] == 0) std::abort();
      state.sum += actions[seat][0] + actions[seat][1];
    }
    if (state.sum == 13) throw core::Overflow("thirteen");
  }
  static int observe(const State& state, int, Feature* features) {
    features[0] = static_cast<Feature>(state.sum);
    return 0;
  }
  static std::array<float, 1> totals(const State& state, int) { return stats(state); }
  static bool episode_over(const State& state) { return state.sum >= 20; }
  static int outcome(const State& state, int seat) { return state.sum % 2 == seat ? 1 : -1; }
  static std::array<float, 1> stats(const State& state) { return {static_cast<float>(state.sum)}; }
  static Space::Action choose(const State&, int, int) { return {1, 1}; }
};

constexpr int kSlots = 100;
using Table = driver::Table<Toy, kSlots>;
using driver::require;

}  // namespace

int main(int count, char** arguments) {
  static_assert(Toy::Space::kMaskBits == 5 + 70 + 5 * 70);
  const auto actions = driver::actions_wanted(count, arguments);
  const core::Settings<Toy> settings{{}, {0.5f}, true};
  const auto alone = std::make_unique<Table>(1, settings);
  const auto threaded = std::make_unique<Table>(3, settings);
  long failures = 0, capped = 0, skipped = 0;
  for (long played = 0; played < actions; played += kSlots) {
    const std::vector before = alone->seen;
    alone->step();
    threaded->step();
    require(std::ranges::equal(alone->seen, threaded->seen), "threads change nothing");
    for (int slot = 0; slot < kSlots; ++slot) {
      const int gain = alone->seen[2 * slot] - before[2 * slot];
      require(alone->rewards[2 * slot + 1] == 0.5f * gain, "a seat that waits is paid too");
      require(alone->game_over[slot] != alone->acting[2 * slot], "a live slot has a seat acting");
      require(alone->game_over[slot] || alone->seen[2 * slot] % 5 != 0, "forced moves are played");
      require(!alone->failed[slot] || alone->batch.slot(slot).failure() == "thirteen", "the cause");
      failures += alone->failed[slot];
      capped += alone->truncated[slot] && !alone->failed[slot];
      skipped += alone->elapsed[slot] > 1;
    }
    alone->reset_ended();
    threaded->reset_ended();
  }
  require(failures > 0 && capped > 0 && skipped > 0, "every path was taken");
  driver::report_clean("batch_contract", actions);
}
