#include "tank/bots/driver.h"

#include <algorithm>
#include <cmath>

namespace tank {
namespace {

constexpr double kNearZero = 1e-5;
// From this far off, top speed leaves room to brake.
constexpr double kBrakingDistance = 20;

// The speed from which braking in full covers just this distance.
double speed_to_stop_in(double distance) {
  if (distance > kBrakingDistance) return kTopSpeed;
  const double turns = std::max(1.0, std::ceil((std::sqrt(4 * distance + 1) - 1) / 2));
  return (turns - 1) * kBraking + (distance - turns * (turns - 1)) / turns;
}

double distance_to_stop_from(double speed) {
  double distance = 0;
  for (speed -= kBraking; speed > 0; speed -= kBraking) distance += speed;
  return distance;
}

}  // namespace

void Driver::Swing::follow(double now) {
  const double moved = relative(now - heading);
  heading = now;
  left = std::abs(left) <= std::abs(moved) || std::abs(left - moved) < kNearZero ? 0 : left - moved;
}

void Driver::follow(const Tick& tick) {
  self_ = tick.self;
  for (const Event* event : tick.events) {
    if (event->kind == Event::Kind::Fired) intent_.firepower = 0;
    if (event->kind == Event::Kind::HitWall || event->rammed) distance_ = 0;
  }
  body_.follow(self_.heading);
  gun_.follow(self_.gun_heading);
  if (self_.energy == 0) {
    body_.left = gun_.left = distance_ = 0;
    return;
  }
  turn(body_.left);
  turn_gun(gun_.left);
  follow_distance();
}

void Driver::follow_distance() {
  const double speed = intent_.target_speed = speed_for(self_.speed, distance_);
  if (overshooting_ && std::abs(speed) < kNearZero) distance_ = 0;
  if (distance_ * speed >= 0) {
    overshooting_ = distance_to_stop_from(std::abs(speed)) > std::abs(distance_);
  }
  distance_ -= speed;
  intent_.target_speed = limited(speed, top_speed_);
}

double Driver::speed_for(double speed, double distance) const {
  if (distance < 0) return -speed_for(-speed, -distance);
  const double wanted = std::min(top_speed_, speed_to_stop_in(distance));
  if (speed >= 0) return std::clamp(wanted, speed - kBraking, speed + kAcceleration);
  // Rolling backwards: part of the turn goes to braking, and the rest to setting off.
  const double braking = std::min(-speed / kBraking, 1.0);
  return std::min(wanted, speed + (braking * kBraking + (1 - braking) * kAcceleration));
}

Intent Driver::take() {
  const Intent sent = intent_;
  intent_.rescan = false;
  return sent;
}

void Driver::drive(double distance) {
  distance_ = distance;
  intent_.target_speed = limited(speed_for(self_.speed, distance), top_speed_);
}

void Driver::fire(double power) {
  if (self_.heat == 0 && self_.energy >= power) intent_.firepower = power;
}

void Driver::stop() {
  paused_ = {intent_, body_, gun_, distance_};
  intent_.target_speed = intent_.turn_rate = intent_.gun_turn_rate = 0;
}

void Driver::resume() {
  intent_.target_speed = paused_.intent.target_speed;
  intent_.turn_rate = paused_.intent.turn_rate;
  intent_.gun_turn_rate = paused_.intent.gun_turn_rate;
  body_ = paused_.body;
  gun_ = paused_.gun;
  distance_ = paused_.distance;
}

}  // namespace tank
