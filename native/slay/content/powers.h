#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "slay/content/cards.h"  // first, or GCC takes CardType::Power to shadow Power
#include "slay/content/table.h"

namespace slay {

// The order is part of the observation's layout: a monster can have those before
// kMonsterPowerEnd, and the player those from kPlayerPowerBegin on.
// clang-format off
enum class Power : std::uint8_t {
  // Monsters only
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
};
// clang-format on
inline constexpr int kPowerCount = static_cast<int>(Power::Vigor) + 1;
inline constexpr int kPlayerPowerBegin = static_cast<int>(Power::Strength);
inline constexpr int kMonsterPowerEnd = static_cast<int>(Power::Thorns) + 1;

struct PowerInfo {
  Power key;
  std::string_view id;    // the game's own
  std::string_view name;  // as players see it
  bool debuff;            // Strength and Dexterity are debuffs too, while below zero
  bool stacks;            // one that does not has the amount 1
};

inline constexpr std::array<PowerInfo, kPowerCount> kPowers{{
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
    {Power::Berserk, "Berserk", "Berserk", false, true},
    {Power::Brutality, "Brutality", "Brutality", false, true},
    {Power::Buffer, "Buffer", "Buffer", false, true},
    {Power::Combust, "Combust", "Combust", false, true},
    {Power::Confusion, "Confusion", "Confusion", true, false},
    {Power::Constricted, "Constricted", "Constricted", true, true},
    {Power::Corruption, "Corruption", "Corruption", false, false},
    {Power::DarkEmbrace, "Dark Embrace", "Dark Embrace", false, true},
    {Power::DemonForm, "Demon Form", "Demon Form", false, true},
    {Power::Dexterity, "Dexterity", "Dexterity", false, true},
    {Power::DexterityDown, "DexLoss", "Dexterity Down", true, true},
    {Power::DoubleTap, "Double Tap", "Double Tap", false, true},
    {Power::DrawReduction, "Draw Reduction", "Draw Reduction", true, false},
    {Power::Duplication, "DuplicationPower", "Duplication", false, true},
    {Power::Entangled, "Entangled", "Entangled", true, false},
    {Power::Evolve, "Evolve", "Evolve", false, true},
    {Power::FeelNoPain, "Feel No Pain", "Feel No Pain", false, true},
    {Power::FireBreathing, "Fire Breathing", "Fire Breathing", false, true},
    {Power::FlameBarrier, "Flame Barrier", "Flame Barrier", false, true},
    {Power::Frail, "Frail", "Frail", true, true},
    {Power::Hex, "Hex", "Hex", true, false},
    {Power::Intangible, "IntangiblePlayer", "Intangible", false, true},
    {Power::Juggernaut, "Juggernaut", "Juggernaut", false, true},
    {Power::Magnetism, "Magnetism", "Magnetism", false, true},
    {Power::Mayhem, "Mayhem", "Mayhem", false, true},
    {Power::NextTurnBlock, "Next Turn Block", "Next Turn Block", false, true},
    {Power::NoBlock, "NoBlockPower", "No Block", true, true},
    {Power::NoDraw, "No Draw", "No Draw", true, false},
    {Power::Panache, "Panache", "Panache", false, true},
    {Power::PenNib, "Pen Nib", "Pen Nib", false, false},
    {Power::Rage, "Rage", "Rage", false, true},
    {Power::Regeneration, "Regeneration", "Regeneration", false, true},
    {Power::Rupture, "Rupture", "Rupture", false, true},
    {Power::SadisticNature, "Sadistic", "Sadistic Nature", false, true},
    {Power::StrengthDown, "Flex", "Strength Down", true, true},
    {Power::Surrounded, "Surrounded", "Surrounded", false, false},
    {Power::Vigor, "Vigor", "Vigor", false, true},
}};
static_assert(in_key_order(kPowers));

constexpr const PowerInfo& info(Power power) { return kPowers[static_cast<std::size_t>(power)]; }

}  // namespace slay
