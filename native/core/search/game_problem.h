#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <span>
#include <vector>

#include "core/fixed_list.h"
#include "core/game.h"
#include "core/search/search.h"

namespace core::search {

// How a game is played in the search's imagination.
struct GameRules {
  // By reward term, as the critic was trained. With none, there is no critic: the only reward is
  // the outcome, and a position's value is that of a random playout.
  std::vector<float> weights;
  int script = kNoAgent;   // the built-in agent that plays the other seats
  bool real_time = false;  // whether a move is discounted for the seats that wait, too
  std::size_t features = 0;
  Settings settings{};
  // If it is set, a move's reward is this of the terms, and not their weighted sum.
  std::function<float(const std::vector<float>&)> pay{};

  bool guided() const { return !weights.empty(); }
};

// The actions that a seat of the env is shown.
template <Game G>
MaskLayout layout_of() {
  if constexpr (HasInnerDecisions<G>) return MaskLayout({G::kShownActions}, {}, 0);
  std::vector<int> sizes;
  std::map<int, int> depends_on;
  for (const auto& [size, earlier] : G::Space::kParts) {
    if (earlier >= 0) depends_on[static_cast<int>(sizes.size())] = earlier;
    sizes.push_back(size);
  }
  return MaskLayout(sizes, depends_on, 0);
}

// The search of an env's own actions, up to the end of the episode. The game may have:
//
//   key(state, seat)            A quicker or coarser one than the hash of observation and mask.
//   group(state, seat, action)  A number that actions share if only one of them is worth trying.
//   kDeterministic              Nothing is hidden or left to chance, so positions can be solved.
//
// A game that needs more derives from this, and hides the methods that it would change.
template <Resampled G>
class GameProblem {
 public:
  using Action = typename G::Space::Action;
  using Mask = typename G::Space::Mask;
  using Terms = std::array<float, G::kTerms.size()>;
  // A derived problem's own, which Python passes as `Settings.options`.
  struct Options {};

  struct State {
    typename G::State game{};
    bool over = false, failed = false;
    Random random;
    std::array<bool, G::kSeats> has_mask{}, has_view{};
    std::array<Mask, G::kSeats> masks{};
    std::array<Terms, G::kSeats> paid_for{};
    std::vector<typename G::Feature> views;  // by seat
  };

  explicit GameProblem(const GameRules& rules) : rules_(rules), lister_(layout_of<G>()) {}

  // Sets the position and the seat to search for.
  void aim(const typename G::State& real, int seat) {
    copy_state<G>(real, real_);
    seat_ = seat;
  }

  static constexpr int seats() { return G::kSeats; }
  static constexpr int width() { return G::Space::kComponents; }

  void sample(State& state, std::uint64_t seed) const {
    resample_state<G>(real_, state.game, seat_, seed);
    state.over = state.failed = false;
    state.random = Random(~seed);
    state.has_mask = state.has_view = {};
    for (int seat = 0; seat < G::kSeats && rules_.guided(); ++seat) {
      state.paid_for[seat] = G::totals(state.game, seat);
    }
  }

  bool acts(const State& state, int seat) const {
    return !state.over && !is_scripted(seat) && G::acts(state.game, seat);
  }

  std::uint64_t key(State& state, int seat) const {
    if constexpr (requires { G::key(state.game, seat); }) {
      return G::key(state.game, seat);
    } else {
      const std::uint64_t legal = hash_bytes(mask(state, seat), G::Space::kMaskBytes);
      return hash_bytes(view(state, seat), rules_.features * sizeof(typename G::Feature), legal);
    }
  }

  // Plays on through every step in which no seat of the search has a choice.
  void play(State& state, std::span<const Move> moves, std::span<Paid> paid) const {
    for (Paid& each : paid) each.moves = 0;
    guarded(state, [&] {
      Actions<G> actions{};
      for (int seat = 0; seat < G::kSeats; ++seat) {
        if (!moves[seat].empty()) actions[seat] = legal_action(state, seat, moves[seat]);
      }
      int steps = 0;
      do {
        step(state, actions, paid);
        if (++steps == G::kDecisionCap) state.over = true;
      } while (!state.over && is_forced(state, actions));
    });
    for (int seat = 0; seat < G::kSeats && !state.failed; ++seat) {
      paid[seat].reward = collect(state, seat);
      paid[seat].certain = Deterministic<G> && rules_.script == kNoAgent;
    }
  }

  void judge(State& state, std::span<float> values, Random& random) const {
    if (rules_.guided() || state.over) return;
    guarded(state, [&] {
      for (int steps = 0; steps < G::kDecisionCap && !G::episode_over(state.game); ++steps) {
        Actions<G> actions{};
        for (int seat = 0; seat < G::kSeats; ++seat) {
          if (G::acts(state.game, seat)) {
            actions[seat] = legal_mask<G>(state.game, seat).sample(random);
          }
        }
        G::apply(state.game, actions);
      }
    });
    for (int seat = 0; seat < G::kSeats; ++seat) {
      values[seat] = state.failed ? 0 : collect(state, seat);
    }
  }

  // The rest is for whoever answers the leaves.

