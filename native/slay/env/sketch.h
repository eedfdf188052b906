#pragma once

#include "slay/combat/combat.h"

namespace slay::env {

// The player's side of a turn, as someone would follow it in their head: the energy, the stance
// and the orbs, and what cards do beside their own hits and block. It reads only what is on the
// screen, and guides without promising.
struct Sketch {
  explicit Sketch(const Combat& combat);

  // `cost` is the energy that it takes. `provoked` says whether its target intends to attack.
  void play(const Card& card, int cost, bool provoked);

  // What an orb gives each turn and when evoked, at the Focus reached.
  int passive(Orb orb) const;
  int evoked(Orb orb) const;

  // What is gained when the turn ends, from orbs and the stance.
  int damage_at_turn_end() const;
  int block_at_turn_end() const;

  int energy, mantra, orb_slots;
  int focus = 0;  // gained
  Stance stance;
  bool after_attack, after_skill, discarded;
  core::FixedList<Orb, kMaxOrbs> orbs;

  // What the cards played so far have set off.
  int damage = 0;  // of evoked orbs and of Shivs
  int block = 0;
  int draws = 0;

 private:
  int passives(OrbKind kind) const;
  void evoke(int times);
  void channel(OrbKind kind, int count);
  void enter(Stance next);
  void gain_mantra(int amount);

  const Combat* combat_;
};

// By how much a stance multiplies the damage that the player deals, and takes.
constexpr int dealt_in(Stance stance) {
  return stance == Stance::Wrath ? 2 : stance == Stance::Divinity ? 3 : 1;
}
constexpr int taken_in(Stance stance) { return stance == Stance::Wrath ? 2 : 1; }

// What a card adds to a monster that has so much poison.
int poison_from(const Combat& combat, const Card& card, int held);

}  // namespace slay::env
