// Orbit Wars, bit for bit as kaggle-environments (Apache-2.0) plays it. A turn is every seat's
// `launch` calls, in seat order and chosen from the same state, and then one `advance`.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

#include "orbit/rules/state.h"

namespace orbit {

// Sets up the game that Kaggle makes from `seed`, for 2 or 4 seats. Comets are drawn when due.
void start(State& state, std::uint64_t seed, int seats, Settings settings = {});

// Sends a fleet, or returns false for a move that the game ignores: a planet that the seat does
// not own, or ships that it does not hold. Throws core::Overflow, changing nothing, at kMaxFleets.
bool launch(State& state, int seat, const Launch& move);

// How a fleet's flight ended.
struct Landing {
  static constexpr int kOffBoard = -1;
  static constexpr int kInSun = -2;
  std::int32_t fleet;
  std::int32_t ships;
  std::int8_t owner;
  std::int8_t place;  // A planet, kOffBoard or kInSun.
};

using Landings = core::FixedList<Landing, kMaxFleets>;

// Plays one tick: comets, production, movement and battles. Does nothing to a game that is over.
void advance(State& state, Landings* landings = nullptr);

// A whole turn: `moves[seat]` for each seat, then the tick.
void step(State& state, std::span<const Launches> moves);

// How far a fleet of one or more ships flies in a tick.
double fleet_speed(const Settings& settings, int ships);

// Where a planet is `ticks` from now, exactly. A comet stays at the end of its path.
Point position_after(const State& state, int planet, int ticks);

// The comets are there for this many more ticks. On the one after they stand still, swallow the
// fleets that hit them, and go.
inline int comet_ticks_left(const State& state) {
  return state.comet_path.size() - 1 - state.comet_index;
}

// `position_after` for a comet, one or more ticks from now.
inline Point comet_after(const State& state, int planet, int ticks) {
  const int index = state.comet_index + std::min(ticks, comet_ticks_left(state));
  return copy_of(state.comet_path[index], planet - state.first_comet());
}

// The battle at one planet, given the ships that each seat lands there in one tick.
using Arrivals = std::array<std::int32_t, kMaxSeats>;

constexpr void fight(const Arrivals& arrivals, std::int8_t& owner, std::int32_t& garrison) {
  std::int8_t largest = 0;
  std::int32_t second = 0;
  for (std::int8_t seat = 1; seat < kMaxSeats; ++seat) {
    const std::int32_t smaller = std::min(arrivals[seat], arrivals[largest]);
    if (arrivals[seat] > arrivals[largest]) largest = seat;
    second = std::max(second, smaller);
  }
  const std::int32_t survivors = arrivals[largest] - second;
  garrison += largest == owner ? survivors : -survivors;
  if (garrison < 0) {
    owner = largest;
    garrison = -garrison;
  }
}

// Each seat's ships, on planets and in flight.
std::array<std::int32_t, kMaxSeats> scores(const State& state);

// Bit `seat` is set while that seat has a planet or a fleet.
unsigned living_seats(const State& state);

// Whether time is up or at most one seat lives. `advance` keeps the answer in `State::over`.
bool has_ended(const State& state);

// Kaggle's final reward: 1 for every seat that shares the most ships, and -1 for the rest.
int official_reward(const State& state, int seat);

// 1 for the one seat with the most ships, 0 for seats that share the most, and -1 for the rest.
int outcome(const State& state, int seat);

}  // namespace orbit
