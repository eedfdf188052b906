#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace civ {

template <class Enum>
constexpr int index(Enum value) {
  return static_cast<int>(value);
}

template <class... Enums>
constexpr unsigned bit(Enums... values) {
  return ((1u << index(values)) | ... | 0u);
}

struct Yield {
  int food = 0;
  int production = 0;
  int science = 0;

  constexpr int total() const { return food + production + science; }

  constexpr Yield& operator+=(const Yield& more) {
    food += more.food;
    production += more.production;
    science += more.science;
    return *this;
  }
};

enum class Terrain : std::uint8_t {
  Water,
  Mountain,
  Grass,
  Plains,
  Forest,
  Hills,
  Wheat,
  Ore,
  Crystal
};

struct TerrainInfo {
  std::string_view name;
  char glyph;
  Yield yield;
  bool land;
  bool rough;  // ends a move, and gives cover
  int share;   // of a generated map, in percent
};

inline constexpr auto kTerrains = std::to_array<TerrainInfo>({
    {"water", '~', {1, 0, 1}, false, false, 9},
    {"mountain", '^', {0, 1, 1}, false, false, 7},
    {"grass", '.', {2, 0, 0}, true, false, 22},
    {"plains", ',', {1, 1, 0}, true, false, 22},
    {"forest", '&', {0, 2, 0}, true, true, 15},
    {"hills", 'n', {1, 2, 0}, true, true, 11},
    {"wheat", '"', {3, 1, 0}, true, false, 5},
    {"ore", '%', {1, 3, 0}, true, true, 5},
    {"crystal", '*', {1, 0, 3}, true, false, 4},
});

enum class Tech : std::uint8_t {
  Pottery,
  Bronze,
  Archery,
  Riding,
  Masonry,
  Writing,
  Irrigation,
  Iron,
  Mysticism,
  Engineering,
  Chivalry,
  Sorcery,
  Tactics,
  Machinery,
  None
};

struct TechInfo {
  std::string_view name;
  int cost;
  unsigned needs;
};

inline constexpr auto kTechs = std::to_array<TechInfo>({
    {"pottery", 40, 0},
    {"bronze", 80, 0},
    {"archery", 60, 0},
    {"riding", 90, 0},
    {"masonry", 80, 0},
    {"writing", 120, bit(Tech::Pottery)},
    {"irrigation", 200, bit(Tech::Pottery)},
    {"iron", 320, bit(Tech::Bronze)},
    {"mysticism", 280, bit(Tech::Writing)},
    {"engineering", 400, bit(Tech::Masonry, Tech::Archery)},
    {"chivalry", 750, bit(Tech::Iron, Tech::Riding)},
    {"sorcery", 750, bit(Tech::Mysticism)},
    {"tactics", 850, bit(Tech::Iron, Tech::Writing)},
    {"machinery", 850, bit(Tech::Engineering, Tech::Bronze)},
});

// What a city makes: the units, and then the buildings.
enum class Item : std::uint8_t {
  Settler,
  Warrior,
  Swordsman,
  Rider,
  Knight,
  Archer,
  Catapult,
  Druid,
  Mage,
  Granary,
  Workshop,
  Library,
  Walls,
  Monument,
  None
};

enum class Role : std::uint8_t { Settler, Melee, Ranged, Magic, Building };

struct ItemInfo {
  std::string_view name;
  char glyph;
  Role role;
  int cost;
  unsigned needs;
  int attack = 0;
  int defence = 0;
  int moves = 0;
  int range = 0;
  Item successor = Item::None;  // replaces it once its tech is known
};

inline constexpr auto kItems = std::to_array<ItemInfo>({
    {"settler", 'p', Role::Settler, 45, 0, 0, 3, 1, 0},
    {"warrior", 'w', Role::Melee, 24, 0, 8, 8, 1, 1, Item::Swordsman},
    {"swordsman", 's', Role::Melee, 45, bit(Tech::Iron), 14, 14, 1, 1},
    {"rider", 'r', Role::Melee, 34, bit(Tech::Riding), 11, 8, 2, 1, Item::Knight},
    {"knight", 'k', Role::Melee, 70, bit(Tech::Chivalry), 19, 15, 2, 1},
    {"archer", 'a', Role::Ranged, 32, bit(Tech::Archery), 7, 6, 1, 2},
    {"catapult", 'c', Role::Ranged, 55, bit(Tech::Engineering), 9, 6, 1, 2},
    {"druid", 'd', Role::Magic, 48, bit(Tech::Mysticism), 8, 9, 1, 2},
    {"mage", 'm', Role::Magic, 75, bit(Tech::Sorcery), 14, 8, 1, 2},
    {"granary", ' ', Role::Building, 40, bit(Tech::Pottery)},
    {"workshop", ' ', Role::Building, 60, bit(Tech::Bronze)},
    {"library", ' ', Role::Building, 55, bit(Tech::Writing)},
    {"walls", ' ', Role::Building, 50, bit(Tech::Masonry)},
    {"monument", ' ', Role::Building, 150, 0},
});

inline constexpr int kUnitKinds = index(Item::Granary);

enum class Edict : std::uint8_t { Expand, Prosper, Muster, Conquer, Defend };
inline constexpr auto kEdicts =
    std::to_array<std::string_view>({"expand", "prosper", "muster", "conquer", "defend"});

constexpr const TerrainInfo& info(Terrain terrain) { return kTerrains[index(terrain)]; }
constexpr const TechInfo& info(Tech tech) { return kTechs[index(tech)]; }
constexpr const ItemInfo& info(Item item) { return kItems[index(item)]; }

constexpr bool is_unit(Item item) { return index(item) < kUnitKinds; }
constexpr bool is_soldier(Item item) { return is_unit(item) && item != Item::Settler; }
constexpr bool is_melee(Item item) { return is_unit(item) && info(item).role == Role::Melee; }

// An action's second component. Each group of values after the first four follows its own table.
enum class Order : std::uint8_t {
  Move,
  Attack,
  Fortify,
  Settle,
  Build,
  Research = Build + kItems.size(),
  Proclaim = Research + kTechs.size(),
  Peace = Proclaim + kEdicts.size(),
  War,
};

inline constexpr int kOrders = index(Order::War) + 1;

constexpr Order order_for(Item item) { return Order(index(Order::Build) + index(item)); }
constexpr Order order_for(Tech tech) { return Order(index(Order::Research) + index(tech)); }
constexpr Order order_for(Edict edict) { return Order(index(Order::Proclaim) + index(edict)); }

inline constexpr int kLastTurn = 200;
inline constexpr int kCouncilEvery = 10;
inline constexpr int kSight = 2;
inline constexpr int kUnitHp = 20;
inline constexpr int kCityHp = 40;
inline constexpr int kLargestCity = 6;
// No other city may lie this near to one, so no two share a tile.
inline constexpr int kCityClearance = 2;

}  // namespace civ
