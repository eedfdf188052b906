#pragma once

#include <algorithm>
#include <cmath>

#include "tank/rules/geometry.h"

// The numbers of Robocode Tank Royale's server 1.1.0 (github.com/robocode-dev/tank-royale).
namespace tank {

inline constexpr double kBotRadius = 18;
inline constexpr double kStartEnergy = 100;
inline constexpr double kDroidEnergy = 120;
inline constexpr double kStartHeat = 3;
inline constexpr double kTopSpeed = 8;
inline constexpr double kAcceleration = 1;
inline constexpr double kBraking = 2;
inline constexpr double kBodyRate = 10;
inline constexpr double kGunRate = 20;
inline constexpr double kRadarRate = 45;
inline constexpr double kRadarRange = 1200;
inline constexpr double kLeastPower = 0.1;
inline constexpr double kMostPower = 3;
inline constexpr double kRamDamage = 0.6;
inline constexpr double kInactivityDamage = 0.1;
inline constexpr double kLeastEnabledEnergy = 1e-6;

struct Setup {
  static constexpr int kLeastSide = 400;
  static constexpr int kMostSide = 5000;
  static constexpr double kLeastCooling = 0.1;
  static constexpr double kMostCooling = 3;

  int width = 800;
  int height = 600;
  double gun_cooling = 0.1;
  int inactivity_turns = 450;
};

inline double body_rate(double speed) {
  return kBodyRate - 0.75 * std::min(std::abs(speed), kTopSpeed);
}
inline double wall_damage(double speed) { return std::max(std::abs(speed) / 2 - 1, 0.0); }
constexpr double bullet_speed(double power) { return 20 - 3 * power; }
inline double bullet_damage(double power) { return 4 * power + std::max(2 * (power - 1), 0.0); }
inline double hit_refund(double power) { return 3 * power; }
inline double gun_heat(double power) { return 1 + power / 5; }

inline double next_speed(double speed, double target) {
  if (speed < 0) return -next_speed(-speed, -target);
  if (speed == 0) return limited(target, kAcceleration);
  // The server's prose says that a bot brakes by 2 a turn, but these two cases are what it does.
  if (target == 0) return 0;
  if (target < 0) return speed / kBraking - 1;
  return std::min(speed + std::clamp(target - speed, -kBraking, kAcceleration), kTopSpeed);
}

// Where a bot's centre can be that is nearest to `place`.
inline Point inside(const Setup& setup, Point place) {
  return {std::clamp(place.x, kBotRadius, setup.width - kBotRadius),
          std::clamp(place.y, kBotRadius, setup.height - kBotRadius)};
}

}  // namespace tank
