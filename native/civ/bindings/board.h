// All of a game, fog or no fog, as envs/civ/picture.py draws it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/stl/string_view.h>

#include <bit>

#include "civ/rules/maps.h"

namespace civ {

template <class M>
nanobind::dict realm_shown(const World<M>& world, int seat) {
  const Realm<M>& realm = world.realms[seat];
  const auto listed = [](const auto& numbers) {
    nanobind::list all;
    for (const int number : numbers) all.append(number);
    return all;
  };
  nanobind::list units, cities;
  for (const Unit& unit : realm.units) {
    const double health = static_cast<double>(unit.hp) / kUnitHp;
    units.append(nanobind::make_tuple(+unit.tile, info(unit.kind).glyph, health));
  }
  for (const City& city : realm.cities) {
    const double health = static_cast<double>(city.hp) / kCityHp;
    cities.append(nanobind::make_tuple(+city.tile, +city.size, health, city.has(Item::Walls),
                                       city.tile == realm.capital));
  }
  nanobind::dict shown;
  shown["alive"] = realm.alive;
  shown["score"] = score(realm);
  shown["might"] = might(realm);
  shown["techs"] = std::popcount(realm.techs);
  shown["edict"] = kEdicts[index(realm.edict)];
  shown["enemies"] = listed(core::Bits(world.enemies(seat) & world.rivals(seat)));
  shown["territory"] = listed(realm.territory);
  shown["visible"] = listed(realm.visible);
  shown["units"] = units;
  shown["cities"] = cities;
  return shown;
}

template <class M>
nanobind::dict board(const World<M>& world) {
  nanobind::dict terrain, shown;
  nanobind::list realms, pieces, kinds;
  for (int tile = 0; tile < M::kTiles; ++tile) {
    if (!is_open_sea<M>(tile)) terrain[nanobind::int_(tile)] = info(world.terrain[tile]).name;
  }
  for (int seat = 0; seat < M::kSeats; ++seat) realms.append(realm_shown(world, seat));
  if (!world.over()) {
    for (const Tile tile : world.offer.pieces) pieces.append(+tile);
  }
  for (int kind = 0; kind < kUnitKinds; ++kind) {
    kinds.append(nanobind::make_tuple(kItems[kind].glyph, kItems[kind].name));
  }
  shown["side"] = M::kSide;
  shown["turn"] = world.turn;
  shown["last_turn"] = world.last_turn;
  shown["terrain"] = terrain;
  shown["realms"] = realms;
  shown["pieces"] = pieces;  // The council's are capitals, which await no order themselves.
  shown["offered"] = world.offer.stage >= Stage::Cities ? pieces : nanobind::list();
  shown["unit_kinds"] = kinds;
  return shown;
}

}  // namespace civ
