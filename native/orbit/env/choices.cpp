#include "orbit/env/choices.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <numeric>

#include "core/vectorized.h"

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

// The few targets with the lowest keys, and the lowest row among equals. It does not branch on a
// key, since no CPU could foresee which way.
template <int Count>
class Shortlist {
 public:
  Shortlist() { entries_.fill(std::numeric_limits<std::int64_t>::max()); }

  void offer(int target, int row, float key) {
    const auto bits = std::bit_cast<std::int32_t>(key);
    const std::int64_t rank = bits < 0 ? bits ^ std::numeric_limits<std::int32_t>::max() : bits;
    std::int64_t entry = (rank * kByte + row) * kByte + target;
    for (std::int64_t& held : entries_) {
      const std::int64_t lower = held < entry ? held : entry;
      entry ^= held ^ lower;
      held = lower;
    }
    ++offered_;
  }

  int size() const { return std::min(offered_, Count); }
  int operator[](int place) const { return static_cast<int>(entries_[place] & (kByte - 1)); }

 private:
  static constexpr int kByte = 256;
  int offered_ = 0;
  std::array<std::int64_t, Count> entries_;
};

class Lister {
 public:
  Lister(const State& state, const Outlook& outlook, int seat, Choices& choices)
      : state_(state), outlook_(outlook), seat_(seat), view_(state, seat), choices_(choices) {}

  void list() {
    choices_.list.clear();
    choices_.open.fill({});
    choices_.prospects.fill({});
    choices_.quickest.fill(kNever);
    core::FixedList<int, kMaxPlanets> sources;
    for (int row = 0; row < state_.planets.size(); ++row) {
      const int id = ids_[row] = view_.planet(row);
      rows_[id] = row;
      const Planet& planet = state_.planets[id];
      const Future& future = outlook_.forecast[id];
      comets_.add(id, planet.motion == Motion::Comet);
      if (future.final_owner() != seat_) {
        needed_[id] = future.to_take(seat_, planet.production);
      } else {
        own_.add(id);
        const bool outnumbered = outlook_.threat(seat_, id, kLater) > future.ships[kLater];
        remoteness_[id] =
            kTurnsPerDistance * outlook_.to_rival(seat_, id) - (outnumbered ? kDangerTurns : 0);
      }
      if (planet.owner != seat_) continue;
      if (future.landings != 0) {
        choices_.prospects[id].kept = future.to_keep(seat_, planet.production)[0];
      }
      int at = sources.size();
      while (at > 0 && state_.planets[sources[at - 1]].ships < planet.ships) --at;
      sources.insert(at, id);
    }
    for (const int source : sources) serve(source);
  }

  // Follows `list`. It checks the shortlist's paths too.
  void widen() {
    ByPlanet<PlanetSet> tried{};
    for (const Choice& choice : choices_.list) {
      tried[choice.source].add(choice.target, choice.size == Size::All);
    }
    keep_open(outlook_, choices_);
    for (const Choice& choice : choices_.list) {
      choices_.open[choice.source].add(choice.target, choice.size == Size::All);
    }
    Routes routes;
    list_routes(tried, routes);
    for (const auto [source, target] : routes) {
      Choice choice = make(source, target, Size::All, state_.planets[source].ships);
      if (!is_open(outlook_, choice)) continue;
      choices_.open[source].add(target);
      push(choice, kMaxChoices);
    }
  }

 private:
  struct Route {
    std::uint8_t source, target;
  };
  using Routes = core::FixedList<Route, kMaxPlanets * kMaxPlanets>;

