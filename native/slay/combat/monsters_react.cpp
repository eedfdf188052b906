// How monsters answer an attack, a loss of HP and their own death.

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {

// What waits its turn in the queue.
enum class Reaction : std::uint8_t { LoseFlight, CloseUp, Regrow, ReturnToHand, ReturnToDiscard };

namespace {

constexpr int kDefensiveModeBlock = 20;

// Its minions run when it dies.
bool leads(const Monster& monster) {
  switch (monster.id) {
    case MonsterId::GremlinLeader:
    case MonsterId::BronzeAutomaton:
    case MonsterId::TheCollector:
    case MonsterId::Reptomancer:
    case MonsterId::AwakenedOne: return true;
    default: return false;
  }
}

// Half-dead Darklings do not keep a fight going, but an Awakened One between lives does.
bool fight_goes_on(const Combat& combat) {
  return std::ranges::any_of(monsters(combat), [](const Monster& monster) {
    return monster.id == MonsterId::AwakenedOne ? monster.present() : monster.alive();
  });
}

}  // namespace

void react_to_attack(Combat& combat, Monster& monster, int hp_loss) {
  auto& powers = monster.powers;
  if (powers.has(Power::Thorns)) interrupt(combat, effect::hurt(powers[Power::Thorns]));
  if (hp_loss == 0) return;
  if (powers.has(Power::Angry)) powers.add(Power::Strength, powers[Power::Angry]);
  if (powers.has(Power::CurlUp)) {
    queue(combat, effect::monster_block(monster.slot, powers[Power::CurlUp]));
    powers.remove(Power::CurlUp);
  }
  if (powers.spend(Power::PlatedArmor) && !powers.has(Power::PlatedArmor) &&
      monster.id == MonsterId::ShelledParasite) {
    monster.intend(MonsterMove::ParasiteStunned);
  }
  if (powers.has(Power::Flight)) queue(combat, effect::react(monster.slot, Reaction::LoseFlight));
  if (powers.has(Power::Malleable)) {
    queue(combat, effect::monster_block(monster.slot, powers[Power::Malleable]));
    powers.add(Power::Malleable, 1);
  }
  if (powers.has(Power::Reactive)) queue(combat, effect::roll_move(monster.slot));
}

void react_to_hp_loss(Combat& combat, Monster& monster, int amount) {
  auto& powers = monster.powers;
  if (monster.move == MonsterMove::LagavulinSleep) {
    wake_lagavulin(monster);
    monster.intend(MonsterMove::LagavulinStunned);
  }
  if (powers.has(Power::Shifting)) {
    powers.add(Power::Strength, -amount);
    powers.add(Power::Shackled, amount);
  }
  if (powers[Power::ModeShift] > amount) {
    powers.add(Power::ModeShift, -amount);
  } else if (powers.has(Power::ModeShift)) {
    powers.remove(Power::ModeShift);
    queue(combat, effect::react(monster.slot, Reaction::CloseUp));
  }
  const bool splits = monster.id == MonsterId::AcidSlimeL || monster.id == MonsterId::SpikeSlimeL ||
                      monster.id == MonsterId::SlimeBoss;
  if (splits && monster.hp <= monster.max_hp / 2) monster.move = MonsterMove::SlimeSplit;
}

void fall(Combat& combat, Monster& monster) {
  monster.hp = 0;
  monster.life = Life::Dead;
  if (monster.id == MonsterId::Mugger) combat.streams.ai.below(3);  // its dying cry
  if (monster.id == MonsterId::AwakenedOne && !monster.used_once) {
    monster.life = Life::HalfDead;
    monster.powers.remove_debuffs();
    monster.powers.remove(Power::Curiosity);
    monster.intend(MonsterMove::AwakenedRebirth);
    combat.plays.clear();
  } else if (leads(monster) || !fight_goes_on(combat)) {
    combat.outcome = Outcome::Win;
    return;
  }

  if (const int spores = monster.powers[Power::SporeCloud]) {
    const Tick tick = combat.phase == Combat::Phase::Monsters ? Tick::Delayed : Tick::Prompt;
    interrupt(combat, effect::debuff(Power::Vulnerable, spores, tick));
  }
  if (monster.powers.has(Power::Stasis)) {
    const Reaction back = combat.hand.full() ? Reaction::ReturnToDiscard : Reaction::ReturnToHand;
    queue(combat, effect::react(monster.slot, back));
  }
  if (monster.powers.has(Power::LifeLink)) {
    monster.life = Life::HalfDead;
    monster.powers = {};
    monster.fresh = {};
    monster.block = 0;
    monster.intend(MonsterMove::DarklingRegrow);
    queue(combat, effect::react(monster.slot, Reaction::Regrow));
  }
  combat.player.powers.remove(Power::Surrounded);
}

void react(Combat& combat, Monster& monster, Reaction reaction) {
  switch (reaction) {
    case Reaction::LoseFlight:
      if (monster.powers.spend(Power::Flight) && !monster.powers.has(Power::Flight))
        monster.intend(MonsterMove::ByrdStunned);
      return;
    case Reaction::CloseUp:
      monster.intend(MonsterMove::GuardianDefensiveMode);
      return queue(combat, effect::monster_block(monster.slot, kDefensiveModeBlock));
    // If thorns killed it, the roll that follows its attack has come in between.
    case Reaction::Regrow: monster.move = MonsterMove::DarklingRegrow; return;
    case Reaction::ReturnToHand: return put(combat, monster.held, Place::InHand);
    case Reaction::ReturnToDiscard: return put(combat, monster.held, Place::InDiscard);
  }
}

}  // namespace slay::combat_rules
