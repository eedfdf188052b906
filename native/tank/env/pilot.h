#pragma once

#include "tank/env/actions.h"
#include "tank/env/tracker.h"

namespace tank {

// Carries out a policy's action over the turns of a step. The envs and the live bot both use it.
class Pilot {
 public:
  void order(const Space::Action& action, int turns);
  // Call it once a turn.
  Intent intent(const Tracker& tracker);

 private:
  void steer(const Tracker& tracker, double bearing, Intent& intent) const;
  void shoot(const Tracker& tracker, double bearing, Intent& intent);
  void sweep(const Tracker& tracker, double bearing, Intent& intent) const;

  int move_ = kWays;
  Aim aim_ = Aim::HeadOn;
  double power_ = kMostPower;  // of the shot that is ordered, or else of the last one
  int turns_left_ = 0;
  bool ordered_to_fire_ = false;
  bool lined_up_ = false;
};

}  // namespace tank
