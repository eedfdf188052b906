#pragma once

#include <array>

#include "tank/duel/scout.h"

// The guess factors at which a bot can fire, and what each would lead to.
namespace tank {

inline constexpr int kAims = 45;
constexpr float aim_factor(int aim) { return (aim - kAims / 2) / 20.0f; }

// clang-format off
#define TANK_AIM_FEATURES(F) \
  F(blend) F(cover) F(next_cover) F(factor) F(factor_squared) F(out_of_reach) F(late) F(log_of_best)
// clang-format on

struct AimFeatures {
  ByModel chance;  // that the bullet hits
#define TANK_FIELD(name) float name;
  TANK_AIM_FEATURES(TANK_FIELD)
#undef TANK_FIELD
};

// `log_of_best` is the logarithm of its blend over the best one, divided by this.
inline constexpr float kLogScale = 5;

// For the scout's sight. `refuge` is where the bot means to be when the enemy's next wave passes.
void foresee_aims(const Scout& scout, Point refuge, std::array<AimFeatures, kAims>& aims);

}  // namespace tank
