// The damage and block formulas, for the rules and for previews alike.

#include "core/bits.h"
#include "slay/combat/previews.h"
#include "slay/combat/rules.h"

namespace slay {
namespace {

constexpr int kStrikeDummyDamage = 3;
constexpr int kWristBladeDamage = 4;
constexpr int kChemicalXBonus = 2;
constexpr float kWeak = 0.75f;
constexpr float kWeakWithPaperKrane = 0.6f;
constexpr float kVulnerable = 1.5f;
constexpr float kVulnerableWithPaperPhrog = 1.75f;
constexpr float kVulnerableWithOddMushroom = 1.25f;
constexpr float kSlowPerCard = 0.1f;
constexpr float kFlying = 0.5f;
constexpr float kFromBehind = 1.5f;
// By Stance.
constexpr std::array kDealtIn{1.0f, 1.0f, 2.0f, 3.0f}, kTakenIn{1.0f, 1.0f, 2.0f, 1.0f};

// For the powers that come and go too often for a branch to be predicted.
float factor_if(bool applies, float factor) { return std::array{1.0f, factor}[applies]; }

int strikes_in_play(const Combat& combat) {
  int count = 0;
  combat_rules::for_each_card(combat, [&](const Card& card) { count += card.is(kStrike); });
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

int varying_damage(const Combat& combat, const Card& card, int printed) {
  const Player& player = combat.player;
  switch (card.id) {
    case CardId::Blizzard: return card.magic() * std::min<int>(player.frost_channeled, INT16_MAX);
    case CardId::BodySlam: return player.block;
    case CardId::Brilliance: return printed + player.mantra_gained;
    case CardId::HeavyBlade: return printed + (card.magic() - 1) * player.powers[Power::Strength];
    case CardId::MindBlast: return combat.draw_pile.size();
    case CardId::PerfectedStrike: return printed + card.magic() * strikes_in_play(combat);
    case CardId::SearingBlow: return searing_blow_damage(card.upgrades);
    case CardId::Shiv: return printed + player.powers[Power::Accuracy];
    default: return printed;
  }
}

inline int base_damage(const Combat& combat, const Card& card) {
  const int printed = info(card.id).damage[card.upgraded()];
  return card.is(kVaries) ? varying_damage(combat, card, printed) : printed + card.extra;
}

inline int relic_damage(const Combat& combat, const Card& card) {
  int damage = 0;
  if (combat.has(RelicId::StrikeDummy) && card.is(kStrike)) damage += kStrikeDummyDamage;
  if (combat.has(RelicId::WristBlade) && combat.energy_cost(card) == 0) damage += kWristBladeDamage;
  return damage;
}

// An attack's damage is one float, cut to an integer only at the end.
inline float damage_dealt(const Combat& combat, const Card& card) {
  const auto& powers = combat.player.powers;
  auto damage = static_cast<float>(base_damage(combat, card) + relic_damage(combat, card) +
                                   powers[Power::Strength] + powers[Power::Vigor]);
  if (powers.has(Power::PenNib)) damage *= 2;
  if (powers.has(Power::DoubleDamage)) damage *= 2;
  damage *= factor_if(powers.has(Power::Weak), kWeak);
  return damage * kDealtIn[static_cast<std::size_t>(combat.player.stance)];
}

inline float damage_taken(const Combat& combat, const Monster& monster, float damage) {
  const auto& powers = monster.powers;
  if (powers.has(Power::Slow)) damage *= 1 + static_cast<float>(powers[Power::Slow]) * kSlowPerCard;
  damage *= factor_if(powers.has(Power::Vulnerable),
                      combat.has(RelicId::PaperPhrog) ? kVulnerableWithPaperPhrog : kVulnerable);
  if (powers.has(Power::Flight)) damage *= kFlying;
  return powers.has(Power::MonsterIntangible) ? std::min(damage, 1.0f) : damage;
}

int cut(float damage) { return std::max(0, static_cast<int>(damage)); }

int modified_block(const Player& player, int base) {
  if (player.powers.has(Power::NoBlock)) return 0;
  const int block = std::max(0, base + player.powers[Power::Dexterity]);
  return block * (4 - player.powers.has(Power::Frail)) / 4;
}

// Of a card whose numbers do not vary.
inline int plain_block(const Combat& combat, const Card& card) {
  const bool blocks = info(card.id).block[card.upgraded()] != 0;
  return combat_rules::printed_block(combat, card) & -static_cast<int>(blocks);
}

}  // namespace

int combat_rules::x_effect(const Combat& combat, int energy) {
  return energy + (combat.has(RelicId::ChemicalX) ? kChemicalXBonus : 0);
}

int combat_rules::printed_block(const Combat& combat, const Card& card) {
  return modified_block(combat.player, info(card.id).block[card.upgraded()] + card.extra);
}

int Combat::energy_cost(const Card& card) const {
  const bool free =
      card.free_once || (player.powers.has(Power::FreeAttack) && card.type() == CardType::Attack);
  return free && card.turn_cost > 0 ? 0 : card.turn_cost;
}

int Combat::card_damage(const Card& card, int target) const {
  if (card.type() != CardType::Attack) return 0;
  const float dealt = damage_dealt(*this, card);
  if (target == kNoTarget) return cut(dealt);
  return cut(damage_taken(*this, combat_rules::monster_at(*this, target), dealt));
}

int Combat::card_hits(const Card& card, int target) const {
  using namespace combat_rules;
  const int printed = info(card.id).hits[card.upgraded()];
  if (!card.is(kVaries)) return printed;
  switch (card.id) {
    case CardId::Bane:
      return target != kNoTarget && monster_at(*this, target).powers.has(Power::Poison) ? 2 : 1;
    case CardId::Barrage: return player.orbs.size();
    case CardId::BowlingBash: return living_monsters(*this);
    case CardId::Expunger: return card.extra;
    case CardId::FiendFire: return std::max(0, hand.size() - 1);
    case CardId::Finisher: return player.attacks_played;
    case CardId::Flechettes: return count_type(hand, CardType::Skill);
    case CardId::Skewer:
    case CardId::Whirlwind: return x_effect(*this, player.energy);
    case CardId::ThunderStrike: return std::min<int>(player.lightning_channeled, INT16_MAX);
    default: return printed;
  }
}

int Combat::card_block(const Card& card) const {
  using namespace combat_rules;
  if (!card.is(kVaries)) return plain_block(*this, card);
  switch (card.id) {
    case CardId::AutoShields: return player.block == 0 ? printed_block(*this, card) : 0;
    case CardId::Entrench: return player.block;
    case CardId::Halt:
      return printed_block(*this, card) +
             (player.stance == Stance::Wrath ? modified_block(player, card.magic()) : 0);
    case CardId::ReinforcedBody: return printed_block(*this, card) * x_effect(*this, player.energy);
    case CardId::SpiritShield: {
      const int others = hand.size() - (index_of(hand, card.serial) >= 0);
      return modified_block(player, card.magic() * others);
    }
    case CardId::Stack:
      return modified_block(player, info(card.id).block[card.upgraded()] + discard_pile.size());
    default: return 0;
  }
}

// A card's type cannot be predicted, so the first loop has no branch on it.
unsigned preview_cards(const Combat& combat, unsigned cards, unsigned targets, HandPreview& hand) {
  unsigned attacks = 0, varying = 0;
  for (int index = 0; index < combat.hand.size(); ++index) {
    const Card& card = combat.hand[index];
    const int cost = combat.energy_cost(card);
    const int block = plain_block(combat, card) & -static_cast<int>(cards >> index & 1);
    hand[index] = {cost == kXCost ? combat.player.energy : std::max(cost, 0), 0, block, 0, {}};
    attacks |= unsigned{card.type() == CardType::Attack} << index;
    varying |= unsigned{card.is(kVaries)} << index;
  }
  for (const int index : core::Bits(cards & varying)) {
    hand[index].block = combat.card_block(combat.hand[index]);
  }
  for (const int index : core::Bits(cards & attacks)) {
    const Card& card = combat.hand[index];
    CardPreview& preview = hand[index];
    const bool varies = card.is(kVaries);
    const float dealt = damage_dealt(combat, card);
    preview.hits = varies ? combat.card_hits(card) : info(card.id).hits[card.upgraded()];
    preview.hit_damage = cut(dealt);
    for (const int slot : core::Bits(targets)) {
      const int hits = varies ? combat.card_hits(card, slot) : preview.hits;
      preview.damage[slot] = hits * cut(damage_taken(combat, combat.monsters[slot], dealt));
    }
  }
  return cards & attacks;
}

bool Combat::retains(const Card& card) const {
  if (card.retained || card.is(kRetain)) return true;
  return !card.is(kEthereal) && combat_rules::keeps_hand(*this);
}

int Combat::intent_hits(const Monster& monster) const {
  return own_or_scaled(*this, monster, info(monster.move).attack.hits);
}

int Combat::intent_damage(const Monster& monster) const {
  const int base = own_or_scaled(*this, monster, info(monster.move).attack.damage);
  if (base == 0) return 0;
  auto damage = static_cast<float>(base + monster.powers[Power::Strength]);
  damage *= factor_if(monster.powers.has(Power::Weak),
                      has(RelicId::PaperKrane) ? kWeakWithPaperKrane : kWeak);
  damage *= factor_if(player.powers.has(Power::Vulnerable),
                      has(RelicId::OddMushroom) ? kVulnerableWithOddMushroom : kVulnerable);
  damage *= kTakenIn[static_cast<std::size_t>(player.stance)];
  if (player.powers.has(Power::Surrounded) && player.facing != monster.slot) damage *= kFromBehind;
  if (player.powers.has(Power::Intangible)) damage = std::min(damage, 1.0f);
  return std::max(0, static_cast<int>(damage));
}

}  // namespace slay
