#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "slay/content/cards.h"  // first, or GCC takes CardType::Power to shadow Power
#include "slay/content/table.h"

namespace slay {

// The order is part of the observation's layout: a monster can have those before
// kMonsterPowerEnd, and the player those from kPlayerPowerBegin on.
// clang-format off
enum class Power : std::uint8_t {
  // Monsters only
  Poison, Choked, CorpseExplosion, LockOn, Mark, BlockReturn,
  Angry, BeatOfDeath, Curiosity, CurlUp, Enrage, Fading, Flight, Invincible, LifeLink, Malleable,
  Minion, ModeShift, MonsterIntangible, PainfulStabs, Reactive, Regenerate, Shackled, SharpHide,
  Shifting, Slow, SporeCloud, Stasis, StrengthUp, Thievery, TimeWarp,
  // Both
  Strength, Vulnerable, Weak, Artifact, Barricade, Metallicize, PlatedArmor, Ritual, Thorns,
  // The player only
  Berserk, Brutality, Buffer, Combust, Confusion, Constricted, Corruption, DarkEmbrace, DemonForm,
  Dexterity, DexterityDown, DoubleTap, DrawReduction, Duplication, Entangled, Evolve, FeelNoPain,
  FireBreathing, FlameBarrier, Frail, Hex, Intangible, Juggernaut, Magnetism, Mayhem, NextTurnBlock,
  NoBlock, NoDraw, Panache, PenNib, Rage, Regeneration, Rupture, SadisticNature, StrengthDown,
  Surrounded, Vigor,
  // Silent
  Accuracy, AfterImage, Blur, Burst, DoubleDamage, DrawNextTurn, Energized, Envenom, InfiniteBlades,
  Nightmare, NoxiousFumes, Phantasmal, ThousandCuts, ToolsOfTheTrade, WellLaidPlans, WraithForm,
  // Defect
  Amplify, Bias, CreativeAi, EchoForm, Electro, EnergizedBlue, Equilibrium, Focus, Heatsink, Hello,
  Loop, MachineLearning, Rebound, Repair, StaticDischarge, Storm,
  // Watcher
  BattleHymn, Blasphemer, Collect, Deva, Devotion, Establishment, Fasting, Foresight, FreeAttack,
  LikeWater, Mantra, MasterReality, MentalFortress, Nirvana, Omega, Rushdown, SimmeringRage, Study,
  WaveOfTheHand,
};
// clang-format on
inline constexpr int kPowerCount = static_cast<int>(Power::WaveOfTheHand) + 1;
inline constexpr int kPlayerPowerBegin = static_cast<int>(Power::Strength);
inline constexpr int kMonsterPowerEnd = static_cast<int>(Power::Thorns) + 1;
// The Ironclad's observation has room for the powers between these.
inline constexpr int kIroncladPowerBegin = static_cast<int>(Power::Angry);
inline constexpr int kIroncladPowerEnd = static_cast<int>(Power::Vigor) + 1;

struct PowerInfo {
  Power key;
  std::string_view id;    // the game's own
  std::string_view name;  // as players see it
  bool debuff;            // Strength, Dexterity and Focus are debuffs too, while below zero
  bool stacks;            // one that does not has the amount 1
  std::optional<Character> owner = std::nullopt;  // set if only that character's own things give it
};

inline constexpr std::array<PowerInfo, kPowerCount> kPowers{{
    {Power::Poison, "Poison", "Poison", true, true, Character::Silent},
    {Power::Choked, "Choked", "Choked", true, true, Character::Silent},
    {Power::CorpseExplosion, "CorpseExplosionPower", "Corpse Explosion", true, true,
     Character::Silent},
    {Power::LockOn, "Lockon", "Lock-On", true, true, Character::Defect},
    {Power::Mark, "PathToVictoryPower", "Mark", true, true, Character::Watcher},
    {Power::BlockReturn, "BlockReturnPower", "Block Return", true, true, Character::Watcher},
    {Power::Angry, "Angry", "Angry", false, true},
    {Power::BeatOfDeath, "BeatOfDeath", "Beat of Death", false, true},
    {Power::Curiosity, "Curiosity", "Curiosity", false, true},
    {Power::CurlUp, "Curl Up", "Curl Up", false, true},
    {Power::Enrage, "Anger", "Enrage", false, true},
    {Power::Fading, "Fading", "Fading", false, true},
    {Power::Flight, "Flight", "Flight", false, true},
    {Power::Invincible, "Invincible", "Invincible", false, true},
    {Power::LifeLink, "Life Link", "Life Link", false, false},
    {Power::Malleable, "Malleable", "Malleable", false, true},
    {Power::Minion, "Minion", "Minion", false, false},
    {Power::ModeShift, "Mode Shift", "Mode Shift", false, true},
    {Power::MonsterIntangible, "Intangible", "Intangible", false, true},
    {Power::PainfulStabs, "Painful Stabs", "Painful Stabs", false, false},
    {Power::Reactive, "Compulsive", "Reactive", false, false},
    {Power::Regenerate, "Regenerate", "Regenerate", false, true},
    {Power::Shackled, "Shackled", "Shackled", true, true},
    {Power::SharpHide, "Sharp Hide", "Sharp Hide", false, true},
    {Power::Shifting, "Shifting", "Shifting", false, false},
    {Power::Slow, "Slow", "Slow", false, true},
    {Power::SporeCloud, "Spore Cloud", "Spore Cloud", false, true},
    {Power::Stasis, "Stasis", "Stasis", false, false},
    {Power::StrengthUp, "Generic Strength Up Power", "Strength Up", false, true},
    {Power::Thievery, "Thievery", "Thievery", false, true},
    {Power::TimeWarp, "Time Warp", "Time Warp", false, true},
    {Power::Strength, "Strength", "Strength", false, true},
    {Power::Vulnerable, "Vulnerable", "Vulnerable", true, true},
    {Power::Weak, "Weakened", "Weak", true, true},
    {Power::Artifact, "Artifact", "Artifact", false, true},
    {Power::Barricade, "Barricade", "Barricade", false, false},
    {Power::Metallicize, "Metallicize", "Metallicize", false, true},
    {Power::PlatedArmor, "Plated Armor", "Plated Armor", false, true},
    {Power::Ritual, "Ritual", "Ritual", false, true},
    {Power::Thorns, "Thorns", "Thorns", false, true},
    {Power::Berserk, "Berserk", "Berserk", false, true, Character::Ironclad},
    {Power::Brutality, "Brutality", "Brutality", false, true, Character::Ironclad},
    {Power::Buffer, "Buffer", "Buffer", false, true},
    {Power::Combust, "Combust", "Combust", false, true, Character::Ironclad},
    {Power::Confusion, "Confusion", "Confusion", true, false},
    {Power::Constricted, "Constricted", "Constricted", true, true},
    {Power::Corruption, "Corruption", "Corruption", false, false, Character::Ironclad},
    {Power::DarkEmbrace, "Dark Embrace", "Dark Embrace", false, true, Character::Ironclad},
    {Power::DemonForm, "Demon Form", "Demon Form", false, true, Character::Ironclad},
    {Power::Dexterity, "Dexterity", "Dexterity", false, true},
    {Power::DexterityDown, "DexLoss", "Dexterity Down", true, true},
    {Power::DoubleTap, "Double Tap", "Double Tap", false, true, Character::Ironclad},
    {Power::DrawReduction, "Draw Reduction", "Draw Reduction", true, false},
    {Power::Duplication, "DuplicationPower", "Duplication", false, true},
    {Power::Entangled, "Entangled", "Entangled", true, false},
    {Power::Evolve, "Evolve", "Evolve", false, true, Character::Ironclad},
    {Power::FeelNoPain, "Feel No Pain", "Feel No Pain", false, true, Character::Ironclad},
    {Power::FireBreathing, "Fire Breathing", "Fire Breathing", false, true, Character::Ironclad},
    {Power::FlameBarrier, "Flame Barrier", "Flame Barrier", false, true, Character::Ironclad},
    {Power::Frail, "Frail", "Frail", true, true},
    {Power::Hex, "Hex", "Hex", true, false},
    {Power::Intangible, "IntangiblePlayer", "Intangible", false, true},
    {Power::Juggernaut, "Juggernaut", "Juggernaut", false, true, Character::Ironclad},
    {Power::Magnetism, "Magnetism", "Magnetism", false, true},
    {Power::Mayhem, "Mayhem", "Mayhem", false, true},
    {Power::NextTurnBlock, "Next Turn Block", "Next Turn Block", false, true},
    {Power::NoBlock, "NoBlockPower", "No Block", true, true},
    {Power::NoDraw, "No Draw", "No Draw", true, false},
    {Power::Panache, "Panache", "Panache", false, true},
    {Power::PenNib, "Pen Nib", "Pen Nib", false, false},
    {Power::Rage, "Rage", "Rage", false, true, Character::Ironclad},
    {Power::Regeneration, "Regeneration", "Regeneration", false, true},
    {Power::Rupture, "Rupture", "Rupture", false, true, Character::Ironclad},
    {Power::SadisticNature, "Sadistic", "Sadistic Nature", false, true},
    {Power::StrengthDown, "Flex", "Strength Down", true, true},
    {Power::Surrounded, "Surrounded", "Surrounded", false, false},
    {Power::Vigor, "Vigor", "Vigor", false, true},
    {Power::Accuracy, "Accuracy", "Accuracy", false, true, Character::Silent},
    {Power::AfterImage, "After Image", "After Image", false, true, Character::Silent},
    {Power::Blur, "Blur", "Blur", false, true, Character::Silent},
    {Power::Burst, "Burst", "Burst", false, true, Character::Silent},
    {Power::DoubleDamage, "Double Damage", "Double Damage", false, true, Character::Silent},
    {Power::DrawNextTurn, "Draw Card", "Draw Card", false, true},
    {Power::Energized, "Energized", "Energized", false, true, Character::Silent},
    {Power::Envenom, "Envenom", "Envenom", false, true, Character::Silent},
    {Power::InfiniteBlades, "Infinite Blades", "Infinite Blades", false, true, Character::Silent},
    {Power::Nightmare, "Night Terror", "Nightmare", false, true, Character::Silent},
    {Power::NoxiousFumes, "Noxious Fumes", "Noxious Fumes", false, true, Character::Silent},
    {Power::Phantasmal, "Phantasmal", "Phantasmal", false, true, Character::Silent},
    {Power::ThousandCuts, "Thousand Cuts", "A Thousand Cuts", false, true, Character::Silent},
    {Power::ToolsOfTheTrade, "Tools Of The Trade", "Tools of the Trade", false, true,
     Character::Silent},
    {Power::WellLaidPlans, "Retain Cards", "Well-Laid Plans", false, true, Character::Silent},
    {Power::WraithForm, "Wraith Form v2", "Wraith Form", true, true, Character::Silent},
    {Power::Amplify, "Amplify", "Amplify", false, true, Character::Defect},
    {Power::Bias, "Bias", "Bias", true, true, Character::Defect},
    {Power::CreativeAi, "Creative AI", "Creative AI", false, true, Character::Defect},
    {Power::EchoForm, "Echo Form", "Echo Form", false, true, Character::Defect},
    {Power::Electro, "Electro", "Electro", false, false, Character::Defect},
    {Power::EnergizedBlue, "EnergizedBlue", "Energized (Blue)", false, true, Character::Defect},
    {Power::Equilibrium, "Equilibrium", "Equilibrium", false, true, Character::Defect},
    {Power::Focus, "Focus", "Focus", false, true, Character::Defect},
    {Power::Heatsink, "Heatsink", "Heatsink", false, true, Character::Defect},
    {Power::Hello, "Hello", "Hello", false, true, Character::Defect},
    {Power::Loop, "Loop", "Loop", false, true, Character::Defect},
    {Power::MachineLearning, "Draw", "Machine Learning", false, true, Character::Defect},
    {Power::Rebound, "Rebound", "Rebound", false, true, Character::Defect},
    {Power::Repair, "Repair", "Repair", false, true, Character::Defect},
    {Power::StaticDischarge, "StaticDischarge", "Static Discharge", false, true, Character::Defect},
    {Power::Storm, "Storm", "Storm", false, true, Character::Defect},
    {Power::BattleHymn, "BattleHymn", "Battle Hymn", false, true, Character::Watcher},
    {Power::Blasphemer, "EndTurnDeath", "Blasphemer", false, false, Character::Watcher},
    {Power::Collect, "Collect", "Collect", false, true, Character::Watcher},
    {Power::Deva, "DevaForm", "Deva", false, true, Character::Watcher},
    {Power::Devotion, "DevotionPower", "Devotion", false, true, Character::Watcher},
    {Power::Establishment, "EstablishmentPower", "Establishment", false, true, Character::Watcher},
    {Power::Fasting, "EnergyDownPower", "Fasting", true, true, Character::Watcher},
    {Power::Foresight, "WireheadingPower", "Foresight", false, true, Character::Watcher},
    {Power::FreeAttack, "FreeAttackPower", "Free Attack", false, true, Character::Watcher},
    {Power::LikeWater, "LikeWaterPower", "Like Water", false, true, Character::Watcher},
    {Power::Mantra, "Mantra", "Mantra", false, true, Character::Watcher},
    {Power::MasterReality, "MasterRealityPower", "Master Reality", false, false,
     Character::Watcher},
    {Power::MentalFortress, "Controlled", "Mental Fortress", false, true, Character::Watcher},
    {Power::Nirvana, "Nirvana", "Nirvana", false, true, Character::Watcher},
    {Power::Omega, "OmegaPower", "Omega", false, true, Character::Watcher},
    {Power::Rushdown, "Adaptation", "Rushdown", false, true, Character::Watcher},
    {Power::SimmeringRage, "WrathNextTurnPower", "Simmering Rage", false, false,
     Character::Watcher},
    {Power::Study, "Study", "Study", false, true, Character::Watcher},
    {Power::WaveOfTheHand, "WaveOfTheHandPower", "Wave of the Hand", false, true,
     Character::Watcher},
}};
static_assert(in_key_order(kPowers));

constexpr const PowerInfo& info(Power power) { return kPowers[static_cast<std::size_t>(power)]; }

}  // namespace slay
