#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "slay/content/character.h"
#include "slay/content/table.h"

namespace slay {

// A character's pool is its own three and then the shared ones, in this order. None is an empty
// slot.
// clang-format off
enum class PotionId : std::uint8_t {
  None,
  // Ironclad
  BloodPotion, Elixir, HeartOfIron,
  // Shared
  BlockPotion, DexterityPotion, EnergyPotion, ExplosivePotion, FirePotion, StrengthPotion,
  SwiftPotion, WeakPotion, FearPotion, AttackPotion, SkillPotion, PowerPotion, ColorlessPotion,
  FlexPotion, SpeedPotion, BlessingOfTheForge, RegenPotion, AncientPotion, LiquidBronze,
  GamblersBrew, EssenceOfSteel, DuplicationPotion, DistilledChaos, LiquidMemories, CultistPotion,
  FruitJuice, SneckoOil, FairyInABottle, SmokeBomb, EntropicBrew,
  // Silent
  PoisonPotion, CunningPotion, GhostInAJar,
  // Defect
  FocusPotion, PotionOfCapacity, EssenceOfDarkness,
  // Watcher
  BottledMiracle, StancePotion, Ambrosia,
};
// clang-format on
inline constexpr int kPotionCount = static_cast<int>(PotionId::Ambrosia) + 1;
// The Ironclad's observation has room for the ids below this.
inline constexpr int kIroncladPotionCount = static_cast<int>(PotionId::EntropicBrew) + 1;

enum class PotionRarity : std::uint8_t { Common, Uncommon, Rare };

struct PotionInfo {
  PotionId key;
  std::string_view id;    // the game's own
  std::string_view name;  // as players see it
  PotionRarity rarity;
  bool needs_target;
  std::optional<Character> owner = std::nullopt;  // none if every character can get it
};

inline constexpr std::array<PotionInfo, kPotionCount> kPotions{{
    {PotionId::None, "", "", PotionRarity::Common, false},
    {PotionId::BloodPotion, "BloodPotion", "Blood Potion", PotionRarity::Common, false,
     Character::Ironclad},
    {PotionId::Elixir, "ElixirPotion", "Elixir", PotionRarity::Uncommon, false,
     Character::Ironclad},
    {PotionId::HeartOfIron, "HeartOfIron", "Heart of Iron", PotionRarity::Rare, false,
     Character::Ironclad},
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
    {PotionId::PoisonPotion, "Poison Potion", "Poison Potion", PotionRarity::Common, true,
     Character::Silent},
    {PotionId::CunningPotion, "CunningPotion", "Cunning Potion", PotionRarity::Uncommon, false,
     Character::Silent},
    {PotionId::GhostInAJar, "GhostInAJar", "Ghost in a Jar", PotionRarity::Rare, false,
     Character::Silent},
    {PotionId::FocusPotion, "FocusPotion", "Focus Potion", PotionRarity::Common, false,
     Character::Defect},
    {PotionId::PotionOfCapacity, "PotionOfCapacity", "Potion of Capacity", PotionRarity::Uncommon,
     false, Character::Defect},
    {PotionId::EssenceOfDarkness, "EssenceOfDarkness", "Essence of Darkness", PotionRarity::Rare,
     false, Character::Defect},
    {PotionId::BottledMiracle, "BottledMiracle", "Bottled Miracle", PotionRarity::Common, false,
     Character::Watcher},
    {PotionId::StancePotion, "StancePotion", "Stance Potion", PotionRarity::Uncommon, false,
     Character::Watcher},
    {PotionId::Ambrosia, "Ambrosia", "Ambrosia", PotionRarity::Rare, false, Character::Watcher},
}};
static_assert(in_key_order(kPotions));

constexpr const PotionInfo& info(PotionId potion) {
  return kPotions[static_cast<std::size_t>(potion)];
}

}  // namespace slay
