#pragma once

#include <array>
#include <numbers>

#include "core/action_space.h"
#include "tank/env/tracker.h"

namespace tank {

// Eight ways to drive, each 45 degrees to the left of the one before, and then a stop.
inline constexpr std::array kMoveNames{"toward",    "toward_left",  "left",
                                       "away_left", "away",         "away_right",
                                       "right",     "toward_right", "stop"};
inline constexpr int kWays = 8;
inline constexpr double kDiagonal = std::numbers::sqrt2 / 2;
inline constexpr std::array<Point, kWays> kWayTurns{{{1, 0},
                                                     {kDiagonal, kDiagonal},
                                                     {0, 1},
                                                     {-kDiagonal, kDiagonal},
                                                     {-1, 0},
                                                     {-kDiagonal, -kDiagonal},
                                                     {0, -1},
                                                     {kDiagonal, -kDiagonal}}};

enum class Aim { HeadOn, Linear, Circular, Drift };
inline constexpr std::array kAimNames{"head_on", "linear", "circular", "drift"};

// 0 holds fire.
inline constexpr std::array kPowers{0.0, 0.5, 1.0, 2.0, 3.0};

using Space = core::ActionSpace<core::Component{kMoveNames.size()},
                                core::Component{kAimNames.size()}, core::Component{kPowers.size()}>;

// Every action has a number, in which the power counts least.
inline constexpr int kPilotActions = kMoveNames.size() * kAimNames.size() * kPowers.size();
inline Space::Action pilot_action(int number) {
  constexpr int kShots = kPowers.size(), kAimed = kAimNames.size() * kShots;
  const auto part = [](int value) { return static_cast<std::uint16_t>(value); };
  return {part(number / kAimed), part(number % kAimed / kShots), part(number % kShots)};
}

inline void allow_legal(const Bot& self, Space::Mask& mask) {
  int bit = 0;
  while (bit < static_cast<int>(kMoveNames.size() + kAimNames.size())) mask.allow(bit++);
  for (const double power : kPowers) {
    if (power == 0 || (self.heat == 0 && self.energy > power)) mask.allow(bit);
    ++bit;
  }
}

// What moves and features are relative to: the target, or without one the arena's middle.
inline Point focus(const Tracker& tracker) {
  if (const Track* target = tracker.target()) return target->place;
  return {tracker.setup().width / 2.0, tracker.setup().height / 2.0};
}

}  // namespace tank
