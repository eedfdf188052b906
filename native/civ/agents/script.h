#pragma once

// The `heuristic` agent: rules of thumb that follow the realm's edict, which it also picks by rule.
// It reads only what its seat knows.

#include <initializer_list>

#include "civ/rules/turns.h"

namespace civ {

template <class M>
class Script {
 public:
  Script(const World<M>& world, int seat)
      : world_(world), realm_(world.realms[seat]), seat_(seat) {}
  explicit Script(const World<M>& world) : Script(world, world.seat) {}

  Command command() const {
    const Tile piece = world_.offer.pieces[0];
    switch (world_.offer.stage) {
      case Stage::Edict: return plainly(order_for(edict()));
      case Stage::Diplomacy: return plainly(stance(seat_at(world_, piece)));
      case Stage::Research: return plainly(order_for(tech()));
      case Stage::Cities: return plainly(order_for(item(realm_.city_at(piece))));
      case Stage::Settlers: return {0, Order::Settle, site(realm_.unit_at(piece))};
      case Stage::Soldiers: break;
    }
    return march(realm_.unit_at(piece));
  }

  Edict edict() const {
    const int own = might(realm_), theirs = world_.realms[prey()].census.might;
    int strongest_enemy = 0;
    for (const int enemy : core::Bits(world_.enemies(seat_))) {
      strongest_enemy = std::max(strongest_enemy, world_.realms[enemy].census.might);
    }
    if (intruders().any() && own < strongest_enemy) return Edict::Defend;
    const int odds = realm_.edict == Edict::Conquer ? kOddsToGoOn : kOddsToAttack;
    if (own >= kLeastArmy && own * kPercent >= theirs * odds) return Edict::Conquer;
    if (own * kOddsToAttack < theirs * kPercent) return Edict::Muster;
    if (sites_known(world_, seat_).any() && realm_.cities.size() < kCitiesWanted) {
      return Edict::Expand;
    }
    return realm_.knows(Tech::Iron) && free_supply(realm_) > 1 ? Edict::Muster : Edict::Prosper;
  }

 protected:
  using Hex = typename M::Hex;
  using Tiles = typename M::Tiles;

  static constexpr int kOddsToAttack = 130;  // percent
  static constexpr int kOddsToGoOn = 100;
  static constexpr int kLeastArmy = 50;  // in might
  static constexpr int kCitiesWanted = 4;
  static constexpr int kRetreatHp = 7;
  static constexpr int kReach = 3;  // at which an enemy is worth going for
  static constexpr int kLastScoutingTurn = 40;
  static constexpr int kMightPerTile = 8;  // how much weaker a farther prey must be

  Command plainly(Order order) const { return {0, order, realm_.capital}; }

  // The rival that is easiest to conquer.
  int prey() const {
    Tiles capitals;
    for (const int rival : core::Bits(world_.rivals(seat_))) {
      capitals.add(world_.realms[rival].capital);
    }
    return seat_at(world_, capitals.least([&](Tile capital) {
      return world_.realms[seat_at(world_, capital)].census.might +
             kMightPerTile * Hex::distance(capital, realm_.capital);
    }));
  }

  Tiles intruders() const { return enemies_seen(world_, seat_) & realm_.territory.spread(); }

  Order stance(int rival) const {
    return realm_.edict == Edict::Conquer && rival == prey() ? Order::War : Order::Peace;
  }

  // The first of `choices` that is on offer, or else `None`.
  template <class Choice>
  Choice first_offered(std::initializer_list<Choice> choices) const {
    for (const Choice choice : choices) {
      if (world_.offer.allows(order_for(choice))) return choice;
    }
    return Choice::None;
  }

  Tech tech() const {
    using enum Tech;
    if (realm_.edict != Edict::Expand && realm_.edict != Edict::Prosper) {
      const Tech arms = first_offered({Archery, Bronze, Iron, Masonry, Engineering});
      if (arms != None) return arms;
    }
    return first_offered({Pottery, Bronze, Writing, Archery, Iron, Masonry, Engineering, Irrigation,
                          Mysticism, Sorcery, Riding, Chivalry, Tactics, Machinery});
  }

