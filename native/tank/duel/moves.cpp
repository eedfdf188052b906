#include "tank/duel/moves.h"

#include <bit>
#include <limits>

#include "core/vectorized.h"
#include "tank/env/actions.h"

namespace tank {
namespace {

// With no wave in the air a move is followed for so many turns, and never for more than the last.
constexpr int kIdleTurns = 10, kMostTurns = 40;
constexpr int kMostSteps = kMostTurns + kMostTurns / 3 + 2;
constexpr float kRadius = kBotRadius;
// A path bends where a stick of this length would come nearer to a wall than the margin.
constexpr float kStick = 125, kWallMargin = kRadius + 4;
constexpr float kWallInSight = 100;

struct Slant {
  const char* name;
  float around, away;  // the cosine and sine of its angle to the circle
  float speed;
};
// Each but the last two is a path to the left and one to the right.
constexpr std::array<Slant, kPaths / 2 + 1> kSlants{{
    {"closing", 0.9397f, -0.342f, 8},
    {"level", 0.9986f, 0.0523f, 8},
    {"opening", 0.9063f, 0.4226f, 8},
    {"fleeing", 0.5736f, 0.8192f, 8},
    {"at 2", 0.9848f, 0.1736f, 2},
    {"at 4", 0.9848f, 0.1736f, 4},
    {"at 6", 0.9848f, 0.1736f, 6},
    {"charge", 0, -1, 8},
    {"stop", 1, 0, 0},
}};

using ByPath = std::array<float, kPaths>;
struct Paths {
  ByPath orbit, around, away, speed, per_stick;
};

constexpr const Slant& slant_of(int path) { return kSlants[path == kStop ? kPaths / 2 : path / 2]; }

constexpr Paths kPathTable = [] {
  Paths paths{};
  for (int path = 0; path < kPaths; ++path) {
    paths.orbit[path] = path % 2 == 0 ? -1 : 1;  // 1 is counter-clockwise: to the bot's right
    paths.around[path] = slant_of(path).around;
    paths.away[path] = slant_of(path).away;
    paths.speed[path] = slant_of(path).speed;
    paths.per_stick[path] = path == kCharge ? 1 / kWallMargin : 1 / kStick;
  }
  return paths;
}();

constexpr int path_of(int move) { return move < kPaths ? move : (move - kPaths) / kStops; }

struct Ground {
  float width, height, centre_x, centre_y;

  Ground(const Setup& setup, Point centre)
      : width(setup.width), height(setup.height), centre_x(centre.x), centre_y(centre.y) {}
};

struct Body {
  float x, y, way_x, way_y, speed;
  float target_speed = 0, turn_sine = 0;  // the intent that led here

  static Body of(const Tracker& tracker) {
    const auto f = [](double value) { return static_cast<float>(value); };
    const Bot& self = tracker.self();
    return {f(self.place.x), f(self.place.y), f(tracker.way().x), f(tracker.way().y),
            f(self.speed)};
  }
};

// A choice by bits. The compiler makes branches of many plain ones, and then no vectors.
inline float pick(bool first, float a, float b) {
  const std::uint32_t mask = 0u - first;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(a) & mask) |
                              (std::bit_cast<std::uint32_t>(b) & ~mask));
}
inline float lesser(float a, float b) { return pick(a < b, a, b); }
inline float greater(float a, float b) { return pick(a > b, a, b); }

// Keeps the tip of the stick off two opposite walls, by turning `along` into `across`.
inline void bend(float at, float side, float per_stick, float orbit, float& along, float& across) {
  const float most = greater((side - kWallMargin - at) * per_stick, -1.0f);
  const float least = lesser((kWallMargin - at) * per_stick, 1.0f);
  const float kept = greater(lesser(along, most), least);
  const float rest = std::sqrt(greater(1 - kept * kept, 0.0f)) * pick(along > most, orbit, -orbit);
  across = pick(kept == along, across, rest);
  along = kept;
}

