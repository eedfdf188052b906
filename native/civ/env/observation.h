#pragma once

// What a seat sees, written into zeroed bytes.

#include "civ/env/features.h"
#include "civ/rules/turns.h"

namespace civ {

template <class M>
class Observer {
 public:
  Observer(const World<M>& world, int seat)
      : world_(world),
        realm_(world.realms[seat]),
        seat_(seat),
        foreigners_(units_seen(world, seat, world.rivals(seat))),
        enemies_(enemies_seen(world, seat)),
        foreign_cities_(cities_known(realm_)),
        sites_(sites_known(world, seat)) {}

  void write(Observation<M>& seen) const {
    write_land(seen.planes);
    write_cities(seen.planes);
    write_units(seen.planes);
    write_realm(seen.realm);
    for (int later = 1; later < M::kSeats; ++later) {
      write_rival(seen.rivals[later - 1], world_.realms[(seat_ + later) % M::kSeats]);
    }
    if (world_.over() || world_.seat != seat_) return;
    seen.realm.stage[index(world_.offer.stage)] = 1;
    for (int at = 0; at < world_.offer.pieces.size(); ++at) {
      write_piece(seen.pieces[at], world_.offer.pieces[at]);
    }
  }

 private:
  using Hex = typename M::Hex;
  using Tiles = typename M::Tiles;
  // The zero of a feature that may be negative, or a ratio's even odds.
  static constexpr int kUsualSite = 7, kEvenArmy = 3, kEvenOdds = 10, kEvenScore = 50;
  static constexpr int kNear = 3;

  template <class Plane>
  static void write_distances(Plane& plane, const Tiles& tiles) {
    typename Hex::Distances nearest;
    nearest.fill(Hex::kFarthest);
    for (const Tile source : tiles) {
      const auto& steps = Hex::distances(source);
      for (int at = 0; at < M::kTiles; ++at) nearest[at] = std::min(nearest[at], steps[at]);
    }
    for (int at = 0; at < M::kTiles; ++at) plane[at] = nearest[at];
  }

  const Unit& unit_at(Tile tile) const {
    return world_.realms[world_.owner_of(tile)].unit_at(tile);
  }

  int might_on(const Tiles& tiles) const {
    int total = 0;
    for (const Tile tile : tiles) total += might(unit_at(tile).kind);
    return total;
  }

  void write_land(Planes<M>& planes) const {
    for (const Tile tile : realm_.explored) {
      const TerrainInfo& terrain = info(world_.terrain[tile]);
      planes.explored[tile] = 1;
      planes.visible[tile] = realm_.visible.has(tile);
      planes.impassable[tile] = !terrain.land;
      planes.rough[tile] = terrain.rough;
      planes.yield[0][tile] = terrain.yield.food;
      planes.yield[1][tile] = terrain.yield.production;
      planes.yield[2][tile] = terrain.yield.science;
    }
    for (const Tile tile : sites_) {
      planes.site_value[tile] = std::max(site_value(world_, seat_, tile) - kUsualSite, 1);
    }
    write_distances(planes.to_own_capital, Tiles::of(realm_.capital));
    write_distances(planes.to_own_city, realm_.centres);
    write_distances(planes.to_foreign_city, foreign_cities_);
    write_distances(planes.to_enemy_unit, enemies_);
  }

  void write_cities(Planes<M>& planes) const {
    for (const Realm<M>& realm : world_.realms) planes.capital[realm.capital] = realm.alive;
    for (const City& city : realm_.cities) {
      planes.own_city[city.tile] = city.size;
      planes.walls[city.tile] = city.has(Item::Walls);
      planes.damage[city.tile] = (kCityHp - city.hp) / 2;
    }
    for (const Sighting& city : realm_.sightings) {
      planes.foreign_city[city.tile] = city.size;
      planes.walls[city.tile] = city.walls;
      planes.damage[city.tile] = (kCityHp - city.hp) / 2;
      planes.hostile[city.tile] = world_.at_war(seat_, city.owner);
    }
  }