  // Those that a garrison could fly and that were not `tried`: the quickest first, and then by row.
  void list_routes(const ByPlanet<PlanetSet>& tried, Routes& routes) const {
    Routes by_row;
    std::array<int, kNever + 1> starts{};
    for (int row = 0; row < state_.planets.size(); ++row) {
      const int source = ids_[row];
      if (state_.planets[source].owner != seat_ || state_.planets[source].ships == 0) continue;
      PlanetSet rows;
      for (const int target : outlook_.in_reach[source] - tried[source]) rows.add(rows_[target]);
      for (const int other : rows) {
        by_row.push({static_cast<std::uint8_t>(source), static_cast<std::uint8_t>(ids_[other])});
        ++starts[outlook_.turns[source][ids_[other]] + 1];
      }
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    routes.resize(by_row.size());
    for (const Route route : by_row) {
      routes[starts[outlook_.turns[route.source][route.target]]++] = route;
    }
  }

  void serve(int source) {
    const Planet& planet = state_.planets[source];
    const int all = planet.ships, spare = all - choices_.prospects[source].kept;
    const bool flees = spare < 0 || outlook_.tracks.lasts(source) < kLater;
    const bool moves = all >= kSmallestFleet || (flees && all > 0);
    const auto& turns = outlook_.turns[source];
    const PlanetSet others = outlook_.in_reach[source] - own_;
    PlanetSet affordable, neutral_rows;
    for (const int target : others - comets_) {
      const bool enough = all >= needed_[target][turns[target]];
      affordable.add(target, enough);
      neutral_rows.add(rows_[target], !enough & (holder(source, target) == kNeutral));
    }
    for (const int target : others& comets_) {
      const int needed = needed_[target][turns[target]];
      affordable.add(target,
                     all >= needed && comet_pays(holder(source, target), needed, turns[target]));
    }
    for (const int row : neutral_rows) {
      consider_saving(source, ids_[row], needed_[ids_[row]][turns[ids_[row]]]);
    }

    const int first = choices_.list.size();
    add_captures(source, affordable, spare);
    if (moves) {
      const auto add_garrison = [&](const auto& targets) {
        for (int place = 0; place < targets.size(); ++place) {
          push(make(source, targets[place], Size::All, all));
          if (spare < all && spare >= kSmallestFleet) {
            push(make(source, targets[place], Size::Spare, spare));
          }
        }
      };
      add_garrison(joins(source, others - comets_ - affordable));
      add_garrison(reinforcements(source, flees));
    }
    if (all / 2 >= kSmallestOuterHalf) add_outer_half(source, first);
  }

  // The target's owner on the turn that the source's whole garrison would land.
  int holder(int source, int target) const {
    return outlook_.forecast[target].owner[outlook_.turns[source][target]];
  }

  float garrison_payback(int source, int target) const {
    const int turns = outlook_.turns[source][target];
    return payback(state_.planets[target], holder(source, target), needed_[target][turns], turns);
  }

  void add_captures(int source, PlanetSet affordable, int spare) {
    const int all = state_.planets[source].ships;
    Shortlist<kCaptures> captures;
    float best = kNoPayback;
    for (const int target : affordable) {
      const float key = garrison_payback(source, target);
      captures.offer(target, rows_[target], key);
      best = key < best ? key : best;
    }
    choices_.prospects[source].payback_now = best;
    for (int place = 0; place < captures.size(); ++place) {
      const int target = captures[place];
      add_capture(make(source, target, Size::All, all));
      const int fewest = add_take(source, target);
      if (spare < all && spare > fewest) add_capture(make(source, target, Size::Spare, spare));
      if (place < kHalvedCaptures && all / 2 > std::max(fewest, kSmallestFleet)) {
        add_capture(make(source, target, Size::Half, all / 2));
      }
    }
  }

  Shortlist<kJoins> joins(int source, PlanetSet too_strong) const {
    const int together = state_.planets[source].ships * kMostJoiners;
    PlanetSet joinable;
    for (const int target : too_strong) {
      const int turns = outlook_.turns[source][target];
      const int ships = std::min(together, outlook_.support(seat_, target, turns + kJoinTurns));
      joinable.add(target, ships >= needed_[target][turns]);
    }
    Shortlist<kJoins> best;
    for (const int target : joinable) {
      best.offer(target, rows_[target], garrison_payback(source, target));
    }
    return best;
  }

  Shortlist<kReinforcements> reinforcements(int source, bool flees) const {
    const float rearmost = kTurnsPerDistance * outlook_.to_rival(seat_, source);
    PlanetSet forward;
    for (const int target : (outlook_.in_reach[source] & own_) - comets_) {
      const bool is_ahead = remoteness_[target] < rearmost;
      const bool is_held = holder(source, target) == seat_;
      forward.add(target, (flees | is_ahead) & is_held);
    }
    Shortlist<kReinforcements> best;
    for (const int target : forward) {
      const auto turns = static_cast<float>(outlook_.turns[source][target]);
      best.offer(target, rows_[target], turns + remoteness_[target]);
    }
    return best;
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
        add_capture(make(source, target, Size::Take, ships, turns));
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
    for (const int target : outlook_.in_reach[source]) {
      const Planet& other = state_.planets[target];
      const bool outer = (other.motion == Motion::Still) & (other.owner != seat_);
      const float distance = outlook_.tracks.distance(source, target, 0);
      targets.offer(target, rows_[target], distance + static_cast<float>(!outer) * kFar);
    }
    for (int place = 0; place < targets.size(); ++place) {
      Choice choice = make(source, targets[place], Size::Half, state_.planets[source].ships / 2);
      if (!is_open(outlook_, choice)) continue;
      const auto same = [&](const Choice& other) { return other.order == choice.order; };
      if (std::none_of(choices_.list.begin() + first, choices_.list.end(), same)) push(choice);
      return;
    }
  }

  Choice make(int source, int target, Size size, int ships) const {
    const int turns = size == Size::All
                          ? outlook_.turns[source][target]
                          : outlook_.tracks.turns_between(source, target, speed_of(state_, ships));
    return make(source, target, size, ships, turns);
  }

  Choice make(int source, int target, Size size, int ships, int turns) const {
    const Aim aim = outlook_.tracks.aim(source, target, speed_of(state_, ships), turns);
    const bool own = outlook_.forecast[target].final_owner() == seat_;
    const int needed = own || !aim.arrives() ? 0 : needed_[target][aim.turns];
    return {static_cast<std::uint8_t>(source),
            static_cast<std::uint8_t>(target),
            static_cast<std::uint8_t>(rows_[source]),
            static_cast<std::uint8_t>(order_for(rows_[target], size)),
            size,
            own               ? Purpose::Reinforce
            : ships >= needed ? Purpose::Capture
                              : Purpose::Join,
            ships,
            needed,
            aim};
  }

  void add_capture(const Choice& choice) {
    if (choice.purpose == Purpose::Capture) push(choice);
  }

  void push(const Choice& choice, int most = kMaxShortlisted) {
    if (!choice.aim.arrives() || choices_.list.size() >= most) return;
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
  ByPlanet<int> ids_, rows_;               // By row, and by id.
  PlanetSet comets_, own_;                 // The seat's own are those that it ends up with.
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
  core::vectorized([&] { Lister(state, outlook, seat, choices).list(); });
}

void keep_open(const Outlook& outlook, Choices& choices, const Action* chosen) {
  int kept = 0;
  for (Choice& choice : choices.list) {
    if (chosen && (*chosen)[choice.row] != choice.order) continue;
    if (is_open(outlook, choice)) choices.list[kept++] = choice;
  }
  while (choices.list.size() > kept) choices.list.pop();
}

void list_choices(const State& state, const Outlook& outlook, int seat, Layout layout,
                  Choices& choices) {
  if (layout == Layout::Shortlist) {
    list_candidates(state, outlook, seat, choices);
    return keep_open(outlook, choices);
  }
  core::vectorized([&] {
    Lister lister(state, outlook, seat, choices);
    lister.list();
    lister.widen();
  });
}

void allow(const State& state, int seat, const Choices& choices, Space::Mask& mask) {
  for (int row = 0; row < kMaxPlanets; ++row) mask.allow(row * kOrders + kHold);
  for (const Choice& choice : choices.list) mask.allow(choice.row * kOrders + choice.order);
  if (!choices.list.full()) return;
  const View view(state, seat);
  for (int source = 0; source < state.planets.size(); ++source) {
    for (const int target : choices.open[source]) {
      mask.allow(view.row(source) * kOrders + order_for(view.row(target), Size::All));
    }
  }
}

Launches decode(const State& state, const Outlook& outlook, int seat, const Choices& choices,
                const Action& action) {
  core::FixedList<const Choice*, kMaxPlanets> chosen;
  PlanetSet listed;
  for (const Choice& choice : choices.list) {
    if (action[choice.row] != choice.order) continue;
    int at = chosen.size();
    while (at > 0 && chosen[at - 1]->aim.turns > choice.aim.turns) --at;
    chosen.insert(at, &choice);
    listed.add(choice.source);
  }
  Launches launches;
  ByPlanet<bool> captured{};
  for (const Choice* choice : chosen) {
    if (choice->size == Size::Take && captured[choice->target]) continue;
    captured[choice->target] |= choice->purpose == Purpose::Capture;
    launches.push(launch_at(state, choice->source, choice->target, choice->aim, choice->ships));
  }
  const View view(state, seat);
  for (int source = 0; source < state.planets.size() && choices.list.full(); ++source) {
    if (listed.has(source)) continue;
    for (const int target : choices.open[source]) {
      if (action[view.row(source)] != order_for(view.row(target), Size::All)) continue;
      const int ships = state.planets[source].ships;
      Aim aim =
          outlook.tracks.aim(source, target, speed_of(state, ships), outlook.turns[source][target]);
      outlook.tracks.steer(source, target, aim);
      launches.push(launch_at(state, source, target, aim, ships));
    }
  }
  std::ranges::sort(launches, {}, &Launch::planet);
  return launches;
}

Action nearest_action(const State& state, const Outlook& outlook, int seat, const Choices& choices,
                      const Launches& launches) {
  const View view(state, seat);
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
    if (impact.planet == Impact::kLost || !choices.open[launch.planet].has(impact.planet)) continue;
    const int left = std::abs(state.planets[launch.planet].ships - launch.ships);
    if (!nearest || left < std::abs(nearest->ships - launch.ships)) {
      action[view.row(launch.planet)] = order_for(view.row(impact.planet), Size::All);
    }
  }
  return action;
}

}  // namespace orbit::env