// One turn along a path, by the server's rules. It has no branch, so all paths are driven at once.
inline Body drive(const Ground& ground, int path, float cruise, Body body) {
  const float orbit = kPathTable.orbit[path], per_stick = kPathTable.per_stick[path];
  const float out_x = body.x - ground.centre_x, out_y = body.y - ground.centre_y;
  const float per_distance = 1 / std::sqrt(out_x * out_x + out_y * out_y + 1e-6f);
  const float around = kPathTable.around[path] * orbit, away = kPathTable.away[path];
  float wish_x = (out_x * away - out_y * around) * per_distance;
  float wish_y = (out_y * away + out_x * around) * per_distance;
  bend(body.x, ground.width, per_stick, orbit, wish_x, wish_y);
  bend(body.y, ground.height, per_stick, -orbit, wish_y, wish_x);
  bend(body.x, ground.width, per_stick, orbit, wish_x, wish_y);

  // Whichever end is nearer to the wish goes first. Stopping is quicker than braking into reverse.
  const float gear = pick(body.way_x * wish_x + body.way_y * wish_y < 0, -1, 1);
  const float pace = body.speed * gear, braking = kBraking, acceleration = kAcceleration;
  const float gained = pace + greater(lesser(cruise - pace, acceleration), -braking);
  const float speed = gear * pick(pace < 0, 1 + pace / braking, gained);
  const float x = body.x + body.way_x * speed, y = body.y + body.way_y * speed;
  const float clearance =
      lesser(lesser(x, ground.width - x), lesser(y, ground.height - y)) - kRadius;
  const bool stops = (cruise == 0) | (pace < -braking) | (clearance < 0.01f);

  const float kept = pick(stops, 0, speed);
  const float rate = (10 - 0.75f * std::abs(kept)) * (std::numbers::pi_v<float> / 180);
  const float most = rate - rate * rate * rate * (1.0f / 6);
  const float off = gear * (body.way_x * wish_y - body.way_y * wish_x);
  const float sine = greater(lesser(off, most), -most), square = sine * sine;
  const float cosine = 1 - square * (0.5f + square * 0.125f);
  return {pick(stops, body.x, x),
          pick(stops, body.y, y),
          body.way_x * cosine - body.way_y * sine,
          body.way_x * sine + body.way_y * cosine,
          kept,
          pick(stops, 0, gear * cruise),
          sine};
}

int turns_to_wave(const Scout& scout) {
  const Shot* wave = scout.threats()[0];
  if (wave == nullptr) return kIdleTurns;
  const double turns = wave->turns_to(scout.tracker().self().place, scout.tracker().turn());
  return static_cast<int>(bounded<double>(std::ceil(turns), 1, kMostTurns));
}

// The turns for which a move that stops is driven.
int turns_driven(int move, int turns) {
  const int share = (move - kPaths) % kStops + 1;
  return std::max((2 * share * (turns - 1) + kStops + 1) / (2 * (kStops + 1)), 1);
}

// Each move as the next wave passes it.
struct Ends {
  std::array<float, kMoves> x, y, speed_x, speed_y, turns, low, high;
};

void drive_all(const Scout& scout, Ends& ends) {
  const Tracker& tracker = scout.tracker();
  const Ground ground(tracker.setup(), focus(tracker));
  const Shot* threat = scout.threats()[0];
  const Wave wave = threat ? Wave(*threat) : Wave{};
  const float origin_x = wave.origin.x, origin_y = wave.origin.y;
  const float side_x = wave.side.x, side_y = wave.side.y;
  const int turns = turns_to_wave(scout), steps = threat ? turns + turns / 3 + 2 : turns;

  const Body start = Body::of(tracker);
  ByPath x, y, way_x, way_y, speed, low, high, met_x, met_y, met_speed_x, met_speed_y, met_on;
  for (int path = 0; path < kPaths; ++path) {
    x[path] = met_x[path] = start.x;
    y[path] = met_y[path] = start.y;
    way_x[path] = start.way_x;
    way_y[path] = start.way_y;
    speed[path] = start.speed;
    low[path] = 1;
    high[path] = -1;
    met_speed_x[path] = met_speed_y[path] = met_on[path] = 0;
  }
  std::array<ByPath, kMostSteps> trail_x, trail_y;
  for (int step = 0; step < steps; ++step) {
    const float inner = threat ? wave.radius(tracker.turn() + 1 + step) : -2 * kRadius;
    const float outer = inner + static_cast<float>(wave.speed());
    SPARRING_KEEP_LOOP
    for (int path = 0; path < kPaths; ++path) {
      const Body body = drive(ground, path, kPathTable.speed[path],
                              {x[path], y[path], way_x[path], way_y[path], speed[path]});
      trail_x[step][path] = x[path] = body.x;
      trail_y[step][path] = y[path] = body.y;
      way_x[path] = body.way_x;
      way_y[path] = body.way_y;
      speed[path] = body.speed;

      const float out_x = body.x - origin_x, out_y = body.y - origin_y;
      const float distance = greater(std::sqrt(out_x * out_x + out_y * out_y), kRadius);
      const float gap = greater(greater(inner - distance, distance - outer), 0.0f);
      const float half = std::sqrt(greater(kRadius * kRadius - gap * gap, 0.0f));
      const float across = out_x * side_x + out_y * side_y, per_distance = 1 / distance;
      low[path] = lesser(low[path], pick(half > 0, (across - half) * per_distance, 1));
      high[path] = greater(high[path], pick(half > 0, (across + half) * per_distance, -1));
      const float waits = pick(distance > inner, 1, 0);  // until the wave has passed
      met_x[path] += waits * (body.x - met_x[path]);
      met_y[path] += waits * (body.y - met_y[path]);
      met_speed_x[path] += waits * (body.way_x * body.speed - met_speed_x[path]);
      met_speed_y[path] += waits * (body.way_y * body.speed - met_speed_y[path]);
      met_on[path] += waits;
    }
  }

  for (int move = 0; move < kMoves; ++move) {
    const int path = path_of(move), step = move < kPaths ? 0 : turns_driven(move, turns) - 1;
    const bool drives_on = move < kPaths;
    ends.x[move] = drives_on ? met_x[path] : trail_x[step][path];
    ends.y[move] = drives_on ? met_y[path] : trail_y[step][path];
    ends.speed_x[move] = drives_on ? met_speed_x[path] : 0;
    ends.speed_y[move] = drives_on ? met_speed_y[path] : 0;
    ends.turns[move] = drives_on ? met_on[path] : turns;
    ends.low[move] = drives_on ? low[path] : 1;
    ends.high[move] = drives_on ? high[path] : -1;
  }
}

