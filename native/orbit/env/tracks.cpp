#include "orbit/env/tracks.h"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "core/vectorized.h"
#include "orbit/rules/rules.h"

namespace orbit::env {
namespace {

// Far more than single precision can be wrong by: an aim keeps this clear of every rim.
constexpr float kMargin = 0.01f;
// How far from its middle a half-hidden target is aimed at, as a share of its radius.
constexpr float kSideShot = 0.8f;
constexpr float kGap = static_cast<float>(kLaunchGap);
constexpr float kEdge = static_cast<float>(kCentre);

// The planets or turns that one pass of a vector loop takes.
constexpr int kBlock = 16;

constexpr auto kBits = [] {
  Lanes<std::uint64_t> bits{};
  for (int planet = 0; planet < kLanes; ++planet) bits[planet] = std::uint64_t{1} << planet;
  return bits;
}();

// Those of the first `count` planets that pass a test, which must be safe to ask of any lane.
template <class Test>
PlanetSet planets_where(int count, const Test& test) {
  std::uint64_t bits = 0;
  for (int planet = 0; planet < kLanes; ++planet) bits |= test(planet) ? kBits[planet] : 0;
  return {bits & (kBits[count] - 1)};
}

float centred(double coordinate) { return static_cast<float>(coordinate - kCentre); }

float length(float x, float y) { return std::sqrt(x * x + y * y); }

// The turn in which a flight has gone `distance`.
int turn_at(float distance, float speed) {
  return static_cast<int>(std::clamp(distance / speed + 1, 1.0f, float{kNever}));
}

// Whether a fleet could have gone as far as a point by a turn.
bool reaches(float x, float y, float head_start, float speed, int turn) {
  const float reach = head_start + speed * static_cast<float>(turn);
  return x * x + y * y <= reach * reach;
}

// The turn in which a flight enters a disc that stands still.
int turn_in_disc(const Flight& flight, float x, float y, float radius) {
  const float along = (x - flight.x) * flight.dx + (y - flight.y) * flight.dy;
  const float across = (x - flight.x) * flight.dy - (y - flight.y) * flight.dx;
  if (along <= 0 || std::abs(across) >= radius) return kNever;
  return turn_at(along - std::sqrt(radius * radius - across * across), flight.speed);
}

// The first turn after `From`, up to `To`, in which a flight touches a disc that moves.
template <int From, int To>
int turn_in_moving_disc(const Flight& flight, const ByTurn<float>& xs, const ByTurn<float>& ys,
                        float radius) {
  const float move_x = flight.dx * flight.speed, move_y = flight.dy * flight.speed;
  int first = kNever;
  SPARRING_KEEP_LOOP
  for (int turn = From; turn < To; ++turn) {
    const float gap_x = flight.x + move_x * static_cast<float>(turn) - xs[turn];
    const float gap_y = flight.y + move_y * static_cast<float>(turn) - ys[turn];
    const float drift_x = move_x - (xs[turn + 1] - xs[turn]);
    const float drift_y = move_y - (ys[turn + 1] - ys[turn]);
    // Outside the planet at the turn's start by `outside`, the gap's square changes by
    // `closing` and `drift` as a parabola. It touches at the turn's end, or at its low point.
    const float outside = gap_x * gap_x + gap_y * gap_y - radius * radius;
    const float closing = -(gap_x * drift_x + gap_y * drift_y);
    const float drift = drift_x * drift_x + drift_y * drift_y;
    const bool touches =
        (outside + drift <= 2 * closing) |
        ((closing > 0) & (closing < drift) & (outside * drift <= closing * closing));
    first = std::min(first, touches ? turn + 1 : kNever);
  }
  return first;
}

int turn_in_sun(const Flight& flight, float margin) {
  return turn_in_disc(flight, 0, 0, static_cast<float>(kSunRadius) + margin);
}

int turn_off_board(const Flight& flight) {
  const auto leaves = [&](float at, float heading) {
    if (heading == 0) return kNever;
    return turn_at((std::copysign(kEdge, heading) - at) / heading, flight.speed);
  };
  return std::min(leaves(flight.x, flight.dx), leaves(flight.y, flight.dy));
}

}  // namespace

Launch launch_at(const State& state, int source, int target, const Aim& aim, int ships) {
  Point heading{aim.flight.dx, aim.flight.dy};
  if (const Planet& planet = state.planets[target];
      planet.motion == Motion::Still && !aim.at_side) {
    // In full precision, so that such a launch is to the bit that of the official `starter`.
    const Point from = state.planets[source].at;
    heading = {planet.at.x - from.x, planet.at.y - from.y};
  }
  return {source, std::atan2(heading.y, heading.x), ships};
}

Spin::Spin(double angular_velocity) {
  for (int turn = 0; turn <= kHorizon; ++turn) {
    cos[turn] = static_cast<float>(std::cos(angular_velocity * (turn - 1)));
    sin[turn] = static_cast<float>(std::sin(angular_velocity * (turn - 1)));
  }
}

void Tracks::look(const State& state, const Spin& spin) {
  count_ = state.planets.size();
  core::vectorized([&] {
    follow_orbits(state, spin);
    if (state.has_comets()) follow_comets(state);
  });
}

void Tracks::follow_orbits(const State& state, const Spin& spin) {
  const ByTurn<float> cos = spin.cos, sin = spin.sin;
  const auto turned = [&](float x, float y, int turn) {
    return std::pair(x * cos[turn] - y * sin[turn], x * sin[turn] + y * cos[turn]);
  };
  Lanes<float> next_x{}, next_y{};
  Lanes<int> orbits{};
  first_mover_ = state.first_comet();
  lasts_.fill(kHorizon);
  pace_ = {};
  for (int id = 0; id < count_; ++id) {
    const Planet& planet = state.planets[id];
    radius_[id] = static_cast<float>(planet.radius);
    x_[0][id] = centred(planet.at.x);
    y_[0][id] = centred(planet.at.y);
    if (planet.motion != Motion::Orbit) continue;
    const Point next = position_after(state, id, 1);
    const float x = next_x[id] = centred(next.x), y = next_y[id] = centred(next.y);
    orbits[id] = true;
    first_mover_ = std::min(first_mover_, id);
    pace_[id] = static_cast<float>(planet.orbit_radius * std::abs(state.angular_velocity));
    Path path;
    path.x[0] = x_[0][id];
    path.y[0] = y_[0][id];
    for (int turn = 1; turn <= kHorizon; ++turn) {
      std::tie(path.x[turn], path.y[turn]) = turned(x, y, turn);
    }
    paths_[id] = path;
  }
  const Lanes<float> now_x = x_[0], now_y = y_[0];
  for (int turn = 1; turn <= kHorizon; ++turn) {
    for (int id = 0; id < kLanes; ++id) {
      const auto [x, y] = turned(next_x[id], next_y[id], turn);
      const float still_x = now_x[id], still_y = now_y[id];
      x_[turn][id] = orbits[id] ? x : still_x;
      y_[turn][id] = orbits[id] ? y : still_y;
    }
  }
}

void Tracks::follow_comets(const State& state) {
  for (int id = state.first_comet(); id < count_; ++id) {
    Path& path = paths_[id];
    lasts_[id] = std::min(comet_ticks_left(state), kHorizon);
    for (int turn = 0; turn <= kHorizon; ++turn) {
      const Point at = turn == 0 ? state.planets[id].at : comet_after(state, id, turn);
      path.x[turn] = x_[turn][id] = centred(at.x);
      path.y[turn] = y_[turn][id] = centred(at.y);
    }
    float longest = 0;
    for (int turn = 1; turn <= kHorizon; ++turn) {
      const float across = path.x[turn] - path.x[turn - 1], down = path.y[turn] - path.y[turn - 1];
      longest = std::max(longest, across * across + down * down);
    }
    pace_[id] = std::sqrt(longest);
  }
}

float Tracks::head_start(int source, int target) const {
  return radius_[source] + kGap + radius_[target] - kMargin;
}

int Tracks::turns_between(int source, int target, float speed) const {
  const float start = head_start(source, target);
  if (pace_[target] == 0) return turn_at(distance(source, target, 0) - start, speed);
  return core::vectorized([&] {
    const Path& path = paths_[target];
    const float from_x = x(source, 0), from_y = y(source, 0);
    int first = kNever;
    for (int turn = 1; turn <= kHorizon; ++turn) {
      const bool there = reaches(path.x[turn] - from_x, path.y[turn] - from_y, start, speed, turn);
      first = std::min(first, there ? turn : kNever);
    }
    return first <= lasts_[target] ? first : kNever;
  });
}

PlanetSet Tracks::turns_from(int source, float speed, Lanes<std::uint8_t>& turns) const {
  return core::vectorized([&, source, speed] {
    const float from_x = x(source, 0), from_y = y(source, 0);
    Lanes<int> found;
    for (int target = 0; target < kLanes; ++target) {
      found[target] = turn_at(distance(source, target, 0) - head_start(source, target), speed);
    }
    for (int next = first_mover_; next < count_; next += kBlock) {
      const int block = std::min(next, kLanes - kBlock);
      SPARRING_KEEP_LOOP
      for (int lane = 0; lane < kBlock; ++lane) {
        const int target = block + lane, still = found[target];
        const float start = head_start(source, target);
        int first = kNever;
        SPARRING_UNROLL_LOOP
        for (int turn = kHorizon; turn > 0; --turn) {
          const float to_x = x(target, turn) - from_x, to_y = y(target, turn) - from_y;
          first = reaches(to_x, to_y, start, speed, turn) ? turn : first;
        }
        first = first <= lasts_[target] ? first : kNever;
        found[target] = pace_[target] == 0 ? still : first;
      }
    }
    PlanetSet reached = planets_where(count_, [&](int target) { return found[target] != kNever; });
    for (int target = 0; target < kLanes; ++target) {
      turns[target] = static_cast<std::uint8_t>(found[target]);
    }
    turns[source] = kNever;
    return reached - PlanetSet{kBits[source]};
  });
}

Flight Tracks::leaving(int source, float to_x, float to_y, float speed) const {
  const float from_x = x(source, 0), from_y = y(source, 0);
  const float scale = 1 / std::max(length(to_x - from_x, to_y - from_y), kMargin);
  const float dx = (to_x - from_x) * scale, dy = (to_y - from_y) * scale;
  const float offset = radius_[source] + kGap;
  return {from_x + dx * offset, from_y + dy * offset, dx, dy, speed};
}

Aim Tracks::aim(int source, int target, float speed, int turns) const {
  if (turns == kNever) return {};
  return core::vectorized([&] { return aim_at(source, target, speed, turns); });
}

Aim Tracks::aim_at(int source, int target, float speed, int turns) const {
  if (pace_[target] == 0) {
    const Flight flight = leaving(source, x(target, 0), y(target, 0), speed);
    return {flight, contact(flight, target, turns, 0)};
  }
  const auto& xs = paths_[target].x;
  const auto& ys = paths_[target].y;
  const auto short_by = [&](int turn) {
    const float flown = radius_[source] + kGap + speed * static_cast<float>(turn);
    return length(xs[turn] - x(source, 0), ys[turn] - y(source, 0)) - flown;
  };
  // A fleet that flies past the middle in its last turn is aimed at where the two then cross.
  float back = 0;
  if (const float after = short_by(turns); after < 0) {
    back = std::min(1.0f, -after / std::max(short_by(turns - 1) - after, kMargin));
  }
  const Flight flight = leaving(source, std::lerp(xs[turns], xs[turns - 1], back),
                                std::lerp(ys[turns], ys[turns - 1], back), speed);
  return {flight, contact(flight, target, turns, 0)};
}

int Tracks::contact(const Flight& flight, int planet, int limit, float margin) const {
  const float radius = radius_[planet] + margin;
  // A comet still swallows fleets on the turn after its last.
  limit = std::min(limit, lasts_[planet] + 1);
  if (pace_[planet] == 0) {
    const int turn = turn_in_disc(flight, x(planet, 0), y(planet, 0), radius);
    return turn <= limit ? turn : kNever;
  }
  const auto& [xs, ys] = paths_[planet];
  int touched = turn_in_moving_disc<0, kBlock>(flight, xs, ys, radius);
  if (limit > kBlock && touched == kNever) {
    touched = turn_in_moving_disc<kBlock, kHorizon>(flight, xs, ys, radius);
  }
  return touched <= limit ? touched : kNever;
}

// The planets that can come near the line of a flight's first `limit` turns.
PlanetSet Tracks::near_path(const Flight& flight, int limit) const {
  const int middle = limit / 2;
  const auto spread = static_cast<float>(limit - middle);
  const float half = flight.speed * static_cast<float>(limit) / 2;
  const float middle_x = flight.x + flight.dx * half, middle_y = flight.y + flight.dy * half;
  return planets_where(count_, [&](int planet) {
    const float to_x = x(planet, middle) - middle_x, to_y = y(planet, middle) - middle_y;
    const float across = std::abs(to_x * flight.dy - to_y * flight.dx);
    const float beyond = std::abs(to_x * flight.dx + to_y * flight.dy) - half;
    return std::max(across, beyond) <= radius_[planet] + kMargin + pace_[planet] * spread;
  });
}

bool Tracks::is_clear(const Flight& flight, int target, int turns) const {
  // In its last turn a fleet meets its target before the game looks at the sun.
  if (turn_in_sun(flight, kMargin) < turns) return false;
  for (const int planet : near_path(flight, turns) - PlanetSet{kBits[target]}) {
    if (contact(flight, planet, turns, kMargin) != kNever) return false;
  }
  return true;
}

bool Tracks::steer(int source, int target, Aim& aim) const {
  return aim.arrives() && core::vectorized([&] { return find_way(source, target, aim); });
}

bool Tracks::find_way(int source, int target, Aim& aim) const {
  if (is_clear(aim.flight, target, aim.turns)) return true;
  const Flight middle = aim.flight;
  const float flown = middle.speed * static_cast<float>(aim.turns);
  for (const float side : {kSideShot * radius_[target], -kSideShot * radius_[target]}) {
    const Flight flight = leaving(source, middle.x + middle.dx * flown - middle.dy * side,
                                  middle.y + middle.dy * flown + middle.dx * side, middle.speed);
    if (contact(flight, target, aim.turns, -kMargin) == aim.turns &&
        contact(flight, target, aim.turns - 1, kMargin) == kNever &&
        is_clear(flight, target, aim.turns)) {
      aim = {flight, aim.turns, true};
      return true;
    }
  }
  return false;
}

Impact Tracks::impact(const Flight& flight) const {
  return core::vectorized([&] {
    Impact first{Impact::kLost, std::min(turn_in_sun(flight, 0), turn_off_board(flight))};
    int limit = std::min(first.turns, kHorizon);
    // Within a turn the lowest id wins, and any planet comes before the sun or the edge.
    for (const int planet : near_path(flight, limit)) {
      if (const int turn = contact(flight, planet, limit, 0); turn != kNever) {
        first = {planet, turn};
        limit = turn - 1;
      }
    }
    return first;
  });
}

}  // namespace orbit::env
