#include "tank/duel/wave.h"

namespace tank {
namespace {

constexpr double kShortDriftTurns = 8, kLongDriftTurns = 30;
constexpr double kLeastLateralSpeed = 0.1;
// A target in a corner keeps this share of the escape that it would have in the open.
constexpr double kLeastEscape = 0.3;
// Straight across the bearing, and closing in by 25 and by 50 degrees, as (along, across).
constexpr std::array<Point, 3> kEscapes{{{0, 1}, {-0.4226, 0.9063}, {-0.766, 0.6428}}};

// The largest offset that the target can reach on one side.
float escape(const Setup& setup, const Wave& wave, Point place, Point side) {
  const double ratio = wave.speed() / kTopSpeed, distance = length(place - wave.origin);
  double widest = kLeastEscape / ratio;
  for (const auto [along, across] : kEscapes) {
    const double driven = distance / (std::sqrt(ratio * ratio - across * across) - along);
    const Point met = inside(setup, place + (wave.bearing * along + side * across) * driven);
    widest = std::max(widest, dot(side, direction_of(met - wave.origin)));
  }
  return widest;
}

}  // namespace

Motion Motion::next(Point to, Point new_way, double new_speed, double turning, Point other) const {
  const double across = cross(direction_of(to - other), new_way) * new_speed;
  const int side = std::abs(across) < kLeastLateralSpeed ? direction : across > 0 ? 1 : -1;
  const double gain = std::abs(new_speed) - std::abs(speed);
  return {.place = to,
          .way = new_way,
          .speed = new_speed,
          .turn_rate = turning,
          .acceleration = gain,
          .lateral = across,
          .short_drift = short_drift + (across - short_drift) * (1 / kShortDriftTurns),
          .long_drift = long_drift + (across - long_drift) * (1 / kLongDriftTurns),
          .direction = side,
          .since_reversal = side == direction ? since_reversal + 1 : 0,
          .since_braking = gain < 0 ? 0 : since_braking + 1};
}

Wave Wave::towards(const Setup& setup, Point origin, const Motion& target, double power,
                   int fired_on) {
  const Point bearing = direction_of(target.place - origin);
  Wave wave{origin, bearing, Point{-bearing.y, bearing.x} * target.direction,
            bounded(power, kLeastPower, kMostPower), fired_on};
  wave.ahead = escape(setup, wave, target.place, wave.side);
  wave.behind = escape(setup, wave, target.place, wave.side * -1);
  return wave;
}

}  // namespace tank
