#include "slay/hero.h"

#include <algorithm>

#include "slay/content/cards.h"

namespace slay {
namespace {

constexpr int kBloodyIdolHeal = 5;
constexpr int kCeramicFishGold = 9;
constexpr int kDarkstoneMaxHp = 6;
constexpr int kParasiteMaxHp = 3;

}  // namespace

void Hero::heal(int amount) {
  if (!has(RelicId::MarkOfTheBloom)) hp = std::min(max_hp, hp + amount);
}

void Hero::gain_max_hp(int amount) {
  max_hp += amount;
  heal(amount);
}

void Hero::lose_max_hp(int amount) {
  max_hp = std::max(1, max_hp - amount);
  hp = std::min(hp, max_hp);
}

void Hero::gain_gold(int amount) {
  if (has(RelicId::Ectoplasm)) return;
  gold += amount;
  if (has(RelicId::BloodyIdol)) heal(kBloodyIdolHeal);
}

DeckCard Hero::with_eggs(DeckCard card) const {
  const CardType type = info(card.id).type;
  const bool hatches = (type == CardType::Attack && has(RelicId::MoltenEgg)) ||
                       (type == CardType::Skill && has(RelicId::ToxicEgg)) ||
                       (type == CardType::Power && has(RelicId::FrozenEgg));
  if (hatches && card.upgrades == 0) card.upgrades = 1;
  return card;
}

void Hero::add_card(DeckCard card) {
  if (info(card.id).type == CardType::Curse) {
    if (relics.spend(RelicId::Omamori)) return;
    if (has(RelicId::DarkstonePeriapt)) gain_max_hp(kDarkstoneMaxHp);
  }
  if (card.misc == 0) card.misc = static_cast<std::int16_t>(starting_misc(card.id));
  card.bottled = false;
  deck.push(with_eggs(card));
  if (has(RelicId::CeramicFish)) gain_gold(kCeramicFishGold);
}

void Hero::remove_card(int index) {
  if (deck.take(index).id == CardId::Parasite) lose_max_hp(kParasiteMaxHp);
}

int Hero::free_potion_slot() const {
  for (int slot = 0; slot < potion_slots; ++slot) {
    if (potion(slot) == PotionId::None) return slot;
  }
  return -1;
}

}  // namespace slay
