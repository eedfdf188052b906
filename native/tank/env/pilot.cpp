#include "tank/env/pilot.h"

#include <cmath>

namespace tank {
namespace {

// The gun starts to lead its target this many turns before it is cool.
constexpr double kTurnsToLineUp = 3;
constexpr int kLongestFlight = 120;
// How far past its target a locked radar swings, in degrees.
constexpr double kLockMargin = 15;
// In a melee the radar spins until the gun is this many turns from cool.
constexpr double kTurnsToLock = 6;

// Where a bullet that leaves `muzzle` after the next turn would meet the target.
Point meeting_place(const Tracker& tracker, const Track& target, Aim aim, Point muzzle,
                    double power) {
  if (aim == Aim::HeadOn) return target.place;
  Point velocity = aim == Aim::Drift ? target.drift : target.velocity();
  const Point curve = aim == Aim::Circular ? unit(target.turn_rate) : Point{1, 0};
  const Setup& setup = tracker.setup();
  const Point far_corner{setup.width - kBotRadius, setup.height - kBotRadius};
  Point place = target.place;
  // `age` is the bullet's, and it hits a step ahead of itself.
  for (int age = target.seen_on - tracker.turn(); age < kLongestFlight; ++age) {
    const Point next = place + velocity;
    const Point room = far_corner - next;
    if (std::min(next.x, next.y) < kBotRadius || std::min(room.x, room.y) < 0) {
      return inside(setup, next);
    }
    place = next;
    if (aim == Aim::Circular) velocity = rotated(velocity, curve);
    if (age > 0 && within(place, muzzle, bullet_speed(power) * (age + 1) + kBotRadius / 2)) break;
  }
  return place;
}

}  // namespace

void Pilot::order(const Space::Action& action, int turns) {
  move_ = action[0];
  aim_ = static_cast<Aim>(action[1]);
  ordered_to_fire_ = kPowers[action[2]] > 0;
  if (ordered_to_fire_) power_ = kPowers[action[2]];
  turns_left_ = turns;
  lined_up_ = false;
}

Intent Pilot::intent(const Tracker& tracker) {
  Intent intent = kFreeTurret;
  const double bearing = angle_of(focus(tracker) - tracker.self().place);
  steer(tracker, bearing, intent);
  shoot(tracker, bearing, intent);
  intent.radar_turn_rate = radar_rate(tracker, bearing, ordered_to_fire_);
  return intent;
}

// Whichever end of the bot is nearer to the way goes first.
void Pilot::steer(const Tracker& tracker, double bearing, Intent& intent) const {
  if (move_ == kWays) return;
  const double off = relative(bearing + move_ * (360.0 / kWays) - tracker.self().heading);
  const bool backwards = std::abs(off) > 90;
  intent.turn_rate = limited(backwards ? relative(off + 180) : off, kBodyRate);
  intent.target_speed = backwards ? -kTopSpeed : kTopSpeed;
}

// A bullet leaves before the gun turns, so a shot waits for its aim, or for the step's last turn.
void Pilot::shoot(const Tracker& tracker, double bearing, Intent& intent) {
  const Bot& self = tracker.self();
  if (turns_left_ > 0) --turns_left_;
  if (ordered_to_fire_ && (lined_up_ || turns_left_ == 0)) {
    intent.firepower = power_;
    ordered_to_fire_ = false;
  }
  const Track* target = tracker.target();
  if (target && self.heat <= kTurnsToLineUp * tracker.setup().gun_cooling) {
    const Point muzzle = self.place + tracker.way() * next_speed(self.speed, intent.target_speed);
    bearing = angle_of(meeting_place(tracker, *target, aim_, muzzle, power_) - muzzle);
  }
  const double off = relative(bearing - self.gun_heading);
  intent.gun_turn_rate = limited(off, kGunRate);
  lined_up_ = off == intent.gun_turn_rate;
}

double radar_rate(const Tracker& tracker, double bearing, bool ordered_to_fire) {
  const Bot& self = tracker.self();
  const Track* target = tracker.target();
  const double off = relative(bearing - self.radar_heading);
  const bool alone = tracker.enemies() <= 1;
  const bool about_to_fire =
      self.heat > 0 ? self.heat <= kTurnsToLock * tracker.setup().gun_cooling : ordered_to_fire;
  // A target that is not where the radar has just looked has to be found again.
  const bool lost = target && target->seen_on < tracker.turn() && std::abs(off) <= kLockMargin &&
                    std::abs(self.radar_sweep) < kRadarRate;
  if (target && !lost && (alone || about_to_fire)) {
    return limited(off + std::copysign(kLockMargin, off), kRadarRate);
  }
  return std::copysign(kRadarRate, self.radar_sweep);
}

}  // namespace tank
