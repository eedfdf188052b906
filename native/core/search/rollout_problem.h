#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "core/action_space.h"
#include "core/search/game_problem.h"

namespace core::search {

// A move whose logit is further than this below the best is not tried. So a decision that the
// policy is sure of takes no rollouts.
inline constexpr float kMostSurprise = 4;

// The search of a long game, in which one move changes the critic's value by less than its error.
// The root's moves are the policy's own and changes to it. Below the root each seat has one move,
// the policy's, for `Settings::depth` ticks of the game's clock. Every root move meets the same
// hidden things and the same draws from the policy, so the gaps between them show in few rollouts.
//
// The game has:
//
//   clock(state)               Its turn or step.
//   quick_value(state, seat)   A guess at how the seat stands, in the units of the default reward.
//                              A rollout's value is part that, and part rewards and critic.
//   is_out(state, seat)        Optional: the seat will not act again, though the game goes on.
//   kOutTerms                  With that: the reward terms that are then yet to be paid.
template <Resampled G>
class RolloutProblem : public GameProblem<G> {
  using Base = GameProblem<G>;

 public:
  using typename Base::Action;

  struct State : Base::State {
    std::uint64_t luck = 0;  // of this sample
    std::uint64_t line = 0;  // tells this position from every other in the search
    bool at_root = true;
    int ends_on = 0;
    float first_value = 0;
  };

  explicit RolloutProblem(const GameRules& rules) : Base(rules) {}

  void sample(State& state, std::uint64_t seed) const {
    Base::sample(state, seed);
    state.luck = state.line = seed;
    state.at_root = true;
    state.ends_on = G::clock(state.game) + rules_.settings.depth;
    state.first_value = G::quick_value(state.game, seat_);
  }

  bool acts(const State& state, int seat) const {
    return Base::acts(state, seat) && (seat == seat_ || !is_leaf(state));
  }

  std::uint64_t key(State& state, int seat) const {
    return state.at_root && seat == seat_ ? Base::key(state, seat) : state.line;
  }

  bool may_stop(const State&) const { return false; }

  void play(State& state, std::span<const Move> moves, std::span<Paid> paid) const {
    Base::play(state, moves, paid);
    if constexpr (requires { G::kOutTerms; }) {
      if (!state.over && G::is_out(state.game, seat_)) {
        state.over = true;
        if (rules_.guided()) paid[seat_].reward += this->reward_for(G::kOutTerms);
      }
    }
    moved(state, moves, paid);
  }

  void judge(State& state, std::span<float> values, Random& random) const {
    if (!rules_.guided()) return Base::judge(state, values, random);
    if (state.failed) return;
    const float gain = G::quick_value(state.game, seat_) - state.first_value;
    values[seat_] = quick_share_ == 1 ? gain : std::lerp(values[seat_], gain, quick_share_);
  }

  void list_moves(State& state, const Leaf& leaf, const float* scores, const Shortlist& wanted,
                  Moves& moves) {
    moves.clear();
    if (leaf.is_root && wanted.noise > 0) {
      Base::list_moves(state, leaf, scores, wanted, moves);
    } else if (leaf.is_root) {
      list_changes(state, scores, moves);
      lister_.cut(wanted, moves);
    } else if (!is_leaf(state)) {
      const bool draws =
          !scores || (leaf.seat != seat_ && rules_.settings.rivals != Rivals::Greedy);
      moves.add(policy_move(state, leaf.seat, scores, draws));
    }
  }

 protected:
  using Base::lister_, Base::rules_, Base::seat_;
  using Numbers = std::array<std::int32_t, G::Space::kComponents>;

  bool is_due(const State& state) const { return G::clock(state.game) >= state.ends_on; }
  // A critic knows only positions in which its seat acts.
  bool is_leaf(const State& state) const { return is_due(state) && Base::acts(state, seat_); }

  // Ends any `play`.
  void moved(State& state, std::span<const Move> moves, std::span<Paid> paid) const {
    const Move own = std::exchange(state.at_root, false) ? moves[seat_] : Move();
    state.line = hash_bytes(own.data(), own.size_bytes(), state.line);
    if (rules_.guided()) paid[seat_].reward *= 1 - quick_share_;
  }

  // Noise for one value of one component. It is the same in every line of a sample, whatever else
  // is legal there.
  static float shared_noise(const State& state, int seat, int bit) {
    const auto moment = static_cast<std::uint64_t>(G::clock(state.game)) * G::kSeats + seat;
    Random random(mix(state.luck, moment * G::Space::kMaskBits + bit));
    return static_cast<float>(gumbel(random));
  }

  // Each component's likeliest value in turn, or one that is drawn.
  Numbers policy_move(State& state, int seat, const float* scores, bool draws) {
    Numbers move{};
    for (std::size_t part = 0; part < move.size(); ++part) {
      read_values(state, seat, scores, part, move);
      const int flat = this->layout().parts()[part].flat;
      for (int at = 0; draws && values_.size() > 1 && at < values_.size(); ++at) {
        values_.logits[at] += shared_noise(state, seat, flat + values_.numbers[at]);
      }
      move[part] =
          values_.numbers[std::ranges::max_element(values_.logits) - values_.logits.begin()];
    }
    return move;
  }

  // The policy's own move with a logit of 0, and then those that change one component of it and are
  // not far less likely. One that others depend on is not changed.
  void list_changes(State& state, const float* scores, Moves& moves) {
    const Numbers own = policy_move(state, seat_, scores, false);
    moves.add(own);
    for (std::size_t part = 0; part < own.size(); ++part) {
      if (std::ranges::count(G::Space::kParts, static_cast<int>(part), &Component::depends_on)) {
        continue;
      }
      read_values(state, seat_, scores, part, own);
      const float best = std::ranges::max(values_.logits);
      for (int at = 0; at < values_.size(); ++at) {
        Numbers changed = own;
        changed[part] = values_.numbers[at];
        const float surprise = best - values_.logits[at];
        if (surprise > kMostSurprise || are_alike(state, own, changed)) continue;
        moves.add(changed, -surprise);
      }
    }
  }

  float quick_share_ = 0.5f;  // of a rollout's value
  Moves values_;

 private:
  void read_values(State& state, int seat, const float* scores, std::size_t part,
                   const Numbers& move) {
    const MaskLayout::Part& found = this->layout().parts()[part];
    const int earlier = found.depends_on < 0 ? 0 : move[found.depends_on];
    lister_.read_values(found, earlier, this->mask(state, seat), scores, values_);
  }

  bool are_alike([[maybe_unused]] const State& state, const Numbers& one,
                 const Numbers& other) const {
    if constexpr (requires { G::group(state.game, seat_, Action{}); }) {
      return G::group(state.game, seat_, Base::action_of(one)) ==
             G::group(state.game, seat_, Base::action_of(other));
    }
    return one == other;
  }
};

}  // namespace core::search
