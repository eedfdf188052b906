#include "orbit/env/outlook.h"

#include <algorithm>
#include <cmath>

#include "core/vectorized.h"

namespace orbit::env {

void Outlook::look(const State& state, Memory& memory) {
  const Point first = state.planets.empty() ? Point{} : state.planets[0].initial;
  if (memory.is_blank || memory.angular_velocity != state.angular_velocity ||
      squared_distance(first, memory.first_planet) > 0) {
    memory = {false, first, state.angular_velocity, Spin(state.angular_velocity), {}};
  }
  tracks.look(state, memory.spin);
  memory.traffic.follow(state, tracks);
  work_out(state, memory.traffic);
}

void Outlook::look_again(const State& state, const Memory& memory) {
  tracks.look(state, memory.spin);
  work_out(state, memory.traffic);
}

void Outlook::work_out(const State& state, const Traffic& traffic) {
  seats_ = state.seats;
  make_forecast(state, tracks, traffic, forecast);
  for (int id = 0; id < state.planets.size(); ++id) {
    const Planet& planet = state.planets[id];
    if (planet.owner == kNeutral) continue;
    in_reach[id] = tracks.turns_from(id, speed_of(state, planet.ships), turns[id]);
  }
  core::vectorized([&] {
    measure_power(state);
    measure_distances(state);
  });
  take_standings(state);
}

void Outlook::measure_power(const State& state) {
  for (int seat = 0; seat < seats_; ++seat) power_[seat] = {};
  for (int source = 0; source < state.planets.size(); ++source) {
    const int owner = state.planets[source].owner, ships = state.planets[source].ships;
    if (owner == kNeutral) continue;
    for (const int target : in_reach[source]) power_[owner][turns[source][target]][target] += ships;
  }
  for (int seat = 0; seat < seats_; ++seat) {
    Lanes<std::int32_t> total{};
    for (Lanes<std::int32_t>& landed : power_[seat]) {
      for (int id = 0; id < kLanes; ++id) landed[id] = total[id] += landed[id];
    }
  }
}

void Outlook::measure_distances(const State& state) {
  for (const bool later : {false, true}) {
    Lanes<float> xs, ys;
    for (int id = 0; id < kLanes; ++id) {
      xs[id] = tracks.x(id, later ? kLater : 0);
      ys[id] = tracks.y(id, later ? kLater : 0);
    }
    for (int seat = 0; seat < seats_; ++seat) nearest_[seat][later].fill(kFar * kFar);
    for (int held = 0; held < state.first_comet(); ++held) {
      const int owner = forecast[held].final_owner();
      if (owner == kNeutral) continue;
      Lanes<float>& nearest = nearest_[owner][later];
      const float x = xs[held], y = ys[held];
      for (int id = 0; id < kLanes; ++id) {
        const float squared = (xs[id] - x) * (xs[id] - x) + (ys[id] - y) * (ys[id] - y);
        const float other = id == held ? kFar * kFar : squared, before = nearest[id];
        nearest[id] = other < before ? other : before;
      }
    }
    // Those were squares.
    for (int seat = 0; seat < seats_; ++seat) {
      for (float& nearest : nearest_[seat][later]) nearest = std::sqrt(nearest);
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