  void write_units(Planes<M>& planes) const {
    const Tiles cities = realm_.centres | foreign_cities_;
    for (const Tile tile : realm_.occupied | foreigners_) {
      const Unit& unit = unit_at(tile);
      const int shown = std::max(might(unit.kind), 1);
      foreigners_.has(tile) ? planes.foreign_might[tile] = shown : planes.own_might[tile] = shown;
      planes.shoots[tile] = index(info(unit.kind).role) - index(Role::Melee);
      if (enemies_.has(tile)) planes.hostile[tile] = 1;
      if (!cities.has(tile)) planes.damage[tile] = kUnitHp - unit.hp;
    }
    for (const Unit& unit : realm_.units) planes.orders_here[unit.target] += !unit.waiting;
  }

  void write_piece(PieceFeatures& piece, Tile tile) const {
    piece.row = tile / M::kSide;
    piece.column = tile % M::kSide;
    piece.offered = 1;
    const Stage stage = world_.offer.stage;
    if (stage == Stage::Diplomacy) {
      const Realm<M>& rival = world_.realms[seat_at(world_, tile)];
      piece.rival_might = rival.census.might;
      piece.rival_wants_war = (rival.wants_war & bit(seat_)) != 0;
      piece.rival_distance = Hex::distance(tile, realm_.capital);
      return;
    }
    piece.to_enemy_unit = Hex::distance(tile, enemies_);
    piece.to_foreign_city = Hex::distance(tile, foreign_cities_);
    piece.friendly_might_near = might_on(realm_.occupied & Hex::disc(tile, kNear));
    piece.enemy_might_near = might_on(enemies_ & Hex::disc(tile, kNear));
    if (stage == Stage::Settlers || stage == Stage::Soldiers) {
      const Unit& unit = realm_.unit_at(tile);
      piece.kind[index(unit.kind)] = 1;
      piece.damage = kUnitHp - unit.hp;
      if (unit.order != Order::Settle) piece.last_order[index(unit.order)] = 1;
      piece.to_target = Hex::distance(tile, unit.target);
      return;
    }
    const City& city = realm_.city_at(tile);
    piece.damage = (kCityHp - city.hp) / 2;
    piece.size = city.size;
    piece.production = city_yield(realm_, city).production;
    for (int at = 0; at < std::ssize(piece.buildings); ++at) {
      piece.buildings[at] = (city.buildings & bit(kUnitKinds + at)) != 0;
    }
  }

  void write_realm(RealmFeatures& realm) const {
    realm.turn = world_.turn;
    realm.turns_left = world_.last_turn - world_.turn;
    realm.to_council = kCouncilEvery - (world_.turn - 1) % kCouncilEvery;
    realm.edict[index(realm_.edict)] = 1;
    for (const int tech : core::Bits(realm_.techs)) realm.techs[tech] = 1;
    if (realm_.studying != Tech::None) realm.studying[index(realm_.studying)] = 1;
    realm.cities = realm_.cities.size();
    for (const City& city : realm_.cities) realm.citizens += city.size;
    const Yield yield = realm_yield(realm_);
    realm.production = yield.production;
    realm.science = yield.science;
    for (const Unit& unit : realm_.units) realm.units[index(unit.kind)] += 1;
    const int soldiers = count_units(realm_, is_soldier);
    realm.might = might(realm_);
    realm.free_supply = free_supply(realm_);
    realm.spare_soldiers = kEvenArmy + soldiers - realm_.cities.size();
    realm.melee_surplus = kEvenArmy + 2 * count_units(realm_, is_melee) - soldiers;
    realm.settlers = count_units(realm_, is_unit) - soldiers;
    realm.sites = sites_.count();
    realm.at_war = world_.enemies(seat_) != 0;
    realm.wants_war = realm_.wants_war != 0;
    realm.intruders = (enemies_ & realm_.territory.spread()).count();
    realm.enemy_might_seen = might_on(enemies_);
    realm.half_score = score(realm_) / 2;
  }

  void write_rival(RivalFeatures& row, const Realm<M>& rival) const {
    if (!rival.alive) return;
    row.alive = 1;
    row.wants_war = (rival.wants_war & bit(seat_)) != 0;
    row.cities = rival.census.cities;
    row.techs = rival.census.techs;
    row.might = rival.census.might;
    row.odds = kEvenOdds * might(realm_) / std::max(rival.census.might, 1);
    row.score_lead = kEvenScore + realm_.census.score - rival.census.score;
  }

  const World<M>& world_;
  const Realm<M>& realm_;
  int seat_;
  Tiles foreigners_, enemies_, foreign_cities_, sites_;
};

}  // namespace civ
