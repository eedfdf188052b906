#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "orbit/rules/world.h"

namespace orbit {
namespace {

constexpr int kFewestGroups = 5;
constexpr int kMostGroups = 10;
constexpr int kOuterGroups = 3;
constexpr int kMostProduction = 5;
constexpr int kTries = 5000;
constexpr double kClearance = 7;  // Between two planets' rims.
constexpr double kAxisGap = 5;
constexpr double kEdgeGap = 5;
constexpr double kSunGap = 10;
constexpr double kNearestCoordinate = kCentre + 15;
constexpr int kFewestShips = 5;
constexpr int kMostOuterShips = 99;
constexpr int kMostOtherShips = 30;

// Four planets, before they are copied round the sun.
struct Group {
  int production;
  double radius;
  Point at;
  int ships;
};

Group draw_size(PythonRandom& random) {
  static const auto kRadii = [] {
    std::array<double, kMostProduction + 1> radii{};
    for (int size = 1; size <= kMostProduction; ++size) radii[size] = 1 + libm::log(size);
    return radii;
  }();
  const int production = random.randint(1, kMostProduction);
  return {production, kRadii[production], {}, 0};
}

bool any_copy(const Group& group, auto test) {
  for (int copy = 0; copy < kCopies; ++copy) {
    if (test(copy_of(group.at, copy))) return true;
  }
  return false;
}

bool crowds(const State& state, const Group& group) {
  const auto any_copy_crowds = [&](const Planet& other) {
    const double limit = other.radius + group.radius + kClearance;
    return any_copy(group, [&](Point at) { return closer_than(other.at, at, limit); });
  };
  // The copies that lie in one quarter settle nearly every try, so those are looked at first.
  for (int id = 0; id < state.planets.size(); id += kCopies) {
    const Planet& other = state.planets[id];
    if (closer_than(other.at, copy_of(group.at, 0), other.radius + group.radius + kClearance))
      return true;
  }
  return std::ranges::any_of(state.planets, any_copy_crowds);
}

// Whether an orbit would carry a planet too near one that stands still.
bool grazes(const State& state, const Group& group) {
  return any_copy(group, [&](Point at) {
    const double orbit = exact_distance(at, kSun);
    const bool orbits = orbit + group.radius < kOrbitLimit;
    return std::ranges::any_of(state.planets, [&](const Planet& other) {
      return orbits != (other.motion == Motion::Orbit) &&
             std::abs(orbit - other.orbit_radius) < group.radius + other.radius + kClearance;
    });
  });
}

void add(State& state, const Group& group) {
  for (int copy = 0; copy < kCopies; ++copy) {
    state.planets.push(
        make_planet(copy_of(group.at, copy), group.radius, group.ships, group.production));
  }
}

// Tries for a group between the orbit limit and the board's corner.
void try_outer_group(State& state, PythonRandom& random) {
  Group group = draw_size(random);
  const double radius = group.radius;
  const double angle = random.uniform(0, std::numbers::pi / 2);
  const double nearest = kOrbitLimit - radius;
  const double farthest = (kCentre - radius) / std::max(libm::cos(angle), libm::sin(angle));
  if (nearest > farthest) return;
  group.at = around_sun(random.uniform(nearest, farthest), angle);
  for (const double along : {group.at.x, group.at.y}) {
    if (along + radius > kBoard || kBoard - along < radius) return;
    if (along - kCentre < radius + kAxisGap) return;
  }
  const int first_roll = random.randint(kFewestShips, kMostOuterShips);
  group.ships = std::min(first_roll, random.randint(kFewestShips, kMostOuterShips));
  if (!crowds(state, group)) add(state, group);
}

// Tries for a group anywhere, and returns whether it added one that orbits.
bool try_any_group(State& state, PythonRandom& random) {
  Group group = draw_size(random);
  const double farthest = kBoard - group.radius - kEdgeGap;
  group.at.x = random.uniform(kNearestCoordinate, farthest);
  group.at.y = random.uniform(kNearestCoordinate, farthest);
  if (closer_than(group.at, kSun, kSunRadius + group.radius + kSunGap)) return false;
  group.ships = random.randint(kFewestShips, kMostOtherShips);
  if (crowds(state, group) || grazes(state, group)) return false;
  add(state, group);
  return exact_distance(group.at, kSun) + group.radius < kOrbitLimit;
}

}  // namespace

Planet make_planet(Point at, double radius, int ships, int production) {
  const double orbit_radius = exact_distance(at, kSun);
  return {.at = at,
          .radius = radius,
          .ships = ships,
          .production = production,
          .owner = kNeutral,
          .motion = orbit_radius + radius < kOrbitLimit ? Motion::Orbit : Motion::Still,
          .initial_ships = ships,
          .initial = at,
          .orbit_radius = orbit_radius,
          .phase = std::atan2(at.y - kCentre, at.x - kCentre)};
}

void draw_planets(State& state, PythonRandom& random) {
  const int wanted = random.randint(kFewestGroups, kMostGroups) * kCopies;
  for (int tried = 0; tried < kTries && state.planets.size() < kOuterGroups * kCopies; ++tried) {
    try_outer_group(state, random);
  }
  // The game goes past the number wanted until one group orbits, and stops a try short.
  bool any_orbits = false;
  for (int tried = 1; tried < kTries && (state.planets.size() < wanted || !any_orbits); ++tried) {
    any_orbits |= try_any_group(state, random);
  }
}

}  // namespace orbit
