#include "orbit/env/choices.h"

#include <algorithm>
#include <cmath>

namespace orbit::env {
namespace {

// How many targets of each kind a planet is offered.
constexpr int kCaptures = 5;
constexpr int kHalvedCaptures = 2;
constexpr int kJoins = 2;
constexpr int kReinforcements = 3;
// Smaller fleets are too slow to be worth sending, unless they capture or flee.
constexpr int kSmallestFleet = 8;
// The official `starter` sends halves of this size and up.
constexpr int kSmallestOuterHalf = 20;
// A joint attack's other fleets may land this many turns later.
constexpr int kJoinTurns = 3;
// A planet joins one only if this many garrisons like its own would do.
constexpr int kMostJoiners = 3;
// A smaller fleet is slower, so it may need more ships again. It is resized this many times.
constexpr int kSizings = 3;
constexpr float kPaybackHandicap = 12;
// In ranking reinforcements: the turns that a unit of distance from the enemy counts for, and the
// turns that being outnumbered takes off. Ships go only to a planet that ranks ahead of their own.
constexpr float kTurnsPerDistance = 0.4f;
constexpr float kDangerTurns = 8;

// The few targets with the lowest keys, and the first listed among equals.
template <int Count>
class Shortlist {
 public:
  void offer(int target, float key) {
    if (size_ == Count && key >= keys_.back()) return;
    int at = size_ < Count ? size_++ : Count - 1;
    for (; at > 0 && key < keys_[at - 1]; --at) {
      keys_[at] = keys_[at - 1];
      targets_[at] = targets_[at - 1];
    }
    keys_[at] = key;
    targets_[at] = target;
  }

  const int* begin() const { return targets_.data(); }
  const int* end() const { return begin() + size_; }

 private:
  int size_ = 0;
  std::array<int, Count> targets_{};
  std::array<float, Count> keys_{};
};

class Lister {
 public:
  Lister(const State& state, const Outlook& outlook, int seat, Choices& choices)
      : state_(state), outlook_(outlook), seat_(seat), view_(state, seat), choices_(choices) {}

  void list() {
    choices_.list.clear();
    choices_.prospects.fill({});
    choices_.quickest.fill(kNever);
    core::FixedList<int, kMaxPlanets> sources;
    for (int row = 0; row < state_.planets.size(); ++row) {
      const int id = in_view_order_[row] = view_.planet(row);
      const Planet& planet = state_.planets[id];
      const Future& future = outlook_.forecast[id];
      if (future.final_owner() != seat_) {
        needed_[id] = future.to_take(seat_, planet.production);
      } else {
        const bool outnumbered = outlook_.threat(seat_, id, kLater) > future.ships[kLater];
        remoteness_[id] =
            kTurnsPerDistance * outlook_.to_rival(seat_, id) - (outnumbered ? kDangerTurns : 0);
      }
      if (planet.owner != seat_) continue;
      choices_.prospects[id].kept = future.to_keep(seat_, planet.production)[0];
      int at = sources.size();
      while (at > 0 && state_.planets[sources[at - 1]].ships < planet.ships) --at;
      sources.insert(at, id);
    }
    for (const int source : sources) serve(source);
  }

