// All that is worked out once for a position, whichever seat then looks at it. It reads only what
// a Kaggle observation shows.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>

#include "orbit/env/forecast.h"
#include "orbit/env/tracks.h"

namespace orbit::env {

// How far ahead a distance that is asked for `later` is.
inline constexpr int kLater = kHorizon / 2;
// In place of the distance to a seat that has no planet.
inline constexpr float kFar = 100;

struct Standing {
  int ships = 0;  // On planets and in flight.
  int production = 0;
  int final_ships = 0;  // This and the next are at the horizon, and leave out comets.
  int final_production = 0;
};

using Standings = std::array<Standing, kMaxSeats>;

// What an Outlook keeps from one position of a game to the next. It starts afresh on another game.
// A grazing shot can be judged either way from different turns of its flight, so a game that must
// repeat exactly starts with a new one.
struct Memory {
  bool is_blank = true;
  Point first_planet{};  // With the next, it tells one game from another.
  double angular_velocity = 0;
  Spin spin;
  Traffic traffic;

  // Of a position with this many fleets.
  void copy_from(const Memory& other, int fleets) {
    is_blank = other.is_blank;
    first_planet = other.first_planet;
    angular_velocity = other.angular_velocity;
    spin = other.spin;
    traffic.copy_from(other.traffic, fleets);
  }
};

class Outlook {
 public:
  // Call it after each change to the state. One Outlook serves any positions in any order, and is
  // fastest on those of one game.
  void look(const State& state) { look(state, memory_); }
  // The same, for an Outlook that many games take turns at.
  void look(const State& state, Memory& memory);
  // Gives just what the last look with this memory gave, which was at this state.
  void look_again(const State& state, const Memory& memory);

  // The ships that `seat` could land at a planet by a turn, if its others all launched now.
  int support(int seat, int planet, int turn) const {
    return power_[seat][std::min(turn, kHorizon)][planet];
  }
  // The same of the rival that could land the most.
  int threat(int seat, int planet, int turn) const {
    if (seats_ == 2) return support(1 - seat, planet, turn);
    return std::max({support(seat ^ 1, planet, turn), support(seat ^ 2, planet, turn),
                     support(seat ^ 3, planet, turn)});
  }
  // The first turn by which that is more than `ships`, or kNever.
  int turns_to_threat(int seat, int planet, int ships) const {
    int quiet = 0;
    for (int stride = std::bit_floor(unsigned{kHorizon}); stride > 0; stride /= 2) {
      quiet += threat(seat, planet, quiet + stride) <= ships ? stride : 0;
    }
    return std::min(quiet + 1, kNever);
  }
  // How far the nearest other planet that `seat` ends up with is, now or kLater turns on.
  float to_own(int seat, int planet, bool later = false) const {
    return nearest_[seat][later][planet];
  }
  float to_rival(int seat, int planet, bool later = false) const {
    if (seats_ == 2) return to_own(1 - seat, planet, later);
    return std::min({to_own(seat ^ 1, planet, later), to_own(seat ^ 2, planet, later),
                     to_own(seat ^ 3, planet, later)});
  }

  Tracks tracks;
  Forecast forecast{};
  Standings standings{};
  // [source][target]: the turns that an owned planet's whole garrison would take, or kNever.
  ByPlanet<Lanes<std::uint8_t>> turns{};
  // By source: the targets for which that is not kNever.
  ByPlanet<PlanetSet> in_reach{};

 private:
  void work_out(const State& state, const Traffic& traffic);
  void measure_power(const State& state);
  void measure_distances(const State& state);
  void take_standings(const State& state);

  int seats_ = 0;
  Memory memory_;
  std::array<ByTurn<Lanes<std::int32_t>>, kMaxSeats> power_{};
  std::array<std::array<Lanes<float>, 2>, kMaxSeats> nearest_{};
};

inline float speed_of(const State& state, int ships) {
  return static_cast<float>(fleet_speed(state.settings, ships));
}

}  // namespace orbit::env
