// What happens to a monster: damage, debuffs and death.

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kBootDamage = 5;
constexpr int kHandDrillVulnerable = 2;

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
  damage = past_block(combat, monster, damage);
  if (damage > 0 && combat.has(RelicId::TheBoot)) damage = std::max(damage, kBootDamage);
  react_to_attack(combat, monster, damage);
  if (damage > 0) suffer(combat, monster, damage);
}

void damage_monster(Combat& combat, Monster& monster, int damage) {
  if (!monster.alive()) return;
  damage = past_block(combat, monster, damage);
  if (damage > 0) suffer(combat, monster, damage);
}

void inflict(Combat& combat, Monster& monster, Power power, int amount) {
  if (monster.powers.spend(Power::Artifact)) return;
  monster.powers.add(power, amount);
  if (const int damage = combat.player.powers[Power::SadisticNature]) {
    queue(combat, effect::damage(monster.slot, damage));
  }
  if (power == Power::Vulnerable && combat.has(RelicId::ChampionBelt)) {
    queue(combat, effect::inflict(monster.slot, Power::Weak, 1));
  }
}

void kill(Combat& combat, Monster& monster) {
  fall(combat, monster);
  if (combat.over()) return;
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
