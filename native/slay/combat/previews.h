#pragma once

#include <array>

#include "slay/combat/combat.h"

namespace slay {

// What Combat's previews say of a card in the hand.
struct CardPreview {
  int energy;  // what playing it now would spend
  int hits;
  int block;
  int hit_damage;                        // of one hit, before the target's powers
  std::array<int, kMaxMonsters> damage;  // of all its hits, before block
};
using HandPreview = std::array<CardPreview, kMaxHand>;

// Previews many cards at once, which is much quicker than asking of each. `cards` and `targets`
// have a bit each, and the rest of the hand gets just its energy. Returns the Attacks among
// `cards`.
unsigned preview_cards(const Combat& combat, unsigned cards, unsigned targets, HandPreview& hand);

}  // namespace slay
