#pragma once

#include <array>

#include "slay/combat/combat.h"
#include "slay/combat/previews.h"

namespace slay::env {

// The sums that a player does before choosing, from the numbers on the screen alone. They leave
// out what a play sets off (Curl Up, thorns, a draw), so they guide and do not promise.
struct Forecast {
  using OfCard = CardPreview;

  struct OfIntent {
    int damage, hits;
  };

  explicit Forecast(const Combat& combat);
  // For a caller that has the fight's options. Cards that are not in `previewed`, a bit each, get
  // just their cost.
  Forecast(const Combat& combat, Options open, unsigned previewed);

  // The most damage that the playable cards can do to one monster with the energy left.
  int best_damage(int monster) const;
  bool can_kill(const Monster& monster) const;
  int best_block() const;

  Options options;
  unsigned all_attacks = 0;  // the Attacks that were previewed, a bit each
  unsigned attacks = 0;      // those that are playable
  int energy;
  HandPreview cards;  // with damage to living monsters only
  // These are 0 when Runic Dome hides them.
  std::array<OfIntent, kMaxMonsters> intents{};
  std::array<int, kMaxMonsters> threat{};  // each one's whole attack
  int attacked = 0;                        // the attacks of those that will live to make them

  int incoming = 0;    // those attacks, and Burn and Decay in the hand
  int held_block = 0;  // what the player would have if the turn ended now
  int unblocked = 0;   // what would get through it
};

inline bool dies_of_poison(const Monster& monster) {
  const int poison = monster.powers[Power::Poison];
  return (monster.powers.has(Power::MonsterIntangible) ? std::min(poison, 1) : poison) >=
         monster.hp;
}

// The HP that so much damage takes from a monster.
inline int hp_taken(const Monster& monster, int damage) {
  return std::max(std::min(damage - monster.block, monster.hp), 0);
}

}  // namespace slay::env
