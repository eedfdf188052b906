#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "core/fixed_list.h"
#include "slay/combat/combat.h"
#include "slay/content/characters.h"
#include "slay/content/encounters.h"
#include "slay/content/events.h"
#include "slay/content/pools.h"
#include "slay/hero.h"
#include "slay/rng.h"
#include "slay/run/map.h"
#include "slay/run/screens.h"

namespace slay {

inline constexpr int kMaxAscension = 20;
inline constexpr int kLastAct = 4;

// How a player's copy of the game makes a seed play differently.
struct Profile {
  // The RNG Fix mod gives each stream a seed of its own.
  bool rng_fix = false;
  // By act. Until a profile has met all three of an act's bosses, it gets the next of them and not
  // the seed's. None once it has.
  std::array<EncounterId, kLastAct - 1> first_bosses{};
};

struct RunSetup {
  std::uint64_t seed = 0;
  std::int32_t ascension = 0;
  // Where the run stops, and nothing else: a seed gives the same maps, burning elites and keys
  // whatever it is. With 4, a hero who lacks a key stops after Act 3, as in the game.
  std::int32_t final_act = 3;
  bool two_option_neow = false;  // the blessing that follows a run which met no boss
  bool keys_unlocked = true;     // false on a profile without Act 4: no keys, no burning elites
  Character character = Character::Ironclad;
  Profile profile = {};
};

enum class RunOutcome : std::uint8_t { Ongoing, Won, Lost };

// The streams that last the whole run, and those that are seeded afresh on each floor.
struct RunStreams {
  Rng card, event, merchant, monster, neow, potion, relic, treasure;
  Rng ai, monster_hp, shuffle, card_random, misc;
  Rng restock;  // stands in for the game's unseeded generator, which restocks The Courier's cards
};

struct GoldRange {
  std::int32_t least = 0, most = least;

  constexpr int roll(Rng& rng) const { return least == most ? least : rng.between(least, most); }
};

// What is still to come. A player sees none of it, and knows only what it may be.
struct Pools {
  std::array<core::FixedList<RelicId, 36>, 5> relics{};  // by tier, front first
  core::FixedList<EncounterId, 16> hallways{};           // next first
  core::FixedList<EncounterId, 10> elites{};
  // Those of this act that were met last, and so cannot come next. The latest is first.
  std::array<EncounterId, 2> last_hallways{};
  EncounterId last_elite = EncounterId::None;
  EncounterId second_boss = EncounterId::None;
  GoldRange event_gold;  // of the latest fight that an event started
  std::array<bool, kEventCount> event_met{};
  std::array<CardId, kColorlessPool.size()> colorless{};  // events shuffle it in place
};

// Chances that move with what has happened.
struct Odds {
  std::int32_t potion = 40;       // in percent
  std::int32_t rarity_shift = 5;  // added to each roll for a card's rarity; lower is rarer
  float monster = 0.1f;           // these three are what a `?` room may turn out to be
  float shop = 0.03f;
  float treasure = 0.02f;
};

// A whole run:
//
//   run.start({.seed = 1});
//   while (run.outcome == RunOutcome::Ongoing) {
//     if (run.screen != Screen::Combat) run.choose(one of run.choices());
//     else if (run.combat is over) run.finish_fight();
//     else run.combat.apply(a legal move);
//   }
struct Run {
  // Leaves the run at Neow.
  void start(const RunSetup& run_setup);

  // Never empty, except in a fight and once the run is over.
  Choices choices() const;

  // The choice must be one of choices().
  void choose(Choice choice);

  // Call once `combat` has an outcome. Another fight may follow at once.
  void finish_fight();

  // The floor, with the last boss's death as one floor more.
  int floor_reached() const { return floor + (outcome == RunOutcome::Won && room == Room::Boss); }

  bool has(RelicId relic) const { return hero.has(relic); }
  bool has(Key key) const { return (keys & static_cast<int>(key)) != 0; }
  bool can_take(Key key) const { return setup.keys_unlocked && !has(key); }

  RunSetup setup;
  RunOutcome outcome = RunOutcome::Ongoing;
  Screen screen = Screen::Over;
  std::int32_t act = 1;
  std::int32_t floor = 0;
  Hero hero;  // during a fight, as it was when the fight began
  std::uint8_t keys = 0;
  std::int32_t cards_removed_in_shops = 0;

  Map map;
  std::int32_t x = -1;  // the hero's place on the map; -1 before its first row
  std::int32_t y = -1;
  Room room = Room::None;
  Room last_room = Room::None;  // the one left by the latest move on the map
  bool tea_brewed = false;      // Ancient Tea Set has seen a rest site, and no fight since
  EncounterId boss = EncounterId::None;
  EncounterId encounter = EncounterId::None;  // the current fight, or the latest

  // Each is meaningful on its own screen.
  EventState event;
  Rewards rewards;
  Grid grid;
  Shop shop;
  Chest chest;
  core::FixedList<RelicId, 3> boss_relics{};
  Combat combat;

  RunStreams rng;
  Pools pools;
  Odds odds;
};
static_assert(std::is_trivially_copyable_v<Run>);

// As a run begins, before Neow.
Hero starting_hero(Character character, int ascension);

// The streams of a fight on this floor, had nothing drawn on them before it.
FightStreams fresh_fight_streams(const RunSetup& setup, int floor);

}  // namespace slay
