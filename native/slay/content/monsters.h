#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "slay/content/table.h"

namespace slay {

// The order is part of the observation's layout.
// clang-format off
enum class MonsterId : std::uint8_t {
  None,
  // Act 1
  AcidSlimeS, AcidSlimeM, AcidSlimeL, SpikeSlimeS, SpikeSlimeM, SpikeSlimeL, Cultist, JawWorm,
  RedLouse, GreenLouse, FungiBeast, BlueSlaver, RedSlaver, Looter, FatGremlin, MadGremlin,
  ShieldGremlin, SneakyGremlin, GremlinWizard, GremlinNob, Lagavulin, Sentry, TheGuardian,
  Hexaghost, SlimeBoss,
  // Act 2
  SphericGuardian, Chosen, ShelledParasite, Byrd, Mugger, SnakePlant, Snecko, Centurion, Mystic,
  Pointy, Romeo, Bear, GremlinLeader, Taskmaster, BookOfStabbing, BronzeAutomaton, BronzeOrb,
  TheCollector, TorchHead, TheChamp,
  // Act 3
  Darkling, OrbWalker, Exploder, Repulsor, Spiker, SpireGrowth, Transient, TheMaw, WrithingMass,
  GiantHead, Nemesis, Reptomancer, Dagger, AwakenedOne, TimeEater, Deca, Donu,
  // Act 4
  SpireShield, SpireSpear, CorruptHeart,
};
// clang-format on
inline constexpr int kMonsterCount = static_cast<int>(MonsterId::CorruptHeart) + 1;

struct HpRange {
  std::int16_t low, high;
};

struct MonsterInfo {
  MonsterId key;
  std::string_view id;    // the game's own
  std::string_view name;  // as players see it
  HpRange hp;
  int tougher_from;  // the ascension from which tougher_hp holds
  HpRange tougher_hp;
  int hp_rolls = 1;  // draws that the game spends on its HP, of which the last counts
};

inline constexpr std::array<MonsterInfo, kMonsterCount> kMonsters{{
    {MonsterId::None, "", "", {0, 0}, 0, {0, 0}},
    {MonsterId::AcidSlimeS, "AcidSlime_S", "Acid Slime (S)", {8, 12}, 7, {9, 13}},
    {MonsterId::AcidSlimeM, "AcidSlime_M", "Acid Slime (M)", {28, 32}, 7, {29, 34}},
    {MonsterId::AcidSlimeL, "AcidSlime_L", "Acid Slime (L)", {65, 69}, 7, {68, 72}},
    {MonsterId::SpikeSlimeS, "SpikeSlime_S", "Spike Slime (S)", {10, 14}, 7, {11, 15}},
    {MonsterId::SpikeSlimeM, "SpikeSlime_M", "Spike Slime (M)", {28, 32}, 7, {29, 34}},
    {MonsterId::SpikeSlimeL, "SpikeSlime_L", "Spike Slime (L)", {64, 70}, 7, {67, 73}},
    {MonsterId::Cultist, "Cultist", "Cultist", {48, 54}, 7, {50, 56}},
    {MonsterId::JawWorm, "JawWorm", "Jaw Worm", {40, 44}, 7, {42, 46}},
    {MonsterId::RedLouse, "FuzzyLouseNormal", "Red Louse", {10, 15}, 7, {11, 16}},
    {MonsterId::GreenLouse, "FuzzyLouseDefensive", "Green Louse", {11, 17}, 7, {12, 18}},
    {MonsterId::FungiBeast, "FungiBeast", "Fungi Beast", {22, 28}, 7, {24, 28}},
    {MonsterId::BlueSlaver, "SlaverBlue", "Blue Slaver", {46, 50}, 7, {48, 52}},
    {MonsterId::RedSlaver, "SlaverRed", "Red Slaver", {46, 50}, 7, {48, 52}},
    {MonsterId::Looter, "Looter", "Looter", {44, 48}, 7, {46, 50}},
    {MonsterId::FatGremlin, "GremlinFat", "Fat Gremlin", {13, 17}, 7, {14, 18}},
    {MonsterId::MadGremlin, "GremlinWarrior", "Mad Gremlin", {20, 24}, 7, {21, 25}},
    {MonsterId::ShieldGremlin, "GremlinTsundere", "Shield Gremlin", {12, 15}, 7, {13, 17}},
    {MonsterId::SneakyGremlin, "GremlinThief", "Sneaky Gremlin", {10, 14}, 7, {11, 15}},
    {MonsterId::GremlinWizard, "GremlinWizard", "Gremlin Wizard", {21, 25}, 7, {22, 26}},
    {MonsterId::GremlinNob, "GremlinNob", "Gremlin Nob", {82, 86}, 8, {85, 90}},
    {MonsterId::Lagavulin, "Lagavulin", "Lagavulin", {109, 111}, 8, {112, 115}},
    {MonsterId::Sentry, "Sentry", "Sentry", {38, 42}, 8, {39, 45}},
    {MonsterId::TheGuardian, "TheGuardian", "The Guardian", {240, 240}, 9, {250, 250}},
    {MonsterId::Hexaghost, "Hexaghost", "Hexaghost", {250, 250}, 9, {264, 264}},
    {MonsterId::SlimeBoss, "SlimeBoss", "Slime Boss", {140, 140}, 9, {150, 150}},
    {MonsterId::SphericGuardian, "SphericGuardian", "Spheric Guardian", {20, 20}, 7, {20, 20}, 0},
    {MonsterId::Chosen, "Chosen", "Chosen", {95, 99}, 7, {98, 103}},
    {MonsterId::ShelledParasite, "Shelled Parasite", "Shelled Parasite", {68, 72}, 7, {70, 75}},
    {MonsterId::Byrd, "Byrd", "Byrd", {25, 31}, 7, {26, 33}},
    {MonsterId::Mugger, "Mugger", "Mugger", {48, 52}, 7, {50, 54}},
    {MonsterId::SnakePlant, "SnakePlant", "Snake Plant", {75, 79}, 7, {78, 82}},
    {MonsterId::Snecko, "Snecko", "Snecko", {114, 120}, 7, {120, 125}},
    {MonsterId::Centurion, "Centurion", "Centurion", {76, 80}, 7, {78, 83}},
    {MonsterId::Mystic, "Healer", "Mystic", {48, 56}, 7, {50, 58}},
    {MonsterId::Pointy, "BanditChild", "Pointy", {30, 30}, 7, {34, 34}},
    {MonsterId::Romeo, "BanditLeader", "Romeo", {35, 39}, 7, {37, 41}},
    {MonsterId::Bear, "BanditBear", "Bear", {38, 42}, 7, {40, 44}},
    {MonsterId::GremlinLeader, "GremlinLeader", "Gremlin Leader", {140, 148}, 8, {145, 155}},
    {MonsterId::Taskmaster, "SlaverBoss", "Taskmaster", {54, 60}, 8, {57, 64}, 2},
    {MonsterId::BookOfStabbing, "BookOfStabbing", "Book of Stabbing", {160, 164}, 8, {168, 172}},
    {MonsterId::BronzeAutomaton, "BronzeAutomaton", "Bronze Automaton", {300, 300}, 9, {320, 320}},
    {MonsterId::BronzeOrb, "BronzeOrb", "Bronze Orb", {52, 58}, 9, {54, 60}, 2},
    {MonsterId::TheCollector, "TheCollector", "The Collector", {282, 282}, 9, {300, 300}},
    {MonsterId::TorchHead, "TorchHead", "Torch Head", {38, 40}, 9, {40, 45}, 2},
    {MonsterId::TheChamp, "Champ", "The Champ", {420, 420}, 9, {440, 440}},
    {MonsterId::Darkling, "Darkling", "Darkling", {48, 56}, 7, {50, 59}},
    {MonsterId::OrbWalker, "Orb Walker", "Orb Walker", {90, 96}, 7, {92, 102}, 2},
    {MonsterId::Exploder, "Exploder", "Exploder", {30, 30}, 7, {30, 35}},
    {MonsterId::Repulsor, "Repulsor", "Repulsor", {29, 35}, 7, {31, 38}},
    {MonsterId::Spiker, "Spiker", "Spiker", {42, 56}, 7, {44, 60}},
    {MonsterId::SpireGrowth, "Serpent", "Spire Growth", {170, 170}, 7, {190, 190}},
    {MonsterId::Transient, "Transient", "Transient", {999, 999}, 7, {999, 999}, 0},
    {MonsterId::TheMaw, "Maw", "The Maw", {300, 300}, 7, {300, 300}, 0},
    {MonsterId::WrithingMass, "WrithingMass", "Writhing Mass", {160, 160}, 7, {175, 175}},
    {MonsterId::GiantHead, "GiantHead", "Giant Head", {500, 500}, 8, {520, 520}},
    {MonsterId::Nemesis, "Nemesis", "Nemesis", {185, 185}, 8, {200, 200}},
    {MonsterId::Reptomancer, "Reptomancer", "Reptomancer", {180, 190}, 8, {190, 200}, 2},
    {MonsterId::Dagger, "Dagger", "Dagger", {20, 25}, 8, {20, 25}},
    {MonsterId::AwakenedOne, "AwakenedOne", "Awakened One", {300, 300}, 9, {320, 320}},
    {MonsterId::TimeEater, "TimeEater", "Time Eater", {456, 456}, 9, {480, 480}},
    {MonsterId::Deca, "Deca", "Deca", {250, 250}, 9, {265, 265}},
    {MonsterId::Donu, "Donu", "Donu", {250, 250}, 9, {265, 265}},
    {MonsterId::SpireShield, "SpireShield", "Spire Shield", {110, 110}, 8, {125, 125}},
    {MonsterId::SpireSpear, "SpireSpear", "Spire Spear", {160, 160}, 8, {180, 180}},
    {MonsterId::CorruptHeart, "CorruptHeart", "Corrupt Heart", {750, 750}, 9, {800, 800}},
}};
static_assert(in_key_order(kMonsters));

constexpr const MonsterInfo& info(MonsterId monster) {
  return kMonsters[static_cast<std::size_t>(monster)];
}

}  // namespace slay
