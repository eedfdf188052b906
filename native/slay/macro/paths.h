#pragma once

#include <array>
#include <cstdint>

#include "slay/run/map.h"

// What lies between a row of the map and the boss.
namespace slay::macro {

// The rooms that a route counts, and the routes that a player might weigh from one room.
inline constexpr std::array kCountedRooms{Room::Monster, Room::Elite, Room::Rest, Room::Shop,
                                          Room::Unknown};
inline constexpr std::array kRouteNames{"cautious", "bold", "shopping"};

// A number for each of kCountedRooms, padded to the width of a vector register.
using ByRoom = std::array<std::int16_t, 8>;

// From one room, itself included.
struct Outlook {
  // A room counts 100 at the start of a route, and a tenth less for each floor that it lies
  // further.
  std::array<ByRoom, kRouteNames.size()> routes;
  // The floors to the nearest room of each counted kind, or kMapRows if there is none.
  ByRoom nearest;
};

// By column. All zero where the row has no room.
using Row = std::array<Outlook, kMapColumns>;
using Outlooks = std::array<Row, kMapRows>;
void look_ahead(const Map& map, Outlooks& rows);

// `above` is of the row that the node's exits lead to.
Outlook look_from(const MapNode& node, const Row& above);

// The rooms of a row from which a path passes the burning elite.
Columns leading_to_burning_elite(const Map& map, int row);

}  // namespace slay::macro
