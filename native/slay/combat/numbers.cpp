// The damage and block formulas, for the rules and for previews alike.

#include "slay/combat/rules.h"

namespace slay {
namespace {

constexpr int kStrikeDummyDamage = 3;
constexpr int kChemicalXBonus = 2;
constexpr float kWeak = 0.75f;
constexpr float kVulnerable = 1.5f;
constexpr float kVulnerableWithPaperPhrog = 1.75f;
constexpr float kVulnerableWithOddMushroom = 1.25f;
constexpr float kSlowPerCard = 0.1f;
constexpr float kFlying = 0.5f;
constexpr float kFromBehind = 1.5f;

int strikes_in_play(const Combat& combat) {
  int count = 0;
  combat_rules::for_each_card(combat, [&](const Card& card) { count += card.is(kStrike); });
  for (const Play& play : combat.plays) {
    count += play.origin == Play::Origin::DrawPile && play.card.is(kStrike);
  }
  return count;
}

// Each upgrade adds one more than the one before.
int searing_blow_damage(int upgrades) {
  const CardValue printed = info(CardId::SearingBlow).damage;
  const int first_step = printed[true] - printed[false];
  return printed[false] + upgrades * first_step + upgrades * (upgrades - 1) / 2;
}

int own_or_scaled(const Combat& combat, const Monster& monster, Scaled number) {
  const int value = number.at(combat.ascension);
  return value == kOwn ? monster.own : value;
}

}  // namespace

int combat_rules::base_damage(const Combat& combat, const Card& card) {
  const int printed = info(card.id).damage[card.upgraded()];
  switch (card.id) {
    case CardId::BodySlam: return combat.player.block;
    case CardId::MindBlast: return combat.draw_pile.size();
    case CardId::PerfectedStrike: return printed + card.magic() * strikes_in_play(combat);
    case CardId::SearingBlow: return searing_blow_damage(card.upgrades);
    default: return printed + card.extra;
  }
}

// One float, cut to an integer only at the end.
int combat_rules::modified_damage(const Combat& combat, const Card& card, int base, int target) {
  const auto& powers = combat.player.powers;
  base += powers[Power::Strength] * (card.id == CardId::HeavyBlade ? card.magic() : 1);
  base += powers[Power::Vigor];
  if (combat.has(RelicId::StrikeDummy) && card.is(kStrike)) base += kStrikeDummyDamage;

  auto damage = static_cast<float>(base);
  if (powers.has(Power::PenNib)) damage *= 2;
  if (powers.has(Power::Weak)) damage *= kWeak;
  if (target != kNoTarget) {
    const auto& theirs = monster_at(combat, target).powers;
    if (theirs.has(Power::Slow))
      damage *= 1 + static_cast<float>(theirs[Power::Slow]) * kSlowPerCard;
    if (theirs.has(Power::Vulnerable)) {
      damage *= combat.has(RelicId::PaperPhrog) ? kVulnerableWithPaperPhrog : kVulnerable;
    }
    if (theirs.has(Power::Flight)) damage *= kFlying;
    if (theirs.has(Power::MonsterIntangible)) damage = std::min(damage, 1.0f);
  }
  return std::max(0, static_cast<int>(damage));
}

int combat_rules::x_effect(const Combat& combat, int energy) {
  return energy + (combat.has(RelicId::ChemicalX) ? kChemicalXBonus : 0);
}

int Combat::energy_cost(const Card& card) const {
  return card.free_once && card.turn_cost > 0 ? 0 : card.turn_cost;
}

int Combat::card_damage(const Card& card, int target) const {
  if (card.type() != CardType::Attack) return 0;
  return combat_rules::modified_damage(*this, card, combat_rules::base_damage(*this, card), target);
}

int Combat::card_hits(const Card& card) const {
  if (card.id == CardId::Whirlwind) return combat_rules::x_effect(*this, player.energy);
  if (card.id == CardId::FiendFire) return std::max(0, hand.size() - 1);
  return info(card.id).hits[card.upgraded()];
}

int Combat::card_block(const Card& card) const {
  if (card.id == CardId::Entrench) return player.block;
  const int printed = info(card.id).block[card.upgraded()];
  if (printed == 0 || player.powers.has(Power::NoBlock)) return 0;
  const int block = std::max(0, printed + player.powers[Power::Dexterity]);
  return player.powers.has(Power::Frail) ? block * 3 / 4 : block;
}

int Combat::orb_passive(Orb orb) const {
  constexpr std::array kPassive{3, 2, 6};
  if (orb.kind == OrbKind::Plasma) return 1;
  return std::max(0, kPassive[static_cast<std::size_t>(orb.kind)] + player.powers[Power::Focus]);
}

int Combat::orb_evoke(Orb orb) const {
  constexpr std::array kEvoke{8, 5};
  if (orb.kind == OrbKind::Plasma) return 2;
  if (orb.kind == OrbKind::Dark) return orb.charge;
  return std::max(0, kEvoke[static_cast<std::size_t>(orb.kind)] + player.powers[Power::Focus]);
}

bool Combat::retains(const Card& card) const {
  if (card.retained || card.is(kRetain)) return true;
  return !card.is(kEthereal) &&
         (has(RelicId::RunicPyramid) || player.powers.has(Power::Equilibrium));
}

int Combat::intent_hits(const Monster& monster) const {
  return own_or_scaled(*this, monster, info(monster.move).attack.hits);
}

int Combat::intent_damage(const Monster& monster) const {
  const int base = own_or_scaled(*this, monster, info(monster.move).attack.damage);
  if (base == 0) return 0;
  auto damage = static_cast<float>(base + monster.powers[Power::Strength]);
  if (player.powers.has(Power::Surrounded) && player.facing != monster.slot) damage *= kFromBehind;
  if (monster.powers.has(Power::Weak)) damage *= kWeak;
  if (player.powers.has(Power::Vulnerable)) {
    damage *= has(RelicId::OddMushroom) ? kVulnerableWithOddMushroom : kVulnerable;
  }
  if (player.powers.has(Power::Intangible)) damage = std::min(damage, 1.0f);
  return std::max(0, static_cast<int>(damage));
}

}  // namespace slay
