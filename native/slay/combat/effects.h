#pragma once

#include <algorithm>
#include <cstdint>

#include "slay/combat/combat.h"
#include "slay/content/pools.h"

// clang-format off
enum class slay::Op : std::uint8_t {
  // On the player
  GainBlock, GainEnergy, Heal, LoseHp, Hurt, Buff, Debuff, RemovePower, RemoveDebuffs,
  // On monsters
  Attack, AttackAll, Damage, DamageAll, DamageRandom, Inflict, InflictAll,
  // By monsters
  MonsterAttack, MonsterBlock, MonsterStep, RollMove, React,
  // On cards
  Draw, Reshuffle, Create, Exhaust, ExhaustRandom, UpgradeHand, UpgradeRandom, RandomizeCosts,
  Select, PlayTop, ResolveCard, FinishPlay, ExhaustEthereal, DiscardHand,
  // On the round
  PassTurn, ReadyMonsters,
};
// clang-format on

namespace slay::combat_rules {

// After everything that is already waiting.
inline void queue(Combat& combat, Effect effect) { combat.effects.push_back(effect); }
// Before it.
inline void interrupt(Combat& combat, Effect effect) { combat.effects.push_front(effect); }

void run_effect(Combat& combat, Effect effect);

// Rupture answers only to HP lost to a card.
enum class Cause : std::uint8_t { Other, Card };
// A duration that is Delayed skips its first tick, as one given on the monsters' turn must.
enum class Tick : std::uint8_t { Delayed, Prompt };
enum class Place : std::uint8_t { InHand, FreeInHand, InDiscard, InDraw, OnDraw };
enum class Reaction : std::uint8_t;  // listed in monsters_react.cpp

constexpr std::int16_t narrow(int amount) {
  return static_cast<std::int16_t>(std::clamp<int>(amount, INT16_MIN, INT16_MAX));
}

// Each of these makes the Effect that effects.cpp carries out under the same name.
namespace effect {

template <class What = int, class Mode = int>
constexpr Effect make(Op op, int amount = 0, int slot = 0, What what = {}, Mode mode = {},
                      int times = 1) {
  return {op,
          static_cast<std::int8_t>(slot),
          static_cast<std::uint8_t>(what),
          static_cast<std::uint8_t>(mode),
          narrow(amount),
          narrow(times)};
}

constexpr Effect gain_block(int amount) { return make(Op::GainBlock, amount); }
constexpr Effect gain_energy(int amount) { return make(Op::GainEnergy, amount); }
constexpr Effect heal(int amount) { return make(Op::Heal, amount); }
constexpr Effect lose_hp(int amount, Cause cause) { return make(Op::LoseHp, amount, 0, cause); }
// Damage that is no attack, though block stops it.
constexpr Effect hurt(int amount, Cause cause = Cause::Other) {
  return make(Op::Hurt, amount, 0, cause);
}
constexpr Effect buff(Power power, int amount = 1) { return make(Op::Buff, amount, 0, power); }
constexpr Effect debuff(Power power, int amount = 1, Tick tick = Tick::Delayed) {
  return make(Op::Debuff, amount, 0, power, tick);
}
constexpr Effect remove_power(Power power) { return make(Op::RemovePower, 0, 0, power); }
constexpr Effect remove_debuffs() { return make(Op::RemoveDebuffs); }

constexpr Effect attack(int slot, int damage) { return make(Op::Attack, damage, slot); }
// Deals Combat::area_damage.
constexpr Effect attack_all(int times) { return make(Op::AttackAll, 0, 0, 0, 0, times); }
constexpr Effect damage(int slot, int amount) { return make(Op::Damage, amount, slot); }
constexpr Effect damage_all(int amount) { return make(Op::DamageAll, amount); }
constexpr Effect damage_random(int amount) { return make(Op::DamageRandom, amount); }
constexpr Effect inflict(int slot, Power power, int amount) {
  return make(Op::Inflict, amount, slot, power);
}
constexpr Effect inflict_all(Power power, int amount) {
  return make(Op::InflictAll, amount, 0, power);
}

constexpr Effect monster_attack(int slot, MonsterMove move, int damage, int hits) {
  return make(Op::MonsterAttack, damage, slot, move, 0, hits);
}
constexpr Effect monster_block(int slot, int amount) {
  return make(Op::MonsterBlock, amount, slot);
}
constexpr Effect monster_step(int slot, MonsterMove move, int step) {
  return make(Op::MonsterStep, step, slot, move);
}
constexpr Effect roll_move(int slot) { return make(Op::RollMove, 0, slot); }
constexpr Effect react(int slot, Reaction reaction) { return make(Op::React, 0, slot, reaction); }

constexpr Effect draw(int count) { return make(Op::Draw, count); }
constexpr Effect reshuffle() { return make(Op::Reshuffle); }
constexpr Effect create(CardId card, Place place, int count = 1, bool upgraded = false) {
  return make(Op::Create, upgraded, 0, card, place, count);
}
// A card in the hand.
constexpr Effect exhaust(const Card& card) {
  return make(Op::Exhaust, static_cast<std::int16_t>(card.serial));
}
constexpr Effect exhaust_random() { return make(Op::ExhaustRandom); }
constexpr Effect upgrade_hand() { return make(Op::UpgradeHand); }
constexpr Effect upgrade_random() { return make(Op::UpgradeRandom); }
constexpr Effect randomize_costs() { return make(Op::RandomizeCosts); }

// `amount` is a number of copies or a limit, as the task needs; `pool` is for an offer.
constexpr Effect select(Task task, int amount = 1, Pool pool = Pool::Any) {
  return make(Op::Select, amount, 0, task, pool);
}
constexpr Effect play_top(int target, bool exhausts) {
  return make(Op::PlayTop, 0, target, exhausts);
}
// Calls the current card's `resolve` function.
constexpr Effect resolve_card(int amount = 0) { return make(Op::ResolveCard, amount); }
constexpr Effect finish_play() { return make(Op::FinishPlay); }
constexpr Effect exhaust_ethereal() { return make(Op::ExhaustEthereal); }
constexpr Effect discard_hand() { return make(Op::DiscardHand); }

constexpr Effect pass_turn() { return make(Op::PassTurn); }
constexpr Effect ready_monsters() { return make(Op::ReadyMonsters); }

}  // namespace effect

}  // namespace slay::combat_rules
