#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "slay/content/table.h"

namespace slay {

// Every group of monsters. Elites and bosses are in the order in which the game lists them.
// clang-format off
enum class EncounterId : std::uint8_t {
  None,
  // Act 1
  Cultist, JawWorm, TwoLouse, SmallSlimes, BlueSlaver, GremlinGang, Looter, LargeSlime,
  LotsOfSlimes, ExordiumThugs, ExordiumWildlife, RedSlaver, ThreeLouse, TwoFungiBeasts, GremlinNob,
  Lagavulin, ThreeSentries, TheGuardian, Hexaghost, SlimeBoss,
  // Act 2
  SphericGuardian, Chosen, ShelledParasite, ThreeByrds, TwoThieves, ChosenAndByrds, SentryAndSphere,
  SnakePlant, Snecko, CenturionAndMystic, CultistAndChosen, ThreeCultists, ShelledParasiteAndFungi,
  GremlinLeader, Slavers, BookOfStabbing, BronzeAutomaton, TheCollector, TheChamp,
  // Act 3
  ThreeDarklings, OrbWalker, ThreeShapes, SpireGrowth, Transient, FourShapes, TheMaw,
  SphereAndTwoShapes, JawWormHorde, WrithingMass, GiantHead, Nemesis, Reptomancer, AwakenedOne,
  TimeEater, DonuAndDeca,
  // Act 4
  ShieldAndSpear, TheHeart,
  // Events
  LagavulinEvent, MushroomLair, MaskedBandits, ColosseumSlavers, ColosseumNobs, TwoOrbWalkers,
};
// clang-format on
inline constexpr int kEncounterCount = static_cast<int>(EncounterId::TwoOrbWalkers) + 1;

// Weak encounters fill the first hallway fights of an act, and strong ones the rest.
enum class EncounterKind : std::uint8_t { Weak, Strong, Elite, Boss, Event };

struct EncounterInfo {
  EncounterId key;
  std::string_view id;    // the game's own
  std::string_view name;  // as players see it
  std::uint8_t act;
  EncounterKind kind;
};

inline constexpr std::array<EncounterInfo, kEncounterCount> kEncounters{{
    {EncounterId::None, "", "", 0, EncounterKind::Event},
    {EncounterId::Cultist, "Cultist", "Cultist", 1, EncounterKind::Weak},
    {EncounterId::JawWorm, "Jaw Worm", "Jaw Worm", 1, EncounterKind::Weak},
    {EncounterId::TwoLouse, "2 Louse", "Two Louse", 1, EncounterKind::Weak},
    {EncounterId::SmallSlimes, "Small Slimes", "Small Slimes", 1, EncounterKind::Weak},
    {EncounterId::BlueSlaver, "Blue Slaver", "Blue Slaver", 1, EncounterKind::Strong},
    {EncounterId::GremlinGang, "Gremlin Gang", "Gremlin Gang", 1, EncounterKind::Strong},
    {EncounterId::Looter, "Looter", "Looter", 1, EncounterKind::Strong},
    {EncounterId::LargeSlime, "Large Slime", "Large Slime", 1, EncounterKind::Strong},
    {EncounterId::LotsOfSlimes, "Lots of Slimes", "Lots of Slimes", 1, EncounterKind::Strong},
    {EncounterId::ExordiumThugs, "Exordium Thugs", "Exordium Thugs", 1, EncounterKind::Strong},
    {EncounterId::ExordiumWildlife, "Exordium Wildlife", "Exordium Wildlife", 1,
     EncounterKind::Strong},
    {EncounterId::RedSlaver, "Red Slaver", "Red Slaver", 1, EncounterKind::Strong},
    {EncounterId::ThreeLouse, "3 Louse", "Three Louse", 1, EncounterKind::Strong},
    {EncounterId::TwoFungiBeasts, "2 Fungi Beasts", "Two Fungi Beasts", 1, EncounterKind::Strong},
    {EncounterId::GremlinNob, "Gremlin Nob", "Gremlin Nob", 1, EncounterKind::Elite},
    {EncounterId::Lagavulin, "Lagavulin", "Lagavulin", 1, EncounterKind::Elite},
    {EncounterId::ThreeSentries, "3 Sentries", "Three Sentries", 1, EncounterKind::Elite},
    {EncounterId::TheGuardian, "The Guardian", "The Guardian", 1, EncounterKind::Boss},
    {EncounterId::Hexaghost, "Hexaghost", "Hexaghost", 1, EncounterKind::Boss},
    {EncounterId::SlimeBoss, "Slime Boss", "Slime Boss", 1, EncounterKind::Boss},
    {EncounterId::SphericGuardian, "Spheric Guardian", "Spheric Guardian", 2, EncounterKind::Weak},
    {EncounterId::Chosen, "Chosen", "Chosen", 2, EncounterKind::Weak},
    {EncounterId::ShelledParasite, "Shell Parasite", "Shelled Parasite", 2, EncounterKind::Weak},
    {EncounterId::ThreeByrds, "3 Byrds", "Three Byrds", 2, EncounterKind::Weak},
    {EncounterId::TwoThieves, "2 Thieves", "Two Thieves", 2, EncounterKind::Weak},
    {EncounterId::ChosenAndByrds, "Chosen and Byrds", "Chosen and Byrds", 2, EncounterKind::Strong},
    {EncounterId::SentryAndSphere, "Sentry and Sphere", "Sentry and Sphere", 2,
     EncounterKind::Strong},
    {EncounterId::SnakePlant, "Snake Plant", "Snake Plant", 2, EncounterKind::Strong},
    {EncounterId::Snecko, "Snecko", "Snecko", 2, EncounterKind::Strong},
    {EncounterId::CenturionAndMystic, "Centurion and Healer", "Centurion and Mystic", 2,
     EncounterKind::Strong},
    {EncounterId::CultistAndChosen, "Cultist and Chosen", "Cultist and Chosen", 2,
     EncounterKind::Strong},
    {EncounterId::ThreeCultists, "3 Cultists", "Three Cultists", 2, EncounterKind::Strong},
    {EncounterId::ShelledParasiteAndFungi, "Shelled Parasite and Fungi",
     "Shelled Parasite and Fungi", 2, EncounterKind::Strong},
    {EncounterId::GremlinLeader, "Gremlin Leader", "Gremlin Leader", 2, EncounterKind::Elite},
    {EncounterId::Slavers, "Slavers", "Slavers", 2, EncounterKind::Elite},
    {EncounterId::BookOfStabbing, "Book of Stabbing", "Book of Stabbing", 2, EncounterKind::Elite},
    {EncounterId::BronzeAutomaton, "Automaton", "Bronze Automaton", 2, EncounterKind::Boss},
    {EncounterId::TheCollector, "Collector", "The Collector", 2, EncounterKind::Boss},
    {EncounterId::TheChamp, "Champ", "The Champ", 2, EncounterKind::Boss},
    {EncounterId::ThreeDarklings, "3 Darklings", "Three Darklings", 3, EncounterKind::Weak},
    {EncounterId::OrbWalker, "Orb Walker", "Orb Walker", 3, EncounterKind::Weak},
    {EncounterId::ThreeShapes, "3 Shapes", "Three Shapes", 3, EncounterKind::Weak},
    {EncounterId::SpireGrowth, "Spire Growth", "Spire Growth", 3, EncounterKind::Strong},
    {EncounterId::Transient, "Transient", "Transient", 3, EncounterKind::Strong},
    {EncounterId::FourShapes, "4 Shapes", "Four Shapes", 3, EncounterKind::Strong},
    {EncounterId::TheMaw, "Maw", "The Maw", 3, EncounterKind::Strong},
    {EncounterId::SphereAndTwoShapes, "Sphere and 2 Shapes", "Sphere and Two Shapes", 3,
     EncounterKind::Strong},
    {EncounterId::JawWormHorde, "Jaw Worm Horde", "Jaw Worm Horde", 3, EncounterKind::Strong},
    {EncounterId::WrithingMass, "Writhing Mass", "Writhing Mass", 3, EncounterKind::Strong},
    {EncounterId::GiantHead, "Giant Head", "Giant Head", 3, EncounterKind::Elite},
    {EncounterId::Nemesis, "Nemesis", "Nemesis", 3, EncounterKind::Elite},
    {EncounterId::Reptomancer, "Reptomancer", "Reptomancer", 3, EncounterKind::Elite},
    {EncounterId::AwakenedOne, "Awakened One", "Awakened One", 3, EncounterKind::Boss},
    {EncounterId::TimeEater, "Time Eater", "Time Eater", 3, EncounterKind::Boss},
    {EncounterId::DonuAndDeca, "Donu and Deca", "Donu and Deca", 3, EncounterKind::Boss},
    {EncounterId::ShieldAndSpear, "Shield and Spear", "Shield and Spear", 4, EncounterKind::Elite},
    {EncounterId::TheHeart, "The Heart", "The Heart", 4, EncounterKind::Boss},
    {EncounterId::LagavulinEvent, "Lagavulin Event", "Lagavulin Event", 1, EncounterKind::Event},
    {EncounterId::MushroomLair, "The Mushroom Lair", "Mushroom Lair", 1, EncounterKind::Event},
    {EncounterId::MaskedBandits, "Masked Bandits", "Masked Bandits", 2, EncounterKind::Event},
    {EncounterId::ColosseumSlavers, "Colosseum Slavers", "Colosseum Slavers", 2,
     EncounterKind::Event},
    {EncounterId::ColosseumNobs, "Colosseum Nobs", "Colosseum Nobs", 2, EncounterKind::Event},
    {EncounterId::TwoOrbWalkers, "2 Orb Walkers", "Two Orb Walkers", 3, EncounterKind::Event},
}};
static_assert(in_key_order(kEncounters));

constexpr const EncounterInfo& info(EncounterId encounter) {
  return kEncounters[static_cast<std::size_t>(encounter)];
}

}  // namespace slay
