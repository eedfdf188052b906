#pragma once

#include <array>
#include <vector>

#include "royale/env/arena.h"

// What the engine says of its cards and units. envs/royale/cards.py asks it.
namespace royale {

// A kind of troop or building.
struct Fighter {
  float damage_per_second = 0;
  float range = 0;  // in tiles
  bool hits_air = false;
  bool splashes = false;
  bool seeks_buildings = false;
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

  static constexpr int kCopiesPlacement = -1;
};

struct Catalogue {
  // By the engine's ids.
  std::vector<Card> cards;
  std::vector<Fighter> fighters;
  // By half row and half column, as seat 0 has them: whether that quarter of a tile is water.
  std::array<bool, 4 * kTiles> wet{};

  const Card& card(int id) const { return cards[static_cast<std::size_t>(id)]; }
  const Fighter& fighter(int id) const { return fighters[static_cast<std::size_t>(id)]; }
};

}  // namespace royale