 private:
  void serve(int source) {
    const Planet& planet = state_.planets[source];
    Prospect& prospect = choices_.prospects[source];
    const int all = planet.ships, spare = all - prospect.kept;
    const bool flees = spare < 0 || outlook_.tracks.lasts(source) < kLater;
    const bool moves = all >= kSmallestFleet || (flees && all > 0);
    const float rearmost = kTurnsPerDistance * outlook_.to_rival(seat_, source);
    Shortlist<kCaptures> captures;
    Shortlist<kJoins> joins;
    Shortlist<kReinforcements> reinforcements;
    for (int row = 0; row < state_.planets.size(); ++row) {
      const int target = in_view_order_[row], turns = outlook_.turns[source][target];
      if (turns == kNever) continue;
      const Planet& other = state_.planets[target];
      const Future& future = outlook_.forecast[target];
      const int holder = future.owner[turns];
      if (future.final_owner() == seat_) {
        const bool forward = flees || remoteness_[target] < rearmost;
        if (moves && forward && holder == seat_ && other.motion != Motion::Comet) {
          reinforcements.offer(target, static_cast<float>(turns) + remoteness_[target]);
        }
        continue;
      }
      const int needed = needed_[target][turns];
      if (other.motion == Motion::Comet && !comet_pays(holder, needed, turns)) continue;
      const float key = payback(other, holder, needed, turns);
      if (all >= needed) {
        captures.offer(target, key);
        prospect.payback_now = std::min(prospect.payback_now, key);
      } else if (other.motion != Motion::Comet) {
        if (moves && all * kMostJoiners >= needed &&
            outlook_.support(seat_, target, turns + kJoinTurns) >= needed) {
          joins.offer(target, key);
        }
        if (holder == kNeutral) consider_saving(source, target, needed);
      }
    }

    const int first = choices_.list.size();
    int rank = 0;
    for (const int target : captures) {
      add_capture(source, target, Size::All, all);
      const int fewest = add_take(source, target);
      if (spare < all && spare > fewest) add_capture(source, target, Size::Spare, spare);
      if (rank++ < kHalvedCaptures && all / 2 > std::max(fewest, kSmallestFleet)) {
        add_capture(source, target, Size::Half, all / 2);
      }
    }
    const auto add_garrison = [&](int target) {
      add(source, target, Size::All, all);
      if (spare < all && spare >= kSmallestFleet) add(source, target, Size::Spare, spare);
    };
    std::ranges::for_each(joins, add_garrison);
    std::ranges::for_each(reinforcements, add_garrison);
    if (all / 2 >= kSmallestOuterHalf) add_outer_half(source, first);
  }

  bool comet_pays(int holder, int needed, int turns) const {
    return comet_ticks_left(state_) - turns > (holder == kNeutral ? needed : 0);
  }

  void consider_saving(int source, int target, int needed) {
    const Planet& planet = state_.planets[source];
    Prospect& prospect = choices_.prospects[source];
    const int wait = (needed - planet.ships + planet.production - 1) / planet.production;
    const float without_flight = payback(state_.planets[target], kNeutral, needed, wait);
    if (without_flight >= prospect.payback_later) return;
    const float distance = outlook_.tracks.distance(source, target, std::min(wait, kHorizon));
    const float rims = static_cast<float>(planet.radius + state_.planets[target].radius);
    const float later = without_flight + (distance - rims) / speed_of(state_, needed);
    if (later >= prospect.payback_later) return;
    prospect.payback_later = later;
    prospect.wait = static_cast<float>(wait);
  }

  // Returns the ships that it sends, or the whole garrison if no fewer will do.
  int add_take(int source, int target) {
    const int all = state_.planets[source].ships;
    int ships = needed_[target][outlook_.turns[source][target]];
    for (int sizing = 0; sizing < kSizings && ships < all; ++sizing) {
      const int turns = outlook_.tracks.turns_between(source, target, speed_of(state_, ships));
      if (turns == kNever) return std::min(ships, all);
      if (needed_[target][turns] <= ships) {
        add_capture(source, target, Size::Take, ships);
        return ships;
      }
      ships = needed_[target][turns];
    }
    return std::min(ships, all);
  }

  // Half, at the nearest still planet of another's, or failing that at any that can be reached.
  void add_outer_half(int source, int first) {
    constexpr int kTried = 4;
    Shortlist<kTried> targets;
    for (int row = 0; row < state_.planets.size(); ++row) {
      const int target = in_view_order_[row];
      const Planet& other = state_.planets[target];
      const bool outer = other.motion == Motion::Still && other.owner != seat_;
      if (outlook_.turns[source][target] == kNever) continue;
      targets.offer(target, outlook_.tracks.distance(source, target, 0) + (outer ? 0 : kFar));
    }
    for (const int target : targets) {
      Choice choice = make(source, target, Size::Half, state_.planets[source].ships / 2);
      if (!is_open(outlook_, choice)) continue;
      const auto same = [&](const Choice& other) { return other.order == choice.order; };
      if (std::none_of(choices_.list.begin() + first, choices_.list.end(), same)) push(choice);
      return;
    }
  }

  Choice make(int source, int target, Size size, int ships) const {
    const Aim aim = outlook_.tracks.aim(source, target, speed_of(state_, ships));
    const bool own = outlook_.forecast[target].final_owner() == seat_;
    const int needed = own || !aim.arrives() ? 0 : needed_[target][aim.turns];
    return {static_cast<std::uint8_t>(source),
            static_cast<std::uint8_t>(target),
            static_cast<std::uint8_t>(view_.row(source)),
            static_cast<std::uint8_t>(order_for(view_.row(target), size)),
            size,
            own               ? Purpose::Reinforce
            : ships >= needed ? Purpose::Capture
                              : Purpose::Join,
            ships,
            needed,
            aim};
  }

