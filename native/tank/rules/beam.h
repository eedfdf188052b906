#pragma once

#include <array>
#include <cmath>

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
    if (!within(bot, origin_, kRadarRange + kBotRadius + kDoubt)) return false;
    const Point way = bot - origin_, right = roughly(right_), left = roughly(left_);
    const double past_right = cross(right, way), past_left = cross(left, way);
    if (past_right > kDoubt && past_left < -kDoubt && right_ != left_) {
      return within(bot, origin_, kRadarRange + kBotRadius) || exactly_sees(bot);
    }
    const auto clear = [&](Point edge, double past) {
      return std::abs(past) > kBotRadius + kDoubt || dot(edge, way) < -kBotRadius - kDoubt;
    };
    const bool may_be_between = past_right > -kDoubt && past_left < kDoubt;
    if (!may_be_between && clear(right, past_right) && clear(left, past_left)) return false;
    return exactly_sees(bot);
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
  // A rough edge is within a quarter of a degree, which is 5.4 units at the radar's range.
  static constexpr int kMarksADegree = 2;
  static constexpr double kDoubt = 6;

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
