#pragma once

#include <span>

#include "core/search/rollout_problem.h"
#include "royale/env/game.h"

namespace royale {

// Clash Royale for the tree search. An exact copy of a battle is slow and an imagined one is rough,
// so the root is only what the seat sees of the real one, and a scene is set up when it has moved.
// The enemy therefore waits during the first step.
template <class G>
class Problem : public core::search::RolloutProblem<G> {
  using Base = core::search::RolloutProblem<G>;

 public:
  using Base::Base;
  using typename Base::State;

  void aim(const Game::State& real, int seat);
  void sample(State& state, std::uint64_t seed) const;
  bool acts(const State& state, int seat) const;
  void play(State& state, std::span<const core::search::Move> moves,
            std::span<core::search::Paid> paid) const;
  void list_moves(State& state, const core::search::Leaf& leaf, const float* scores,
                  const core::search::Shortlist& wanted, core::search::Moves& moves);

 private:
  using Base::lister_, Base::real_, Base::seat_, Base::values_;
};

extern template class Problem<Game>;
extern template class Problem<RecordsGame>;

}  // namespace royale
