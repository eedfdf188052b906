// What happens to a monster: damage, debuffs and death.

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kBootDamage = 5;
constexpr int kHandDrillVulnerable = 2;

int past_intangible(const Monster& monster, int amount) {
  return monster.powers.has(Power::MonsterIntangible) ? std::min(amount, 1) : amount;
}

int past_block(Combat& combat, Monster& monster, int damage) {
  damage = past_intangible(monster, damage);
  const int blocked = std::min(damage, monster.block);
  monster.block -= blocked;
  if (combat.has(RelicId::HandDrill) && blocked > 0 && monster.block == 0) {
    queue(combat, effect::inflict(monster.slot, Power::Vulnerable, kHandDrillVulnerable));
  }
  return damage - blocked;
}

int past_invincible(Monster& monster, int amount) {
  if (monster.id != MonsterId::CorruptHeart) return amount;
  amount = std::min(amount, monster.powers[Power::Invincible]);
  monster.powers.add(Power::Invincible, -amount);
  return amount;
}

// Returns the HP lost.
int suffer(Combat& combat, Monster& monster, int amount) {
  if (amount <= 0) return 0;
  const int hp = monster.hp;
  monster.hp -= amount;
  monster.hp <= 0 ? kill(combat, monster) : react_to_hp_loss(combat, monster, amount);
  return std::min(amount, hp);
}

}  // namespace

int attack_monster(Combat& combat, Monster& monster, int damage) {
  if (!monster.alive()) return 0;
  damage = past_block(combat, monster, damage);
  if (combat.has(RelicId::TheBoot) && damage > 0) damage = std::max(damage, kBootDamage);
  damage = past_invincible(monster, damage);
  if (const int poison = combat.player.powers[Power::Envenom]; poison > 0 && damage > 0)
    interrupt(combat, effect::inflict(monster.slot, Power::Poison, poison));
  react_to_attack(combat, monster, damage);
  fire_monster(combat, monster, Trigger::Attacked);
  return suffer(combat, monster, damage);
}

void damage_monster(Combat& combat, Monster& monster, int damage) {
  if (!monster.alive()) return;
  suffer(combat, monster, past_invincible(monster, past_block(combat, monster, damage)));
}

void drain_monster(Combat& combat, Monster& monster, int amount) {
  if (!monster.alive()) return;
  suffer(combat, monster, past_invincible(monster, past_intangible(monster, amount)));
}

void inflict(Combat& combat, Monster& monster, Power power, int amount) {
  if (!monster.alive() || monster.powers.spend(Power::Artifact)) return;
  if (combat.has(RelicId::SneckoSkull) && power == Power::Poison) ++amount;
  monster.powers.add(power, amount);
  if (const int damage = combat.player.powers[Power::SadisticNature]) {
    queue(combat, effect::damage(monster.slot, damage));
  }
  if (combat.has(RelicId::ChampionBelt) && power == Power::Vulnerable) {
    queue(combat, effect::inflict(monster.slot, Power::Weak, 1));
  }
}

void kill(Combat& combat, Monster& monster) {
  // Its powers are read first, since one that will rise again sheds them as it falls.
  const int poison = monster.powers[Power::Poison];
  fire_monster(combat, monster, Trigger::MonsterDeath);
  fall(combat, monster);
  if (!combat.over()) fire_relics(combat, Trigger::MonsterDeath, poison);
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
