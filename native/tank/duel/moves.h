#pragma once

#include <array>
#include <string>

#include "tank/duel/scout.h"

// The ways to drive until the next wave has passed, and what each would lead to.
namespace tank {

// A path circles the enemy at a slant and a speed, and bends along a wall. The first moves each
// follow a path, and the rest follow one part of the way and then stop.
inline constexpr int kPaths = 16, kStoppingPaths = 6, kStops = 5;
inline constexpr int kMoves = kPaths + kStoppingPaths * kStops;
inline constexpr int kCharge = kPaths - 2, kStop = kPaths - 1;
std::string move_name(int move);

// A move as it is being carried out.
struct Course {
  int path = kStop;
  Point centre{};
  int stops_on = 0;  // the first turn after which it stands still

  static Course of(const Scout& scout, int move);
  void steer(const Tracker& tracker, Intent& intent) const;
  // Where it leaves the bot when the next wave passes.
  Point end(const Scout& scout) const;
};

// clang-format off
#define TANK_MOVE_FEATURES(F) \
  F(blend) F(next_best) F(next_here) F(retreat) F(wall) F(off_centre) F(speed) F(onward)
// clang-format on

struct MoveFeatures {
  ByModel danger;  // the chance that the next wave's bullet hits
#define TANK_FIELD(name) float name;
  TANK_MOVE_FEATURES(TANK_FIELD)
#undef TANK_FIELD
};
// `retreat` is the gain in distance over this.
inline constexpr float kRetreatScale = 200;

void foresee_moves(const Scout& scout, std::array<MoveFeatures, kMoves>& moves);

}  // namespace tank
