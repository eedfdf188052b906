// What all monsters share: arriving, rolling a move and carrying it out.

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {
namespace {

const MonsterRule& rule_for(MonsterId id) {
  const MonsterRules& rules = id < MonsterId::SphericGuardian ? kAct1Rules
                              : id < MonsterId::Darkling      ? kAct2Rules
                              : id < MonsterId::SpireShield   ? kAct3Rules
                                                              : kAct4Rules;
  return rules[static_cast<std::size_t>(id)];
}

void queue_steps(Combat& combat, int slot, const MonsterMoveInfo& move, bool before_attack) {
  int index = 0;
  for (const MoveStep& step : move.steps) {
    if (step.kind == MoveStep::Kind::None) return;
    if (step.before_attack == before_attack)
      queue(combat, effect::monster_step(slot, move.key, index));
    ++index;
  }
}

}  // namespace

Monster build_monster(Combat& combat, MonsterId id) {
  constexpr Scaled kLouseBite{5, A2(6)}, kDarklingNip{7, A2(9)};
  constexpr int kLouseSpread = 2, kDarklingSpread = 4;

  const MonsterInfo& kind = info(id);
  const HpRange range = combat.ascension >= kind.tougher_from ? kind.tougher_hp : kind.hp;
  Rng& rng = combat.streams.monster_hp;
  Monster monster{};
  monster.id = id;
  monster.life = Life::Alive;
  monster.hp = range.low;
  for (int roll = 0; roll < kind.hp_rolls; ++roll) monster.hp = rng.between(range.low, range.high);
  monster.max_hp = monster.hp;
  if (id == MonsterId::RedLouse || id == MonsterId::GreenLouse) {
    monster.own = kLouseBite.at(combat.ascension) + rng.between(0, kLouseSpread);
  } else if (id == MonsterId::Darkling) {
    monster.own = kDarklingNip.at(combat.ascension) + rng.between(0, kDarklingSpread);
  }
  return monster;
}

Monster& place_monster(Combat& combat, const Monster& monster, int slot) {
  for (; combat.monster_slots <= slot; ++combat.monster_slots) {
    Monster& gap = monster_at(combat, combat.monster_slots) = {};
    gap.slot = static_cast<std::int8_t>(combat.monster_slots);
  }
  Monster& placed = monster_at(combat, slot) = monster;
  placed.slot = static_cast<std::int8_t>(slot);
  return placed;
}

void give_starting_powers(Combat& combat, Monster& monster) {
  if (const auto enter = rule_for(monster.id).enter) enter({combat, monster});
}

Monster& bring_in(Combat& combat, const Monster& monster, int slot) {
  Monster& arrival = place_monster(combat, monster, slot);
  combat.yet_to_act &= static_cast<std::uint8_t>(~(1 << slot));
  give_starting_powers(combat, arrival);
  if (combat.has(RelicId::PhilosophersStone)) arrival.powers.add(Power::Strength, 1);
  return arrival;
}

Monster& summon_minion(Combat& combat, MonsterId id, int slot) {
  Monster& minion = bring_in(combat, build_monster(combat, id), slot);
  minion.powers.add(Power::Minion, 1);
  return minion;
}

bool protect_ally(Actor guard, int block) {
  core::FixedList<Monster*, kMaxMonsters> allies;
  for (Monster& ally : monsters(guard.combat)) {
    if (ally.alive() && &ally != &guard.self) allies.push(&ally);
  }
  (allies.empty() ? guard.self : *allies[guard.ai().below(allies.size())]).gain_block(block);
  return !allies.empty();
}

void roll_move(Combat& combat, Monster& monster) {
  const int roll = combat.streams.ai.percent();
  const MonsterMove next = rule_for(monster.id).choose({combat, monster}, roll);
  // Thorns can bring a slime to half health between its attack and this roll.
  if (monster.move == MonsterMove::SlimeSplit) return;
  monster.intend(next);
}

// A scripted next move is set before the attack, so that thorns can still overrule it.
void take_turn(Combat& combat, Monster& monster) {
  const MonsterMoveInfo& move = info(monster.move);
  queue_steps(combat, monster.slot, move, true);
  if (const int hits = combat.intent_hits(monster)) {
    queue(combat,
          effect::monster_attack(monster.slot, move.key, combat.intent_damage(monster), hits));
  }
  queue_steps(combat, monster.slot, move, false);
  if (move.then == MonsterMove::None) {
    queue(combat, effect::roll_move(monster.slot));
  } else if (move.then != kScripted) {
    monster.intend(move.then);
  }
}

void monster_attack(Combat& combat, Effect attack) {
  Monster& monster = monster_at(combat, attack.slot);
  if (!monster.alive()) return;  // thorns have killed it between two hits
  const int hp_lost = take_attack(combat, monster, attack.amount);
  if (MonsterMove{attack.what} == MonsterMove::ParasiteSuck) monster.heal(hp_lost);
}

void monster_step(Combat& combat, Monster& monster, MonsterMove move, int index) {
  using Kind = MoveStep::Kind;
  const MoveStep& step = info(move).steps[static_cast<std::size_t>(index)];
  const int amount = step.amount.at(combat.ascension);
  if (amount == 0 && step.kind != Kind::Special) return;
  switch (step.kind) {
    case Kind::None: return;
    case Kind::Inflict: return debuff(combat, Power{step.what}, amount);
    case Kind::Gain:
      monster.fresh.mark(Power{step.what});
      return monster.powers.add(Power{step.what}, amount);
    case Kind::AllGain:
      for (Monster& ally : monsters(combat)) {
        if (ally.alive()) ally.powers.add(Power{step.what}, amount);
      }
      return;
    case Kind::Block: return monster.gain_block(amount);
    case Kind::OthersBlock:
      for (Monster& ally : monsters(combat)) {
        if (ally.alive() && &ally != &monster) ally.gain_block(amount);
      }
      return;
    case Kind::ToDiscard:
      return interrupt(combat, effect::create(CardId{step.what}, Place::InDiscard, amount));
    case Kind::ToDraw:
      return interrupt(combat, effect::create(CardId{step.what}, Place::InDraw, amount));
    case Kind::Blast: return hurt(combat, amount, Cause::Other);
    case Kind::Die:
      if (monster.alive()) kill(combat, monster);
      return;
    case Kind::Special: return rule_for(monster.id).special({combat, monster}, move, amount);
  }
}

}  // namespace slay::combat_rules
