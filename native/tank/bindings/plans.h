#pragma once

#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>

#include <array>
#include <optional>
#include <utility>

#include "tank/env/battle.h"

// What an action means to do, for a replay to mark. It follows what the bot knows, not the truth.
namespace tank {

// Where the bot heads, and what it shoots at.
using Plan = std::array<std::optional<std::array<double, 2>>, 2>;

inline std::array<double, 2> to_row(Point place) { return {place.x, place.y}; }

inline Plan pilot_plan(const Tracker& tracker, const Space::Action& action) {
  constexpr double kShownDistance = 80;
  const Point place = tracker.self().place, target = focus(tracker);
  Plan plan;
  if (action[0] < kWays) {
    const Point way = rotated(unit(angle_of(target - place)), kWayTurns[action[0]]);
    plan[0] = to_row(place + way * kShownDistance);
  }
  if (kPowers[action[2]] > 0) plan[1] = to_row(target);
  return plan;
}

template <class G>
bool is_allowed(const typename G::State& state, int seat, const typename G::Space::Action& action) {
  return core::legal_mask<G>(state, seat).has(action);
}

// A script's hand-over has no plan.
template <class G>
Plan plan_of(const typename G::State& state, int seat, const typename G::Space::Action& action) {
  return is_allowed<G>(state, seat, action) ? pilot_plan(state.players[seat].tracker, action)
                                            : Plan{};
}

template <>
inline Plan plan_of<Battle>(const Battle::State& state, int seat,
                            const Battle::Space::Action& action) {
  const int guest = core::handed_to(action) - Battle::kFirstGuest;
  if (guest >= 0 && guest < kPilotActions) {
    return pilot_plan(Battle::tracker(state, seat), pilot_action(guest));
  }
  if (!is_allowed<Battle>(state, seat, action)) return {};
  const Duelist& duelist = state.players[seat].duelist;
  const Scout& scout = duelist.scout();
  if (duelist.due() == Duelist::Decision::Move) {
    return {to_row(Course::of(scout, action[0]).end(scout)), std::nullopt};
  }
  if (Duelist::kPowers[action[2]] == 0) return {};
  return {std::nullopt, to_row(duelist.aim_of(action))};
}

}  // namespace tank