  Item soldier() const {
    using enum Item;
    const int soldiers = count_units(realm_, is_soldier);
    const int melee = count_units(realm_, is_melee);
    const Item shooter =
        2 * melee > soldiers ? first_offered({Mage, Catapult, Druid, Archer}) : None;
    return shooter != None ? shooter : first_offered({Knight, Swordsman, Rider, Warrior});
  }

  int soldiers_wanted() const {
    switch (realm_.edict) {
      case Edict::Expand: return realm_.cities.size() - 1;
      case Edict::Prosper: return realm_.cities.size();
      default: return M::kMostUnits;
    }
  }

  Item item(const City& city) const {
    using enum Item;
    const bool threatened = (enemies_seen(world_, seat_) & Hex::disc(city.tile, kReach)).any();
    if (realm_.edict == Edict::Defend && first_offered({Walls}) != None) return Walls;
    if (threatened || count_units(realm_, is_soldier) < soldiers_wanted()) {
      if (const Item kind = soldier(); kind != None) return kind;
    }
    const int settlers = count_units(realm_, [](Item kind) { return kind == Settler; });
    if (settlers < (realm_.edict == Edict::Expand ? 2 : 1) && first_offered({Settler}) != None &&
        sites_known(world_, seat_).any()) {
      return Settler;
    }
    return first_offered({Workshop, Granary, Library, Walls, Monument});
  }

  Tile site(const Unit& settler) const {
    Tiles sites = sites_known(world_, seat_) - enemies_seen(world_, seat_).spread();
    for (const Unit& other : realm_.units) {
      if (other.order == Order::Settle && !other.waiting) {
        sites = sites - Hex::disc(other.target, kCityClearance);
      }
    }
    if (!sites.any()) return Hex::nearest(realm_.centres, settler.tile);
    return sites.least([&](Tile tile) {
      return Hex::distance(settler.tile, tile) + Hex::distance(realm_.capital, tile) -
             site_value(world_, seat_, tile);
    });
  }

  // The nearest known city of one of `owners` to the capital, or kNoTile.
  Tile objective(unsigned owners) const {
    return Hex::nearest(cities_known(realm_, owners), realm_.capital);
  }

  Command march(const Unit& unit) const {
    const Tile home = Hex::nearest(realm_.centres, unit.tile);
    if (unit.hp <= kRetreatHp) return {0, Order::Fortify, home};
    if (const Tiles raiders = intruders() - cities_known(realm_); raiders.any()) {
      const Tile raider = Hex::nearest(raiders, unit.tile);
      if (realm_.edict == Edict::Defend) {
        return {0, Order::Fortify, Hex::nearest(realm_.centres, raider)};
      }
      if (realm_.edict != Edict::Conquer || Hex::distance(raider, unit.tile) <= kReach) {
        return {0, Order::Attack, raider};
      }
    }
    if (realm_.edict == Edict::Conquer) {
      const Tile city = objective(world_.enemies(seat_));
      if (city != kNoTile) return {0, Order::Attack, city};
    }
    const Tiles unexplored = Tiles::all() - realm_.explored;
    if (world_.turn <= kLastScoutingTurn && realm_.edict == Edict::Expand && unexplored.any()) {
      return {0, Order::Move, unexplored.least([&](Tile tile) {
                return Hex::distance(tile, unit.tile) + Hex::distance(tile, realm_.capital);
              })};
    }
    const unsigned enemies = world_.enemies(seat_);
    const Tile front = objective(enemies != 0 ? enemies : bit(prey()));
    return {0, Order::Fortify, front == kNoTile ? home : Hex::nearest(realm_.centres, front)};
  }

  const World<M>& world_;
  const Realm<M>& realm_;
  int seat_;
};

}  // namespace civ
