#pragma once

#include "tank/env/actions.h"
#include "tank/env/tracker.h"

namespace tank {

// The gun and the radar each turn on their own, and the server does not aim.
inline constexpr Intent kFreeTurret{.adjust_gun_for_body = true,
                                    .adjust_radar_for_body = true,
                                    .adjust_radar_for_gun = true,
                                    .rescan = true,
                                    .fire_assist = false};

// Finds the target, whose `bearing` it is given, and locks on.
double radar_rate(const Tracker& tracker, double bearing, bool ordered_to_fire);

// Carries out a policy's action over the turns of a step. The envs and the live bot both use it.
class Pilot {
 public:
  static constexpr int kTurnsPerStep = 4;  // unless an env is given another number

  void order(const Space::Action& action, int turns);
  // Call it once a turn.
  Intent intent(const Tracker& tracker);

 private:
  void steer(const Tracker& tracker, double bearing, Intent& intent) const;
  void shoot(const Tracker& tracker, double bearing, Intent& intent);

  int move_ = kWays;
  Aim aim_ = Aim::HeadOn;
  double power_ = kMostPower;  // of the shot that is ordered, or else of the last one
  int turns_left_ = 0;
  bool ordered_to_fire_ = false;
  bool lined_up_ = false;
};

}  // namespace tank
