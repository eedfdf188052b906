#pragma once

// The course of a turn: what is offered, what a command does, and who wins.

#include "civ/rules/orders.h"

namespace civ {

// The turns for which an order stands while an enemy unit is in sight.
inline constexpr int kAlertOrderTurns = 4;

constexpr bool is_council(int turn) { return turn % kCouncilEvery == 1; }

constexpr std::uint64_t orders_from(Order first, unsigned values) {
  return std::uint64_t{values} << index(first);
}

// Where an order that needs no tile is aimed.
template <class M>
void offer_untargeted(World<M>& world, Stage stage, std::uint64_t orders) {
  world.offer.stage = stage;
  world.offer.orders = orders;
  world.offer.tiles = M::Tiles::of(world.mover().capital);
}

template <class M>
bool offer_council(World<M>& world) {
  const Realm<M>& realm = world.mover();
  auto& pieces = world.offer.pieces;
  if (realm.edict_due) {
    pieces.push(realm.capital);
    offer_untargeted(world, Stage::Edict, orders_from(Order::Proclaim, bit(kEdicts.size()) - 1));
  } else if (realm.envoys_due != 0) {
    for (const int rival : core::Bits(realm.envoys_due)) pieces.push(world.realms[rival].capital);
    offer_untargeted(world, Stage::Diplomacy, orders_from(Order::Peace, bit(0, 1)));
  } else if (realm.studying == Tech::None && realm.techs != kAllTechs) {
    pieces.push(realm.capital);
    offer_untargeted(world, Stage::Research,
                     orders_from(Order::Research, techs_allowed(realm.techs)));
  }
  return !pieces.empty();
}

// The first idle city, with the others that have the same choices.
template <class M>
bool offer_cities(World<M>& world) {
  auto& pieces = world.offer.pieces;
  unsigned items = 0;
  for (const City& city : world.mover().cities) {
    if (city.making != Item::None || pieces.full()) continue;
    const unsigned allowed = items_allowed(world.mover(), city);
    if (pieces.empty()) items = allowed;
    if (allowed == items) pieces.push(city.tile);
  }
  if (!pieces.empty()) offer_untargeted(world, Stage::Cities, orders_from(Order::Build, items));
  return !pieces.empty();
}

template <class M>
bool offer_units(World<M>& world, bool soldiers) {
  Offer<M>& offer = world.offer;
  for (const Unit& unit : world.mover().units) {
    if (unit.waiting && is_soldier(unit.kind) == soldiers && !offer.pieces.full()) {
      offer.pieces.push(unit.tile);
    }
  }
  if (offer.pieces.empty()) return false;
  offer.stage = soldiers ? Stage::Soldiers : Stage::Settlers;
  offer.orders = soldiers ? bit(Order::Move, Order::Attack, Order::Fortify) : bit(Order::Settle);
  offer.tiles = soldiers ? maybe_land(world, world.seat)
                         : sites_known(world, world.seat) | world.mover().centres;
  return true;
}

// Returns false if the mover has nothing left to decide this turn.
template <class M>
bool make_offer(World<M>& world) {
  world.offer.pieces.clear();
  return offer_council(world) || offer_cities(world) || offer_units(world, false) ||
         offer_units(world, true);
}

template <class M>
bool order_is_done(const World<M>& world, const Unit& unit) {
  const Realm<M>& realm = world.mover();
  if (unit.order == Order::Settle) {
    return !(sites_known(world, world.seat) | realm.centres).has(unit.target);
  }
  if (unit.order == Order::Fortify) return false;
  return unit.tile == unit.target || !maybe_land(world, world.seat).has(unit.target) ||
         (unit.rested && realm.occupied.has(unit.target));
}

template <class M>
void begin_turn(World<M>& world) {
  Realm<M>& realm = world.mover();
  look(world, world.seat);
  heal_and_upgrade(realm);
  const bool council = is_council(world.turn);
  realm.edict_due = council;
  realm.envoys_due = council ? world.rivals(world.seat) : 0;
  const bool alert = enemies_seen(world, world.seat).any();
  for (Unit& unit : realm.units) {
    unit.acted = false;
    const bool lapsed = ++unit.order_age >= kAlertOrderTurns && alert;
    unit.waiting = unit.waiting || council || lapsed || order_is_done(world, unit);
  }
}

template <class M>
void finish_turn(World<M>& world) {
  auto& units = world.mover().units;
  for (int at = 0; at < units.size() && !world.over();) {
    // One that is gone after acting leaves its place to the next.
    units[at].acted ? void(++at) : carry_out(world, units[at]);
  }
  if (world.over()) return;
  bombard(world);
  run_cities(world);
  look(world, world.seat);
}

// A tie goes to the seat that moves later.
template <class M>
int leader(const World<M>& world) {
  int best = world.first_seat;
  for (int later = 1; later < M::kSeats; ++later) {
    const int seat = (world.first_seat + later) % M::kSeats;
    if (score(world.realms[seat]) >= score(world.realms[best])) best = seat;
  }
  return best;
}

template <class M>
void publish_census(World<M>& world) {
  for (Realm<M>& realm : world.realms) realm.census = realm.alive ? take_census(realm) : Census{};
}

template <class M>
void pass_turn(World<M>& world) {
  do {
    world.seat = (world.seat + 1) % M::kSeats;
    if (world.seat != world.first_seat) continue;
    if (world.turn == world.last_turn) {
      world.winner = leader(world);
      return;
    }
    if (is_council(++world.turn)) publish_census(world);
  } while (!world.mover().alive);
  begin_turn(world);
}

// Plays on to the next decision, or to the end.
template <class M>
void advance(World<M>& world) {
  while (!world.over() && !make_offer(world)) {
    finish_turn(world);
    if (!world.over()) pass_turn(world);
  }
}

// The seat whose capital is on a tile.
template <class M>
int seat_at(const World<M>& world, Tile capital) {
  return static_cast<int>(std::ranges::find(world.realms, capital, &Realm<M>::capital) -
                          world.realms.begin());
}

// For a command that the offer allows.
template <class M>
void play(World<M>& world, const Command& command) {
  Realm<M>& realm = world.mover();
  const Tile piece = world.offer.pieces[command.piece];
  const auto past = [&](Order first) {
    return static_cast<std::uint8_t>(index(command.order) - index(first));
  };
  switch (world.offer.stage) {
    case Stage::Edict:
      realm.edict = Edict{past(Order::Proclaim)};
      realm.edict_due = false;
      break;
    case Stage::Diplomacy: {
      const unsigned rival = bit(seat_at(world, piece));
      realm.wants_war = (realm.wants_war & ~rival) | (command.order == Order::War ? rival : 0);
      realm.envoys_due &= ~rival;
      break;
    }
    case Stage::Research: realm.studying = Tech{past(Order::Research)}; break;
    case Stage::Cities: realm.city_at(piece).making = Item{past(Order::Build)}; break;
    case Stage::Settlers:
    case Stage::Soldiers: {
      Unit& unit = realm.unit_at(piece);
      unit.order = command.order;
      unit.target = command.tile;
      unit.order_age = 0;
      unit.waiting = false;
      carry_out(world, unit);
      break;
    }
  }
  advance(world);
}

}  // namespace civ