  void add(int source, int target, Size size, int ships) {
    push(make(source, target, size, ships));
  }

  void add_capture(int source, int target, Size size, int ships) {
    const Choice choice = make(source, target, size, ships);
    if (choice.purpose == Purpose::Capture) push(choice);
  }

  void push(const Choice& choice) {
    if (!choice.aim.arrives() || choices_.list.full()) return;
    choices_.list.push(choice);
    if (choice.purpose != Purpose::Capture) return;
    auto& quickest = choices_.quickest[choice.target];
    quickest = std::min(quickest, static_cast<std::uint8_t>(choice.aim.turns));
  }

  const State& state_;
  const Outlook& outlook_;
  const int seat_;
  const View view_;
  Choices& choices_;
  ByPlanet<int> in_view_order_;
  ByPlanet<ByTurn<std::int32_t>> needed_;  // For the planets that the seat does not end up with,
  ByPlanet<float> remoteness_;             // and for those that it does.
};

}  // namespace

float payback(const Planet& target, int holder, int needed, int turns) {
  // Ships spent on a rival cost it as many, and its loss of production doubles the gain.
  const float cost =
      holder == kNeutral ? kPaybackHandicap + static_cast<float>(needed) : kPaybackHandicap / 2;
  return static_cast<float>(turns) + cost / static_cast<float>(std::max(target.production, 1));
}

void list_candidates(const State& state, const Outlook& outlook, int seat, Choices& choices) {
  Lister(state, outlook, seat, choices).list();
}

void list_choices(const State& state, const Outlook& outlook, int seat, Choices& choices) {
  list_candidates(state, outlook, seat, choices);
  int kept = 0;
  for (Choice& choice : choices.list) {
    if (is_open(outlook, choice)) choices.list[kept++] = choice;
  }
  while (choices.list.size() > kept) choices.list.pop();
}

void allow(const Choices& choices, Space::Mask& mask) {
  for (int row = 0; row < kMaxPlanets; ++row) mask.allow(row * kOrders + kHold);
  for (const Choice& choice : choices.list) mask.allow(choice.row * kOrders + choice.order);
}

Launches decode(const State& state, const Choices& choices, const Action& action) {
  core::FixedList<const Choice*, kMaxPlanets> chosen;
  for (const Choice& choice : choices.list) {
    if (action[choice.row] != choice.order) continue;
    int at = chosen.size();
    while (at > 0 && chosen[at - 1]->aim.turns > choice.aim.turns) --at;
    chosen.insert(at, &choice);
  }
  Launches launches;
  ByPlanet<bool> captured{};
  for (const Choice* choice : chosen) {
    if (choice->size == Size::Take && captured[choice->target]) continue;
    captured[choice->target] |= choice->purpose == Purpose::Capture;
    launches.push(launch_at(state, choice->source, choice->target, choice->aim, choice->ships));
  }
  std::ranges::sort(launches, {}, &Launch::planet);
  return launches;
}

Action nearest_action(const State& state, const Outlook& outlook, const Choices& choices,
                      const Launches& launches) {
  Action action{};
  for (const Launch& launch : launches) {
    const auto dx = static_cast<float>(std::cos(launch.angle));
    const auto dy = static_cast<float>(std::sin(launch.angle));
    const auto offset = static_cast<float>(state.planets[launch.planet].radius + kLaunchGap);
    const Impact impact = outlook.tracks.impact({outlook.tracks.x(launch.planet, 0) + dx * offset,
                                                 outlook.tracks.y(launch.planet, 0) + dy * offset,
                                                 dx, dy, speed_of(state, launch.ships)});
    const Choice* nearest = nullptr;
    for (const Choice& choice : choices.list) {
      if (choice.source != launch.planet || choice.target != impact.planet) continue;
      if (!nearest ||
          std::abs(choice.ships - launch.ships) < std::abs(nearest->ships - launch.ships)) {
        nearest = &choice;
      }
    }
    if (nearest) action[nearest->row] = nearest->order;
  }
  return action;
}

}  // namespace orbit::env
