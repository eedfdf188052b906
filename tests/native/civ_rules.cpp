// Civ's rules in set positions. Each expected figure is worked out by hand from
// docs/reference/civ.md.

#include <cstdio>
#include <cstdlib>
#include <source_location>

#include "civ/rules/maps.h"
#include "driver.h"

namespace {

using namespace civ;
using M = DuelMap;
using Duel = World<M>;

constexpr Tile at(int row, int column) { return M::Hex::at(row, column); }
constexpr Tile kHome = at(1, 1), kAway = at(7, 7);

void require(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds) driver::fail(where.function_name(), ", line ", where.line());
}

// Two capitals of size 1 on open plains, with seat 0 to move.
Duel plains(bool war) {
  Duel world;
  for (const Tile tile : M::Tiles::all()) world.set_terrain(tile, Terrain::Plains);
  for (const int seat : {0, 1}) {
    world.realms[seat].capital = seat == 0 ? kHome : kAway;
    found_city(world, seat, world.realms[seat].capital);
  }
  world.realms[0].wants_war = war ? bit(1) : 0;
  world.turn = 2;
  return world;
}

void place(Duel& world, int seat, Item kind, Tile tile) {
  world.realms[seat].add(Unit{.kind = kind, .tile = tile, .target = tile});
  for (const int each : {0, 1}) look(world, each);
}

void order(Duel& world, Tile tile, Order what, Tile target) {
  Unit& unit = world.mover().unit_at(tile);
  unit.order = what;
  unit.target = target;
  carry_out(world, unit);
}

// Luck moves a blow by one either way.
bool lost_about(const Duel& world, int seat, Tile tile, int damage) {
  return std::abs(kUnitHp - world.realms[seat].unit_at(tile).hp - damage) <= 1;
}

template <int Side>
void spreading_reaches_just_the_neighbours() {
  for (const Tile tile : TileSet<Side>::all()) {
    require(TileSet<Side>::of(tile).spread() == Hexes<Side>::disc(tile, 1));
  }
  require(Hexes<Side>::ring(Side * Side / 2).count() == 6);
}

void melee_takes_a_riposte_and_a_bow_does_not() {
  Duel world = plains(true);
  place(world, 0, Item::Swordsman, at(4, 3));
  place(world, 1, Item::Warrior, at(4, 4));
  order(world, at(4, 3), Order::Attack, at(4, 4));
  require(lost_about(world, 1, at(4, 4), 11) && lost_about(world, 0, at(4, 3), 2));

  place(world, 0, Item::Archer, at(6, 2));
  place(world, 1, Item::Swordsman, at(6, 4));
  order(world, at(6, 2), Order::Attack, at(6, 4));
  require(lost_about(world, 1, at(6, 4), 3) && world.mover().unit_at(at(6, 2)).hp == kUnitHp);
}

void magic_passes_cover_and_a_mage_splashes() {
  Duel world = plains(true);
  world.set_terrain(at(4, 4), Terrain::Forest);
  place(world, 0, Item::Mage, at(4, 2));
  place(world, 1, Item::Warrior, at(4, 4));
  place(world, 1, Item::Warrior, at(4, 5));
  world.realms[1].unit_at(at(4, 4)).dug_in = true;
  require(defence_of(world, 1, at(4, 4), false) == 1200);
  order(world, at(4, 2), Order::Attack, at(4, 4));
  require(lost_about(world, 1, at(4, 4), 11) && lost_about(world, 1, at(4, 5), 3));
}

void peace_forbids_blows_and_closes_borders() {
  Duel world = plains(false);
  place(world, 0, Item::Knight, at(7, 5));
  place(world, 1, Item::Settler, at(7, 4));
  for (int turn = 0; turn < 5; ++turn)
    order(world, world.mover().units[0].tile, Order::Attack, kAway);
  require(M::Hex::distance(world.mover().units[0].tile, kAway) == 2);
  require(world.realms[1].units[0].hp == kUnitHp && world.realms[1].cities[0].hp == kCityHp);
}

