#pragma once

#include <array>
#include <cstdint>

#include "civ/rules/content.h"
#include "civ/rules/tiles.h"
#include "core/fixed_list.h"
#include "core/seeds.h"

namespace civ {

// A map's size, and the capacities that go with it. The rules take one as `M`.
template <int Seats, int Side, int Units, int Offered>
struct MapOf {
  static constexpr int kSeats = Seats;
  static constexpr int kSide = Side;
  static constexpr int kTiles = Side * Side;
  static constexpr int kMostUnits = Units;
  static constexpr int kMostOffered = Offered;
  // Each city has seven tiles to itself, within the map and a border round it.
  static constexpr int kMostCities = (Side + 2) * (Side + 2) / 7;
  using Tiles = TileSet<Side>;
  using Hex = Hexes<Side>;
};

using DuelMap = MapOf<2, 9, 10, 4>;
using FivePlayerMap = MapOf<5, 21, 16, 8>;

inline constexpr int kNobody = -1;

struct Unit {
  Item kind = Item::Settler;
  Order order = Order::Move;
  Tile tile = 0;
  Tile target = 0;
  std::int8_t hp = kUnitHp;
  std::uint8_t order_age = 0;  // in turns
  bool waiting = true;         // for an order
  bool acted = false;          // this turn
  bool rested = false;         // it neither moved nor struck when it last acted
  bool dug_in = false;
};

struct City {
  Tile tile = 0;
  std::int8_t size = 1;
  std::int8_t hp = kCityHp;
  Item making = Item::None;
  unsigned buildings = 0;
  int monuments = 0;
  int food = 0;
  int stock = 0;   // of production
  Yield worked{};  // by its citizens, kept so that a turn need not rank the tiles

  bool has(Item building) const { return (buildings & bit(building)) != 0; }
};

// A foreign city as it was last seen.
struct Sighting {
  Tile tile = 0;
  std::int8_t owner = 0;
  std::int8_t size = 1;
  std::int8_t hp = kCityHp;
  bool walls = false;
};

// What every realm is told of one at each council.
struct Census {
  int score = 0;
  int cities = 0;
  int might = 0;
  int techs = 0;
};

template <class M>
struct Realm {
  // Known to all.
  bool alive = true;
  Tile capital = 0;
  unsigned wants_war = 0;  // by seat
  Census census;

  core::FixedList<Unit, M::kMostUnits> units{};
  core::FixedList<City, M::kMostCities> cities{};
  typename M::Tiles occupied, centres, territory;  // by its units, its cities and their rings
  unsigned techs = 0;
  Tech studying = Tech::None;
  int science = 0;  // in store
  int lore = 0;
  Edict edict = Edict::Expand;
  bool edict_due = false;
  unsigned envoys_due = 0;  // the seats on which this council has yet to decide

  typename M::Tiles explored, visible;
  core::FixedList<Sighting, M::kMostCities> sightings{};

  bool knows(unsigned needs) const { return (techs & needs) == needs; }
  bool knows(Tech tech) const { return knows(bit(tech)); }

  // These two are for a tile that has one.
  Unit& unit_at(Tile tile) { return *std::ranges::find(units, tile, &Unit::tile); }
  City& city_at(Tile tile) { return *std::ranges::find(cities, tile, &City::tile); }
  const Unit& unit_at(Tile tile) const { return *std::ranges::find(units, tile, &Unit::tile); }
  const City& city_at(Tile tile) const { return *std::ranges::find(cities, tile, &City::tile); }

  void add(const Unit& unit) {
    units.push(unit);
    occupied.add(unit.tile);
  }

  void add(const City& city) {
    cities.push(city);
    centres.add(city.tile);
    territory |= M::Hex::disc(city.tile, 1);
  }

  void remove_unit(Tile tile) {
    units.take(static_cast<int>(&unit_at(tile) - units.begin()));
    occupied.remove(tile);
  }

  City remove_city(Tile tile) {
    centres.remove(tile);
    territory = territory - M::Hex::disc(tile, 1);
    return cities.take(static_cast<int>(&city_at(tile) - cities.begin()));
  }
};

// The kinds of decision, in the order in which a turn has them.
enum class Stage : std::uint8_t { Edict, Diplomacy, Research, Cities, Settlers, Soldiers };
inline constexpr std::array kStages{"edict",  "diplomacy", "research",
                                    "cities", "settlers",  "soldiers"};

// The decision at hand. Any of its pieces may take any of its orders, with any of its tiles.
template <class M>
struct Offer {
  Stage stage = Stage::Edict;
  // The tiles of the units or cities. In diplomacy they are the rivals' capitals.
  core::FixedList<Tile, M::kMostOffered> pieces{};
  std::uint64_t orders = 0;
  typename M::Tiles tiles;

  bool allows(Order order) const { return (orders >> index(order) & 1) != 0; }
};

struct Command {
  int piece = 0;  // in the offer
  Order order = Order::Move;
  Tile tile = 0;
};

template <class M>
struct World {
  using Tiles = typename M::Tiles;

  std::array<Terrain, M::kTiles> terrain{};
  Tiles land;
  std::array<Realm<M>, M::kSeats> realms{};
  int turn = 1;
  int last_turn = kLastTurn;
  int first_seat = 0;
  int seat = 0;  // whose turn it is
  int winner = kNobody;
  Offer<M> offer;
  core::Random luck;

  bool over() const { return winner != kNobody; }
  Realm<M>& mover() { return realms[seat]; }
  const Realm<M>& mover() const { return realms[seat]; }

  bool at_war(int one, int other) const {
    return ((realms[one].wants_war >> other | realms[other].wants_war >> one) & 1) != 0;
  }

  // The living seats other than `of`, as bits.
  unsigned rivals(int of) const {
    unsigned seats = 0;
    for (int other = 0; other < M::kSeats; ++other) {
      if (other != of && realms[other].alive) seats |= bit(other);
    }
    return seats;
  }

  unsigned enemies(int of) const {
    unsigned seats = 0;
    for (int other = 0; other < M::kSeats; ++other) {
      if (at_war(of, other)) seats |= bit(other);
    }
    return seats;
  }

  // For a tile that has a city or a unit. A city holds only its own realm's.
  int owner_of(Tile tile) const {
    int owner = 0;
    while (owner < M::kSeats - 1 && !(realms[owner].centres | realms[owner].occupied).has(tile)) {
      ++owner;
    }
    return owner;
  }

  void set_terrain(Tile tile, Terrain kind) {
    terrain[tile] = kind;
    info(kind).land ? land.add(tile) : land.remove(tile);
  }
};

}  // namespace civ
