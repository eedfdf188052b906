#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "slay/content/table.h"
#include "slay/rng.h"

namespace slay {

// Every potion that an Ironclad can get, in the order of the game's pool. None is an empty slot.
// clang-format off
enum class PotionId : std::uint8_t {
  None,
  // The Ironclad's own
  BloodPotion, Elixir, HeartOfIron,
  // Shared
  BlockPotion, DexterityPotion, EnergyPotion, ExplosivePotion, FirePotion, StrengthPotion,
  SwiftPotion, WeakPotion, FearPotion, AttackPotion, SkillPotion, PowerPotion, ColorlessPotion,
  FlexPotion, SpeedPotion, BlessingOfTheForge, RegenPotion, AncientPotion, LiquidBronze,
  GamblersBrew, EssenceOfSteel, DuplicationPotion, DistilledChaos, LiquidMemories, CultistPotion,
  FruitJuice, SneckoOil, FairyInABottle, SmokeBomb, EntropicBrew,
};
// clang-format on
inline constexpr int kPotionCount = static_cast<int>(PotionId::EntropicBrew) + 1;

enum class PotionRarity : std::uint8_t { Common, Uncommon, Rare };

struct PotionInfo {
  PotionId key;
  std::string_view id;    // the game's own
  std::string_view name;  // as players see it
  PotionRarity rarity;
  bool needs_target;
};

inline constexpr std::array<PotionInfo, kPotionCount> kPotions{{
    {PotionId::None, "", "", PotionRarity::Common, false},
    {PotionId::BloodPotion, "BloodPotion", "Blood Potion", PotionRarity::Common, false},
    {PotionId::Elixir, "ElixirPotion", "Elixir", PotionRarity::Uncommon, false},
    {PotionId::HeartOfIron, "HeartOfIron", "Heart of Iron", PotionRarity::Rare, false},
    {PotionId::BlockPotion, "Block Potion", "Block Potion", PotionRarity::Common, false},
    {PotionId::DexterityPotion, "Dexterity Potion", "Dexterity Potion", PotionRarity::Common,
     false},
    {PotionId::EnergyPotion, "Energy Potion", "Energy Potion", PotionRarity::Common, false},
    {PotionId::ExplosivePotion, "Explosive Potion", "Explosive Potion", PotionRarity::Common,
     false},
    {PotionId::FirePotion, "Fire Potion", "Fire Potion", PotionRarity::Common, true},
    {PotionId::StrengthPotion, "Strength Potion", "Strength Potion", PotionRarity::Common, false},
    {PotionId::SwiftPotion, "Swift Potion", "Swift Potion", PotionRarity::Common, false},
    {PotionId::WeakPotion, "Weak Potion", "Weak Potion", PotionRarity::Common, true},
    {PotionId::FearPotion, "FearPotion", "Fear Potion", PotionRarity::Common, true},
    {PotionId::AttackPotion, "AttackPotion", "Attack Potion", PotionRarity::Common, false},
    {PotionId::SkillPotion, "SkillPotion", "Skill Potion", PotionRarity::Common, false},
    {PotionId::PowerPotion, "PowerPotion", "Power Potion", PotionRarity::Common, false},
    {PotionId::ColorlessPotion, "ColorlessPotion", "Colorless Potion", PotionRarity::Common, false},
    {PotionId::FlexPotion, "SteroidPotion", "Flex Potion", PotionRarity::Common, false},
    {PotionId::SpeedPotion, "SpeedPotion", "Speed Potion", PotionRarity::Common, false},
    {PotionId::BlessingOfTheForge, "BlessingOfTheForge", "Blessing of the Forge",
     PotionRarity::Common, false},
    {PotionId::RegenPotion, "Regen Potion", "Regen Potion", PotionRarity::Uncommon, false},
    {PotionId::AncientPotion, "Ancient Potion", "Ancient Potion", PotionRarity::Uncommon, false},
    {PotionId::LiquidBronze, "LiquidBronze", "Liquid Bronze", PotionRarity::Uncommon, false},
    {PotionId::GamblersBrew, "GamblersBrew", "Gambler's Brew", PotionRarity::Uncommon, false},
    {PotionId::EssenceOfSteel, "EssenceOfSteel", "Essence of Steel", PotionRarity::Uncommon, false},
    {PotionId::DuplicationPotion, "DuplicationPotion", "Duplication Potion", PotionRarity::Uncommon,
     false},
    {PotionId::DistilledChaos, "DistilledChaos", "Distilled Chaos", PotionRarity::Uncommon, false},
    {PotionId::LiquidMemories, "LiquidMemories", "Liquid Memories", PotionRarity::Uncommon, false},
    {PotionId::CultistPotion, "CultistPotion", "Cultist Potion", PotionRarity::Rare, false},
    {PotionId::FruitJuice, "Fruit Juice", "Fruit Juice", PotionRarity::Rare, false},
    {PotionId::SneckoOil, "SneckoOil", "Snecko Oil", PotionRarity::Rare, false},
    {PotionId::FairyInABottle, "FairyPotion", "Fairy in a Bottle", PotionRarity::Rare, false},
    {PotionId::SmokeBomb, "SmokeBomb", "Smoke Bomb", PotionRarity::Rare, false},
    {PotionId::EntropicBrew, "EntropicBrew", "Entropic Brew", PotionRarity::Rare, false},
}};
static_assert(in_key_order(kPotions));

constexpr const PotionInfo& info(PotionId potion) {
  return kPotions[static_cast<std::size_t>(potion)];
}

// Any potion, all equally likely.
constexpr PotionId any_potion(Rng& rng) {
  return static_cast<PotionId>(1 + rng.below(kPotionCount - 1));
}

constexpr PotionRarity roll_potion_rarity(Rng& rng) {
  const int roll = rng.percent();
  return roll < 65 ? PotionRarity::Common : roll < 90 ? PotionRarity::Uncommon : PotionRarity::Rare;
}

// A drop or a shop's potion: a rarity, then draws from the whole pool until one has it.
constexpr PotionId random_potion(Rng& rng) {
  const PotionRarity rarity = roll_potion_rarity(rng);
  while (true) {
    const PotionId potion = any_potion(rng);
    if (info(potion).rarity == rarity) return potion;
  }
}

// What Entropic Brew gives in a fight: the first draw is thrown away, and Fruit Juice never comes.
constexpr PotionId brewed_potion(Rng& rng) {
  const PotionRarity rarity = roll_potion_rarity(rng);
  any_potion(rng);
  while (true) {
    const PotionId potion = any_potion(rng);
    if (info(potion).rarity == rarity && potion != PotionId::FruitJuice) return potion;
  }
}

}  // namespace slay
