#pragma once

#include <string>
#include <vector>

#include "tank/duel/duelist.h"
#include "tank/env/observation.h"

namespace tank {

// Every feature is from -1 to 1. docs/reference/tank.md has their scales.
// clang-format off
#define TANK_BATTLE_FEATURES(F) \
  F(shooting) F(experience) F(lead) F(close_lead) F(lead_share) F(score_if_last) F(disabled) \
  F(danger) F(next_danger) F(best_chance) F(expected_damage)
#define TANK_GUN_FEATURES(F) \
  F(hit_rate) F(recent_hit_rate) F(skill) F(damage) F(power) F(silence) F(root_energy)
#define TANK_WAVE_FEATURES(F) \
  F(urgency) F(power)
#define TANK_BULLET_FEATURES(F) \
  F(urgency) F(power) F(chance)
// clang-format on

// The observation of tank/Duel-v1.
struct View {
#define TANK_FIELD(name) float name;
  Observation::Own own;
  decltype(Observation::walls) walls;
  Observation::Target target;
  struct Battle {
    TANK_BATTLE_FEATURES(TANK_FIELD)
  } battle;
  struct GunView {
    TANK_GUN_FEATURES(TANK_FIELD)
    ByModel trust;
  };
  std::array<GunView, 2> guns;  // its own, and the enemy's
  struct Incoming {
    TANK_WAVE_FEATURES(TANK_FIELD)
  };
  std::array<Incoming, 2> waves;
  struct Outgoing {
    TANK_BULLET_FEATURES(TANK_FIELD)
  };
  std::array<Outgoing, 3> bullets;  // the oldest first
#undef TANK_FIELD
};

// After the View comes a table with a row for each move, or for each aim where a shot is due.
inline constexpr int kViewFeatures = sizeof(View) / sizeof(float);
inline constexpr int kOptionFeatures = sizeof(MoveFeatures) / sizeof(float);
inline constexpr int kDuelFeatures = kViewFeatures + kMoves * kOptionFeatures;
static_assert(sizeof(AimFeatures) == sizeof(MoveFeatures) && kAims <= kMoves);

// The one encoder, for the env and the live bot. It fills kDuelFeatures features.
void observe(const Duelist& duelist, float* features);
std::vector<std::string> view_names();
// The table's columns for that decision.
std::vector<std::string> option_names(Duelist::Decision decision);

}  // namespace tank
