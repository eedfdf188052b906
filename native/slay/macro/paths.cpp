#include "slay/macro/paths.h"

#include <algorithm>
#include <limits>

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

}  // namespace

Outlook look_from(const MapNode& node, const Row& above) {
  Outlook seen{};
  seen.nearest.fill(kMapRows);
  std::array<int, kRouteNames.size()> best;
  best.fill(std::numeric_limits<int>::min());
  for (const int x : core::Bits(node.exits)) {
    const Outlook& next = above[x];
    for (std::size_t route = 0; route < kTastes.size(); ++route) {
      if (const int liked = appeal(next.routes[route], kTastes[route]); liked > best[route]) {
        best[route] = liked;
        seen.routes[route] = next.routes[route];
      }
    }
    for (std::size_t kind = 0; kind < kCountedRooms.size(); ++kind) {
      seen.nearest[kind] =
          std::min(seen.nearest[kind], static_cast<std::int16_t>(next.nearest[kind] + 1));
    }
  }
  for (std::size_t kind = 0; kind < kCountedRooms.size(); ++kind) {
    const bool here = node.room == kCountedRooms[kind];
    if (here) seen.nearest[kind] = 0;
    for (Route& route : seen.routes) {
      route[kind] = static_cast<std::int16_t>(route[kind] * kLaterTenths / 10 + here * kWholeRoom);
    }
  }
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
