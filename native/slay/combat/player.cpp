// What happens to the player: HP, block, powers and stances.

#include <utility>

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kRedSkullStrength = 3;
constexpr int kBloodyIdolHeal = 5;
constexpr int kToriiLimit = 5;
constexpr int kCalmEnergy = 2;
constexpr int kDivinityEnergy = 3;

void die_unless_saved(Combat& combat) {
  if (!combat.has(RelicId::MarkOfTheBloom)) {
    if (drink_fairy(combat)) return;
    if (combat.relics.spend(RelicId::LizardTail))
      return heal(combat, std::max(1, combat.player.max_hp / 2));
  }
  combat.outcome = Outcome::Loss;
}

void suffer(Combat& combat, int amount, Cause cause) {
  if (amount <= 0) return;
  Player& player = combat.player;
  player.hp = std::max(0, player.hp - amount);
  ++player.times_hurt;
  fire_powers(combat, Trigger::HpLost, static_cast<int>(cause));
  fire_relics(combat, Trigger::HpLost, static_cast<int>(cause));
  fire_cards(combat, CardTrigger::HpLost);
  if (player.hp == 0) die_unless_saved(combat);
}

int past_intangible(const Player& player, int amount) {
  return player.powers.has(Power::Intangible) ? std::min(amount, 1) : amount;
}

int past_block(Player& player, int amount) {
  const int blocked = std::min(amount, player.block);
  player.block -= blocked;
  return amount - blocked;
}

int past_buffer(Player& player, int amount) {
  return amount > 0 && player.powers.spend(Power::Buffer) ? 0 : amount;
}

int past_tungsten_rod(const Combat& combat, int amount) {
  return amount > 0 && combat.has(RelicId::TungstenRod) ? amount - 1 : amount;
}

void gain_mantra(Combat& combat, int amount) {
  Player& player = combat.player;
  player.mantra_gained = std::min<int>(player.mantra_gained + amount, INT16_MAX);
  player.powers.add(Power::Mantra, amount);
  if (player.powers[Power::Mantra] < kMantraForDivinity) return;
  player.powers.add(Power::Mantra, -kMantraForDivinity);
  interrupt(combat, effect::enter(Stance::Divinity));
}

}  // namespace

void gain_block(Combat& combat, int amount) {
  Player& player = combat.player;
  if (amount <= 0) return;
  player.block = std::min(kMaxStack, player.block + amount);
  fire_powers(combat, Trigger::BlockGained);
}

void gain_energy(Combat& combat, int amount) {
  combat.player.energy = std::clamp(combat.player.energy + amount, 0, kMaxStack);
}

void gain_gold(Combat& combat, int amount) {
  if (combat.has(RelicId::Ectoplasm)) return;
  combat.player.gold += amount;
  if (combat.has(RelicId::BloodyIdol)) heal(combat, kBloodyIdolHeal);
}

void gain_max_hp(Combat& combat, int amount) {
  combat.player.max_hp += amount;
  heal(combat, amount);
}

void heal(Combat& combat, int amount) {
  if (combat.has(RelicId::MarkOfTheBloom)) return;
  if (combat.has(RelicId::MagicFlower))
    amount += (amount + 1) / 2;  // half as much again, rounded up
  combat.player.hp = std::min(combat.player.max_hp, combat.player.hp + amount);
  update_red_skull(combat);
}

void update_red_skull(Combat& combat) {
  Player& player = combat.player;
  const bool active = combat.has(RelicId::RedSkull) && player.hp <= player.max_hp / 2;
  if (active == player.red_skull_active) return;
  player.red_skull_active = active;
  if (active) {
    buff(combat, Power::Strength, kRedSkullStrength);
  } else {
    debuff(combat, Power::Strength, -kRedSkullStrength);
  }
}

void lose_hp(Combat& combat, int amount, Cause cause) {
  amount = past_buffer(combat.player, past_intangible(combat.player, amount));
  suffer(combat, past_tungsten_rod(combat, amount), cause);
}

void hurt(Combat& combat, int amount, Cause cause) {
  lose_hp(combat, past_block(combat.player, past_intangible(combat.player, amount)), cause);
}

int take_attack(Combat& combat, const Monster& attacker, int damage) {
  Player& player = combat.player;
  damage = past_buffer(player, past_block(player, damage));
  fire_powers(combat, Trigger::Attacked, attacker.slot);
  if (player.powers.has(Power::StaticDischarge) && damage > 0)
    interrupt(combat, effect::channel(OrbKind::Lightning), player.powers[Power::StaticDischarge]);
  if (damage <= kToriiLimit && combat.has(RelicId::Torii)) damage = std::min(damage, 1);
  damage = past_tungsten_rod(combat, damage);
  if (damage == 0) return 0;

  player.powers.spend(Power::PlatedArmor);
  if (attacker.powers.has(Power::PainfulStabs))
    queue(combat, effect::create(CardId::Wound, Place::InDiscard));
  suffer(combat, damage, Cause::Other);
  return damage;
}

void buff(Combat& combat, Power power, int amount) {
  Player& player = combat.player;
  // The powers that keep something besides their amount.
  switch (power) {
    case Power::Combust: ++player.combust_hp_loss; break;
    case Power::Deva: ++player.deva_energy; break;
    case Power::Mantra: return gain_mantra(combat, amount);
    case Power::Panache:
      if (!player.powers.has(power)) player.panache_countdown = kPanacheCards;
      break;
    case Power::Rebound:
      if (!player.powers.has(power)) player.fresh.mark(power);
      break;
    default: break;
  }
  player.powers.add(power, amount);
}

void debuff(Combat& combat, Power power, int amount, Tick tick) {
  Player& player = combat.player;
  if (power == Power::Weak && combat.has(RelicId::Ginger)) return;
  if (power == Power::Frail && combat.has(RelicId::Turnip)) return;
  if (power == Power::NoDraw && player.powers.has(power)) return;
  if (player.powers.spend(Power::Artifact)) return;
  if (tick == Tick::Delayed && !player.powers.has(power)) player.fresh.mark(power);
  player.powers.add(power, amount);
}

void enter_stance(Combat& combat, Stance stance) {
  const Stance left = std::exchange(combat.player.stance, stance);
  if (left == stance) return;
  fire_powers(combat, Trigger::StanceChange, static_cast<int>(left));
  fire_relics(combat, Trigger::StanceChange, static_cast<int>(left));
  if (left == Stance::Calm) queue(combat, effect::gain_energy(kCalmEnergy));
  if (stance == Stance::Divinity) queue(combat, effect::gain_energy(kDivinityEnergy));
  fire_cards(combat, CardTrigger::StanceChange);
}

}  // namespace slay::combat_rules
