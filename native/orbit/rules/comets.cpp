// The game samples a comet's ellipse at 5,000 points, adds up the chords between them, and keeps a
// sample each time that the sum passes another `comet_speed`. Only which samples are kept matters,
// so a closed form for the chords picks them, and the long sum is run just when a pick is close.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <numbers>

#include "orbit/rules/world.h"

namespace orbit {
namespace {

using std::numbers::pi;

constexpr int kTries = 300;
constexpr int kSamples = 5000;
constexpr int kFewestPoints = 5;
constexpr double kStillPlanetGap = 0.5;
constexpr int kGarrisonRolls = 4;
constexpr int kMostShips = 99;
constexpr int kProduction = 1;
constexpr Point kWaitingPlace{-99, -99};
// Thousands of times the rounding error of either way of summing the chords.
constexpr double kLengthMargin = 1e-6;

// The samples lie evenly in angle, and symmetrically about the perihelion.
constexpr double sample_angle(double sample) {
  return 0.3 * pi + 1.4 * pi * sample / (kSamples - 1);
}

struct Tables {
  std::array<Point, kSamples> circle;
  // The squared cosine of the angle midway along each chord of the first half.
  std::array<double, kSamples / 2> midway;
};

const Tables& tables() {
  static const Tables kTables = [] {
    Tables made;
    for (int sample = 0; sample < kSamples; ++sample) {
      made.circle[sample] = {libm::cos(sample_angle(sample)), libm::sin(sample_angle(sample))};
    }
    for (int chord = 0; chord < kSamples / 2; ++chord) {
      made.midway[chord] = std::pow(std::cos(sample_angle(chord + 0.5)), 2);
    }
    return made;
  }();
  return kTables;
}

// An ellipse with the sun at one focus.
struct Ellipse {
  double eccentricity, major, minor;
  Point tilt;  // The cosine and sine of its turn.

