// What becomes of each planet if nobody launches again.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "orbit/env/tracks.h"
#include "orbit/rules/rules.h"

namespace orbit::env {

// Remembers where each fleet lands. An entry is known by the fleet's line of flight, so it stays
// right for any position of the same game, on any branch of a search.
class Traffic {
 public:
  // Works out `landings` for a position.
  void follow(const State& state, const Tracks& tracks);

  // Of a position with this many fleets.
  void copy_from(const Traffic& other, int fleets) {
    std::copy_n(other.landings.begin(), fleets, landings.begin());
    entries_ = other.entries_;
  }

  struct Landing {
    std::int8_t planet = Impact::kLost, turns = kNever;
  };
  std::array<Landing, kMaxFleets> landings{};  // In the order of the state's fleets.

 private:
  Impact impact(const State& state, const Tracks& tracks, const Fleet& fleet);

  struct Entry {
    float angle, speed;
    float x, y;                  // Where the line of flight is at step 0.
    std::int32_t seen, landing;  // Steps.
    std::int32_t comets;         // The step on which those that were there appeared.
    std::int32_t planet;
  };
  std::array<Entry, 256> entries_{};
};

struct Future {
  ByTurn<std::int8_t> owner;
  ByTurn<std::int32_t> ships;
  unsigned landings;  // The turns that have arrivals, as bits.
  ByTurn<Arrivals> arrivals;

  // 0 if no fleet is on its way.
  int last_arrival() const { return static_cast<int>(std::bit_width(landings >> 1)); }
  int final_owner() const { return owner.back(); }
  // The garrison on a turn, negative unless it is `seat`'s.
  int held(int seat, int turn) const { return owner[turn] == seat ? ships[turn] : -ships[turn]; }

  // The fewest ships that `seat` must have here after each turn, to keep it to the horizon.
  ByTurn<std::int32_t> to_keep(int seat, int production) const;
  // Of a planet that `seat` does not end up with: the fewest ships that it must land on each turn,
  // to have it from then to the horizon.
  ByTurn<std::int32_t> to_take(int seat, int production) const;
};

using Forecast = ByPlanet<Future>;

void make_forecast(const State& state, const Tracks& tracks, const Traffic& traffic,
                   Forecast& forecast);

}  // namespace orbit::env
