#pragma once

// Fair maps. A duel's is the same when turned half round. On the large one the capitals stand
// evenly round a circle, each with a copy of the same homeland.

#include <utility>

#include "civ/rules/turns.h"

namespace civ {

inline constexpr int kHomelandRadius = 3;
inline constexpr int kCapitalSize = 2;
// The sites, clear of the capitals, that each homeland must have.
inline constexpr int kLeastHomeSites = 4;
inline constexpr int kLeastHomeYield = 13;

inline Terrain random_terrain(core::Random& random) {
  int left = random.below(kPercent), kind = 0;
  while ((left -= kTerrains[kind].share) >= 0) ++kind;
  return Terrain{static_cast<std::uint8_t>(kind)};
}

// The large map is a hexagon, and the corners of its square are sea.
template <class M>
bool is_open_sea(int tile) {
  return M::kSeats > 2 && M::Hex::distance(tile, M::kTiles / 2) > M::kSide / 2;
}

// Common terrain sometimes copies a neighbour, which makes lakes, ranges and woods.
template <class M>
void scatter_terrain(World<M>& world, core::Random& random) {
  constexpr int kCopyPercent = 25;
  for (Tile tile = 0; tile < M::kTiles; ++tile) {
    const int neighbour = tile - (random.below(2) == 0 ? 1 : M::kSide);
    const bool copies = random.below(kPercent) < kCopyPercent && neighbour >= 0 &&
                        world.terrain[neighbour] < Terrain::Wheat && !is_open_sea<M>(neighbour);
    const Terrain kind = copies ? world.terrain[neighbour] : random_terrain(random);
    world.set_terrain(tile, is_open_sea<M>(tile) ? Terrain::Water : kind);
  }
}

inline std::array<Tile, 2> lay_out(World<DuelMap>& world, core::Random& random) {
  using M = DuelMap;
  const auto opposite = [](int tile) { return static_cast<Tile>(M::kTiles - 1 - tile); };
  constexpr std::array kCapitals{M::Hex::at(2, 2), M::Hex::at(1, 2), M::Hex::at(2, 1),
                                 M::Hex::at(1, 3), M::Hex::at(3, 1)};
  const Tile capital = kCapitals[random.below(kCapitals.size())];
  world.set_terrain(capital, Terrain::Plains);
  for (int tile = 0; tile < M::kTiles / 2; ++tile) {
    world.set_terrain(opposite(tile), world.terrain[tile]);
  }
  return {capital, opposite(capital)};
}

inline std::array<Tile, 5> lay_out(World<FivePlayerMap>& world, core::Random&) {
  using M = FivePlayerMap;
  // Six tiles from the centre, and seven from each neighbour.
  constexpr std::array kCapitals{M::Hex::at(4, 13), M::Hex::at(8, 16), M::Hex::at(15, 11),
                                 M::Hex::at(15, 4), M::Hex::at(8, 6)};
  world.set_terrain(kCapitals[0], Terrain::Plains);
  for (const Tile tile : M::Hex::disc(kCapitals[0], kHomelandRadius)) {
    for (const Tile capital : kCapitals) {
      world.set_terrain(static_cast<Tile>(tile - kCapitals[0] + capital), world.terrain[tile]);
    }
  }
  return kCapitals;
}

// Floods any land that cannot be walked to, and says whether the map is worth playing.
template <class M>
bool settle_coasts(World<M>& world, const std::array<Tile, M::kSeats>& capitals) {
  auto reached = M::Tiles::of(capitals[0]);
  for (typename M::Tiles before; before != reached;) {
    before = std::exchange(reached, reached.spread() & world.land);
  }
  for (const Tile tile : world.land - reached) world.set_terrain(tile, Terrain::Water);
  const int home_land = (M::Hex::disc(capitals[0], kHomelandRadius) & reached).count();
  return std::ranges::all_of(capitals, [&](Tile capital) {
    const auto home = M::Hex::disc(capital, kHomelandRadius) & reached;
    int yield = 0;
    for (const Tile tile : M::Hex::ring(capital)) yield += info(world.terrain[tile]).yield.total();
    return reached.has(capital) && home.count() == home_land && yield >= kLeastHomeYield &&
           (M::Hex::ring(capital) & reached).count() >= kLeastHomeSites &&
           (home - M::Hex::disc(capital, kCityClearance)).count() >= kLeastHomeSites;
  });
}

// Leaves the game at its first decision. The seed also deals the capitals and the first move.
template <class M>
void start(World<M>& world, std::uint64_t seed, int last_turn = kLastTurn) {
  core::Random random(seed);
  world = {};
  std::array<Tile, M::kSeats> capitals{};
  do {
    scatter_terrain(world, random);
    capitals = lay_out(world, random);
  } while (!settle_coasts(world, capitals));
  for (int seat = 1; seat < M::kSeats; ++seat) {
    std::swap(capitals[seat], capitals[random.below(seat + 1)]);
  }
  world.last_turn = last_turn;
  world.seat = world.first_seat = random.below(M::kSeats);
  world.luck = core::Random(random.next());

  for (int seat = 0; seat < M::kSeats; ++seat) {
    Realm<M>& realm = world.realms[seat];
    const Tile capital = realm.capital = capitals[seat];
    found_city(world, seat, capital, kCapitalSize);
    const Tile camp = M::Hex::nearest(M::Hex::ring(capital) & world.land, M::kTiles / 2);
    realm.add(Unit{.kind = Item::Settler, .tile = capital, .target = capital});
    realm.add(Unit{.kind = Item::Warrior, .tile = camp, .target = camp});
    realm.explored = M::Hex::disc(capital, kHomelandRadius);
  }
  for (int seat = 0; seat < M::kSeats; ++seat) {
    for (const int rival : core::Bits(world.rivals(seat))) {
      remember(world.realms[seat], rival, world.realms[rival].cities[0]);
    }
    look(world, seat);
  }
  publish_census(world);
  begin_turn(world);
  advance(world);
}

}  // namespace civ
