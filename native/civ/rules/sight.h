#pragma once

// Fog. Masks, observations, paths and agents learn of other realms and of the map only from here.

#include "civ/rules/world.h"
#include "core/bits.h"

namespace civ {

template <class M>
void remember(Realm<M>& realm, int owner, const City& city) {
  const Sighting seen{city.tile, static_cast<std::int8_t>(owner), city.size, city.hp,
                      city.has(Item::Walls)};
  Sighting* known = std::ranges::find(realm.sightings, city.tile, &Sighting::tile);
  known == realm.sightings.end() ? realm.sightings.push(seen) : void(*known = seen);
}

// Brings a seat's sight and memory up to date.
template <class M>
void look(World<M>& world, int seat) {
  Realm<M>& realm = world.realms[seat];
  realm.visible = {};
  for (const Unit& unit : realm.units) realm.visible |= M::Hex::disc(unit.tile, kSight);
  for (const City& city : realm.cities) realm.visible |= M::Hex::disc(city.tile, kSight);
  realm.explored |= realm.visible;
  for (const int rival : core::Bits(world.rivals(seat))) {
    const Realm<M>& other = world.realms[rival];
    for (const Tile tile : other.centres & realm.visible)
      remember(realm, rival, other.city_at(tile));
  }
}

// Where `seat` sees a unit of one of `owners`.
template <class M>
typename M::Tiles units_seen(const World<M>& world, int seat, unsigned owners) {
  typename M::Tiles tiles;
  for (const int owner : core::Bits(owners)) tiles |= world.realms[owner].occupied;
  return tiles & world.realms[seat].visible;
}

template <class M>
typename M::Tiles enemies_seen(const World<M>& world, int seat) {
  return units_seen(world, seat, world.enemies(seat));
}

inline constexpr unsigned kAnyOwner = ~0u;

// The foreign cities that a realm knows of, and last saw in the hands of one of `owners`.
template <class M>
typename M::Tiles cities_known(const Realm<M>& realm, unsigned owners = kAnyOwner) {
  typename M::Tiles tiles;
  for (const Sighting& city : realm.sightings) {
    if ((owners & bit(city.owner)) != 0) tiles.add(city.tile);
  }
  return tiles;
}

// Land, and whatever has not been explored.
template <class M>
typename M::Tiles maybe_land(const World<M>& world, int seat) {
  return M::Tiles::all() - (world.realms[seat].explored - world.land);
}

// Where a city could be founded, for all that `seat` knows.
template <class M>
typename M::Tiles sites_known(const World<M>& world, int seat) {
  const Realm<M>& realm = world.realms[seat];
  typename M::Tiles taken = realm.centres | cities_known(realm);
  for (int step = 0; step < kCityClearance; ++step) taken = taken.spread();
  return (realm.explored & world.land) - taken;
}

// The yield of the ring round a tile, with a guess for each of its tiles that is unexplored.
template <class M>
int site_value(const World<M>& world, int seat, Tile site) {
  constexpr int kUsualYield = 2;
  int value = 0;
  for (const Tile tile : M::Hex::ring(site)) {
    const bool known = world.realms[seat].explored.has(tile);
    value += known ? info(world.terrain[tile]).yield.total() : kUsualYield;
  }
  return value;
}

}  // namespace civ
