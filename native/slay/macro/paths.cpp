#include "slay/macro/paths.h"

#include <algorithm>
#include <bit>

#include "core/bits.h"
#include "core/vectorized.h"

namespace slay::macro {
namespace {

constexpr std::int16_t kWholeRoom = 100, kLaterTenths = 9, kNever = kMapRows;
constexpr std::size_t kLanes = ByRoom{}.size();

// How each route of kRouteNames likes each of kCountedRooms.
constexpr std::array<ByRoom, kRouteNames.size()> kTastes{
    {{-1, -8, 10, 1, 2}, {1, 7, 10, 1, 2}, {0, -1, 9, 13, 2}}};

// By Room: all bits set in its own place, if it is counted.
constexpr auto kPlaces = [] {
  std::array<ByRoom, static_cast<std::size_t>(Room::BossChest) + 1> places{};
  for (std::size_t kind = 0; kind < kCountedRooms.size(); ++kind) {
    places[static_cast<std::size_t>(kCountedRooms[kind])][kind] = -1;
  }
  return places;
}();

template <class Number>
ByRoom each_kind(const Number& number) {
  ByRoom numbers;
  SPARRING_KEEP_LOOP
  for (std::size_t kind = 0; kind < kLanes; ++kind)
    numbers[kind] = static_cast<std::int16_t>(number(kind));
  return numbers;
}

// The first, if they suit the taste alike.
ByRoom better(const ByRoom& first, const ByRoom& second, const ByRoom& taste) {
  const ByRoom more = each_kind([&](std::size_t kind) { return second[kind] - first[kind]; });
  int gain = 0;
  SPARRING_KEEP_LOOP
  for (std::size_t kind = 0; kind < kLanes; ++kind) gain += more[kind] * taste[kind];
  const auto taken = static_cast<std::int16_t>(-(gain > 0));
  return each_kind([&](std::size_t kind) { return first[kind] + (more[kind] & taken); });
}

// For each route the exit that suits it best, and for each kind of room the nearest.
Outlook best_of(Columns exits, const Row& above) {
  if (exits == 0) return {{}, each_kind([](std::size_t) { return kNever; })};
  Outlook seen = above[std::countr_zero(exits)];
  for (const int x : core::Bits(static_cast<Columns>(exits & (exits - 1)))) {
    const Outlook& other = above[x];
    for (std::size_t route = 0; route < kTastes.size(); ++route) {
      seen.routes[route] = better(seen.routes[route], other.routes[route], kTastes[route]);
    }
    seen.nearest = each_kind(
        [&](std::size_t kind) { return std::min(seen.nearest[kind], other.nearest[kind]); });
  }
  return seen;
}

}  // namespace

Outlook look_from(const MapNode& node, const Row& above) {
  Outlook seen = best_of(node.exits, above);
  const ByRoom& place = kPlaces[static_cast<std::size_t>(node.room)];
  for (ByRoom& route : seen.routes) {
    route = each_kind([&](std::size_t kind) {
      const auto tenths = static_cast<std::uint16_t>(route[kind] * kLaterTenths);
      return tenths / 10 + (kWholeRoom & place[kind]);
    });
  }
  seen.nearest = each_kind([&](std::size_t kind) {
    return std::min(static_cast<std::int16_t>(seen.nearest[kind] + 1), kNever) & ~place[kind];
  });
  return seen;
}

void look_ahead(const Map& map, Outlooks& rows) {
  rows = {};
  for (int y = kMapRows - 1; y >= 0; --y) {
    // The last row's rooms have no exits, so it reads nothing above.
    const Row& above = rows[std::min(y + 1, kMapRows - 1)];
    for (const int x : core::Bits(map.rooms_in(y))) rows[y][x] = look_from(map.at(x, y), above);
  }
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
