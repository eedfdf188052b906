#include "slay/macro/paths.h"

#include <algorithm>
#include <bit>

#include "core/bits.h"

namespace slay::macro {
namespace {

constexpr int kWholeRoom = 100, kLaterTenths = 9;

// How each route of kRouteNames likes each of kCountedRooms.
constexpr std::array<Route, kRouteNames.size()> kTastes{
    {{-1, -8, 10, 1, 2}, {1, 7, 10, 1, 2}, {0, -1, 9, 13, 2}}};

int appeal(const Route& route, const Route& taste) {
  int total = 0;
  for (std::size_t kind = 0; kind < route.size(); ++kind) total += route[kind] * taste[kind];
  return total;
}

// For each route the exit that suits it best, and for each kind of room the nearest.
Outlook best_of(Columns exits, const Row& above) {
  Outlook seen = above[std::countr_zero(exits)];
  for (const int x : core::Bits(static_cast<Columns>(exits & (exits - 1)))) {
    const Outlook& other = above[x];
    for (std::size_t route = 0; route < kTastes.size(); ++route) {
      const Route& taste = kTastes[route];
      if (appeal(other.routes[route], taste) > appeal(seen.routes[route], taste)) {
        seen.routes[route] = other.routes[route];
      }
    }
    for (std::size_t kind = 0; kind < kCountedRooms.size(); ++kind) {
      seen.nearest[kind] = std::min(seen.nearest[kind], other.nearest[kind]);
    }
  }
  return seen;
}

}  // namespace

Outlook look_from(const MapNode& node, const Row& above) {
  constexpr std::int16_t kNever = kMapRows;
  Outlook seen{.routes = {}, .nearest = {kNever, kNever, kNever, kNever, kNever}};
  if (node.exits != 0) seen = best_of(node.exits, above);
  for (Route& route : seen.routes) {
    for (auto& count : route) count = static_cast<std::int16_t>(count * kLaterTenths / 10);
  }
  for (auto& floors : seen.nearest) floors = static_cast<std::int16_t>(floors + (floors < kNever));
  const auto counted = std::ranges::find(kCountedRooms, node.room);
  if (counted == kCountedRooms.end()) return seen;
  const auto kind = static_cast<std::size_t>(counted - kCountedRooms.begin());
  seen.nearest[kind] = 0;
  for (Route& route : seen.routes) route[kind] += kWholeRoom;
  return seen;
}

Outlooks outlooks(const Map& map) {
  Outlooks rows{};
  for (int y = kMapRows - 1; y >= 0; --y) {
    // The last row's rooms have no exits, so it reads nothing above.
    const Row& above = rows[std::min(y + 1, kMapRows - 1)];
    for (int x = 0; x < kMapColumns; ++x) {
      if (map.at(x, y).room != Room::None) rows[y][x] = look_from(map.at(x, y), above);
    }
  }
  return rows;
}

Columns leading_to_burning_elite(const Map& map, int row) {
  if (map.burning.y < row || map.burning.x < 0) return 0;
  auto leading = static_cast<Columns>(1 << map.burning.x);
  for (int y = map.burning.y - 1; y >= row; --y) {
    Columns below = 0;
    for (int x = 0; x < kMapColumns; ++x) {
      if ((map.at(x, y).exits & leading) != 0) below |= static_cast<Columns>(1 << x);
    }
    leading = below;
  }
  return leading;
}

}  // namespace slay::macro
