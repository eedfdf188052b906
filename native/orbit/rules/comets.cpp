// The game samples a comet's ellipse at 5,000 points, adds up the chords between them, and keeps a
// sample each time that the sum passes another `comet_speed`. Only which samples are kept matters,
// so a close estimate of the sum picks them, and the long sum is run just when a pick is close.
#include <algorithm>
#include <array>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <numbers>
#include <optional>
#include <utility>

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
// The estimate adds up this many chords at a time, which leaves it within 1e-7 of the long sum.
constexpr int kBlock = 20;
constexpr double kLengthMargin = 1e-6;
// Farther from the sun than any corner of the board, by more than a chord.
constexpr double kOutOfSight = 71;

// The samples lie evenly in angle, and symmetrically about the perihelion.
constexpr double sample_angle(double sample) {
  return 0.3 * pi + 1.4 * pi * sample / (kSamples - 1);
}

constexpr double kSampleSpacing = (sample_angle(kSamples - 1) - sample_angle(0)) / (kSamples - 1);

struct Tables {
  std::array<Point, kSamples> circle;
  // For a sample, the chords since the start of its block: the squared cosines of the two angles at
  // which Gauss's rule for sums weighs them.
  std::array<std::array<double, 2>, kSamples / 2> nodes;
};

// A sample on the line between two blocks ends the earlier one.
constexpr int block_of(int sample) { return (sample - 1) / kBlock; }

const Tables& tables() {
  static const Tables kTables = [] {
    Tables made{};
    for (int sample = 0; sample < kSamples; ++sample) {
      made.circle[sample] = {libm::cos(sample_angle(sample)), libm::sin(sample_angle(sample))};
    }
    for (int sample = 1; sample < kSamples / 2; ++sample) {
      const int chords = sample - block_of(sample) * kBlock;
      const double spread = std::sqrt((chords * chords - 1) / 12.0);
      const auto node = [&](double offset) {
        return std::pow(std::cos(sample_angle(sample - chords / 2.0 + offset)), 2);
      };
      made.nodes[sample] = {node(-spread), node(spread)};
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

// The length travelled up to a sample. A chord that spans `h` about the angle `t` is
// 2 a sin(h / 2) sqrt(1 - e^2 cos^2 t) long, and the second half of the path mirrors the first.
class EstimatedLength {
 public:
  explicit EstimatedLength(const Ellipse& ellipse)
      : scale_(ellipse.major * std::sin(kSampleSpacing / 2)),
        squared_(ellipse.eccentricity * ellipse.eccentricity) {
    before_[0] = 0;
    for (int block = 1; block < std::ssize(before_); ++block)
      before_[block] = first_half(block * kBlock);
    whole_ = 2 * first_half(kSamples / 2 - 1) + 2 * scale_ * std::sqrt(1 - squared_);
  }

  double operator()(int sample) const {
    return sample < kSamples / 2 ? first_half(sample) : whole_ - first_half(kSamples - 1 - sample);
  }

 private:
  double first_half(int sample) const {
    const auto [one, other] = nodes_[sample];
    const int block = block_of(sample);
    return before_[block] + scale_ * (sample - block * kBlock) *
                                (std::sqrt(1 - squared_ * one) + std::sqrt(1 - squared_ * other));
  }

  const decltype(Tables::nodes)& nodes_ = tables().nodes;
  double scale_, squared_, whole_;
  std::array<double, kSamples / 2 / kBlock> before_;
};

// The same, as the game adds it up.
class SummedLength {
 public:
  explicit SummedLength(const Ellipse& ellipse) {
    const auto& circle = tables().circle;
    sums_[0] = 0;
    for (int sample = 1; sample < kSamples; ++sample) {
      sums_[sample] = sums_[sample - 1] +
                      exact_distance(ellipse.at(circle[sample]), ellipse.at(circle[sample - 1]));
    }
  }

  double operator()(int sample) const { return sums_[sample]; }

 private:
  std::array<double, kSamples> sums_;
};

// The first sample whose length reaches `target`, or none if an error of `margin` could change it.
std::optional<int> sample_reaching(const auto& length, double target, double margin, int guess) {
  // Newton's method lands in a step or two. Single steps after that make sure of the end.
  constexpr int kNewtonSteps = 3;
  for (int steps = 0;; ++steps) {
    guess = std::clamp(guess, 1, kSamples - 1);
    const double before = length(guess - 1);
    const double after = length(guess);
    if (before < target && target <= after) {
      if (target - before < margin || after - target < margin) return std::nullopt;
      return guess;
    }
    const int leap = static_cast<int>(std::ceil((target - after) / (after - before)));
    guess += steps < kNewtonSteps ? leap : target > after ? 1 : -1;
  }
}

using Stops = core::FixedList<Point, kSamples / 4>;

// The stops that could be on the board. Returns false if one is too close to call.
bool find_stops(const Ellipse& ellipse, const auto& length, double stride, double margin,
                Stops& stops) {
  // The distance from the sun is a (1 + e cos t).
  const double entry = std::acos((kOutOfSight / ellipse.major - 1) / ellipse.eccentricity);
  int sample = static_cast<int>((entry - sample_angle(0)) / kSampleSpacing);
  const double first = length(sample);
  const double last = length(kSamples - 1 - sample);
  const auto& circle = tables().circle;
  stops.clear();
  int leap = 0, earlier_leap = 0;
  for (double target = stride; target < last; target += stride) {
    if (target < first) continue;
    const int guess = sample + leap + (stops.size() > 2 ? leap - earlier_leap : 0);
    const std::optional<int> next = sample_reaching(length, target, margin, guess);
    if (!next) return false;
    earlier_leap = std::exchange(leap, *next - sample);
    sample = *next;
    stops.push(ellipse.at(circle[sample]));
  }
  return true;
}

// The comet's stops from its first on the board to its last, if that is a fit number of them.
bool trace(const Ellipse& ellipse, double stride, CometPath& path) {
  Stops stops;
  if (!find_stops(ellipse, EstimatedLength(ellipse), stride, kLengthMargin, stops)) {
    find_stops(ellipse, SummedLength(ellipse), stride, 0, stops);
  }
  const Point* first = std::ranges::find_if(stops, on_board);
  const Point* end = stops.end();
  while (first < end && !on_board(end[-1])) --end;
  if (end - first < kFewestPoints || end - first > kMaxCometPoints) return false;
  path.clear();
  while (first < end) path.push(*first++);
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
