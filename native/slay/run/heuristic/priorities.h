#pragma once

#include <array>
#include <cstdint>

#include "slay/content/cards.h"
#include "slay/content/relics.h"

// The heuristic player's numbers, in units of about one gold. They are its own estimates, fitted
// to the floors that it reaches with the heuristic combat player, and no facts of the game.
namespace slay::heuristic {

// What some cards supply and others grow with.
// clang-format off
enum Theme : std::uint8_t {
  kNoTheme, kStrength, kBlock, kExhaust, kStrikes,
  kPoison, kShivs, kDiscard,
  kOrbs, kFrost, kFocus, kPowerCards, kFreeCards,
  kWrath, kCalm, kScry, kMantra,
  kThemeCount,
};
// clang-format on

struct CardPriority {
  CardId card;
  std::int16_t early;     // in Act 1
  std::int16_t late;      // after it
  std::int16_t per_copy;  // less, for each copy that the deck has
  std::int16_t upgrade;
  Theme feeds = kNoTheme;
  Theme wants = kNoTheme;
};

struct RelicPriority {
  RelicId relic;
  std::int16_t worth;
};

struct ThemePriority {
  Theme theme;
  std::int16_t per_card;  // for a card that wants it, of each in the deck that feeds it
};

// The defaults are the Ironclad's.
struct Weights {
  // Cards
  int curse = -116;
  int per_card_owned = 13;     // in tenths: a big deck is choosier
  int attack_percent = 50;     // the mix that it aims for
  int per_attack_percent = 4;  // in tenths, for each point off that

  // The hero
  int low_hp = 137;  // in tenths, for a point of the last third
  int middle_hp = 72;
  int high_hp = 23;
  int max_hp = 13;
  int gold_percent = 37;
  int potion = 39;
  int random_relic = 130;
  int random_card = 10;

  // Campfires and shops
  int rest_below_percent = 76;
  int rest_before_boss_below_percent = 83;
  int lift = 60;
  int dig = 65;
  int shop_card_percent = 147;
  int shop_removal_percent = 92;
  int shop_price_percent = 55;

  // Rooms on a path, and what each percent of HP now missing adds to them, in tenths
  int early_fight = 2;
  int late_fight = -5;
  int fight_when_hurt = -5;
  int early_elite = 64;
  int late_elite = -41;
  int elite_when_hurt = -34;
  int unknown_room = 29;
  int campfire = 103;
  int campfire_when_hurt = 16;
  int shop_room = 0;
  int shop_per_gold_percent = 38;
  int later_row_percent = 91;
};

// All of a character's numbers, by id.
struct Priorities : Weights {
  std::array<CardPriority, kCardCount> cards;
  std::array<std::int16_t, kRelicCount> relics;
  std::array<std::int16_t, kThemeCount> themes;
};

const Priorities& priorities(Character character);

}  // namespace slay::heuristic