  const MaskLayout& layout() const { return lister_.layout(); }

  const std::uint8_t* mask(State& state, int seat) const {
    return static_cast<const std::uint8_t*>(legal(state, seat).bytes());
  }

  void show(State& state, int seat, typename G::Feature* features) const {
    if (state.has_view[seat]) {
      std::copy_n(view(state, seat), rules_.features, features);
    } else {
      observe(state, seat, features);
    }
  }

  // `scores` has a logit for each bit of the mask, or is null.
  void list_moves(State& state, const Leaf& leaf, const float* scores, const Shortlist& wanted,
                  Moves& moves) {
    if constexpr (requires { G::group(state.game, 0, Action{}); }) {
      // Grouping shortens the list, so it starts from more than are wanted.
      const int most = width() == 1 ? std::numeric_limits<int>::max() : 4 * wanted.most;
      lister_.list(mask(state, leaf.seat), scores, {most, wanted.noise, wanted.random}, moves);
      groups_.clear();
      for (int at = 0; at < moves.size(); ++at) {
        groups_.push_back(G::group(state.game, leaf.seat, action_of(moves[at])));
      }
      lister_.merge(groups_, moves);
      lister_.cut(wanted, moves);
    } else {
      lister_.list(mask(state, leaf.seat), scores, wanted, moves);
    }
  }

 protected:
  static Action action_of(Move move) {
    Action action;
    std::ranges::transform(move, action.begin(),
                           [](std::int32_t value) { return static_cast<std::uint16_t>(value); });
    return action;
  }

  const Mask& legal(State& state, int seat) const {
    if (!std::exchange(state.has_mask[seat], true)) {
      state.masks[seat] = {};
      G::legal(state.game, seat, state.masks[seat]);
    }
    return state.masks[seat];
  }

  bool is_scripted(int seat) const { return seat != seat_ && rules_.script != kNoAgent; }

  static bool is_inner(const State& state) {
    if constexpr (HasInnerDecisions<G>) return G::inner(state.game);
    return false;
  }

  void observe(const State& state, int seat, typename G::Feature* features) const {
    std::fill_n(features, rules_.features, typename G::Feature{});
    G::observe(state.game, seat, features);
  }

  const typename G::Feature* view(State& state, int seat) const {
    state.views.resize(G::kSeats * rules_.features);
    typename G::Feature* features = state.views.data() + seat * rules_.features;
    if (!std::exchange(state.has_view[seat], true)) observe(state, seat, features);
    return features;
  }

  float reward_for(const Terms& terms) const {
    if (rules_.pay) return rules_.pay({terms.begin(), terms.end()});
    float total = 0;
    for (std::size_t at = 0; at < rules_.weights.size(); ++at) {
      total += rules_.weights[at] * terms[at];
    }
    return total;
  }

  // The seat's reward since it was last paid.
  float collect(State& state, int seat) const {
    if (!rules_.guided()) {
      return G::episode_over(state.game) ? static_cast<float>(G::outcome(state.game, seat)) : 0;
    }
    Terms terms = G::totals(state.game, seat);
    const Terms before = std::exchange(state.paid_for[seat], terms);
    for (std::size_t at = 0; at < terms.size(); ++at) terms[at] -= before[at];
    return reward_for(terms);
  }

  // A coarse key can offer a move that this sample forbids, and the rules trust their input.
  Action legal_action(State& state, int seat, Move move) const {
    const Action action = action_of(move);
    const int agent = handed_to(action);
    const bool allowed = agent >= 0 ? agent < kHandOvers<G> : legal(state, seat).has(action);
    return allowed ? action : legal(state, seat).sample(state.random);
  }

  // Whether no seat of the search has a choice. Their moves are then left in `actions`.
  bool is_forced(State& state, Actions<G>& actions) const {
    actions = {};
    for (int seat = 0; seat < G::kSeats; ++seat) {
      if (!acts(state, seat)) continue;
      if (is_inner(state)) {
        actions[seat] = G::choose(state.game, seat, 0);
      } else if (!legal(state, seat).only(actions[seat])) {
        return false;
      }
    }
    return true;
  }

  void step(State& state, Actions<G>& actions, std::span<Paid> paid) const {
    for (int seat = 0; seat < G::kSeats; ++seat) {
      const bool moves = G::acts(state.game, seat);
      paid[seat].moves += (moves || rules_.real_time) && !is_inner(state);
      if (!moves || !is_scripted(seat)) continue;
      actions[seat] = rules_.script == kRandomAgent ? legal(state, seat).sample(state.random)
                                                    : G::choose(state.game, seat, rules_.script);
    }
    G::apply(state.game, actions);
    state.has_mask = state.has_view = {};
    state.over = G::episode_over(state.game);
    if constexpr (requires { G::at_cap(state.game); }) state.over |= G::at_cap(state.game);
  }

  template <class Work>
  static void guarded(State& state, const Work& work) {
    try {
      work();
    } catch (const Overflow&) {
      state.over = state.failed = true;
    }
  }

  GameRules rules_;
  MoveLister lister_;
  int seat_ = 0;
  typename G::State real_{};

 private:
  std::vector<int> groups_;
};

}  // namespace core::search
