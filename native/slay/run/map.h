#pragma once

#include <array>
#include <cstdint>

namespace slay {

// Unknown is a `?` on the map. Once entered it becomes an Event, Monster, Shop or Treasure.
enum class Room : std::uint8_t {
  None,
  Monster,
  Elite,
  Rest,
  Shop,
  Unknown,
  Treasure,
  Boss,
  Event,
  BossChest,
};

inline constexpr int kMapColumns = 7;
inline constexpr int kMapRows = 15;
inline constexpr int kMiddleColumn = 3;

// A set of columns in one row of the map, a bit each.
using Columns = std::uint8_t;
constexpr bool has_column(Columns columns, int x) { return (columns >> x & 1) != 0; }

struct MapNode {
  Room room = Room::None;
  Columns exits = 0;  // in the next row; none in the last, which leads to the boss
};

struct BurningElite {
  std::int8_t x = -1;
  std::int8_t y = -1;
  std::int8_t buff = -1;  // 0 Strength, 1 max HP, 2 Metallicize, 3 Regenerate; hidden from a player
};

struct Map {
  std::array<MapNode, kMapRows * kMapColumns> nodes{};
  BurningElite burning;

  constexpr MapNode& at(int x, int y) { return nodes[static_cast<unsigned>(y * kMapColumns + x)]; }
  constexpr const MapNode& at(int x, int y) const {
    return nodes[static_cast<unsigned>(y * kMapColumns + x)];
  }
  constexpr bool burns(int x, int y) const { return x == burning.x && y == burning.y; }

  // The columns of a row that hold a room.
  Columns rooms_in(int y) const;
};

Map make_map(std::uint64_t seed, int act, int ascension, bool burning_elite);

}  // namespace slay
