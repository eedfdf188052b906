#pragma once

#include "slay/combat/combat.h"

// The heuristic player's answers to a selection.
namespace slay::env {

Move heuristic_pick(const Combat& combat);

// For a selection of many.
struct PickOrder {
  core::FixedList<int, kMaxHand> indexes;  // of the choices, the best to pick first
  int wanted;                              // how many of them it would pick with no limits
};
PickOrder pick_order(const Combat& combat);

}  // namespace slay::env
