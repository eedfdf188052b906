#pragma once

// Cities, research and the score.

#include <bit>

#include "civ/rules/sight.h"

namespace civ {

inline constexpr Yield kCentreYield{2, 2, 1};
inline constexpr int kBuildingBonus = 3;
inline constexpr int kGranaryBonus = 2;
inline constexpr int kTechBonus = 2;
inline constexpr int kEdictBonus = 2;
inline constexpr int kFoodPerSize = 10;
inline constexpr int kCityHealing = 3;
inline constexpr int kBaseSupply = 2;
inline constexpr int kSupplyPerCity = 2;
inline constexpr int kLoreCost = 150;
inline constexpr int kCityPoints = 5;
inline constexpr int kWorkPoints = 2;  // for a building, a monument, a tech or a piece of lore

// Citizens take the ring's richest tiles, and among equals those with more food, then production.
template <class M>
void assign_citizens(const World<M>& world, City& city) {
  city.worked = {};
  typename M::Tiles free = M::Hex::ring(city.tile);
  for (int citizen = 0; citizen < city.size && free.any(); ++citizen) {
    const Tile best = free.least([&](Tile tile) {
      constexpr int kRank = 8;  // more than any one yield
      const Yield& yield = info(world.terrain[tile]).yield;
      return -((yield.total() * kRank + yield.food) * kRank + yield.production);
    });
    city.worked += info(world.terrain[best]).yield;
    free.remove(best);
  }
}

template <class M>
void found_city(World<M>& world, int seat, Tile tile, int size = 1) {
  City city{.tile = tile, .size = static_cast<std::int8_t>(size)};
  assign_citizens(world, city);
  world.realms[seat].add(city);
}

template <class M>
void grow(const World<M>& world, City& city) {
  if (city.size < kLargestCity) ++city.size;
  assign_citizens(world, city);
}

// A turn's yield, with food net of what the citizens eat.
template <class M>
Yield city_yield(const Realm<M>& realm, const City& city) {
  Yield yield = kCentreYield;
  yield += city.worked;
  yield += {-city.size, 0, city.size / 2};
  if (city.has(Item::Granary)) yield.food += kGranaryBonus;
  if (city.has(Item::Workshop)) yield.production += kBuildingBonus;
  if (city.has(Item::Library)) yield.science += kBuildingBonus;
  if (realm.knows(Tech::Irrigation)) yield.food += kTechBonus;
  if (realm.knows(Tech::Machinery)) yield.production += kTechBonus;
  if (realm.wants_war == 0) ++yield.science;
  if (realm.edict == Edict::Prosper) yield += {1, 0, 1};
  if ((realm.edict == Edict::Expand && city.making == Item::Settler) ||
      (realm.edict == Edict::Muster && is_soldier(city.making))) {
    yield.production += kEdictBonus;
  }
  yield.food = std::max(yield.food, 1);
  return yield;
}

template <class M>
Yield realm_yield(const Realm<M>& realm) {
  Yield total;
  for (const City& city : realm.cities) total += city_yield(realm, city);
  return total;
}

// Its units of a kind that `counts`, with those that its cities are making.
template <class M, class Counts>
int count_units(const Realm<M>& realm, const Counts& counts) {
  return static_cast<int>(std::ranges::count_if(realm.units, counts, &Unit::kind) +
                          std::ranges::count_if(realm.cities, counts, &City::making));
}

template <class M>
int free_supply(const Realm<M>& realm) {
  const int supply = std::min(M::kMostUnits, kBaseSupply + kSupplyPerCity * realm.cities.size());
  return supply - count_units(realm, is_unit);
}

template <class M>
bool is_obsolete(const Realm<M>& realm, Item kind) {
  const Item successor = info(kind).successor;
  return successor != Item::None && realm.knows(info(successor).needs);
}

// As bits. It always holds the monument.
template <class M>
unsigned items_allowed(const Realm<M>& realm, const City& city) {
  const bool supplied = free_supply(realm) > 0;
  unsigned items = 0;
  for (int at = 0; at < index(Item::None); ++at) {
    const Item item{static_cast<std::uint8_t>(at)};
    const bool wanted = is_unit(item) ? supplied && !is_obsolete(realm, item) : !city.has(item);
    if (wanted && realm.knows(info(item).needs)) items |= bit(item);
  }
  return items;
}

inline constexpr unsigned kAllTechs = bit(Tech::None) - 1;

inline unsigned techs_allowed(unsigned known) {
  unsigned techs = 0;
  for (const int tech : core::Bits(kAllTechs & ~known)) {
    if ((kTechs[tech].needs & ~known) == 0) techs |= bit(tech);
  }
  return techs;
}

// A unit waits in the city until the centre or a tile of the ring is free.
template <class M>
void finish_item(World<M>& world, City& city) {
  Realm<M>& realm = world.mover();
  if (is_unit(city.making)) {
    const auto taken = realm.occupied | units_seen(world, world.seat, world.rivals(world.seat));
    const Tile tile = M::Hex::nearest((M::Hex::disc(city.tile, 1) & world.land) - taken, city.tile);
    if (tile == kNoTile) return;
    realm.add(Unit{.kind = city.making, .tile = tile, .target = tile});
  } else if (city.making == Item::Monument) {
    ++city.monuments;
  } else {
    city.buildings |= bit(city.making);
  }
  city.stock -= info(city.making).cost;
  city.making = Item::None;
}

template <class M>
void study(Realm<M>& realm) {
  if (realm.techs == kAllTechs) {
    realm.lore += realm.science / kLoreCost;
    realm.science %= kLoreCost;
  } else if (realm.studying != Tech::None && realm.science >= info(realm.studying).cost) {
    realm.science -= info(realm.studying).cost;
    realm.techs |= bit(realm.studying);
    realm.studying = Tech::None;
  }
}

// The end of the mover's turn.
template <class M>
void run_cities(World<M>& world) {
  Realm<M>& realm = world.mover();
  const auto besieged = enemies_seen(world, world.seat).spread();
  for (City& city : realm.cities) {
    Yield yield = city_yield(realm, city);
    if (besieged.has(city.tile)) {
      yield.production /= 2;
    } else {
      city.hp = static_cast<std::int8_t>(std::min(kCityHp, city.hp + kCityHealing));
    }
    realm.science += yield.science;
    city.stock += yield.production;
    if (city.making != Item::None && city.stock >= info(city.making).cost) finish_item(world, city);
    if (city.size == kLargestCity) continue;
    city.food += yield.food;
    if (const int needed = kFoodPerSize * (city.size + 1); city.food >= needed) {
      city.food -= needed;
      grow(world, city);
    }
  }
  study(realm);
}

template <class M>
int score(const Realm<M>& realm) {
  if (!realm.alive) return 0;
  int points = kWorkPoints * (std::popcount(realm.techs) + realm.lore);
  for (const City& city : realm.cities) {
    points += kCityPoints + city.size;
    points += kWorkPoints * (std::popcount(city.buildings) + city.monuments);
  }
  return points;
}

constexpr int might(Item kind) {
  return is_soldier(kind) ? std::max(info(kind).attack, info(kind).defence) : 0;
}

template <class M>
int might(const Realm<M>& realm) {
  int total = 0;
  for (const Unit& unit : realm.units) total += might(unit.kind);
  return total;
}

template <class M>
Census take_census(const Realm<M>& realm) {
  return {score(realm), realm.cities.size(), might(realm), std::popcount(realm.techs)};
}

}  // namespace civ
