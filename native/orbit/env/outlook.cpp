#include "orbit/env/outlook.h"

#include <algorithm>
#include <cmath>

namespace orbit::env {

void Outlook::look(const State& state) {
  const Point first = state.planets.empty() ? Point{} : state.planets[0].initial;
  if (angular_velocity_ != state.angular_velocity || squared_distance(first, first_planet_) > 0) {
    angular_velocity_ = state.angular_velocity;
    first_planet_ = first;
    traffic_.forget();
  }
  seats_ = state.seats;
  tracks.look(state);
  make_forecast(state, tracks, traffic_, forecast);
  measure_power(state);
  measure_distances(state);
  take_standings(state);
}

void Outlook::measure_power(const State& state) {
  for (int seat = 0; seat < seats_; ++seat) power_[seat] = {};
  const int count = state.planets.size();
  for (int source = 0; source < count; ++source) {
    const Planet& planet = state.planets[source];
    if (planet.owner == kNeutral) continue;
    const float speed = speed_of(state, planet.ships);
    for (int target = 0; target < count; ++target) {
      const int turn = target == source ? kNever : tracks.turns_between(source, target, speed);
      turns[source][target] = static_cast<std::uint8_t>(turn);
      power_[planet.owner][turn][target] += planet.ships;
    }
  }
  for (int seat = 0; seat < seats_; ++seat) {
    for (int turn = 1; turn <= kHorizon; ++turn) {
      for (int id = 0; id < kMaxPlanets; ++id) power_[seat][turn][id] += power_[seat][turn - 1][id];
    }
  }
}

void Outlook::measure_distances(const State& state) {
  for (const bool later : {false, true}) {
    ByPlanet<float> xs{}, ys{};
    for (int id = 0; id < state.planets.size(); ++id) {
      xs[id] = tracks.x(id, later ? kLater : 0);
      ys[id] = tracks.y(id, later ? kLater : 0);
    }
    for (int seat = 0; seat < seats_; ++seat) nearest_[seat][later].fill(kFar * kFar);
    for (int held = 0; held < state.first_comet(); ++held) {
      const int owner = forecast[held].final_owner();
      if (owner == kNeutral) continue;
      ByPlanet<float>& nearest = nearest_[owner][later];
      const float own = nearest[held], x = xs[held], y = ys[held];
      for (int id = 0; id < kMaxPlanets; ++id) {
        const float squared = (xs[id] - x) * (xs[id] - x) + (ys[id] - y) * (ys[id] - y);
        nearest[id] = squared < nearest[id] ? squared : nearest[id];
      }
      nearest[held] = own;
    }
    // Those were squares.
    for (int seat = 0; seat < seats_; ++seat) {
      for (int id = 0; id < state.planets.size(); ++id) {
        nearest_[seat][later][id] = std::sqrt(nearest_[seat][later][id]);
      }
    }
  }
}

void Outlook::take_standings(const State& state) {
  standings = {};
  const auto ships = scores(state);
  for (int seat = 0; seat < seats_; ++seat) standings[seat].ships = ships[seat];
  for (int id = 0; id < state.planets.size(); ++id) {
    const Planet& planet = state.planets[id];
    if (planet.owner != kNeutral) standings[planet.owner].production += planet.production;
    const int owner = forecast[id].final_owner();
    if (owner == kNeutral || planet.motion == Motion::Comet) continue;
    standings[owner].final_ships += forecast[id].ships.back();
    standings[owner].final_production += planet.production;
  }
}

}  // namespace orbit::env
