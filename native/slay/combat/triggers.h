#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <initializer_list>

#include "slay/combat/combat.h"

// The moments that powers, relics and cards wait for. Each answers in one row of a table, and a
// moment that nothing in the fight waits for costs one test of a bit mask.
namespace slay::combat_rules {

enum class Trigger : std::uint8_t {
  // The opening, which then goes on with TurnStart and AfterTurnDraw
  BeforeFight,
  BeforeFirstDraw,
  FightStart,  // the first draw is queued by now
  // A round, in order
  TurnStart,
  EnergyRefill,
  AfterTurnDraw,  // the draw is queued, but not yet made
  TurnEnding,     // before the orbs, and the cards that act from the hand
  TurnEnd,        // after them, and before the discard
  RoundEnd,       // the monsters have acted
  // Combat::current, in order
  CardPlayed,    // its own effects are queued
  CardQueued,    // so is its way to a pile
  CardFinished,  // its effects are done, and it is about to go there
  // At any time
  CardDrawn,  // it is the last in the hand
  CardDiscarded,
  CardExhausted,
  Shuffle,
  Scry,
  BlockGained,
  Attacked,      // detail: the attacker's slot
  HpLost,        // detail: the Cause
  StanceChange,  // detail: the stance that was left
  PotionUsed,
  MonsterDeath,  // detail: the Poison that it had
  Victory,
  // Not a moment: the part of a rule that effect::resolve has left for its turn in the queue
  Resolve,
  kCount,
};

enum class CardTrigger : std::uint8_t {
  // Of the card itself
  Made,
  Drawn,
  Discarded,
  Exhausted,
  Retained,
  // While it is in the hand
  OtherPlayed,
  TurnEnding,
  // While it is in the discard pile
  StanceChange,
  Scry,
  // While it is in either, or in the draw pile
  AnyDiscarded,
  PowerPlayed,
  HpLost,
  // Not a moment: a card without a hook, for which plays_used_up must look
  LimitsPlays,
  kCount,
};

// What a hook of a relic, or of one of the player's powers, is told.
struct Event {
  Combat& combat;
  int amount;  // of the power
  int detail;  // as the Trigger says
};

template <class When>
constexpr std::uint32_t bit_of(When when) {
  return std::uint32_t{1} << static_cast<int>(when);
}

// The hooks of one kind of thing, whose ids run from Begin up to End.
template <class Id, int Begin, int End, class When, class Hook>
class HookTable {
 public:
  struct Row {
    Id id;
    When when;
    Hook* hook;
  };
  using Set = std::array<std::uint64_t, (End - Begin + 63) / 64>;

  consteval HookTable(std::initializer_list<Row> rows) {
    std::uint8_t count = 0;
    for (const Row& row : rows) {
      const std::size_t id = at(row.id), when = static_cast<std::size_t>(row.when);
      if (row_of_[when][id] != 0) throw "one thing has two hooks for one moment";
      row_of_[when][id] = ++count;
      hooks_[count] = row.hook;
      waits_for_[id] |= bit_of(row.when);
      waiting_[when][id / 64] |= std::uint64_t{1} << id % 64;
    }
  }

  Hook* hook(Id id, When when) const {  // null if it has none
    return hooks_[row_of_[static_cast<std::size_t>(when)][at(id)]];
  }
  std::uint32_t waits_for(Id id) const { return waits_for_[at(id)]; }  // a bit for each moment
  const Set& waiting(When when) const { return waiting_[static_cast<std::size_t>(when)]; }

 private:
  static constexpr auto kMoments = static_cast<std::size_t>(When::kCount);
  static_assert(kMoments <= 32);
  static constexpr std::size_t at(Id id) { return static_cast<std::size_t>(id) - Begin; }

  std::array<Set, kMoments> waiting_{};
  std::array<std::uint32_t, End - Begin> waits_for_{};
  std::array<std::array<std::uint8_t, End - Begin>, kMoments> row_of_{};
  std::array<Hook*, 128> hooks_{};
};

using PowerHooks = HookTable<Power, kPlayerPowerBegin, kPowerCount, Trigger, void(Event)>;
using MonsterHooks = HookTable<Power, 0, kMonsterPowerEnd, Trigger, void(Combat&, Monster&, int)>;
using RelicHooks = HookTable<RelicId, 0, kRelicCount, Trigger, void(Event)>;
using CardHooks = HookTable<CardId, 0, kCardCount, CardTrigger, void(Combat&, Card&)>;

extern const PowerHooks kPowerHooks;      // player_powers.cpp
extern const MonsterHooks kMonsterHooks;  // monster_powers.cpp
extern const RelicHooks kRelicHooks;      // relics.cpp
extern const CardHooks kCardHooks;        // card_hooks.cpp

void run_power_hooks(Combat& combat, Trigger trigger, int detail);
void run_relic_hooks(Combat& combat, Trigger trigger, int detail);
void run_card_hooks(Combat& combat, CardTrigger trigger);

inline bool any_power_waits(const Combat& combat, Trigger trigger) {
  const auto& [low, high] = combat.player.powers.held();
  const auto& waiting = kPowerHooks.waiting(trigger);
  return ((low & waiting[0]) | (high & waiting[1])) != 0;
}

inline bool any_relic_waits(const Combat& combat, Trigger trigger) {
  return (combat.relic_triggers & bit_of(trigger)) != 0;
}

// By the game's priorities, and otherwise in the order gained.
inline void fire_powers(Combat& combat, Trigger trigger, int detail = 0) {
  if (any_power_waits(combat, trigger)) run_power_hooks(combat, trigger, detail);
}

// In the order gained.
inline void fire_relics(Combat& combat, Trigger trigger, int detail = 0) {
  if (any_relic_waits(combat, trigger)) run_relic_hooks(combat, trigger, detail);
}

inline void fire_monster(Combat& combat, Monster& monster, Trigger trigger) {
  std::uint64_t due = monster.powers.held()[0] & kMonsterHooks.waiting(trigger)[0];
  for (; due != 0; due &= due - 1) {
    const auto power = static_cast<Power>(std::countr_zero(due));
    kMonsterHooks.hook(power, trigger)(combat, monster, monster.powers[power]);
  }
}

inline bool any_card_waits(const Combat& combat, CardTrigger trigger) {
  return (combat.card_triggers & bit_of(trigger)) != 0;
}

// For a moment of the card's own.
inline void fire_card(Combat& combat, Card& card, CardTrigger trigger) {
  if (!any_card_waits(combat, trigger)) return;
  if (const auto hook = kCardHooks.hook(card.id, trigger)) hook(combat, card);
}

// For the other moments, on the cards that lie where the CardTrigger says.
inline void fire_cards(Combat& combat, CardTrigger trigger) {
  if (any_card_waits(combat, trigger)) run_card_hooks(combat, trigger);
}

}  // namespace slay::combat_rules
