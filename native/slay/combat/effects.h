#pragma once

#include <algorithm>
#include <cstdint>

#include "slay/combat/combat.h"
#include "slay/content/pools.h"

// clang-format off
enum class slay::Op : std::uint8_t {
  // On the player
  GainBlock, GainEnergy, GainGold, GainPotion, Heal, LoseHp, Hurt, Buff, Debuff, ReducePower,
  RemovePower, RemoveDebuffs, EnterStance,
  // On orbs
  Channel, Evoke, TriggerOrbs, Lightning, AddOrbSlots,
  // On monsters
  Attack, AttackAll, AttackRandom, Damage, DamageAll, DamageRandom, Drain, TickPoison, Inflict,
  InflictAll,
  // By monsters
  MonsterAttack, MonsterBlock, MonsterStep, RollMove, React,
  // On cards
  Draw, Reshuffle, Create, Exhaust, ExhaustRandom, Discard, Recall, UpgradeHand, UpgradeRandom,
  RandomizeCosts, Select, PlayTop, FinishPlay, ExhaustEthereal, DiscardHand,
  // The rest of a rule
  ResolveCard, ResolvePower, ResolveRelic,
  // On the round
  EndTurn, PassTurn, ReadyMonsters,
};
// clang-format on

namespace slay::combat_rules {

constexpr std::int16_t narrow(int amount) {
  return static_cast<std::int16_t>(std::clamp<int>(amount, INT16_MIN, INT16_MAX));
}

// After everything that is already waiting.
inline void queue(Combat& combat, Effect effect) { combat.effects.push_back(effect); }
// Before it.
inline void interrupt(Combat& combat, Effect effect) { combat.effects.push_front(effect); }

// The same, so many times in a row. They take one place in the queue, however many they are.
inline void queue(Combat& combat, Effect effect, int times) {
  effect.times = narrow(times);
  if (times > 0) queue(combat, effect);
}
inline void interrupt(Combat& combat, Effect effect, int times) {
  effect.times = narrow(times);
  if (times > 0) interrupt(combat, effect);
}

// Runs the queue, which is not empty, until it is, the player must choose or is dead, or `most`
// effects have run. Returns how many did.
int run_effects(Combat& combat, int most);

// Rupture answers only to HP lost to a card.
enum class Cause : std::uint8_t { Other, Card };
// A duration that is Delayed skips its first tick, as one given on the monsters' turn must.
enum class Tick : std::uint8_t { Delayed, Prompt };
enum class Reaction : std::uint8_t;  // listed in monsters_react.cpp
enum class Place : std::uint8_t { InHand, FreeInHand, InDiscard, InDraw, OnDraw };
// Whose passive effects go off.
enum class Orbs : std::uint8_t { AtTurnStart, AtTurnEnd, Dark, All };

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

constexpr Effect on_card(Op op, const Card& card) {
  return make(op, static_cast<std::int16_t>(card.serial));
}

constexpr Effect gain_block(int amount) { return make(Op::GainBlock, amount); }
constexpr Effect gain_energy(int amount) { return make(Op::GainEnergy, amount); }
constexpr Effect gain_gold(int amount) { return make(Op::GainGold, amount); }
constexpr Effect gain_potion(PotionId potion) { return make(Op::GainPotion, 0, 0, potion); }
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
constexpr Effect reduce_power(Power power) { return make(Op::ReducePower, 0, 0, power); }
constexpr Effect remove_power(Power power) { return make(Op::RemovePower, 0, 0, power); }
constexpr Effect remove_debuffs() { return make(Op::RemoveDebuffs); }
constexpr Effect enter(Stance stance) { return make(Op::EnterStance, 0, 0, stance); }

constexpr Effect channel(Orb orb) { return make(Op::Channel, orb.charge, 0, orb.kind); }
constexpr Effect channel(OrbKind kind) { return channel(new_orb(kind)); }
constexpr Effect evoke() { return make(Op::Evoke, 0, 0, false); }
constexpr Effect evoke_and_keep() { return make(Op::Evoke, 0, 0, true); }
constexpr Effect trigger_orbs(Orbs which) { return make(Op::TriggerOrbs, 0, 0, which); }
constexpr Effect lightning(int damage) { return make(Op::Lightning, damage); }
constexpr Effect add_orb_slots(int count) { return make(Op::AddOrbSlots, count); }

constexpr Effect attack(int slot, int damage) { return make(Op::Attack, damage, slot); }
// Deals Combat::area_damage.
constexpr Effect attack_all() { return make(Op::AttackAll); }
// The current card's damage is worked out once the target is known.
constexpr Effect attack_random() { return make(Op::AttackRandom); }
constexpr Effect damage(int slot, int amount) { return make(Op::Damage, amount, slot); }
constexpr Effect damage_all(int amount) { return make(Op::DamageAll, amount); }
constexpr Effect damage_random(int amount) { return make(Op::DamageRandom, amount); }
// A loss of HP that block does not stop.
constexpr Effect drain(int slot, int amount) { return make(Op::Drain, amount, slot); }
constexpr Effect tick_poison(int slot, int amount) { return make(Op::TickPoison, amount, slot); }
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
// Adds the cards to Combat::drawn, and then calls the current card's `resolve`.
constexpr Effect draw_and_resolve(int count) { return make(Op::Draw, count, 0, true); }
constexpr Effect reshuffle() { return make(Op::Reshuffle); }

inline constexpr int kPrintedCost = kUnplayable - 1;

// `count` is at least 1.
constexpr Effect create(CardId card, Place place, int count = 1, bool upgraded = false,
                        int cost = kPrintedCost) {
  return make(Op::Create, static_cast<int>(card), cost, upgraded, place, count);
}
// For a card that never grows.
constexpr Effect create_copy(const Card& card, Place place) {
  return create(card.id, place, 1, card.upgraded(), card.cost);
}
// These two take a card from the hand, if it is still there.
constexpr Effect exhaust(const Card& card) { return on_card(Op::Exhaust, card); }
constexpr Effect discard(const Card& card) { return on_card(Op::Discard, card); }
// From the discard pile to the hand, if there is room.
constexpr Effect recall(const Card& card) { return on_card(Op::Recall, card); }
constexpr Effect exhaust_random() { return make(Op::ExhaustRandom); }
constexpr Effect upgrade_hand() { return make(Op::UpgradeHand); }
constexpr Effect upgrade_random() { return make(Op::UpgradeRandom); }
constexpr Effect randomize_costs() { return make(Op::RandomizeCosts); }

// `amount` is a number of copies, of picks or a limit, as the task needs; `pool` is for an offer.
constexpr Effect select(Task task, int amount = 1, Pool pool = Pool::Any) {
  return make(Op::Select, amount, 0, task, pool);
}
constexpr Effect scry(int count) { return select(Task::Scry, count); }
constexpr Effect play_top(int target, bool exhausts) {
  return make(Op::PlayTop, 0, target, exhausts);
}
constexpr Effect finish_play() { return make(Op::FinishPlay); }
constexpr Effect exhaust_ethereal() { return make(Op::ExhaustEthereal); }
constexpr Effect discard_hand() { return make(Op::DiscardHand); }

// Calls the current card's `resolve` function.
constexpr Effect resolve_card(int amount = 0) { return make(Op::ResolveCard, amount); }
// These call the hook for Trigger::Resolve.
constexpr Effect resolve(Power power) { return make(Op::ResolvePower, 0, 0, power); }
constexpr Effect resolve(RelicId relic, int detail = 0) {
  return make(Op::ResolveRelic, detail, 0, relic);
}

constexpr Effect end_turn() { return make(Op::EndTurn); }
constexpr Effect pass_turn() { return make(Op::PassTurn); }
constexpr Effect ready_monsters() { return make(Op::ReadyMonsters); }

}  // namespace effect

}  // namespace slay::combat_rules
