#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "tank/rules/physics.h"

namespace tank {

// What a radar covers in one turn: a sector of under 180 degrees, or a line if it stood still.
class Beam {
 public:
  Beam(Point origin, double heading, double sweep) : origin_(origin) {
    const double other = absolute(heading - sweep);
    right_ = sweep >= 0 ? other : heading;
    left_ = sweep >= 0 ? heading : other;
  }

  // Whether it touches a bot. Most are plainly in or out, which takes no sine to see.
  bool sees(Point bot) const {
    const Point way = bot - origin_, right = roughly(right_), left = roughly(left_);
    if (!within(bot, origin_, kRadarRange - kBotRadius)) return exactly_sees(bot);
    const double doubt = kLeastDoubt + kDoubtByDistance * (std::abs(way.x) + std::abs(way.y));
    const double past_right = cross(right, way), past_left = cross(left, way);
    // The least that the bot is clear of an edge by, and the least that it overlaps it by.
    const auto off_edge = [&](Point edge, double past) {
      const double along = dot(edge, way);
      return std::pair(std::max(std::abs(past), -along) - kBotRadius,
                       std::min(kBotRadius - std::abs(past), along));
    };
    const auto [outside_right, inside_right] = off_edge(right, past_right);
    const auto [outside_left, inside_left] = off_edge(left, past_left);
    const double between_edges = right_ != left_ ? std::min(past_right, -past_left) : -kRadarRange;
    const double inside = std::max({between_edges, inside_right, inside_left});
    const double outside = std::min({-between_edges, outside_right, outside_left});
    return std::max(inside, outside) > doubt ? inside > doubt : exactly_sees(bot);
  }

  bool exactly_sees(Point bot) const {
    const Point right = unit(right_) * kRadarRange, way = bot - origin_;
    if (right_ != left_) {
      if (!within(bot, origin_, kRadarRange + kBotRadius)) return false;
      const Point left = unit(left_) * kRadarRange;
      if (cross(right, way) > 0 && cross(left, way) <= 0) return true;
      if (touches({origin_, origin_ + left}, bot, kBotRadius)) return true;
    }
    return touches({origin_, origin_ + right}, bot, kBotRadius);
  }

 private:
  // A rough edge is within a quarter of a degree, which is 0.0044 of a distance.
  static constexpr int kMarksADegree = 2;
  static constexpr double kDoubtByDistance = 0.0045;
  static constexpr double kLeastDoubt = 1e-3;

  static inline const auto kMarks = [] {
    std::array<Point, 360 * kMarksADegree + 1> marks;
    for (std::size_t mark = 0; mark < marks.size(); ++mark) {
      marks[mark] = unit(static_cast<double>(mark) / kMarksADegree);
    }
    return marks;
  }();

  static Point roughly(double degrees) {
    return kMarks[static_cast<int>(absolute(degrees) * kMarksADegree + 0.5)];
  }

  Point origin_;
  double right_, left_;
};

}  // namespace tank
