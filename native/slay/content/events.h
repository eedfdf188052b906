#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "slay/content/table.h"

namespace slay {

// Every event. Within a pool the order is the game's, so it decides which event a roll gives.
// clang-format off
enum class EventId : std::uint8_t {
  None,
  // Neow
  Neow,
  // Act 1
  BigFish, TheCleric, DeadAdventurer, GoldenIdol, WingStatue, WorldOfGoop, TheSsssserpent,
  LivingWall, Mushrooms, ScrapOoze, ShiningLight,
  // Act 2
  PleadingVagrant, AncientWriting, OldBeggar, Colosseum, CursedTome, Augmenter, ForgottenAltar,
  CouncilOfGhosts, MaskedBandits, TheNest, TheLibrary, TheMausoleum, Vampires,
  // Act 3
  Falling, MindBloom, TheMoaiHead, MysteriousSphere, SensoryStone, TombOfLordRedMask, WindingHalls,
  // Shrines
  MatchAndKeep, GoldenShrine, Transmogrifier, Purifier, UpgradeShrine, WheelOfChange,
  // Once a run
  OminousForge, BonfireSpirits, Designer, Duplicator, FaceTrader, DivineFountain, KnowingSkull, Lab,
  Nloth, NoteForYourself, SecretPortal, TheJoust, WeMeetAgain, TheWomanInBlue,
};
// clang-format on
inline constexpr int kEventCount = static_cast<int>(EventId::TheWomanInBlue) + 1;

// Shrines come back in each act. The last pool is drawn from along with them.
enum class EventPool : std::uint8_t { Neow, Act1, Act2, Act3, Shrine, OncePerRun };

struct EventInfo {
  EventId key;
  std::string_view id;    // the game's own
  std::string_view name;  // as players see it
  EventPool pool;
};

inline constexpr std::array<EventInfo, kEventCount> kEvents{{
    {EventId::None, "", "", EventPool::Neow},
    {EventId::Neow, "Neow Event", "Neow", EventPool::Neow},
    {EventId::BigFish, "Big Fish", "Big Fish", EventPool::Act1},
    {EventId::TheCleric, "The Cleric", "The Cleric", EventPool::Act1},
    {EventId::DeadAdventurer, "Dead Adventurer", "Dead Adventurer", EventPool::Act1},
    {EventId::GoldenIdol, "Golden Idol", "Golden Idol", EventPool::Act1},
    {EventId::WingStatue, "Golden Wing", "Wing Statue", EventPool::Act1},
    {EventId::WorldOfGoop, "World of Goop", "World of Goop", EventPool::Act1},
    {EventId::TheSsssserpent, "Liars Game", "The Ssssserpent", EventPool::Act1},
    {EventId::LivingWall, "Living Wall", "Living Wall", EventPool::Act1},
    {EventId::Mushrooms, "Mushrooms", "Mushrooms", EventPool::Act1},
    {EventId::ScrapOoze, "Scrap Ooze", "Scrap Ooze", EventPool::Act1},
    {EventId::ShiningLight, "Shining Light", "Shining Light", EventPool::Act1},
    {EventId::PleadingVagrant, "Addict", "Pleading Vagrant", EventPool::Act2},
    {EventId::AncientWriting, "Back to Basics", "Ancient Writing", EventPool::Act2},
    {EventId::OldBeggar, "Beggar", "Old Beggar", EventPool::Act2},
    {EventId::Colosseum, "Colosseum", "Colosseum", EventPool::Act2},
    {EventId::CursedTome, "Cursed Tome", "Cursed Tome", EventPool::Act2},
    {EventId::Augmenter, "Drug Dealer", "Augmenter", EventPool::Act2},
    {EventId::ForgottenAltar, "Forgotten Altar", "Forgotten Altar", EventPool::Act2},
    {EventId::CouncilOfGhosts, "Ghosts", "Council of Ghosts", EventPool::Act2},
    {EventId::MaskedBandits, "Masked Bandits", "Masked Bandits", EventPool::Act2},
    {EventId::TheNest, "Nest", "The Nest", EventPool::Act2},
    {EventId::TheLibrary, "The Library", "The Library", EventPool::Act2},
    {EventId::TheMausoleum, "The Mausoleum", "The Mausoleum", EventPool::Act2},
    {EventId::Vampires, "Vampires", "Vampires", EventPool::Act2},
    {EventId::Falling, "Falling", "Falling", EventPool::Act3},
    {EventId::MindBloom, "MindBloom", "Mind Bloom", EventPool::Act3},
    {EventId::TheMoaiHead, "The Moai Head", "The Moai Head", EventPool::Act3},
    {EventId::MysteriousSphere, "Mysterious Sphere", "Mysterious Sphere", EventPool::Act3},
    {EventId::SensoryStone, "SensoryStone", "Sensory Stone", EventPool::Act3},
    {EventId::TombOfLordRedMask, "Tomb of Lord Red Mask", "Tomb of Lord Red Mask", EventPool::Act3},
    {EventId::WindingHalls, "Winding Halls", "Winding Halls", EventPool::Act3},
    {EventId::MatchAndKeep, "Match and Keep!", "Match and Keep", EventPool::Shrine},
    {EventId::GoldenShrine, "Golden Shrine", "Golden Shrine", EventPool::Shrine},
    {EventId::Transmogrifier, "Transmorgrifier", "Transmogrifier", EventPool::Shrine},
    {EventId::Purifier, "Purifier", "Purifier", EventPool::Shrine},
    {EventId::UpgradeShrine, "Upgrade Shrine", "Upgrade Shrine", EventPool::Shrine},
    {EventId::WheelOfChange, "Wheel of Change", "Wheel of Change", EventPool::Shrine},
    {EventId::OminousForge, "Accursed Blacksmith", "Ominous Forge", EventPool::OncePerRun},
    {EventId::BonfireSpirits, "Bonfire Elementals", "Bonfire Spirits", EventPool::OncePerRun},
    {EventId::Designer, "Designer", "Designer", EventPool::OncePerRun},
    {EventId::Duplicator, "Duplicator", "Duplicator", EventPool::OncePerRun},
    {EventId::FaceTrader, "FaceTrader", "Face Trader", EventPool::OncePerRun},
    {EventId::DivineFountain, "Fountain of Cleansing", "Divine Fountain", EventPool::OncePerRun},
    {EventId::KnowingSkull, "Knowing Skull", "Knowing Skull", EventPool::OncePerRun},
    {EventId::Lab, "Lab", "Lab", EventPool::OncePerRun},
    {EventId::Nloth, "N'loth", "N'loth", EventPool::OncePerRun},
    {EventId::NoteForYourself, "NoteForYourself", "Note For Yourself", EventPool::OncePerRun},
    {EventId::SecretPortal, "SecretPortal", "Secret Portal", EventPool::OncePerRun},
    {EventId::TheJoust, "The Joust", "The Joust", EventPool::OncePerRun},
    {EventId::WeMeetAgain, "WeMeetAgain", "We Meet Again", EventPool::OncePerRun},
    {EventId::TheWomanInBlue, "The Woman in Blue", "The Woman in Blue", EventPool::OncePerRun},
}};
static_assert(in_key_order(kEvents));

constexpr const EventInfo& info(EventId event) { return kEvents[static_cast<std::size_t>(event)]; }

}  // namespace slay
