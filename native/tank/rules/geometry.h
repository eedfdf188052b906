#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

// Angles are in degrees, counter-clockwise from +x. A borderline contact hangs on the last bit, so
// each test here rounds as the server's does.
namespace tank {

struct Point {
  double x, y;

  friend Point operator+(Point a, Point b) { return {a.x + b.x, a.y + b.y}; }
  friend Point operator-(Point a, Point b) { return {a.x - b.x, a.y - b.y}; }
  friend Point operator*(Point a, double scale) { return {a.x * scale, a.y * scale}; }
  friend bool operator==(Point, Point) = default;
};

struct Segment {
  Point from, to;
};

inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }
// Positive where `b` is to the left of `a`.
inline double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
inline double length(Point a) { return std::sqrt(dot(a, a)); }
inline bool within(Point a, Point b, double reach) { return dot(a - b, a - b) <= reach * reach; }
// `a` turned by the angle of the unit vector `by`.
inline Point rotated(Point a, Point by) {
  return {a.x * by.x - a.y * by.y, a.x * by.y + a.y * by.x};
}

inline Point unit(double degrees) {
  const double radians = degrees * (std::numbers::pi / 180);
  return {std::cos(radians), std::sin(radians)};
}

inline double angle_of(Point a) { return std::atan2(a.y, a.x) * (180 / std::numbers::pi); }

inline double less_whole_turns(double degrees) {
  // Both shortcuts are exact, and `fmod` is slow.
  if (std::abs(degrees) < 360) return degrees;
  return std::abs(degrees) < 720 ? degrees - std::copysign(360, degrees) : std::fmod(degrees, 360);
}

// Looked up, since a branch would often be guessed wrong. Adding -0 changes no bit.
inline constexpr double kShifts[]{-0.0, 360, -360};

// From 0 to 360.
inline double absolute(double degrees) {
  const double rest = less_whole_turns(degrees);
  return rest + kShifts[rest < 0];
}

// From -180 to 180.
inline double relative(double degrees) {
  const double rest = less_whole_turns(degrees);
  return rest + kShifts[(rest < -180) + 2 * (rest >= 180)];
}

inline double limited(double value, double most) { return std::min(std::max(value, -most), most); }

inline bool between(double value, double a, double b) {
  return std::min(a, b) <= value && value <= std::max(a, b);
}

inline bool touches(Segment segment, Point centre, double radius) {
  const auto [from, to] = segment;
  if (within(from, centre, radius) || within(to, centre, radius)) return true;
  const Point along = to - from;
  const Point nearest = from + along * (dot(centre - from, along) / dot(along, along));
  if (!within(nearest, centre, radius)) return false;
  return std::abs(along.x) >= std::abs(along.y) ? between(nearest.x, from.x, to.x)
                                                : between(nearest.y, from.y, to.y);
}

inline bool crosses(Segment a, Segment b) {
  const Point along_a = a.to - a.from, back_b = b.from - b.to, apart = a.from - b.from;
  const double whole = cross(back_b, along_a);
  if (whole != 0) {
    return between(cross(apart, back_b), 0, whole) && between(cross(along_a, apart), 0, whole);
  }
  const double area = a.from.x * (a.to.y - b.from.y) + a.to.x * (b.from.y - a.from.y) +
                      b.from.x * (a.from.y - a.to.y);
  const auto overlap = [&](double Point::* axis) {
    return between(a.from.*axis, b.from.*axis, b.to.*axis) ||
           between(a.to.*axis, b.from.*axis, b.to.*axis) ||
           between(b.from.*axis, a.from.*axis, a.to.*axis);
  };
  return area == 0 && overlap(&Point::x) && overlap(&Point::y);
}

}  // namespace tank