// Where the moves end on a wave.
struct Sightings {
  std::array<float, kMoves> offset, per_distance;

  Sightings(const Wave& wave, const Ends& ends) {
    const float origin_x = wave.origin.x, origin_y = wave.origin.y;
    const float side_x = wave.side.x, side_y = wave.side.y;
    for (int move = 0; move < kMoves; ++move) {
      const float x = ends.x[move] - origin_x, y = ends.y[move] - origin_y;
      per_distance[move] = 1 / std::max(std::sqrt(x * x + y * y), kRadius);
      offset[move] = (x * side_x + y * side_y) * per_distance[move];
    }
  }
};

void meet_first(const Shot& wave, const ByModel& weights, const Ends& ends,
                std::array<MoveFeatures, kMoves>& moves) {
  const Sightings seen(wave, ends);
  std::array<float, kMoves> low, high;
  for (int move = 0; move < kMoves; ++move) {
    const float half = kRadius * seen.per_distance[move];
    low[move] = wave.bin_at(std::min(ends.low[move], seen.offset[move] - half));
    high[move] = wave.bin_at(std::max(ends.high[move], seen.offset[move] + half));
  }
  const Chances chances = wave.chances();
  for (int move = 0; move < kMoves; ++move) {
    moves[move].danger = chances.between(low[move], high[move]);
    moves[move].blend = blend(moves[move].danger, weights);
  }
}

// The second wave is not driven out. Its danger is the least that lies within reach across it.
void meet_second(const Shot& wave, const Scout& scout, const Ends& ends,
                 std::array<MoveFeatures, kMoves>& moves) {
  constexpr float kAcross = 0.9f, kFineness = 30'000;
  const Tracker& tracker = scout.tracker();
  const Chances chances = wave.chances();
  const Span own = wave.span_of(tracker.self().place);
  const float half = (own.high - own.low) / 2;
  std::array<float, kBins> from, to;
  for (int bin = 0; bin < kBins; ++bin) {
    const float offset = wave.offset_at((bin + 0.5f) * (2 * kWidestFactor / kBins) - kWidestFactor);
    from[bin] = wave.bin_at(offset - half);
    to[bin] = wave.bin_at(offset + half);
  }
  std::array<std::int16_t, kBins> dangers;
  for (int bin = 0; bin < kBins; ++bin) {
    const float danger = blend(chances.between(from[bin], to[bin]), scout.enemy().trust.weights());
    dangers[bin] = static_cast<std::int16_t>(bounded(danger, 0.0f, 1.0f) * kFineness);
  }

  const Sightings seen(wave, ends);
  const float radius = wave.radius(tracker.turn() + 2), per_speed = 1 / wave.speed();
  const float side_x = wave.side.x, side_y = wave.side.y;
  std::array<std::int16_t, kMoves> here, low, high;
  for (int move = 0; move < kMoves; ++move) {
    const float offset = seen.offset[move], per_distance = seen.per_distance[move];
    const float turns = (1 / per_distance - radius) * per_speed - ends.turns[move];
    const float lateral = ends.speed_x[move] * side_x + ends.speed_y[move] * side_y;
    const float ahead = offset + reach_in(turns, lateral) * kAcross * per_distance;
    const float behind = offset - reach_in(turns, -lateral) * kAcross * per_distance;
    here[move] = static_cast<int>(wave.bin_at(offset));
    low[move] = static_cast<int>(wave.bin_at(std::max(behind, -kAcross * wave.behind)));
    high[move] = static_cast<int>(wave.bin_at(std::min(ahead, kAcross * wave.ahead)));
  }
  for (int move = 0; move < kMoves; ++move) {
    const std::int16_t staying = dangers[here[move]], first = low[move], last = high[move];
    std::int16_t least = staying;
    SPARRING_KEEP_LOOP
    for (std::int16_t bin = 0; bin < kBins; ++bin) {
      const std::int16_t out_of_reach = (bin < first) | (bin > last) ? 0x7FFF : 0;
      least = std::min<std::int16_t>(least, dangers[bin] | out_of_reach);
    }
    moves[move].next_best = least * (1 / kFineness);
    moves[move].next_here = staying * (1 / kFineness);
  }
}

