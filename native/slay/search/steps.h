#pragma once

#include <span>
#include <vector>

#include "slay/combat/combat.h"

namespace slay::search {

// A move that names its cards, so that it can be made in any world in which they are at hand.
struct Step {
  static constexpr int kImpossible = -1;

  // `action` must be legal, or end the turn.
  Step(const Combat& combat, int action);
  int action_in(const Combat& combat) const;

  Move move;
  Task task;
  PotionId potion = PotionId::None;
  core::FixedList<Card, kMaxHand> cards{};
  bool has_namesake = false;  // whether another copy of its card in hand plays differently
};

using Steps = std::vector<Step>;

// Returns false if the step cannot be made, or overflows the fight.
bool try_step(Combat& combat, const Step& step);

// Plays the actions, as far as they are legal, and returns them as steps.
Steps play_as_steps(Combat& combat, std::span<const int> actions);

}  // namespace slay::search
