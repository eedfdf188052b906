// Orbit Wars for the tree search, in the env and in a Kaggle submission alike.
#pragma once

#include <span>

#include "core/search/rollout_problem.h"
#include "orbit/env/orbit_game.h"

namespace orbit::search {

// Who plays a seat in a rollout: an `env::Agent`, or the policy.
inline constexpr int kPolicy = -1;

struct Lookahead {
  int own_model = kPolicy;
  int opponent_model = kPolicy;
  float hesitation = 0;    // The chance that a model's launch is put off.
  float learned = 0.5f;    // The critic's share in a rollout's value.
  bool per_planet = true;  // Try another order for one planet.
  bool joint = true;       // Try whole other moves.

  // Throws std::invalid_argument for a name or a number that is none of these.
  static Lookahead from(std::string_view own_model, std::string_view opponent_model,
                        double hesitation, double learned, bool per_planet, bool joint);
};

template <int Seats>
class Problem : public core::search::RolloutProblem<env::OrbitGame<Seats>> {
  using Base = core::search::RolloutProblem<env::OrbitGame<Seats>>;

 public:
  using Options = Lookahead;
  using typename Base::State;

  Problem(const core::search::GameRules& rules, const Lookahead& options);

  bool acts(const State& state, int seat) const;
  // Plays on until the network is needed.
  void play(State& state, std::span<const core::search::Move> moves,
            std::span<core::search::Paid> paid) const;
  void list_moves(State& state, const core::search::Leaf& leaf, const float* scores,
                  const core::search::Shortlist& wanted, core::search::Moves& moves);
  // Whether a leaf needs only its value.
  using Base::is_leaf;

 private:
  using Base::rules_, Base::seat_;

  int model(int seat) const;
  void play_turn(State& state, std::span<const core::search::Move> moves, bool is_first) const;
  void hesitate(const State& state, Launches& launches) const;
  void add_joint_moves(State& state, const float* scores, core::Random& random,
                       core::search::Moves& moves);

  Lookahead options_;
};

extern template class Problem<2>;
extern template class Problem<kMaxSeats>;

}  // namespace orbit::search
