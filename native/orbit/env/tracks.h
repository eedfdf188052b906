// Where the planets will be, and what a straight flight meets. Single precision, about the sun.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "orbit/rules/state.h"

namespace orbit::env {

// The turns that aiming and forecasts look ahead.
inline constexpr int kHorizon = 24;
// In place of a turn, for what does not happen within the horizon.
inline constexpr int kNever = kHorizon + 1;

template <class Value>
using ByPlanet = std::array<Value, kMaxPlanets>;
// From now, which is turn 0, to the horizon.
template <class Value>
using ByTurn = std::array<Value, kHorizon + 1>;
// By planet, and padded to whole vectors. A loop over all of one needs no branch.
inline constexpr int kLanes = 48;
template <class Value>
using Lanes = std::array<Value, kLanes>;

// Planets as bits. It iterates from the lowest id: `for (int id : planets)`.
struct PlanetSet {
  std::uint64_t bits = 0;

  void add(int planet, bool wanted = true) { bits |= std::uint64_t{wanted} << planet; }
  bool has(int planet) const { return (bits >> planet & 1) != 0; }
  PlanetSet operator&(PlanetSet other) const { return {bits & other.bits}; }
  PlanetSet operator-(PlanetSet other) const { return {bits & ~other.bits}; }

  PlanetSet begin() const { return *this; }
  PlanetSet end() const { return {}; }
  int operator*() const { return std::countr_zero(bits); }
  void operator++() { bits &= bits - 1; }
  bool operator==(const PlanetSet&) const = default;
};

struct Flight {
  float x, y;    // Where it is now.
  float dx, dy;  // Its heading, of length 1.
  float speed;
};

// A launch that meets its target in `turns` turns, unless something is in the way.
struct Aim {
  Flight flight;
  int turns = kNever;
  bool at_side = false;

  bool arrives() const { return turns != kNever; }
};

Launch launch_at(const State& state, int source, int target, const Aim& aim, int ships);

struct Impact {
  static constexpr int kLost = -1;  // In the sun, or off the board.
  int planet = kLost;
  int turns = kNever;
};

// Of the angle that an orbit turns between turn 1 and each turn.
struct Spin {
  ByTurn<float> cos{}, sin{};

  Spin() = default;
  explicit Spin(double angular_velocity);
};

class Tracks {
 public:
  void look(const State& state, const Spin& spin);

  float x(int planet, int turn) const { return x_[turn][planet]; }
  float y(int planet, int turn) const { return y_[turn][planet]; }
  // The last turn that a planet is there for: the horizon, but for a comet that leaves sooner.
  int lasts(int planet) const { return lasts_[planet]; }
  float distance(int one, int other, int turn) const {
    const float across = x(one, turn) - x(other, turn), down = y(one, turn) - y(other, turn);
    return std::sqrt(across * across + down * down);
  }

  // The first turn on which a fleet could be at `target`, or kNever.
  int turns_between(int source, int target, float speed) const;
  // The same for every other planet. Returns those that can be reached.
  PlanetSet turns_from(int source, float speed, Lanes<std::uint8_t>& turns) const;
  // The heading that meets `target` on that turn.
  Aim aim(int source, int target, float speed, int turns) const;
  // Whether the sun and the other planets let an aim through. If its middle is hidden, the aim is
  // moved to a side of the target that is reached on the same turn.
  bool steer(int source, int target, Aim& aim) const;
  // How a flight ends, within the horizon.
  Impact impact(const Flight& flight) const;

 private:
  struct Path {
    ByTurn<float> x, y;
  };

  void follow_orbits(const State& state, const Spin& spin);
  void follow_comets(const State& state);
  float head_start(int source, int target) const;
  Aim aim_at(int source, int target, float speed, int turns) const;
  bool find_way(int source, int target, Aim& aim) const;
  Flight leaving(int source, float to_x, float to_y, float speed) const;
  int contact(const Flight& flight, int planet, int limit, float margin) const;
  PlanetSet near_path(const Flight& flight, int limit) const;
  bool is_clear(const Flight& flight, int target, int turns) const;

  int count_ = 0;
  int first_mover_ = 0;  // No planet before it moves.
  // Positions lie both ways round, for loops over the planets and loops over the turns.
  ByTurn<Lanes<float>> x_{}, y_{};
  Lanes<float> radius_{};
  Lanes<float> pace_{};  // The most that a planet moves in a turn.
  Lanes<int> lasts_{};
  ByPlanet<Path> paths_{};  // Only of the planets that move.
};

}  // namespace orbit::env
