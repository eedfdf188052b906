#pragma once

// How a unit carries out its standing order for one turn.

#include "civ/rules/combat.h"

namespace civ {

// Below this, a melee unit holds back from all but a city with no HP left.
inline constexpr int kFightingHp = 6;
inline constexpr int kFieldHealing = 1;
inline constexpr int kHomeHealing = 3;
inline constexpr int kDruidHealing = 3;

// The next tile towards `target`, or kNoTile. The path is planned on what the mover knows, which
// is the truth for a neighbouring tile.
template <class M>
Tile next_step(const World<M>& world, Tile from, Tile target) {
  using Hex = typename M::Hex;
  const Realm<M>& realm = world.mover();
  const auto closed = cities_known(realm, ~world.enemies(world.seat)).spread();
  const auto taken = realm.occupied | units_seen(world, world.seat, world.rivals(world.seat));
  // A unit that peace has caught within foreign borders may cross them to leave.
  const auto barred = closed.has(from) ? closed - Hex::disc(from, 1) : closed;
  const auto ground = maybe_land(world, world.seat) - barred - cities_known(realm);
  const auto steps = (Hex::ring(from) & ground) - taken;
  if (!steps.any()) return kNoTile;
  if (steps.has(target)) return target;
  if (Hex::distance(from, target) == 1) return kNoTile;

  // Round other units if there is a way, and otherwise up behind them.
  for (const auto& open : {ground - taken, ground}) {
    for (auto reached = M::Tiles::of(target);;) {
      const auto wider = reached.spread();
      if (wider.has(from)) break;
      if ((wider & steps).any()) return Hex::nearest(wider & steps, target);
      const auto next = reached | (wider & open);
      if (next == reached) break;
      reached = next;
    }
  }
  const Tile nearest = Hex::nearest(steps, target);
  return Hex::distance(nearest, target) < Hex::distance(from, target) ? nearest : kNoTile;
}

// The ordered tile if an enemy holds it and it is in range, or else the weakest enemy unit that is.
template <class M>
Tile victim_of(const World<M>& world, const Unit& unit) {
  const unsigned enemies = world.enemies(world.seat);
  if (enemies == 0) return kNoTile;
  const ItemInfo& kind = info(unit.kind);
  const bool melee = kind.role == Role::Melee;
  const bool fit = !melee || unit.hp >= kFightingHp;
  if (M::Hex::distance(unit.tile, unit.target) <= kind.range) {
    if (cities_known(world.mover(), enemies).has(unit.target)) {
      const City& city = world.realms[world.owner_of(unit.target)].city_at(unit.target);
      if (city.hp == 0 ? melee : fit) return unit.target;
    } else if (fit && enemies_seen(world, world.seat).has(unit.target)) {
      return unit.target;
    }
  }
  return fit ? weakest_enemy(world, unit.tile, kind.range) : kNoTile;
}

template <class M>
void settle(World<M>& world, Tile tile) {
  Realm<M>& realm = world.mover();
  if (realm.centres.has(tile)) {
    grow(world, realm.city_at(tile));
  } else {
    found_city(world, world.seat, tile);
  }
}

template <class M>
bool can_settle(const World<M>& world, const Unit& unit) {
  if (world.mover().centres.has(unit.target)) return M::Hex::distance(unit.tile, unit.target) <= 1;
  return unit.tile == unit.target && sites_known(world, world.seat).has(unit.tile);
}

// A ranged unit stops once its target is an enemy's and in range, even with nothing to strike.
template <class M>
bool should_halt(const World<M>& world, const Unit& unit) {
  if (unit.tile == unit.target) return true;
  if (unit.order != Order::Attack) return false;
  return victim_of(world, unit) != kNoTile ||
         (M::Hex::distance(unit.tile, unit.target) <= info(unit.kind).range &&
          cities_known(world.mover(), world.enemies(world.seat)).has(unit.target));
}

// The unit may be gone afterwards.
template <class M>
void carry_out(World<M>& world, Unit& unit) {
  const ItemInfo& kind = info(unit.kind);
  const Tile start = unit.tile;
  for (int moves = kind.moves; moves > 0 && !should_halt(world, unit); --moves) {
    const Tile step = next_step(world, unit.tile, unit.target);
    if (step == kNoTile) break;
    relocate(world, unit, step);
    if (info(world.terrain[step]).rough) break;
  }
  unit.acted = true;
  unit.rested = unit.tile == start;
  unit.dug_in = unit.rested && unit.order == Order::Fortify;

  if (unit.order == Order::Settle) {
    if (!can_settle(world, unit)) return;
    settle(world, unit.target);
    world.mover().remove_unit(unit.tile);
    look(world, world.seat);
  } else if (unit.order == Order::Attack ||
             (unit.order == Order::Fortify && kind.role != Role::Melee)) {
    const Tile victim = victim_of(world, unit);
    if (victim == kNoTile) return;
    unit.rested = false;
    strike(world, unit, victim);
  }
}

// The start of the mover's turn.
template <class M>
void heal_and_upgrade(Realm<M>& realm) {
  typename M::Tiles tended;
  for (const Unit& unit : realm.units) {
    if (unit.kind == Item::Druid) tended |= M::Hex::ring(unit.tile);
  }
  for (Unit& unit : realm.units) {
    const bool home = realm.territory.has(unit.tile);
    const int rest = unit.rested ? (home ? kHomeHealing : kFieldHealing) : 0;
    const int care = tended.has(unit.tile) ? kDruidHealing : 0;
    unit.hp = static_cast<std::int8_t>(std::min(kUnitHp, unit.hp + rest + care));
    if (home && is_obsolete(realm, unit.kind)) unit.kind = info(unit.kind).successor;
  }
}

}  // namespace civ
