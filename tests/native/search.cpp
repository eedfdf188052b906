// The shared searches, on problems whose answers are known.

#include <cstdio>

#include "core/action_space.h"
#include "core/search/halving.h"
#include "core/search/mcts.h"
#include "core/search/playouts.h"
#include "driver.h"

namespace {

using driver::require;

// Take one to three stones, and win by taking the last. The winning move leaves a multiple of four.
struct Nim {
  static constexpr int kSeats = 2;
  struct State {
    int stones;
    int seat;
  };
  using Move = int;

  int stones;

  State sample(core::Random&) const { return {stones, 0}; }
  int mover(const State& state) const { return state.stones > 0 ? state.seat : core::kNoMover; }
  void moves(const State& state, std::vector<Move>& out) const {
    for (int take = 1; take <= std::min(3, state.stones); ++take) out.push_back(take);
  }
  void play(State& state, Move take) const { state = {state.stones - take, 1 - state.seat}; }
  std::array<float, kSeats> evaluate(State& state, core::Random& random) const {
    while (state.stones > 0) play(state, 1 + random.below(std::min(3, state.stones)));
    return {static_cast<float>(state.seat), static_cast<float>(1 - state.seat)};
  }
};

void tree_search_solves_nim() {
  core::Mcts<Nim> tree(0.7f);
  core::Random random(1);
  for (const int stones : {1, 2, 3, 5, 6, 7, 9, 10, 11}) {
    Nim nim{stones};
    core::Budget budget(4000);
    require(tree.best(nim, budget, random) == stones % 4, "the tree missed Nim's winning move");
  }
  Nim nim{5};
  core::Budget none(0);
  require(!tree.best(nim, none, random), "the tree moved with no budget");
}

// Seat 0 stops, for a draw, or bets on a hidden coin: it wins one time in four. Or it names a pair
// of numbers while seat 1 shows one of three, and wins with (2, 1) unless seat 1 shows 0.
struct Wager {
  using Space = core::ActionSpace<core::Component{3}, core::Component{2, 0}>;
  using Feature = std::uint8_t;
  struct Options {};
  struct State {
    bool lucky, may_name;
    bool over = false;
    int result = 0;
  };
  static constexpr int kSeats = 2, kFeatures = 1, kDecisionCap = 1;
  static constexpr std::array kTerms{"win"}, kStats{"none"};
  static constexpr Space::Action kBet{0, 0}, kStop{1, 0}, kPair{2, 1};

  static void start(State&, const Options&, std::uint64_t) {}
  static bool acts(const State& state, int) { return !state.over; }
  static void legal(const State& state, int seat, Space::Mask& mask) {
    for (const Space::Action& action : {kBet, kStop, Space::Action{2, 0}}) mask.allow(action);
    if (seat == 0 && state.may_name) mask.allow(kPair);
  }
  static void apply(State& state, const core::Actions<Wager>& actions) {
    const bool won = actions[0] == kPair ? actions[1][0] != 0 : actions[0] == kBet && state.lucky;
    state.result = actions[0] == kStop ? 0 : won ? 1 : -1;
    state.over = true;
  }
  static int observe(const State&, int, Feature*) { return 0; }
  static std::array<float, 1> totals(const State&, int) { return {}; }
  static bool episode_over(const State& state) { return state.over; }
  static int outcome(const State& state, int seat) {
    return seat == 0 ? state.result : -state.result;
  }
  static std::array<float, 1> stats(const State&) { return {}; }
  static Space::Action choose(const State&, int, int) { return kStop; }
  static State resample(const State& state, int, std::uint64_t seed) {
    return {seed % 4 == 0, state.may_name};
  }
};

void playouts_see_neither_hidden_luck_nor_a_move_made_at_once() {
  const auto searched = [](Wager::State state) {
    return core::playout_search<Wager>(state, 0, 2000);
  };
  require(searched({true, false}) == Wager::kStop, "the search bet on a coin that it cannot see");
  require(searched({false, true}) == Wager::kPair, "the search feared an answer to a hidden move");
}

void halving_sees_through_shared_luck() {
  for (int candidates = 2; candidates <= 20; ++candidates) {
    for (int simulations = 0; simulations <= 100; ++simulations) {
      int used = 0;
      core::Budget budget(simulations);
      const auto best = core::best_by_halving(candidates, budget, [&](int candidate, int sample) {
        ++used;
        return candidate + 1000.0 * core::Random(sample).below(1000);
      });
      require(used <= simulations, "halving overspent");
      require(best.candidate == std::max(std::min(candidates, simulations) - 1, 0),
              "halving missed the best of the candidates that it could try");
    }
  }
}

void halving_keeps_to_its_limits() {
  int used = 0;
  const auto flat = [&](int, int) { return ++used * 0.0; };
  core::Budget late(100, 0.0);
  require(core::best_by_halving(5, late, flat).samples == 0 && used == 0, "a deadline was missed");
  core::Budget plenty(100);
  require(core::best_by_halving(5, plenty, flat, 2).candidate == 0, "a tie did not go first");
  require(used == 10, "the limit on samples was not kept");
}

}  // namespace

int main() {
  tree_search_solves_nim();
  playouts_see_neither_hidden_luck_nor_a_move_made_at_once();
  halving_sees_through_shared_luck();
  halving_keeps_to_its_limits();
  std::puts("search: passed");
}