void a_path_goes_round_mountains_and_rough_ground_ends_a_move() {
  Duel world = plains(false);
  for (int row = 0; row < 8; ++row) world.set_terrain(at(row, 4), Terrain::Mountain);
  world.mover().explored = M::Tiles::all();
  place(world, 0, Item::Warrior, at(5, 3));
  for (int turn = 0; turn < 7; ++turn)
    order(world, world.mover().units[0].tile, Order::Move, at(5, 5));
  require(world.mover().occupied.has(at(5, 5)));

  world.set_terrain(at(3, 1), Terrain::Hills);
  place(world, 0, Item::Rider, at(2, 1));
  order(world, at(2, 1), Order::Move, at(8, 1));
  require(world.mover().occupied.has(at(3, 1)));
  order(world, at(3, 1), Order::Move, at(8, 1));
  require(world.mover().occupied.has(at(5, 1)));
}

void only_melee_takes_a_city_and_a_capital_ends_its_realm() {
  Duel world = plains(true);
  found_city(world, 1, at(3, 7));
  world.realms[1].city_at(kAway).hp = 1;
  place(world, 0, Item::Catapult, at(7, 5));
  place(world, 0, Item::Warrior, at(7, 6));
  order(world, at(7, 5), Order::Attack, kAway);
  require(world.realms[1].city_at(kAway).hp == 0 && !world.over());
  order(world, at(7, 6), Order::Attack, kAway);
  require(world.winner == 0 && world.mover().cities.size() == 3 && !world.realms[1].alive);
}

void a_city_grows_builds_and_studies() {
  Duel world = plains(false);
  Realm<M>& realm = world.mover();
  realm.cities[0].making = Item::Warrior;
  realm.studying = Tech::Pottery;
  // 2 food, 3 production and 2 science a turn, and from turn 11 one more production and science.
  for (int turn = 1; turn <= 17; ++turn) {
    run_cities(world);
    require(realm.units.size() == (turn >= 8) && realm.cities[0].size == 1 + (turn >= 10));
    require(realm.knows(Tech::Pottery) == (turn >= 17));
  }
  require(score(realm) == 5 + 2 + 2);
}

void a_settler_keeps_clear_of_cities_or_joins_one() {
  Duel world = plains(false);
  for (const Tile tile : {at(1, 3), at(1, 4), at(2, 1)}) place(world, 0, Item::Settler, tile);
  order(world, at(1, 3), Order::Settle, at(1, 3));
  require(world.mover().cities.size() == 1);
  order(world, at(1, 4), Order::Settle, at(1, 4));
  order(world, at(2, 1), Order::Settle, kHome);
  require(world.mover().cities.size() == 2 && world.mover().city_at(kHome).size == 2);
}

void rest_and_druids_heal_and_home_rearms() {
  Duel world = plains(false);
  Realm<M>& realm = world.mover();
  for (const Tile tile : {kHome, at(5, 1), at(5, 4)}) place(world, 0, Item::Warrior, tile);
  place(world, 0, Item::Druid, at(5, 5));
  for (Unit& unit : realm.units) unit.hp = 10, unit.rested = true;
  realm.techs = bit(Tech::Bronze, Tech::Iron);
  heal_and_upgrade(realm);
  require(realm.units[0].hp == 13 && realm.units[1].hp == 11 && realm.units[2].hp == 14);
  require(realm.units[0].kind == Item::Swordsman && realm.units[1].kind == Item::Warrior);
}

void every_realm_starts_with_the_same_homeland() {
  for (std::uint64_t seed = 0; seed < 50; ++seed) {
    Duel duel;
    start(duel, seed);
    for (int tile = 0; tile < M::kTiles; ++tile)
      require(duel.terrain[tile] == duel.terrain[80 - tile]);
    require(duel.realms[0].capital + duel.realms[1].capital == 80);

    World<FivePlayerMap> large;
    start(large, seed);
    const Tile first = large.realms[0].capital;
    for (const auto& realm : large.realms) {
      for (const Tile tile : FivePlayerMap::Hex::disc(first, 3)) {
        require(large.terrain[tile] == large.terrain[tile - first + realm.capital]);
      }
    }
  }
}

}  // namespace

int main() {
  spreading_reaches_just_the_neighbours<9>();
  spreading_reaches_just_the_neighbours<21>();
  melee_takes_a_riposte_and_a_bow_does_not();
  magic_passes_cover_and_a_mage_splashes();
  peace_forbids_blows_and_closes_borders();
  a_path_goes_round_mountains_and_rough_ground_ends_a_move();
  only_melee_takes_a_city_and_a_capital_ends_its_realm();
  a_city_grows_builds_and_studies();
  a_settler_keeps_clear_of_cities_or_joins_one();
  rest_and_druids_heal_and_home_rearms();
  every_realm_starts_with_the_same_homeland();
  std::puts("civ_rules: clean");
}
