#include "tank/duel/duelist.h"

#include <utility>

#include "tank/env/pilot.h"

namespace tank {
namespace {

// Up close the enemy's place goes stale fast, so a move lasts a turn for so much distance at most.
constexpr double kDistancePerTurn = 40;

}  // namespace

void Duelist::begin_battle(int turns_per_step) {
  turns_per_step_ = turns_per_step;
  round_ = 0;
  scout_.begin_battle();
}

void Duelist::begin_round(const Setup& setup) {
  ++round_;
  scout_.begin_round(setup);
  stand_by(0);
}

void Duelist::stand_by(int turns) {
  move_due_ = shot_due_ = lined_up_ = false;
  next_move_on_ = next_shot_on_ = surfed_ = 0;
  wakes_on_ = scout_.tracker().turn() + turns;
  course_ = {};
  power_ = 0;
}

int Duelist::threat_key() const {
  const auto [first, second] = scout_.threats();
  return first ? (second ? 1 : -1) * first->fired_on : 0;
}

void Duelist::see(const Tick& tick, Pages pages) {
  scout_.see(tick, pages);
  if (tick.turn < wakes_on_) return;
  const Tracker& tracker = scout_.tracker();
  move_due_ = tick.turn >= next_move_on_ || threat_key() != surfed_;
  // A bullet leaves before the gun turns, so a shot is aimed a turn before the gun is cool.
  shot_due_ = tracker.target() && power_ == 0 && tick.turn >= next_shot_on_ &&
              tick.self.heat <= tracker.setup().gun_cooling && tick.self.energy > kLeastPower;
  if (shot_due_) scout_.take_sight(pages);
}

void Duelist::allow_legal(Space::Mask& mask) const {
  const bool shoots = due() == Decision::Shot;
  for (int move = 0; move < (shoots ? 1 : kMoves); ++move) mask.allow(move);
  for (int aim = 0; aim < (shoots ? kAims : 1); ++aim) mask.allow(kMoves + aim);
  int bit = kMoves + kAims;
  for (const double power : kPowers) {
    if (power == 0 || (shoots && scout_.tracker().self().energy > power)) mask.allow(bit);
    ++bit;
  }
}

Point Duelist::aim_of(const Space::Action& action) const {
  const Tracker& tracker = scout_.tracker();
  const double distance = length(focus(tracker) - tracker.self().place);
  const Wave wave = scout_.sight_for(kPowers[action[2]]);
  return wave.origin + wave.way_at(wave.offset_at(aim_factor(action[1]))) * distance;
}

void Duelist::order(const Space::Action& action) {
  const Tracker& tracker = scout_.tracker();
  if (move_due_) {
    const double distance = length(focus(tracker) - tracker.self().place);
    const double lasts = bounded<double>(distance / kDistancePerTurn, 2, turns_per_step_);
    course_ = Course::of(scout_, action[0]);
    next_move_on_ = tracker.turn() + static_cast<int>(lasts);
    surfed_ = threat_key();
    move_due_ = false;
  } else if (shot_due_) {
    power_ = kPowers[action[2]];
    aim_ = aim_of(action);
    next_shot_on_ = power_ == 0 ? tracker.turn() + turns_per_step_ : 0;
    shot_due_ = lined_up_ = false;
  }
}

Intent Duelist::intent() {
  const Tracker& tracker = scout_.tracker();
  const Bot& self = tracker.self();
  Intent intent = kFreeTurret;
  course_.steer(tracker, intent);
  const double bearing = angle_of(focus(tracker) - self.place);
  intent.radar_turn_rate = radar_rate(tracker, bearing, power_ > 0);
  if (lined_up_ && self.heat == 0) intent.firepower = std::exchange(power_, 0);

  const Point muzzle = self.place + tracker.way() * next_speed(self.speed, intent.target_speed);
  const double off = relative((power_ > 0 ? angle_of(aim_ - muzzle) : bearing) - self.gun_heading);
  intent.gun_turn_rate = limited(off, kGunRate);
  lined_up_ = power_ > 0 && off == intent.gun_turn_rate;
  return intent;
}

void Duelist::change_sides(const Tracker& tracker, bool decides, core::Random& random) {
  scout_.change_sides(tracker, random);
  stand_by(0);
  // It keeps going the way that it was, until it decides.
  const Motion& motion = scout_.own_motion();
  constexpr int kLeftLevel = 2;
  course_ = Course::of(scout_, motion.speed == 0 ? kStop : kLeftLevel + (motion.direction > 0));
  move_due_ = decides;
}

}  // namespace tank
