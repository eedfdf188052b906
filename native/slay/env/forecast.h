#pragma once

#include <array>

#include "slay/combat/combat.h"

namespace slay::env {

// The sums that a player does before choosing, from the numbers on the screen alone. They leave
// out what a play sets off (Curl Up, thorns, a draw), so they guide and do not promise.
struct Forecast {
  struct OfCard {
    int energy;  // what playing it now would spend
    int hits;
    int block;
    std::array<int, kMaxMonsters> damage;  // of all its hits, before block; living monsters only
  };

  struct OfIntent {
    int damage, hits;
  };

  // With `playable_only`, the other cards get just their cost.
  explicit Forecast(const Combat& combat, bool playable_only = false);

  // The most damage that the playable cards can do to one monster with the energy left.
  int best_damage(int monster) const;
  bool can_kill(const Monster& monster) const;
  int best_block() const;

  Options options;
  unsigned attacks = 0;  // the playable cards that do damage, a bit each
  int energy;
  std::array<OfCard, kMaxHand> cards;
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
  return std::clamp(damage - monster.block, 0, std::max(monster.hp, 0));
}

}  // namespace slay::env