  Point at(Point on_circle) const {
    const double along = major * eccentricity + major * on_circle.x;
    const double across = minor * on_circle.y;
    return {kCentre + along * tilt.x - across * tilt.y, kCentre + along * tilt.y + across * tilt.x};
  }
};

// The length travelled up to each sample.
using Lengths = std::array<double, kSamples>;
using Kept = core::FixedList<std::int16_t, kSamples>;

// A chord that spans `h` about the angle `t` is 2 a sin(h / 2) sqrt(1 - e^2 cos^2 t) long.
void estimate_lengths(const Ellipse& ellipse, Lengths& lengths) {
  constexpr int kHalf = kSamples / 2;
  const double scale =
      2 * ellipse.major *
      std::sin((sample_angle(kSamples - 1) - sample_angle(0)) / (kSamples - 1) / 2);
  const double squared = ellipse.eccentricity * ellipse.eccentricity;
  const auto& midway = tables().midway;
  double sum = lengths[0] = 0;
  for (int chord = 0; chord < kHalf; ++chord) {
    lengths[chord + 1] = sum += scale * std::sqrt(1 - squared * midway[chord]);
  }
  const double whole = lengths[kHalf] + lengths[kHalf - 1];
  for (int sample = kHalf + 1; sample < kSamples; ++sample) {
    lengths[sample] = whole - lengths[kSamples - 1 - sample];
  }
}

void sum_lengths(const Ellipse& ellipse, Lengths& lengths) {
  const auto& circle = tables().circle;
  lengths[0] = 0;
  for (int sample = 1; sample < kSamples; ++sample) {
    lengths[sample] = lengths[sample - 1] +
                      exact_distance(ellipse.at(circle[sample]), ellipse.at(circle[sample - 1]));
  }
}

// Picks a sample for each stride. Returns false if an error of `margin` could change a pick.
bool keep_samples(const Lengths& lengths, double stride, double margin, Kept& kept) {
  kept.clear();
  kept.push(0);
  int sample = 0;
  int leap = 1;
  for (double target = stride; sample + 1 < kSamples; target += stride) {
    // The last leap is nearly right for this one.
    int next = std::min(sample + leap, kSamples - 1);
    while (next > sample + 1 && lengths[next - 1] >= target - margin) --next;
    while (next < kSamples && lengths[next] < target - margin) ++next;
    if (next == kSamples) break;
    if (lengths[next] < target + margin) return false;
    leap = next - sample;
    kept.push(static_cast<std::int16_t>(sample = next));
  }
  return true;
}

// The comet's stops from its first on the board to its last, if that is a fit number of them.
bool trace(const Ellipse& ellipse, double stride, CometPath& path) {
  Lengths lengths;
  Kept kept;
  estimate_lengths(ellipse, lengths);
  if (!keep_samples(lengths, stride, kLengthMargin, kept)) {
    sum_lengths(ellipse, lengths);
    keep_samples(lengths, stride, 0, kept);
  }
  const auto& circle = tables().circle;
  const auto stop = [&](int index) { return ellipse.at(circle[kept[index]]); };
  int first = 0;
  int end = kept.size();
  while (first < end && !on_board(stop(first))) ++first;
  while (first < end && !on_board(stop(end - 1))) --end;
  if (end - first < kFewestPoints || end - first > kMaxCometPoints) return false;
  path.clear();
  for (int index = first; index < end; ++index) path.push(stop(index));
  return true;
}

// Whether the comets, at the stop that they reach in the tick from `step`, miss everything.
bool is_clear(const State& state, Point stop, int step) {
  if (closer_than(stop, kSun, kSunRadius + kCometRadius)) return false;
  const double from_sun = std::sqrt(squared_distance(stop, kSun));
  for (const Planet& planet : state.planets) {
    const bool orbits = planet.motion == Motion::Orbit;
    const double reach = planet.radius + (orbits ? kCometRadius : kCometRadius + kStillPlanetGap);
    if (std::abs(from_sun - planet.orbit_radius) > reach + kRoundingMargin) continue;
    const Point at =
        orbits ? around_sun(planet.orbit_radius, planet.phase + state.angular_velocity * step)
               : planet.initial;
    for (int copy = 0; copy < kCopies; ++copy) {
      if (closer_than(copy_of(stop, copy), at, reach)) return false;
    }
  }
  return true;
}

bool try_path(const State& state, PythonRandom& random, CometPath& path) {
  const double eccentricity = random.uniform(0.75, 0.93);
  const double major = random.uniform(60, 150);
  if (major * (1 - eccentricity) < kSunRadius + kCometRadius) return false;
  const double minor = major * std::sqrt(1 - libm::pow(eccentricity, 2));
  const double turn = random.uniform(pi / 6, pi / 3);
  const Ellipse ellipse{eccentricity, major, minor, {libm::cos(turn), libm::sin(turn)}};
  if (!trace(ellipse, state.settings.comet_speed, path)) return false;
  for (int index = 0; index < path.size(); ++index) {
    if (!is_clear(state, path[index], state.step + index)) return false;
  }
  return true;
}

}  // namespace

Planet make_comet(int ships) {
  Planet comet = make_planet(kWaitingPlace, kCometRadius, ships, kProduction);
  comet.motion = Motion::Comet;
  return comet;
}

void draw_comets(State& state) {
  char name[64];
  std::snprintf(name, sizeof name, "orbit_wars-comet-%" PRIu64 "-%d", state.seed, state.step + 1);
  PythonRandom random{std::string_view(name)};
  CometPath path;
  for (int tried = 0; tried < kTries; ++tried) {
    if (!try_path(state, random, path)) continue;
    int ships = kMostShips;
    for (int roll = 0; roll < kGarrisonRolls; ++roll) {
      ships = std::min(ships, random.randint(1, kMostShips));
    }
    const Planet comet = make_comet(ships);
    for (int copy = 0; copy < kCopies; ++copy) state.planets.push(comet);
    for (const Point stop : path) state.comet_path.push(stop);
    state.comet_index = -1;
    return;
  }
}

}  // namespace orbit
