#pragma once

// The `expert` agent. It settles close together, fills its supply with warriors, studies iron so
// that they all become swordsmen, and then storms one city after another with druids behind them.
// It reads only what an observation holds, so that a network can clone it.

#include "civ/agents/script.h"

namespace civ {

template <class M>
class Expert : Script<M> {
 public:
  explicit Expert(const World<M>& world) : Script<M>(world) {}

  Command command() const {
    const Tile piece = world_.offer.pieces[0];
    switch (world_.offer.stage) {
      case Stage::Edict: return plainly(order_for(edict()));
      case Stage::Diplomacy: return plainly(stance(world_.realms[seat_at(world_, piece)]));
      case Stage::Research: return plainly(order_for(tech()));
      case Stage::Cities: return plainly(order_for(item(realm_.city_at(piece))));
      case Stage::Settlers: return {0, Order::Settle, site(piece)};
      case Stage::Soldiers: break;
    }
    return march(realm_.unit_at(piece));
  }

 private:
  using Base = Script<M>;
  using Base::world_, Base::realm_, Base::seat_, Base::first_offered, Base::intruders,
      Base::plainly, Base::kReach, Base::kRetreatHp;
  using Hex = typename M::Hex;
  using Tiles = typename M::Tiles;

  static constexpr int kLeastArmy = 5 * M::kMostUnits;  // in might
  static constexpr int kOddsOnFarRival = 150;           // percent
  static constexpr int kFarthestNeighbour = 10;         // in tiles between capitals
  static constexpr int kManySites = 4, kMostSettlers = 3;
  static constexpr int kLargestHungryCity = 4;
  static constexpr int kLastScoutingTurn = 22;

  bool outmatches(const Realm<M>& rival, int odds) const {
    return might(realm_) * kPercent >= rival.census.might * odds;
  }

  Edict edict() const {
    for (const int rival : core::Bits(world_.rivals(seat_))) {
      if (might(realm_) >= kLeastArmy && outmatches(world_.realms[rival], kPercent)) {
        return Edict::Conquer;
      }
    }
    if (intruders().any()) return Edict::Defend;
    return sites_known(world_, seat_).count() >= kMostSettlers ? Edict::Expand : Edict::Prosper;
  }

  Order stance(const Realm<M>& rival) const {
    const bool neighbour = Hex::distance(rival.capital, realm_.capital) <= kFarthestNeighbour;
    const bool prey = outmatches(rival, neighbour ? kPercent : kOddsOnFarRival);
    return realm_.edict == Edict::Conquer && prey ? Order::War : Order::Peace;
  }

  Tech tech() const {
    using enum Tech;
    return first_offered({Bronze, Iron, Pottery, Writing, Mysticism, Masonry, Tactics, Riding,
                          Irrigation, Chivalry, Machinery, Sorcery, Archery, Engineering});
  }

  Item soldier() const {
    using enum Item;
    const bool screened = 2 * count_units(realm_, is_melee) >= count_units(realm_, is_soldier);
    const Item caster = screened ? first_offered({Mage, Druid}) : None;
    return caster != None ? caster : first_offered({Knight, Swordsman, Rider, Warrior});
  }

  bool wants_settler() const {
    const int sites = sites_known(world_, seat_).count();
    const int settlers = count_units(realm_, [](Item kind) { return kind == Item::Settler; });
    return settlers < (sites >= kManySites ? kMostSettlers : std::min(sites, 1));
  }

  Item item(const City& city) const {
    using enum Item;
    const Item kind = soldier();
    if (kind != None && (enemies_seen(world_, seat_) & Hex::disc(city.tile, kReach)).any()) {
      return kind;
    }
    if (kind != None && wants_settler()) return Settler;
    if (first_offered({Workshop}) != None) return Workshop;
    if (kind != None) return kind;
    return city.size <= kLargestHungryCity ? first_offered({Library, Granary, Walls, Monument})
                                           : first_offered({Library, Walls, Granary, Monument});
  }

  // The costs below clip their distances where the observation's planes do.

  int from_capital(Tile tile) const { return std::min(Hex::distance(tile, realm_.capital), 12); }
  int from_front(Tile tile) const { return std::min(Hex::distance(tile, cities_known(realm_)), 6); }

  int orders_to(Tile tile) const {
    return static_cast<int>(std::ranges::count_if(
        realm_.units, [&](const Unit& unit) { return !unit.waiting && unit.target == tile; }));
  }

  // Near, close to its own cities, towards its rivals', rich, and no other settler's.
  Tile site(Tile from) const {
    const Tile best = sites_known(world_, seat_).least([&](Tile tile) {
      const int spacing = std::min(Hex::distance(tile, realm_.centres), 4);
      return 9 * Hex::distance(from, tile) + 6 * spacing + 3 * from_front(tile) -
             4 * site_value(world_, seat_, tile) + 24 * orders_to(tile);
    });
    return best != kNoTile ? best : Hex::nearest(realm_.centres, from);
  }

  Command march(const Unit& unit) const {
    const auto walk = [&](Tile tile) { return Hex::distance(unit.tile, tile); };
    const Tiles home = realm_.territory & world_.land;
    if (unit.hp <= kRetreatHp) {
      return {0, Order::Fortify, home.least([&](Tile tile) {
                const bool taken = tile != unit.tile && realm_.occupied.has(tile);
                return 2 * walk(tile) + !realm_.centres.has(tile) + 6 * taken;
              })};
    }
    const Tiles objectives = cities_known(realm_, world_.enemies(seat_));
    if (realm_.wants_war != 0 && objectives.any()) {
      return {0, Order::Attack, objectives.least([&](Tile tile) {
                const Sighting& city = *std::ranges::find(realm_.sightings, tile, &Sighting::tile);
                return 4 * walk(tile) + 4 * from_capital(tile) + city.hp;
              })};
    }
    if (const Tiles raiders = intruders() - cities_known(realm_); raiders.any()) {
      return {0, Order::Attack, raiders.least([&](Tile tile) {
                return 3 * walk(tile) + world_.realms[world_.owner_of(tile)].unit_at(tile).hp;
              })};
    }
    const Tiles unexplored = Tiles::all() - realm_.explored;
    if (world_.turn <= kLastScoutingTurn && unexplored.any()) {
      return {0, Order::Move,
              unexplored.least([&](Tile tile) { return walk(tile) + from_capital(tile); })};
    }
    return {0, Order::Fortify, home.least([&](Tile tile) {
              return walk(tile) + 3 * from_front(tile) - 5 * realm_.centres.has(tile) +
                     10 * orders_to(tile);
            })};
  }
};

}  // namespace civ
