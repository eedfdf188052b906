#pragma once

// Strikes, bombardment and conquest. A strength is in hundredths.

#include "civ/rules/economy.h"

namespace civ {

inline constexpr int kPercent = 100;
inline constexpr int kCoverPercent = 25;
inline constexpr int kDugInPercent = 25;
inline constexpr int kEdictPercent = 20;
inline constexpr int kTacticsPercent = 20;
inline constexpr int kWallsPercent = 50;
inline constexpr int kSiegePercent = 150;
inline constexpr int kEvenStrike = 6;  // the damage between equals
inline constexpr int kEvenRiposte = 4;
inline constexpr int kCityDefence = 8;
inline constexpr int kCapitalDefence = 4;
inline constexpr int kCityAttack = 3;
inline constexpr int kWallsAttack = 3;
inline constexpr int kCityRange = 2;

// A unit near death has half its strength.
constexpr int strength(int base, int percent, int hp = kUnitHp) {
  return base * (kPercent + percent) * (kUnitHp + hp) / (2 * kUnitHp);
}

constexpr int expected_damage(int even, int attack, int defence) {
  return std::clamp((even * attack + defence / 2) / defence, 1, kUnitHp);
}

template <class M>
int realm_percent(const Realm<M>& realm, Edict helping) {
  return (realm.knows(Tech::Tactics) ? kTacticsPercent : 0) +
         (realm.edict == helping ? kEdictPercent : 0);
}

template <class M>
int attack_of(const Realm<M>& realm, const Unit& unit, bool on_city) {
  const int siege = on_city && unit.kind == Item::Catapult ? kSiegePercent : 0;
  return strength(info(unit.kind).attack, realm_percent(realm, Edict::Conquer) + siege, unit.hp);
}

// Of the city on a tile, or else of the unit. Magic passes cover, trenches and walls.
template <class M>
int defence_of(const World<M>& world, int owner, Tile tile, bool against_magic) {
  const Realm<M>& realm = world.realms[owner];
  const int percent = realm_percent(realm, Edict::Defend);
  if (realm.centres.has(tile)) {
    const City& city = realm.city_at(tile);
    const int garrison = realm.occupied.has(tile) ? info(realm.unit_at(tile).kind).defence / 2 : 0;
    const int base = kCityDefence + city.size + (tile == realm.capital ? kCapitalDefence : 0);
    const int walls = city.has(Item::Walls) && !against_magic ? kWallsPercent : 0;
    return strength(base + garrison, percent + walls);
  }
  const Unit& unit = realm.unit_at(tile);
  const int cover =
      (info(world.terrain[tile]).rough ? kCoverPercent : 0) + (unit.dug_in ? kDugInPercent : 0);
  return strength(info(unit.kind).defence, percent + (against_magic ? 0 : cover), unit.hp);
}

template <class M>
int roll(World<M>& world, int expected) {
  return std::max(1, expected + world.luck.below(3) - 1);
}

template <class M>
void wound(World<M>& world, int owner, Tile tile, int damage) {
  Unit& unit = world.realms[owner].unit_at(tile);
  unit.hp = static_cast<std::int8_t>(unit.hp - damage);
  if (unit.hp > 0) return;
  world.realms[owner].remove_unit(tile);
  look(world, owner);
}

template <class M>
void annex(World<M>& world, int loser, Tile tile) {
  City city = world.realms[loser].remove_city(tile);
  city.making = Item::None;
  city.stock = 0;
  Realm<M>& realm = world.mover();
  realm.add(city);
  const Sighting* known = std::ranges::find(realm.sightings, tile, &Sighting::tile);
  if (known != realm.sightings.end()) {
    realm.sightings.take(static_cast<int>(known - realm.sightings.begin()));
  }
  remember(world.realms[loser], world.seat, city);
}

template <class M>
void eliminate(World<M>& world, int loser) {
  Realm<M>& fallen = world.realms[loser];
  while (!fallen.cities.empty()) annex(world, loser, fallen.cities[0].tile);
  fallen.units.clear();
  fallen.occupied = {};
  fallen.alive = false;
  fallen.wants_war = 0;
  fallen.census = {};
  for (Realm<M>& realm : world.realms) realm.wants_war &= ~bit(loser);
  if (world.rivals(world.seat) == 0) world.winner = world.seat;
}

template <class M>
void relocate(World<M>& world, Unit& unit, Tile to) {
  world.mover().occupied.remove(unit.tile);
  world.mover().occupied.add(to);
  unit.tile = to;
  unit.dug_in = false;
  look(world, world.seat);
}

template <class M>
void capture(World<M>& world, Unit& unit, int loser, Tile tile) {
  Realm<M>& realm = world.realms[loser];
  if (realm.occupied.has(tile)) realm.remove_unit(tile);
  City& city = realm.city_at(tile);
  city.hp = kCityHp / 2;
  city.size = static_cast<std::int8_t>(std::max(city.size - 1, 1));
  city.buildings &= ~bit(Item::Walls);
  assign_citizens(world, city);
  annex(world, loser, tile);
  if (tile == realm.capital) eliminate(world, loser);
  relocate(world, unit, tile);
  look(world, loser);
}

// The mover's unit strikes the city on a tile, or else the unit. It may die of the riposte.
template <class M>
void strike(World<M>& world, Unit& unit, Tile tile) {
  const int owner = world.owner_of(tile);
  Realm<M>& enemy = world.realms[owner];
  const bool on_city = enemy.centres.has(tile);
  const Role role = info(unit.kind).role;
  const int attack = attack_of(world.mover(), unit, on_city);
  const int defence = defence_of(world, owner, tile, role == Role::Magic);
  const int damage = roll(world, expected_damage(kEvenStrike, attack, defence));

  if (on_city) {
    City& city = enemy.city_at(tile);
    city.hp = static_cast<std::int8_t>(std::max(city.hp - damage, 0));
    if (city.hp == 0 && role == Role::Melee) return capture(world, unit, owner, tile);
    remember(world.mover(), owner, city);
  } else {
    wound(world, owner, tile, damage);
  }
  if (unit.kind == Item::Mage) {
    const auto splashed = (M::Hex::ring(tile) & enemy.occupied) - enemy.centres;
    for (const Tile near : splashed) wound(world, owner, near, damage / 3);
  }
  if (role == Role::Melee && (on_city || enemy.occupied.has(tile))) {
    wound(world, world.seat, unit.tile,
          roll(world, expected_damage(kEvenRiposte, defence, attack)));
  }
}

// The weakest enemy unit within `range` that is not sheltered in a city, or kNoTile.
template <class M>
Tile weakest_enemy(const World<M>& world, Tile from, int range) {
  const auto near = enemies_seen(world, world.seat) & M::Hex::disc(from, range);
  if (!near.any()) return kNoTile;
  return (near - cities_known(world.mover())).least([&](Tile tile) {
    const Unit& unit = world.realms[world.owner_of(tile)].unit_at(tile);
    return unit.hp * info(unit.kind).defence;
  });
}

template <class M>
void bombard(World<M>& world) {
  for (const City& city : world.mover().cities) {
    const Tile tile = weakest_enemy(world, city.tile, kCityRange);
    if (tile == kNoTile) continue;
    const int owner = world.owner_of(tile);
    const int base = kCityAttack + city.size / 2 + (city.has(Item::Walls) ? kWallsAttack : 0);
    const int defence = defence_of(world, owner, tile, false);
    wound(world, owner, tile,
          roll(world, expected_damage(kEvenStrike, strength(base, 0), defence)));
  }
}

}  // namespace civ
