#pragma once

#include <array>
#include <string>
#include <vector>

#include "tank/env/tracker.h"

namespace tank {

// Every feature is from -1 to 1. `toward` and `left` are along and across the line to the target.
// docs/reference/tank.md has their scales.
// clang-format off
#define TANK_OWN_FEATURES(F) \
  F(energy) F(low_energy) F(heat) F(gun_cool) F(speed_toward) F(speed_left) F(axis_cos) \
  F(axis_sin) F(gun_off) F(enemies) F(just_hit) F(just_scored) F(just_crashed) F(quiet) \
  F(damage_lead)
#define TANK_TARGET_FEATURES(F) \
  F(known) F(age) F(distance) F(nearness) F(energy) F(low_energy) F(speed) F(speed_toward) \
  F(speed_left) F(drift_speed) F(drift_toward) F(drift_left) F(turning) F(acceleration) \
  F(steady) F(facing) F(wall_ahead) F(wall_near) F(since_shot) F(power)
#define TANK_THREAT_FEATURES(F) \
  F(urgency) F(offset) F(in_line) F(offset_on_arrival) F(power)
#define TANK_OTHER_FEATURES(F) \
  F(nearness) F(toward) F(left) F(energy)
// clang-format on

struct Observation {
#define TANK_FIELD(name) float name;
  struct Own {
    TANK_OWN_FEATURES(TANK_FIELD)
  } own;
  std::array<float, 8> walls;  // how near the wall is on each way to drive
  struct Target {
    TANK_TARGET_FEATURES(TANK_FIELD)
  } target;
  struct Incoming {
    TANK_THREAT_FEATURES(TANK_FIELD)
  };
  std::array<Incoming, 3> threats;  // the soonest first
  struct Other {
    TANK_OTHER_FEATURES(TANK_FIELD)
  };
  std::array<Other, 2> others;  // the nearest first
#undef TANK_FIELD
};

inline constexpr int kFeatureCount = sizeof(Observation) / sizeof(float);

// The one encoder, for the envs and the live bot. It fills kFeatureCount features.
void observe(const Tracker& tracker, float* features);
std::vector<std::string> feature_names();

}  // namespace tank
