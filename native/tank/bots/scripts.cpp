#include "tank/bots/scripts.h"

#include <algorithm>
#include <cmath>

namespace tank {
namespace {

Wait drive(Cockpit& bot, double distance) { return bot.drive(distance), Wait::Arrival; }
Wait turn(Cockpit& bot, double degrees) { return bot.turn(degrees), Wait::BodyTurn; }
Wait turn_gun(Cockpit& bot, double degrees) { return bot.turn_gun(degrees), Wait::GunTurn; }
Wait fire(Cockpit& bot, double power) { return bot.fire(power), Wait::OneTurn; }
Wait rescan(Cockpit& bot) { return bot.rescan(), Wait::OneTurn; }
// For a step that has nothing to do this time.
constexpr Wait kSkip = Wait::Nothing;

double distance_to(const Cockpit& bot, const Cue& cue) {
  return length(cue.place - bot.self().place);
}

template <int Power>
Wait fire_once(Cockpit& bot, Cue&, int step) {
  return step == 0 ? fire(bot, Power) : Wait::Finished;
}

// Drives round the edge with its gun facing inward.
namespace walls {

Wait start(Cockpit& bot, Cue&, int step) {
  if (step == 0) return turn(bot, -std::fmod(bot.self().heading, 90));
  if (step == 1) return drive(bot, bot.arena_side);
  bot.watchful = step < 4 || step % 2 == 0;
  if (step == 2) return turn_gun(bot, 90);
  return step % 2 == 0 ? drive(bot, bot.arena_side) : turn(bot, 90);
}

Wait scan(Cockpit& bot, Cue&, int step) {
  if (step == 0) return fire(bot, 2);
  return step == 1 && bot.watchful ? rescan(bot) : Wait::Finished;
}

Wait crash(Cockpit& bot, Cue& cue, int step) {
  if (step > 0) return Wait::Finished;
  return drive(bot, std::abs(bot.bearing_to(cue.place)) < 90 ? -100 : 100);
}

}  // namespace walls

// Circles, and fires in full at whatever its gun passes.
namespace spin {

Wait start(Cockpit& bot, Cue&, int) {
  bot.turn(-10'000);
  bot.limit_speed(5);
  return drive(bot, 10'000);
}

Wait crash(Cockpit& bot, Cue& cue, int step) {
  if (step == 0) return std::abs(bot.bearing_to(cue.place)) < 10 ? fire(bot, 3) : kSkip;
  return step == 1 && cue.rammed ? turn(bot, -10) : Wait::Finished;
}

}  // namespace spin

// Weaves at full speed, and reverses when it runs into anything.
namespace crazy {

constexpr double kFar = 40'000;

Wait start(Cockpit& bot, Cue&, int step) {
  constexpr std::array kArcs{90, -180, 180};
  if (step % 3 == 0) bot.drive((bot.way = 1) * kFar);
  return turn(bot, kArcs[step % 3]);
}

Wait reverse(Cockpit& bot, Cue& cue, int step) {
  if (step > 0 || (cue.trigger == Trigger::Crash && !cue.rammed)) return Wait::Finished;
  bot.way = -bot.way;
  bot.drive(bot.way * kFar);
  return Wait::OneTurn;
}

}  // namespace crazy

// Parks in a corner, and sweeps its gun over the arena.
namespace corners {

Wait start(Cockpit& bot, Cue&, int step) {
  constexpr int kStepsToPark = 5, kStepsInSweep = 30;
  bot.watchful = step > 0;
  if (step == 0) return turn(bot, relative(bot.corner - bot.self().heading));
  if (step == 1 || step == 3) return drive(bot, 5000);
  if (step == 2) return turn(bot, 90);
  if (step == 4) return turn_gun(bot, 90);
  return turn_gun(bot, (step - kStepsToPark) / kStepsInSweep % 2 == 0 ? 3 : -3);
}

Wait scan(Cockpit& bot, Cue& cue, int step) {
  if (step == 0) cue.noted = distance_to(bot, cue);
  if (step == 1) {
    return fire(bot, cue.noted > 200 || bot.self().energy < 15 ? 1 : cue.noted > 50 ? 2 : 3);
  }
  if (step > 3) return Wait::Finished;
  if (!bot.watchful) return kSkip;
  if (step == 0) bot.stop();
  if (step == 2) bot.rescan();
  if (step == 3) bot.resume();
  return Wait::OneTurn;
}

}  // namespace corners

// Drives into the first bot that it sees, and leaves the kill to the ram.
namespace ramfire {

Wait face(Cockpit& bot, const Cue& cue) {
  const double bearing = bot.bearing_to(cue.place);
  bot.way = bearing >= 0 ? 1 : -1;
  return turn(bot, bearing);
}

Wait start(Cockpit& bot, Cue&, int) { return turn(bot, -5 * bot.way); }

Wait scan(Cockpit& bot, Cue& cue, int step) {
  if (step == 0) return face(bot, cue);
  if (step == 1) return drive(bot, distance_to(bot, cue) + 5);
  return step == 2 ? rescan(bot) : Wait::Finished;
}

Wait crash(Cockpit& bot, Cue& cue, int step) {
  struct Shot {
    double above_energy, power;
  };
  constexpr std::array<Shot, 5> kShots{{{16, 3}, {10, 2}, {4, 1}, {2, 0.5}, {0.4, 0.1}}};
  if (step == 0) return face(bot, cue);
  if (step == 1) {
    for (const Shot& shot : kShots) {
      if (cue.energy > shot.above_energy) return fire(bot, shot.power);
    }
    return kSkip;
  }
  return step == 2 ? drive(bot, 40) : Wait::Finished;
}

}  // namespace ramfire

// Stands still, follows what it sees, and fires harder the better it is lined up.
namespace trackfire {

Wait start(Cockpit& bot, Cue&, int) { return turn_gun(bot, -10); }

Wait scan(Cockpit& bot, Cue& cue, int step) {
  if (step == 0) return turn_gun(bot, cue.noted = bot.gun_bearing_to(cue.place));
  if (step == 1) {
    const double power = std::min(3 - std::abs(cue.noted), bot.self().energy - 0.1);
    return power > 0 && bot.self().heat == 0 ? fire(bot, power) : kSkip;
  }
  return step == 2 ? rescan(bot) : Wait::Finished;
}

}  // namespace trackfire

}  // namespace

const std::array<Script, kSampleNames.size()> kScripts{{
    {walls::start, walls::scan, walls::crash, nullptr},
    {spin::start, fire_once<3>, spin::crash, nullptr},
    {crazy::start, fire_once<1>, crazy::reverse, crazy::reverse},
    {corners::start, corners::scan, nullptr, nullptr},
    {ramfire::start, ramfire::scan, ramfire::crash, nullptr},
    {trackfire::start, trackfire::scan, nullptr, nullptr},
}};

}  // namespace tank