void place_features(const Scout& scout, const Ends& ends, std::array<MoveFeatures, kMoves>& moves) {
  const Tracker& tracker = scout.tracker();
  const Ground ground(tracker.setup(), focus(tracker));
  const Point out = tracker.self().place - focus(tracker), line = direction_of(out);
  const float distance = length(out), start_x = tracker.self().place.x;
  const float start_y = tracker.self().place.y, direction = scout.own_motion().direction;
  const float side_x = -line.y * direction, side_y = line.x * direction;
  std::array<float, kMoves> retreat, wall, off_centre, speed, onward;
  for (int move = 0; move < kMoves; ++move) {
    const float x = ends.x[move], y = ends.y[move];
    const float out_x = x - ground.centre_x, out_y = y - ground.centre_y;
    const float room = std::min(std::min(x, ground.width - x), std::min(y, ground.height - y));
    const float wide = 2 * x / ground.width - 1, tall = 2 * y / ground.height - 1;
    const float speed_x = ends.speed_x[move], speed_y = ends.speed_y[move];
    retreat[move] = (std::sqrt(out_x * out_x + out_y * out_y) - distance) * (1 / kRetreatScale);
    wall[move] = std::max(1 - (room - kRadius) * (1 / kWallInSight), 0.0f);
    off_centre[move] = (wide * wide + tall * tall) / 2;
    speed[move] = std::sqrt(speed_x * speed_x + speed_y * speed_y) * (1.0f / 8);
    onward[move] = ((x - start_x) * side_x + (y - start_y) * side_y) * (1 / kRetreatScale);
  }
  for (int move = 0; move < kMoves; ++move) {
    moves[move] = {{},          0,           0, 0, retreat[move], wall[move], off_centre[move],
                   speed[move], onward[move]};
  }
}

}  // namespace

std::string move_name(int move) {
  const int path = path_of(move);
  if (path >= kCharge) return slant_of(path).name;
  const std::string name = std::string(path % 2 == 0 ? "left " : "right ") + slant_of(path).name;
  if (move < kPaths) return name;
  return name + " for " + std::to_string((move - kPaths) % kStops + 1) + "/" +
         std::to_string(kStops + 1);
}

Course Course::of(const Scout& scout, int move) {
  const Tracker& tracker = scout.tracker();
  const int stops_on = move < kPaths ? std::numeric_limits<int>::max()
                                     : tracker.turn() + turns_driven(move, turns_to_wave(scout));
  return {path_of(move), focus(tracker), stops_on};
}

void Course::steer(const Tracker& tracker, Intent& intent) const {
  const float cruise = tracker.turn() < stops_on ? kPathTable.speed[path] : 0;
  const Body body = drive({tracker.setup(), centre}, path, cruise, Body::of(tracker));
  const double sine = body.turn_sine;
  intent.target_speed = body.target_speed;
  intent.turn_rate = (sine + sine * sine * sine / 6) * (180 / std::numbers::pi);
}

Point Course::end(const Scout& scout) const {
  const Tracker& tracker = scout.tracker();
  const Ground ground(tracker.setup(), centre);
  Body body = Body::of(tracker);
  const int last = path == kStop ? 0 : std::min(tracker.turn() + turns_to_wave(scout), stops_on);
  for (int turn = tracker.turn(); turn < last; ++turn) {
    body = drive(ground, path, kPathTable.speed[path], body);
  }
  return {body.x, body.y};
}

void foresee_moves(const Scout& scout, std::array<MoveFeatures, kMoves>& moves) {
  core::vectorized([&] {
    const auto [first, second] = scout.threats();
    Ends ends;
    drive_all(scout, ends);
    place_features(scout, ends, moves);
    if (first) meet_first(*first, scout.enemy().trust.weights(), ends, moves);
    if (second) meet_second(*second, scout, ends, moves);
  });
}

}  // namespace tank
