#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/fixed_list.h"
#include "core/game.h"
#include "core/search/mcts.h"

// A search that knows only the rules: a tree over the legal actions, with random playouts. It suits
// short games with tens of actions. A larger game writes its own SearchProblem.
namespace core {

template <class G>
concept Resampled =
    Game<G> && requires(const typename G::State& seen, int seat, std::uint64_t seed) {
      // A state that fits all that the seat has seen, with the rest, and all luck to come, drawn
      // anew.
      { G::resample(seen, seat, seed) } -> std::same_as<typename G::State>;
    };

// Where seats move at once, the tree holds the move of one, the searcher's if it is among them, and
// the others play at random. So no seat answers a move that it could not have seen.
template <Resampled G>
class Playouts {
 public:
  struct State {
    typename G::State game;
    Random random;
    int steps_left = G::kDecisionCap;
  };
  using Move = typename G::Space::Action;
  static constexpr int kSeats = G::kSeats;

  Playouts(const typename G::State& real, int seat) : real_(real), seat_(seat) {}

  State sample(Random& random) const {
    const std::uint64_t seed = random.next();
    return {G::resample(real_, seat_, seed), Random(random.next())};
  }

  int mover(const State& state) const {
    if (state.steps_left == 0 || G::episode_over(state.game)) return kNoMover;
    for (int after = 0; after < kSeats; ++after) {
      if (const int seat = (seat_ + after) % kSeats; G::acts(state.game, seat)) return seat;
    }
    return kNoMover;
  }

  void moves(const State& state, std::vector<Move>& listed) const {
    legal_mask<G>(state.game, mover(state)).each([&](const Move& move) { listed.push_back(move); });
  }

  void play(State& state, const Move& move) const { step(state, mover(state), move); }

  // 1 for a win, 0 for a loss, and half for a draw or a game that was cut short.
  std::array<float, kSeats> evaluate(State& state, Random&) const {
    while (mover(state) != kNoMover) step(state, kNoMover, {});
    const bool over = state.steps_left > 0 && G::episode_over(state.game);
    std::array<float, kSeats> values;
    for (int seat = 0; seat < kSeats; ++seat) {
      values[seat] = static_cast<float>(1 + (over ? G::outcome(state.game, seat) : 0)) / 2;
    }
    return values;
  }

 private:
  static void step(State& state, int chooser, const Move& move) {
    Actions<G> actions{};
    for (int seat = 0; seat < kSeats; ++seat) {
      if (!G::acts(state.game, seat)) continue;
      actions[seat] = seat == chooser ? move : legal_mask<G>(state.game, seat).sample(state.random);
    }
    try {
      G::apply(state.game, actions);
      if (!G::episode_over(state.game)) --state.steps_left;
    } catch (const Overflow&) {
      state.steps_left = 0;
    }
  }

  const typename G::State& real_;
  int seat_;
};

// The search's luck follows from the seat's observation, so the same view gives the same action.
template <Game G>
Random luck_of_view(const typename G::State& state, int seat) {
  std::vector<typename G::Feature> features(G::kFeatures);
  G::observe(state, seat, features.data());
  std::uint64_t seed = 0;
  for (const std::byte each : std::as_bytes(std::span(features))) {
    seed = Random(seed + std::to_integer<std::uint64_t>(each)).next();
  }
  return Random(seed);
}

// The action of a seat that acts, after `simulations` playouts.
template <Resampled G>
typename G::Space::Action playout_search(const typename G::State& state, int seat,
                                         int simulations) {
  constexpr float kExploration = 0.7f;
  Playouts<G> problem(state, seat);
  Random random = luck_of_view<G>(state, seat);
  Budget budget(simulations);
  const auto best = Mcts<Playouts<G>>(kExploration).best(problem, budget, random);
  return best ? *best : legal_mask<G>(state, seat).sample(random);
}

}  // namespace core
