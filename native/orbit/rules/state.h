#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "core/fixed_list.h"
#include "orbit/rules/geometry.h"

namespace orbit {

inline constexpr int kMaxSeats = 4;
inline constexpr int kNeutral = -1;
// Ten groups of planets and one of comets.
inline constexpr int kMaxPlanets = 44;
// The game sets no limit. One launch from every planet on every turn keeps about half this aloft.
inline constexpr int kMaxFleets = 2048;
inline constexpr int kMaxCometPoints = 40;
// A planet that fits wholly inside this radius orbits the sun; the others stand still.
inline constexpr double kOrbitLimit = 50.0;
inline constexpr double kCometRadius = 1.0;
// A fleet starts this far outside its planet's rim.
inline constexpr double kLaunchGap = 0.1;

enum class Motion : std::uint8_t { Still, Orbit, Comet };

// A planet's id is its index in `State::planets`. Comets, when there are any, are the last four.
struct Planet {
  Point at;
  double radius;
  std::int32_t ships;
  std::int32_t production;
  std::int8_t owner;  // A seat, or kNeutral.
  Motion motion;
  std::int32_t initial_ships;  // Shown in Kaggle's `initial_planets`; no rule reads it.
  Point initial;
  double orbit_radius;  // Of `initial` from the sun.
  double phase;         // The bearing of `initial` from the sun.
};

struct Fleet {
  Point at;
  Point velocity;  // Added to `at` on every tick.
  double angle;
  std::int32_t id;
  std::int32_t ships;
  std::int8_t owner;
  std::int8_t source;
};

// Comet number `copy` is at `copy_of(path[index], copy)`.
using CometPath = core::FixedList<Point, kMaxCometPoints>;

// Kaggle's `configuration`. The defaults are the competition's.
struct Settings {
  std::int32_t episode_steps = 500;
  double ship_speed = 6.0;
  double comet_speed = 4.0;
};

// A whole game. Nearly all of its size is room for fleets, which `State state;` leaves untouched
// and `copy_from` skips; `State{}` and `=` go through all of it.
struct State {
  Settings settings;
  std::uint64_t seed = 0;
  // Future comets are the game's only secret, and come from the seed. Without it none appear.
  bool knows_seed = false;
  bool over = false;
  std::int32_t seats = 2;
  std::int32_t step = 0;  // Kaggle's `step`: the ticks played so far.
  std::int32_t next_fleet_id = 0;
  double angular_velocity = 0;
  std::int32_t comet_index = 0;
  CometPath comet_path;  // Empty while there are no comets.
  core::FixedList<Planet, kMaxPlanets> planets;
  core::FixedList<Fleet, kMaxFleets> fleets;  // In launch order. Must stay last: see `copy_from`.

  bool has_comets() const { return !comet_path.empty(); }
  // The number of true planets.
  int first_comet() const { return planets.size() - (has_comets() ? kCopies : 0); }

  // Copies about 4 KB and the fleets in flight.
  void copy_from(const State& other) {
    const auto* first = reinterpret_cast<const std::byte*>(&other);
    const auto* last = reinterpret_cast<const std::byte*>(other.fleets.end());
    std::memmove(static_cast<void*>(this), first, static_cast<std::size_t>(last - first));
  }

  // Leaves just what a player can see.
  void forget_seed() {
    seed = 0;
    knows_seed = false;
  }
};

static_assert(std::is_trivially_copyable_v<State>);

// One move of Kaggle's action.
struct Launch {
  std::int32_t planet;
  double angle;
  std::int32_t ships;
};

// A turn of an agent that launches at most once from each planet.
using Launches = core::FixedList<Launch, kMaxPlanets>;

}  // namespace orbit
