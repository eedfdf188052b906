#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "royale/env/arena.h"
#include "royale/env/profile.h"

// What the engine says of its cards and units. envs/royale/cards.py asks it.
namespace royale {

// A kind of troop or building. The heuristic and the planes read only the rough figures here.
struct Fighter {
  float damage_per_second = 0;
  float range = 0;  // in tiles
  bool hits_air = false;
  bool splashes = false;
  bool seeks_buildings = false;
  Profile profile{};
};

// What a spell does to those in its reach.
struct Blast {
  float radius = 0;  // in tiles
  float damage = 0;
  float tower_damage = 0;
  bool hits_air = false;
};

struct Card {
  enum class Kind { Troop, Building, Spell };

  Kind kind = Kind::Troop;
  int elixir = 0;
  // Cards with the same number may be played on the same tiles. A Mirror has none.
  int placement = 0;
  int count = 0;
  int hitpoints = 0;  // of each unit
  bool champion = false;
  // Whether it puts units down on the far side, as a Miner or a Goblin Barrel does.
  bool raids = false;
  Fighter fighter;
  Blast blast;
  bool flies = false;
  bool evolves = false;
  bool has_hero = false;

  static constexpr int kCopiesPlacement = -1;
};

// By the engine's code.
enum class Form { Plain, Evolution, Hero };

// The level of tournaments, at which the catalogue has its figures.
inline constexpr int kUsualLevel = 11;

// A card as a deck holds it.
struct Entry {
  int card = 0;
  Form form = Form::Plain;
  int level = kUsualLevel;
};

// What a seat brings to a battle.
struct Loadout {
  std::array<Entry, kDeckSize> entries{};
  int tower_level = kUsualLevel;

  // What no card of the deck brought is at the towers' level.
  Entry entry(int card) const {
    const auto found = std::ranges::find(entries, card, &Entry::card);
    return found == entries.end() ? Entry{card, Form::Plain, tower_level} : *found;
  }
};

using Loadouts = std::array<Loadout, kSeats>;

struct Catalogue {
  // By the engine's ids.
  std::vector<Card> cards;
  std::vector<Fighter> fighters;
  // By half row and half column, as seat 0 has them: whether that quarter of a tile is water.
  std::array<bool, 4 * kTiles> wet{};
  // From level 1 up: hitpoints and damage, as a share of those at the usual level.
  std::vector<float> strengths{1};

  float strength(int level) const {
    return strengths[static_cast<std::size_t>(
        std::clamp(level, 1, static_cast<int>(strengths.size())) - 1)];
  }
  const Card& card(int id) const { return cards[static_cast<std::size_t>(id)]; }
  const Fighter& fighter(int id) const { return fighters[static_cast<std::size_t>(id)]; }
};

}  // namespace royale
