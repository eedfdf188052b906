#include "orbit/env/tracks.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "orbit/rules/rules.h"

namespace orbit::env {
namespace {

// Far more than single precision can be wrong by: an aim keeps this clear of every rim.
constexpr float kMargin = 0.01f;
// How far from its middle a half-hidden target is aimed at, as a share of its radius.
constexpr float kSideShot = 0.8f;
constexpr float kGap = static_cast<float>(kLaunchGap);
constexpr float kEdge = static_cast<float>(kCentre);

float length(float x, float y) { return std::sqrt(x * x + y * y); }

// The turn in which a flight has gone `distance`.
int turn_at(float distance, float speed) {
  return static_cast<int>(std::clamp(distance / speed + 1, 1.0f, float{kNever}));
}

// The turn in which a flight enters a disc that stands still.
int turn_in_disc(const Flight& flight, float x, float y, float radius) {
  const float along = (x - flight.x) * flight.dx + (y - flight.y) * flight.dy;
  const float across = (x - flight.x) * flight.dy - (y - flight.y) * flight.dx;
  if (along <= 0 || std::abs(across) >= radius) return kNever;
  return turn_at(along - std::sqrt(radius * radius - across * across), flight.speed);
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

void Tracks::look(const State& state) {
  if (count_ == 0 || angular_velocity_ != state.angular_velocity) {
    angular_velocity_ = state.angular_velocity;
    for (int turn = 0; turn <= kHorizon; ++turn) {
      cos_[turn] = static_cast<float>(std::cos(angular_velocity_ * (turn - 1)));
      sin_[turn] = static_cast<float>(std::sin(angular_velocity_ * (turn - 1)));
    }
  }
  count_ = state.planets.size();
  const auto centred = [](double coordinate) { return static_cast<float>(coordinate - kCentre); };
  for (int id = 0; id < count_; ++id) {
    const Planet& planet = state.planets[id];
    auto& xs = x_[id];
    auto& ys = y_[id];
    radius_[id] = static_cast<float>(planet.radius);
    lasts_[id] = kHorizon;
    pace_[id] = 0;
    xs.fill(centred(planet.at.x));
    ys.fill(centred(planet.at.y));
    if (planet.motion == Motion::Orbit) {
      const Point next = position_after(state, id, 1);
      const float next_x = centred(next.x), next_y = centred(next.y);
      for (int turn = 1; turn <= kHorizon; ++turn) {
        xs[turn] = next_x * cos_[turn] - next_y * sin_[turn];
        ys[turn] = next_x * sin_[turn] + next_y * cos_[turn];
      }
      pace_[id] = static_cast<float>(planet.orbit_radius * std::abs(angular_velocity_));
    } else if (planet.motion == Motion::Comet) {
      lasts_[id] = std::min(comet_ticks_left(state), kHorizon);
      for (int turn = 1; turn <= kHorizon; ++turn) {
        const Point at = position_after(state, id, turn);
        xs[turn] = centred(at.x);
        ys[turn] = centred(at.y);
        pace_[id] = std::max(pace_[id], length(xs[turn] - xs[turn - 1], ys[turn] - ys[turn - 1]));
      }
    }
  }
}

float Tracks::distance(int one, int other, int turn) const {
  return length(x_[one][turn] - x_[other][turn], y_[one][turn] - y_[other][turn]);
}

int Tracks::turns_between(int source, int target, float speed) const {
  const float head_start = radius_[source] + kGap + radius_[target] - kMargin;
  if (pace_[target] == 0) return turn_at(distance(source, target, 0) - head_start, speed);
  const float from_x = x_[source][0], from_y = y_[source][0];
  int first = kNever;
  for (int turn = 1; turn <= kHorizon; ++turn) {
    const float to_x = x_[target][turn] - from_x, to_y = y_[target][turn] - from_y;
    const float reach = head_start + speed * static_cast<float>(turn);
    const int reached = to_x * to_x + to_y * to_y <= reach * reach ? turn : kNever;
    first = reached < first ? reached : first;
  }
  return first <= lasts_[target] ? first : kNever;
}

Flight Tracks::leaving(int source, float to_x, float to_y, float speed) const {
  const float from_x = x_[source][0], from_y = y_[source][0];
  const float scale = 1 / std::max(length(to_x - from_x, to_y - from_y), kMargin);
  const float dx = (to_x - from_x) * scale, dy = (to_y - from_y) * scale;
  const float offset = radius_[source] + kGap;
  return {from_x + dx * offset, from_y + dy * offset, dx, dy, speed};
}

Aim Tracks::aim(int source, int target, float speed) const {
  const int turns = turns_between(source, target, speed);
  if (turns == kNever) return {};
  const auto& xs = x_[target];
  const auto& ys = y_[target];
  if (pace_[target] == 0) {
    const Flight flight = leaving(source, xs[0], ys[0], speed);
    return {flight, contact(flight, target, turns, 0)};
  }
  const auto short_by = [&](int turn) {
    const float flown = radius_[source] + kGap + speed * static_cast<float>(turn);
    return length(xs[turn] - x_[source][0], ys[turn] - y_[source][0]) - flown;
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
  const auto& xs = x_[planet];
  const auto& ys = y_[planet];
  // A comet still swallows fleets on the turn after its last.
  limit = std::min(limit, lasts_[planet] + 1);
  if (pace_[planet] == 0) {
    const int turn = turn_in_disc(flight, xs[0], ys[0], radius);
    return turn <= limit ? turn : kNever;
  }
  const float move_x = flight.dx * flight.speed, move_y = flight.dy * flight.speed;
  // Blocks without branches, which compile to vector instructions.
  constexpr int kBlock = 8;
  static_assert(kHorizon % kBlock == 0);
  for (int block = 0; block < limit; block += kBlock) {
    int first = kNever;
    for (int offset = 0; offset < kBlock; ++offset) {
      const int turn = block + offset;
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
      const int reached = touches ? turn + 1 : kNever;
      first = reached < first ? reached : first;
    }
    if (first != kNever) return first <= limit ? first : kNever;
  }
  return kNever;
}

// The planets, as bits, that can come near the line of a flight's first `limit` turns.
std::uint64_t Tracks::near_path(const Flight& flight, int limit) const {
  const int middle = limit / 2;
  const auto spread = static_cast<float>(limit - middle);
  const float half = flight.speed * static_cast<float>(limit) / 2;
  const float middle_x = flight.x + flight.dx * half, middle_y = flight.y + flight.dy * half;
  std::uint64_t near = 0;
  for (int planet = 0; planet < count_; ++planet) {
    const float to_x = x_[planet][middle] - middle_x, to_y = y_[planet][middle] - middle_y;
    const float across = std::abs(to_x * flight.dy - to_y * flight.dx);
    const float beyond = std::abs(to_x * flight.dx + to_y * flight.dy) - half;
    const float reach = radius_[planet] + kMargin + pace_[planet] * spread;
    near |= std::uint64_t{std::max(across, beyond) <= reach} << planet;
  }
  return near;
}

bool Tracks::is_clear(const Flight& flight, int target, int turns) const {
  // In its last turn a fleet meets its target before the game looks at the sun.
  if (turn_in_sun(flight, kMargin) < turns) return false;
  for (auto near = near_path(flight, turns); near != 0; near &= near - 1) {
    const int planet = std::countr_zero(near);
    if (planet != target && contact(flight, planet, turns, kMargin) != kNever) return false;
  }
  return true;
}

bool Tracks::steer(int source, int target, Aim& aim) const {
  if (!aim.arrives()) return false;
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
  Impact first{Impact::kLost, std::min(turn_in_sun(flight, 0), turn_off_board(flight))};
  int limit = std::min(first.turns, kHorizon);
  // Within a turn the lowest id wins, and any planet comes before the sun or the edge.
  for (auto near = near_path(flight, limit); near != 0; near &= near - 1) {
    const int planet = std::countr_zero(near);
    if (const int turn = contact(flight, planet, limit, 0); turn != kNever) {
      first = {planet, turn};
      limit = turn - 1;
    }
  }
  return first;
}

}  // namespace orbit::env
