#include "orbit/rules/official_agents.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace orbit {
namespace {

constexpr int kSmallestFleet = 20;

// `starter` judges by where a body is now, so a comet near a corner passes for a still planet.
bool looks_still(const Planet& planet) {
  const double nearest = kOrbitLimit - planet.radius;
  const double excess = squared_distance(planet.at, kSun) - nearest * nearest;
  if (std::abs(excess) > kRoundingMargin) return excess > 0;
  return exact_distance(planet.at, kSun) + planet.radius >= kOrbitLimit;
}

// The map's symmetry makes near ties common, and the last bit settles them.
bool nearer(Point from, Point one, Point other) {
  const double excess = squared_distance(from, one) - squared_distance(from, other);
  if (std::abs(excess) > kRoundingMargin) return excess < 0;
  return exact_distance(from, one) < exact_distance(from, other);
}

}  // namespace

Launches starter_launches(const State& state, int seat) {
  Launches moves;
  core::FixedList<Point, kMaxPlanets> targets;
  for (int id = 0; id < state.planets.size(); ++id) {
    const Planet& source = state.planets[id];
    if (source.ships < 2 * kSmallestFleet || source.owner != seat) continue;
    if (targets.empty()) {
      for (const Planet& planet : state.planets) {
        if (planet.owner != seat && looks_still(planet)) targets.push(planet.at);
      }
      if (targets.empty()) break;
    }
    const Point target = *std::ranges::min_element(
        targets, [&](Point one, Point other) { return nearer(source.at, one, other); });
    moves.push({id, std::atan2(target.y - source.at.y, target.x - source.at.x), source.ships / 2});
  }
  return moves;
}

Launches random_launches(const State& state, int seat, PythonRandom& random) {
  Launches moves;
  for (int id = 0; id < state.planets.size(); ++id) {
    const Planet& source = state.planets[id];
    if (source.owner != seat || source.ships <= 0) continue;
    // The angle is drawn even for a planet that then stays home.
    const double angle = random.uniform(0, 2 * std::numbers::pi);
    if (source.ships / 2 >= kSmallestFleet) moves.push({id, angle, source.ships / 2});
  }
  return moves;
}

}  // namespace orbit
