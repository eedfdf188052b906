#pragma once

// A world that fits all that one seat knows. It starts blank, and what the seat cannot see is drawn
// afresh to fit the last census, so nothing hidden can get into it.

#include <limits>
#include <tuple>

#include "civ/agents/script.h"
#include "civ/rules/maps.h"

namespace civ {

template <class M>
class Imagination {
 public:
  Imagination(const World<M>& real, int seat, std::uint64_t seed)
      : seat_(seat), own_(real.realms[seat]), random_(seed) {
    world_.turn = real.turn;
    world_.last_turn = real.last_turn;
    world_.first_seat = real.first_seat;
    world_.seat = real.seat;
    world_.winner = real.winner;
    world_.luck = core::Random(random_.next());
    world_.realms[seat] = own_;
    draw_terrain(real);
    for (int rival = 0; rival < M::kSeats; ++rival) {
      if (rival != seat) copy_what_is_seen(real.realms[rival], world_.realms[rival]);
    }
    for (const int rival : core::Bits(world_.rivals(seat))) draw_techs(world_.realms[rival]);
    for (const Sighting& city : own_.sightings) place_known(city);
    for (const int rival : core::Bits(world_.rivals(seat))) draw_cities(rival);
    for (const int rival : core::Bits(world_.rivals(seat))) draw_army(rival);
    for (const int rival : core::Bits(world_.over() ? 0 : world_.rivals(seat))) inform(rival);
    // A rival that is to move has a decision too, since none of its cities has been given a task.
    if (!world_.over()) make_offer(world_);
  }

  const World<M>& world() const { return world_; }

 private:
  using Hex = typename M::Hex;
  using Tiles = typename M::Tiles;
  static constexpr int kTurnsPerSize = 16;
  static constexpr int kSpread = 4;  // how many tiles farther than the best a draw may fall

  void draw_terrain(const World<M>& real) {
    for (Tile tile = 0; tile < M::kTiles; ++tile) {
      const auto twin = static_cast<Tile>(M::kTiles - 1 - tile);
      if (own_.explored.has(tile)) {
        world_.set_terrain(tile, real.terrain[tile]);
      } else if (M::kSeats == 2 && own_.explored.has(twin)) {
        world_.set_terrain(tile, real.terrain[twin]);
      } else {
        world_.set_terrain(tile, is_open_sea<M>(tile) ? Terrain::Water : random_terrain(random_));
      }
    }
    for (const Tile tile : cities_known(own_) - own_.explored) {
      world_.set_terrain(tile, Terrain::Plains);
    }
  }

  void copy_what_is_seen(const Realm<M>& real, Realm<M>& realm) const {
    realm.alive = real.alive;
    realm.capital = real.capital;
    realm.wants_war = real.wants_war;
    realm.census = real.census;
    for (const Tile tile : real.occupied & own_.visible) {
      const Unit& unit = real.unit_at(tile);
      realm.add(Unit{.kind = unit.kind, .tile = tile, .target = tile, .hp = unit.hp});
    }
  }

  // Cheap techs are the likelier.
  void draw_techs(Realm<M>& realm) {
    while (std::popcount(realm.techs) < realm.census.techs) {
      int best = 0, lowest = std::numeric_limits<int>::max();
      for (const int tech : core::Bits(techs_allowed(realm.techs))) {
        const int cost = kTechs[tech].cost + random_.below(2 * kTechs[tech].cost);
        if (cost < lowest) std::tie(best, lowest) = std::pair(tech, cost);
      }
      realm.techs |= bit(best);
    }
  }

  int usual_size() const { return std::min(kLargestCity, 1 + world_.turn / kTurnsPerSize); }

  // The city of a realm that has fallen since it was seen goes to whichever rival is nearest.
  void place_known(const Sighting& seen) {
    Tiles capitals;
    for (const int rival : core::Bits(world_.rivals(seat_))) {
      capitals.add(world_.realms[rival].capital);
    }
    if (!capitals.any()) return;
    int owner = world_.realms[seen.owner].alive
                    ? seen.owner
                    : seat_at(world_, Hex::nearest(capitals, seen.tile));
    // A seat that waits sees the unit that has taken a city before it next notes the city's owner.
    for (const int rival : core::Bits(world_.rivals(seat_))) {
      if (world_.realms[rival].occupied.has(seen.tile)) owner = rival;
    }
    const bool fresh = own_.visible.has(seen.tile);
    found_city(world_, owner, seen.tile,
               fresh ? seen.size : std::max<int>(seen.size, usual_size()));
    City& city = world_.realms[owner].cities.back();
    if (fresh) city.hp = seen.hp;
    if (seen.walls) city.buildings |= bit(Item::Walls);
  }

  Tile somewhere_near(const Tiles& tiles, Tile centre) {
    return tiles.least(
        [&](Tile tile) { return Hex::distance(tile, centre) + random_.below(kSpread); });
  }

  // Unseen cities, and then as many buildings as the score calls for.
  void draw_cities(int rival) {
    Realm<M>& realm = world_.realms[rival];
    while (realm.cities.size() < realm.census.cities) {
      Tiles taken;
      for (const Realm<M>& each : world_.realms) taken |= each.territory;
      const Tile tile = somewhere_near(world_.land - own_.visible - taken.spread(), realm.capital);
      if (tile == kNoTile) break;
      found_city(world_, rival, tile, std::max(usual_size() - 1, 1));
    }
    int points = realm.census.score - score(realm);
    for (const Item building : {Item::Workshop, Item::Granary, Item::Library, Item::Walls}) {
      for (City& city : realm.cities) {
        const bool shows = building == Item::Walls && own_.visible.has(city.tile);
        if (points < kWorkPoints || shows || city.has(building)) continue;
        if (!realm.knows(info(building).needs)) break;
        city.buildings |= bit(building);
        points -= kWorkPoints;
      }
    }
    realm.lore = std::max(points, 0) / kWorkPoints;
  }

  void draw_army(int rival) {
    Realm<M>& realm = world_.realms[rival];
    Tiles free = (realm.territory & world_.land) - own_.visible;
    for (const Realm<M>& each : world_.realms) free = free - each.occupied;
    const Tile front = Hex::nearest(realm.centres, own_.capital);
    while (might(realm) < realm.census.might && !realm.units.full() && free.any()) {
      Item kind = Item::None;
      do {
        kind = Item{static_cast<std::uint8_t>(1 + random_.below(kUnitKinds - 1))};
      } while (!realm.knows(info(kind).needs) || is_obsolete(realm, kind));
      const Tile tile = somewhere_near(free, front);
      realm.add(Unit{.kind = kind, .tile = tile, .target = tile});
      free.remove(tile);
    }
  }

  // A rival is taken to know its own surroundings, and every capital, and to follow the script.
  void inform(int rival) {
    Realm<M>& realm = world_.realms[rival];
    realm.explored = realm.territory.spread().spread();
    for (const int other : core::Bits(world_.rivals(rival))) {
      const Realm<M>& neighbour = world_.realms[other];
      for (const City& city : neighbour.cities) {
        if (city.tile == neighbour.capital || realm.explored.has(city.tile)) {
          remember(realm, other, city);
        }
      }
    }
    look(world_, rival);
    realm.edict = realm.wants_war != 0 ? Edict::Conquer : Script<M>(world_, rival).edict();
  }

  World<M> world_;
  int seat_;
  const Realm<M>& own_;
  core::Random random_;
};

template <class M>
World<M> imagine(const World<M>& real, int seat, std::uint64_t seed) {
  return Imagination<M>(real, seat, seed).world();
}

}  // namespace civ
