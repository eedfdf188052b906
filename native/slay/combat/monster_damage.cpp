// What happens to a monster: damage, debuffs and death.

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kBootDamage = 5;
constexpr int kHandDrillVulnerable = 2;
constexpr int kDefensiveModeBlock = 20;
constexpr int kTracedShackledLimit = INT8_MAX;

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

int past_block(Combat& combat, Monster& monster, int damage) {
  if (monster.powers.has(Power::MonsterIntangible)) damage = std::min(damage, 1);
  if (monster.block == 0) return damage;
  const int blocked = std::min(damage, monster.block);
  monster.block -= blocked;
  if (monster.block == 0 && combat.has(RelicId::HandDrill)) {
    queue(combat, effect::inflict(monster.slot, Power::Vulnerable, kHandDrillVulnerable));
  }
  return damage - blocked;
}

void react_to_attack(Combat& combat, Monster& monster) {
  auto& powers = monster.powers;
  if (powers.has(Power::Angry)) powers.add(Power::Strength, powers[Power::Angry]);
  if (powers.has(Power::CurlUp)) {
    queue(combat, effect::monster_block(monster.slot, powers[Power::CurlUp]));
    powers.remove(Power::CurlUp);
  }
  if (powers.spend(Power::PlatedArmor) && !powers.has(Power::PlatedArmor) &&
      monster.id == MonsterId::ShelledParasite) {
    monster.intend(MonsterMove::ParasiteStunned);
  }
  if (powers.spend(Power::Flight) && !powers.has(Power::Flight))
    monster.intend(MonsterMove::ByrdStunned);
  if (powers.has(Power::Malleable)) {
    queue(combat, effect::monster_block(monster.slot, powers[Power::Malleable]));
    powers.add(Power::Malleable, 1);
  }
  if (powers.has(Power::Reactive)) queue(combat, effect::roll_move(monster.slot));
  if (powers.has(Power::Thorns)) interrupt(combat, effect::hurt(powers[Power::Thorns]));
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
    combat.departures.note_if(powers[Power::Shackled] > kTracedShackledLimit,
                              Departure::LargeShackled);
  }
  if (powers[Power::ModeShift] > amount) {
    powers.add(Power::ModeShift, -amount);
  } else if (powers.has(Power::ModeShift)) {
    powers.remove(Power::ModeShift);
    monster.intend(MonsterMove::GuardianDefensiveMode);
    queue(combat, effect::monster_block(monster.slot, kDefensiveModeBlock));
  }
  const bool splits = monster.id == MonsterId::AcidSlimeL || monster.id == MonsterId::SpikeSlimeL ||
                      monster.id == MonsterId::SlimeBoss;
  if (splits && monster.hp <= monster.max_hp / 2) monster.move = MonsterMove::SlimeSplit;
}

void suffer(Combat& combat, Monster& monster, int amount) {
  if (monster.id == MonsterId::CorruptHeart) {
    amount = std::min(amount, monster.powers[Power::Invincible]);
    monster.powers.add(Power::Invincible, -amount);
  }
  monster.hp -= amount;
  if (monster.hp <= 0) return kill(combat, monster);
  react_to_hp_loss(combat, monster, amount);
}

}  // namespace

void attack_monster(Combat& combat, Monster& monster, int damage) {
  if (!monster.alive()) return;
  combat.departures.note_if(damage == 0 && monster.powers.has(Power::MonsterIntangible),
                            Departure::IntangibleNeverRaises);
  damage = past_block(combat, monster, damage);
  if (damage <= 0) return;
  if (combat.has(RelicId::TheBoot)) damage = std::max(damage, kBootDamage);
  react_to_attack(combat, monster);
  suffer(combat, monster, damage);
}

void damage_monster(Combat& combat, Monster& monster, int damage) {
  if (!monster.alive()) return;
  damage = past_block(combat, monster, damage);
  if (damage > 0) suffer(combat, monster, damage);
}

void inflict(Combat& combat, Monster& monster, Power power, int amount, Tick tick) {
  if (monster.powers.spend(Power::Artifact)) return;
  combat.departures.note_if(monster.shed.has(power), Departure::DarklingShedsDebuffs);
  if (tick == Tick::Delayed) monster.fresh.mark(power);
  monster.powers.add(power, amount);
  if (const int damage = combat.player.powers[Power::SadisticNature]) {
    queue(combat, effect::damage(monster.slot, damage));
  }
  if (power == Power::Vulnerable && combat.has(RelicId::ChampionBelt)) {
    queue(combat, effect::inflict(monster.slot, Power::Weak, 1));
  }
}

void kill(Combat& combat, Monster& monster) {
  monster.hp = 0;
  monster.life = Life::Dead;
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
  if (monster.powers.has(Power::Stasis)) put(combat, monster.held, Place::InHand);
  if (monster.powers.has(Power::LifeLink)) {
    monster.life = Life::HalfDead;
    for (const Power debuff : {Power::Weak, Power::Vulnerable}) {
      if (monster.powers.has(debuff)) monster.shed.mark(debuff);
    }
    monster.powers = {};
    monster.fresh = {};
    monster.block = 0;
    monster.intend(MonsterMove::DarklingRegrow);
  }
  combat.player.powers.remove(Power::Surrounded);
  if (combat.has(RelicId::GremlinHorn)) {
    queue(combat, effect::gain_energy(1));
    queue(combat, effect::draw(1));
  }
}

int random_target(const Combat& combat, Rng& rng) {
  const int living = living_monsters(combat);
  if (living == 0) return kNoTarget;
  int to_skip = rng.below(living);
  for (const Monster& monster : monsters(combat)) {
    if (monster.alive() && to_skip-- == 0) return monster.slot;
  }
  return kNoTarget;
}

}  // namespace slay::combat_rules
