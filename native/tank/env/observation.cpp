#include "tank/env/observation.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "tank/env/actions.h"

namespace tank {
namespace {

constexpr double kEnergyScale = 150;
constexpr double kLowEnergy = 20;
constexpr double kFar = 1000;
constexpr double kNear = 150;
constexpr double kWallInSight = 160;
constexpr double kRecentTurns = 8;
constexpr double kLongTurns = 40;
constexpr double kOffsetScale = 3 * kBotRadius;

// These avoid branches and divisions, which would be most of an observation's cost.
double at_least_zero(double value) { return (value + std::abs(value)) / 2; }
float scaled(double value, double scale = 1) { return static_cast<float>(value * (1 / scale)); }
// 1 at 0, and 0 from `scale` on.
float fading(double value, double scale) { return scaled(at_least_zero(scale - value), scale); }
float nearness(double distance) { return scaled(kNear, at_least_zero(distance) + kNear); }

// How far a bot can drive along `way`, and against it.
std::array<double, 2> room_along(const Setup& setup, Point place, Point way) {
  const auto room = [](double at, double step, double side) {
    constexpr double kLeastStep = 1e-9;
    const double per_step = 1 / (std::abs(step) + kLeastStep);
    const double to_middle = std::copysign(1.0, step) * (side / 2 - at);
    const double half = side / 2 - kBotRadius;
    return std::array{(half + to_middle) * per_step, (half - to_middle) * per_step};
  };
  const auto x = room(place.x, way.x, setup.width), y = room(place.y, way.y, setup.height);
  return {std::min(x[0], y[0]), std::min(x[1], y[1])};
}

Observation::Own own_features(const Tracker& tracker, Point line, Point way) {
  const Bot& self = tracker.self();
  const auto recent = [&](int turn) {
    return turn == 0 ? 0 : fading(tracker.turn() - turn, kRecentTurns);
  };
  const double along = dot(line, way), across = cross(line, way);
  const int quiet = tracker.turn() - std::max(tracker.hit_on(), tracker.scored_on());
  return {.energy = scaled(self.energy, kEnergyScale),
          .low_energy = fading(self.energy, kLowEnergy),
          .heat = scaled(self.heat, gun_heat(kMostPower)),
          .gun_cool = scaled(self.heat == 0),
          .speed_toward = scaled(along * self.speed, kTopSpeed),
          .speed_left = scaled(across * self.speed, kTopSpeed),
          // Of twice the angle, since either end of the bot can lead.
          .axis_cos = scaled(along * along - across * across),
          .axis_sin = scaled(2 * along * across),
          .gun_off = scaled(1 - dot(line, unit(self.gun_heading))),
          .enemies = scaled(tracker.enemies() - 1.0, kWays),
          .just_hit = recent(tracker.hit_on()),
          .just_scored = recent(tracker.scored_on()),
          .just_crashed = recent(tracker.crashed_on()),
          .quiet = scaled(quiet, tracker.setup().inactivity_turns + 1.0),
          .damage_lead = scaled(tracker.tally().dealt - tracker.tally().taken, kStartEnergy)};
}

Observation::Target target_features(const Tracker& tracker, const Track& target, Point line,
                                    double distance) {
  const Setup& setup = tracker.setup();
  const double forward = std::copysign(1.0, target.speed + 0.0);
  const Point velocity = target.velocity(), travel = target.way * forward;
  const auto [x, y] = target.place;
  const double to_wall = std::min({x, y, setup.width - x, setup.height - y}) - kBotRadius;
  return {.known = 1,
          .age = scaled(tracker.turn() - target.seen_on, kRecentTurns),
          .distance = scaled(distance, kFar),
          .nearness = nearness(distance - 2 * kBotRadius),
          .energy = scaled(target.energy, kEnergyScale),
          .low_energy = fading(target.energy, kLowEnergy),
          .speed = scaled(std::abs(target.speed), kTopSpeed),
          .speed_toward = scaled(dot(line, velocity), kTopSpeed),
          .speed_left = scaled(cross(line, velocity), kTopSpeed),
          .drift_speed = scaled(length(target.drift), kTopSpeed),
          .drift_toward = scaled(dot(line, target.drift), kTopSpeed),
          .drift_left = scaled(cross(line, target.drift), kTopSpeed),
          .turning = scaled(std::abs(target.turn_rate), kBodyRate),
          .acceleration = scaled(target.acceleration * forward, kBraking),
          .steady = scaled(tracker.turn() - target.steady_since, kLongTurns),
          .facing = scaled(-dot(line, target.way)),
          .wall_ahead = fading(room_along(setup, target.place, travel)[0], 2 * kWallInSight),
          .wall_near = fading(to_wall, kOffsetScale),
          .since_shot = target.fired_on ? fading(tracker.turn() - target.fired_on, kLongTurns) : 0,
          .power = scaled(target.power, kMostPower)};
}

void threat_features(const Tracker& tracker, Point velocity, Observation& seen) {
  for (const Threat& threat : tracker.threats()) {
    const Point from = tracker.self().place - threat.start;
    const double turns =
        at_least_zero(length(from) - threat.flown(tracker.turn())) / bullet_speed(threat.power);
    const double offset = -cross(threat.way, from);
    Observation::Incoming incoming{
        .urgency = scaled(kRecentTurns, kRecentTurns + turns),
        .offset = scaled(offset, kOffsetScale),
        .in_line = fading(std::abs(offset), kOffsetScale),
        .offset_on_arrival = scaled(offset - cross(threat.way, velocity) * turns, kOffsetScale),
        .power = scaled(threat.power, kMostPower)};
    for (auto& listed : seen.threats) {
      if (incoming.urgency > listed.urgency) std::swap(incoming, listed);
    }
  }
}

}  // namespace

void observe(const Tracker& tracker, float* features) {
  const Bot& self = tracker.self();
  const Point apart = focus(tracker) - self.place, way = tracker.way();
  const double distance = length(apart);
  const Point line = distance > 0 ? apart * (1 / distance) : Point{1, 0};

  Observation seen{};
  seen.own = own_features(tracker, line, way);
  for (int move = 0; move < kWays / 2; ++move) {
    const auto room = room_along(tracker.setup(), self.place, rotated(line, kWayTurns[move]));
    seen.walls[move] = fading(room[0], kWallInSight);
    seen.walls[move + kWays / 2] = fading(room[1], kWallInSight);
  }
  if (const Track* target = tracker.target()) {
    seen.target = target_features(tracker, *target, line, distance);
  }
  threat_features(tracker, way * self.speed, seen);
  const int others = std::min<int>(tracker.tracks().size() - 1, seen.others.size());
  for (int index = 0; index < others; ++index) {
    const Track& other = tracker.tracks()[index + 1];
    const Point off = other.place - self.place;
    const double far = std::max(length(off), 1.0);
    seen.others[index] = {nearness(far - 2 * kBotRadius), scaled(dot(line, off), far),
                          scaled(cross(line, off), far), scaled(other.energy, kEnergyScale)};
  }
  std::memcpy(features, &seen, sizeof(seen));
  // In this order a NaN, which only a server's nonsense could cause, becomes -1.
  for (int index = 0; index < kFeatureCount; ++index) {
    const float raised = features[index] > -1.0f ? features[index] : -1.0f;
    features[index] = raised < 1.0f ? raised : 1.0f;
  }
}

std::vector<std::string> feature_names() {
  std::vector<std::string> names;
  std::string group;
  const Observation shape{};
#define TANK_NAME(name) names.push_back(group + "." #name);
  group = "own";
  TANK_OWN_FEATURES(TANK_NAME)
  for (int move = 0; move < kWays; ++move) names.push_back(std::string("wall.") + kMoveNames[move]);
  group = "target";
  TANK_TARGET_FEATURES(TANK_NAME)
  for (std::size_t index = 1; index <= shape.threats.size(); ++index) {
    group = "threat" + std::to_string(index);
    TANK_THREAT_FEATURES(TANK_NAME)
  }
  for (std::size_t index = 1; index <= shape.others.size(); ++index) {
    group = "other" + std::to_string(index);
    TANK_OTHER_FEATURES(TANK_NAME)
  }
#undef TANK_NAME
  return names;
}

}  // namespace tank
