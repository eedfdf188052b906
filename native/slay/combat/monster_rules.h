#pragma once

#include <array>
#include <initializer_list>
#include <utility>

#include "slay/combat/rules.h"

// How monsters_act*.cpp describe a monster. What its moves do is in content/monster_moves.cpp.
namespace slay::combat_rules {

inline constexpr int kMalleable = 3;
inline constexpr Scaled kInvincible{300, A19(200)};

// What a monster's functions work with.
struct Actor {
  Combat& combat;
  Monster& self;

  Rng& ai() const { return combat.streams.ai; }
  // From 1. In a roll after its move, the round that is ending.
  int round() const { return combat.turn - combat.extra_turns; }
  bool from(int ascension) const { return combat.ascension >= ascension; }
  int scaled(Scaled number) const { return number.at(combat.ascension); }
  void gain(Power power, Scaled amount = 1) const { self.powers.add(power, scaled(amount)); }

  // True only the first time that it is asked.
  bool once() const { return !std::exchange(self.used_once, true); }

  MonsterMove either(float odds, MonsterMove likely, MonsterMove other) const {
    return ai().chance(odds) ? likely : other;
  }
};

struct MonsterRule {
  MonsterId monster = MonsterId::None;
  // Its next move, given a roll from 0 to 99.
  MonsterMove (*choose)(Actor, int roll) = nullptr;
  // Its starting powers, if any.
  void (*enter)(Actor) = nullptr;
  // The Special step of its moves, if any has one.
  void (*special)(Actor, MonsterMove, int amount) = nullptr;
};

using MonsterRules = std::array<MonsterRule, kMonsterCount>;

// Indexes the rules by monster. It does not compile if one from `first` to `last` has none.
consteval MonsterRules monster_rules(MonsterId first, MonsterId last,
                                     std::initializer_list<MonsterRule> rules) {
  MonsterRules table{};
  for (const MonsterRule& rule : rules) table[static_cast<std::size_t>(rule.monster)] = rule;
  for (auto row = static_cast<std::size_t>(first); row <= static_cast<std::size_t>(last); ++row) {
    if (table[row].monster == MonsterId::None) throw "a monster has no rule";
  }
  return table;
}

extern const MonsterRules kAct1Rules, kAct2Rules, kAct3Rules, kAct4Rules;

template <MonsterMove move>
MonsterMove always(Actor, int) {
  return move;
}

template <Power power, int amount = 1>
void starts_with(Actor actor) {
  actor.gain(power, amount);
}

// Rolls its HP, and any damage of its own. It has no move yet.
Monster build_monster(Combat& combat, MonsterId id);
Monster& place_monster(Combat& combat, const Monster& monster, int slot);
void give_starting_powers(Combat& combat, Monster& monster);
// Brings a monster into a fight that is under way. It does not act in this round.
Monster& bring_in(Combat& combat, const Monster& monster, int slot);
Monster& summon_minion(Combat& combat, MonsterId id, int slot);

inline constexpr std::array kGremlins = {MonsterId::MadGremlin,    MonsterId::MadGremlin,
                                         MonsterId::SneakyGremlin, MonsterId::SneakyGremlin,
                                         MonsterId::FatGremlin,    MonsterId::FatGremlin,
                                         MonsterId::ShieldGremlin, MonsterId::GremlinWizard};

template <std::size_t size>
MonsterId one_of(const std::array<MonsterId, size>& ids, Rng& rng) {
  return ids[static_cast<std::size_t>(rng.below(size))];
}

// A random ally gains the block, or itself if it has none. Returns whether it had one.
bool protect_ally(Actor guard, int block);

void wake_lagavulin(Monster& monster);

// The Looter's and the Mugger's.
void thief_enters(Actor thief);
void thief_acts(Actor thief, MonsterMove move, int amount);

}  // namespace slay::combat_rules
