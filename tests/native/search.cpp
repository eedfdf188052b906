// The shared searches, on problems whose answers are known.

#include <cstdio>
#include <cstdlib>

#include "core/search/halving.h"
#include "core/search/mcts.h"

namespace {

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "search: %s\n", what);
  std::exit(1);
}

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
  halving_sees_through_shared_luck();
  halving_keeps_to_its_limits();
  std::puts("search: passed");
}
