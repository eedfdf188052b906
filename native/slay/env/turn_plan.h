#pragma once

#include <optional>

#include "slay/env/forecast.h"

namespace slay::env {

struct TurnPlan {
  std::optional<Move> first;  // none if the turn is best ended
  unsigned cards = 0;         // all that it plays, a bit for each card in the hand
  bool wins = false;
};

// The best of the sets of cards that can be paid for, each sketched in a sensible order. Stances,
// orbs and poison make a card's worth depend on the others, so they cannot be rated one by one.
// The forecast must have every card's numbers.
TurnPlan plan_turn(const Combat& combat, const Forecast& forecast);

}  // namespace slay::env
