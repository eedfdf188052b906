#pragma once

#include <cmath>

namespace orbit {

inline constexpr double kBoard = 100.0;
inline constexpr double kCentre = kBoard / 2;
inline constexpr double kSunRadius = 10.0;

struct Point {
  double x, y;
};

inline constexpr Point kSun{kCentre, kCentre};

// The calls that Python makes, kept from the optimiser. It would fold `pow(x, 2)` into `x * x` and
// a sine and cosine into `sincos`, and either can change the last bit.
namespace libm {
inline double (*const volatile pow)(double, double) = std::pow;
inline double (*const volatile sin)(double) = std::sin;
inline double (*const volatile cos)(double) = std::cos;
inline double (*const volatile log)(double) = std::log;
}  // namespace libm

// Two ways of computing a length on the board agree to far better than this. A comparison that is
// won by more is settled with plain products; only a closer one repeats Python's own arithmetic.
inline constexpr double kRoundingMargin = 1e-9;

// Quick, and right but for the last bit.
constexpr double squared_distance(Point a, Point b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y);
}

// The official engine's distance, to the bit.
inline double exact_distance(Point a, Point b) {
  return std::sqrt(libm::pow(a.x - b.x, 2) + libm::pow(a.y - b.y, 2));
}

// `exact_distance(a, b) < limit`, at the cost of `squared_distance`.
inline bool closer_than(Point a, Point b, double limit) {
  const double excess = squared_distance(a, b) - limit * limit;
  if (std::abs(excess) > kRoundingMargin) [[likely]] {
    return excess < 0;
  }
  return exact_distance(a, b) < limit;
}

inline Point around_sun(double radius, double angle) {
  return {kCentre + radius * libm::cos(angle), kCentre + radius * libm::sin(angle)};
}

constexpr bool on_board(Point at) {
  return at.x >= 0 && at.x <= kBoard && at.y >= 0 && at.y <= kBoard;
}

// Planets and comets come in fours, a quarter turn apart. The copies lie 0, 1, 3, 2 round the sun.
inline constexpr int kCopies = 4;

constexpr Point copy_of(Point drawn, int copy) {
  switch (copy) {
    case 0: return {drawn.y, drawn.x};
    case 1: return {kBoard - drawn.x, drawn.y};
    case 2: return {drawn.x, kBoard - drawn.y};
    default: return {kBoard - drawn.y, kBoard - drawn.x};
  }
}

// Where something goes in one tick. A planet's arc counts as its chord.
struct Sweep {
  Point from, to;
};

// Whether a fleet comes within `radius` of a planet's centre while both move. Exact.
inline bool touches(const Sweep& fleet, const Sweep& planet, double radius) {
  constexpr double kNoRelativeMotion = 1e-12;
  const Point gap{fleet.from.x - planet.from.x, fleet.from.y - planet.from.y};
  const Point drift{(fleet.to.x - fleet.from.x) - (planet.to.x - planet.from.x),
                    (fleet.to.y - fleet.from.y) - (planet.to.y - planet.from.y)};
  // |gap + t * drift| = radius is a quadratic in t, whose roots must reach into [0, 1].
  const double a = drift.x * drift.x + drift.y * drift.y;
  const double b = 2.0 * (gap.x * drift.x + gap.y * drift.y);
  const double c = gap.x * gap.x + gap.y * gap.y - radius * radius;
  if (a < kNoRelativeMotion) return c <= 0;
  const double discriminant = b * b - 4.0 * a * c;
  if (discriminant < 0) return false;
  const double root = std::sqrt(discriminant);
  return (-b + root) / (2.0 * a) >= 0 && (-b - root) / (2.0 * a) <= 1;
}

// Whether any part of a straight flight lies inside the sun. Exact.
inline bool crosses_sun(const Sweep& flight) {
  const Point leg{flight.to.x - flight.from.x, flight.to.y - flight.from.y};
  const double along = (kCentre - flight.from.x) * leg.x + (kCentre - flight.from.y) * leg.y;
  const auto nearest = [&](double squared_length) {
    const double share = along <= 0 ? 0 : along >= squared_length ? 1 : along / squared_length;
    return Point{flight.from.x + share * leg.x, flight.from.y + share * leg.y};
  };
  const Point quick = nearest(leg.x * leg.x + leg.y * leg.y);
  const double excess = squared_distance(kSun, quick) - kSunRadius * kSunRadius;
  if (std::abs(excess) > kRoundingMargin) [[likely]] {
    return excess < 0;
  }
  return exact_distance(kSun, nearest(libm::pow(leg.x, 2) + libm::pow(leg.y, 2))) < kSunRadius;
}

}  // namespace orbit
