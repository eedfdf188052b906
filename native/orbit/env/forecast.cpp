#include "orbit/env/forecast.h"

#include <algorithm>
#include <cmath>

#include "core/bits.h"
#include "core/vectorized.h"

namespace orbit::env {
namespace {

constexpr float kSameLine = 0.01f;

// The ships that survive a turn's arrivals to meet the garrison: negative unless `seat`'s own.
int survivors(const Arrivals& arrivals, int seat) {
  std::int8_t owner = kNeutral;
  std::int32_t ships = 0;
  fight(arrivals, owner, ships);
  return owner == seat ? ships : -ships;
}

// Fills the turns from `from` on, as they go if no more fleets land.
void coast(Future& future, int from, std::int8_t owner, std::int32_t ships, int production) {
  const int growth = owner == kNeutral ? 0 : production;
  for (int turn = 1; turn <= kHorizon; ++turn) {
    const std::int32_t before = future.ships[turn], after = ships + (turn - from) * growth;
    future.ships[turn] = turn < from ? before : after;
  }
  for (std::int8_t turn = 1; turn <= kHorizon; ++turn) {
    const std::int8_t before = future.owner[turn];
    future.owner[turn] = turn < static_cast<std::int8_t>(from) ? before : owner;
  }
}

void play_out(const Planet& planet, Future& future) {
  std::int8_t owner = future.owner[0] = planet.owner;
  std::int32_t ships = future.ships[0] = planet.ships;
  coast(future, 0, owner, ships, planet.production);
  for (const int turn : core::Bits(future.landings)) {
    ships = future.ships[turn];
    fight(future.arrivals[turn], owner, ships);
    coast(future, turn, owner, ships, planet.production);
  }
}

}  // namespace

Impact Traffic::impact(const State& state, const Tracks& tracks, const Fleet& fleet) {
  const auto speed = static_cast<float>(fleet_speed(state.settings, fleet.ships));
  const auto angle = static_cast<float>(fleet.angle);
  const auto x = static_cast<float>(fleet.at.x - fleet.velocity.x * state.step);
  const auto y = static_cast<float>(fleet.at.y - fleet.velocity.y * state.step);
  const int comets = state.has_comets() ? state.step - state.comet_index : 0;
  Entry& entry = entries_[static_cast<std::uint32_t>(fleet.id) % entries_.size()];
  if (entry.angle == angle && entry.speed == speed && entry.comets == comets &&
      std::abs(entry.x - x) + std::abs(entry.y - y) < kSameLine && entry.seen <= state.step &&
      entry.landing > state.step) {
    return {entry.planet, entry.landing - state.step};
  }
  const Impact found = tracks.impact({static_cast<float>(fleet.at.x - kCentre),
                                      static_cast<float>(fleet.at.y - kCentre),
                                      static_cast<float>(fleet.velocity.x) / speed,
                                      static_cast<float>(fleet.velocity.y) / speed, speed});
  if (found.turns != kNever) {
    entry = {angle, speed, x, y, state.step, state.step + found.turns, comets, found.planet};
  }
  return found;
}

void Traffic::follow(const State& state, const Tracks& tracks) {
  for (int at = 0; at < state.fleets.size(); ++at) {
    const auto [planet, turns] = impact(state, tracks, state.fleets[at]);
    landings[at] = {static_cast<std::int8_t>(planet), static_cast<std::int8_t>(turns)};
  }
}

ByTurn<std::int32_t> Future::to_keep(int seat, int production) const {
  ByTurn<std::int32_t> ships_kept{};
  for (const int turn : core::Bits(landings))
    ships_kept[turn - 1] = -survivors(arrivals[turn], seat);
  for (int turn = last_arrival(), kept = 0; turn > 0; --turn) {
    kept = ships_kept[turn - 1] = std::max(0, kept - production + ships_kept[turn - 1]);
  }
  return ships_kept;
}

ByTurn<std::int32_t> Future::to_take(int seat, int production) const {
  ByTurn<std::int32_t> needed;
  needed[0] = 0;
  for (int turn = 1; turn <= kHorizon; ++turn) needed[turn] = ships[turn] + 1;
  if (landings == 0) return needed;
  const ByTurn<std::int32_t> kept = to_keep(seat, production);
  for (int turn = last_arrival(); turn > 0; --turn) {
    const int holder = owner[turn - 1];
    const int garrison = ships[turn - 1] + (holder == kNeutral ? 0 : production);
    int rival = 0;
    for (int other = 0; other < kMaxSeats; ++other) {
      rival = std::max(rival, other == seat ? 0 : arrivals[turn][other]);
    }
    const int left = holder == seat ? kept[turn] - garrison : std::max(kept[turn], 1) + garrison;
    needed[turn] = std::max(1, left + rival - arrivals[turn][seat]);
  }
  return needed;
}

void make_forecast(const State& state, const Tracks& tracks, const Traffic& traffic,
                   Forecast& forecast) {
  for (int id = 0; id < state.planets.size(); ++id) {
    for (const int turn : core::Bits(forecast[id].landings)) forecast[id].arrivals[turn] = {};
    forecast[id].landings = 0;
  }
  for (int at = 0; at < state.fleets.size(); ++at) {
    const Fleet& fleet = state.fleets[at];
    const auto [planet, turns] = traffic.landings[at];
    if (planet == Impact::kLost || turns > tracks.lasts(planet)) continue;
    Future& future = forecast[planet];
    future.arrivals[turns][fleet.owner] += fleet.ships;
    future.landings |= 1u << turns;
  }
  core::vectorized([&] {
    for (int id = 0; id < state.planets.size(); ++id) play_out(state.planets[id], forecast[id]);
  });
}

}  // namespace orbit::env
