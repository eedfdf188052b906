#include "orbit/env/observation.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/bits.h"
#include "core/vectorized.h"
#include "orbit/env/assessment.h"

namespace orbit::env {
namespace {

constexpr float kLargestSignal = 4;
constexpr float kPhaseTurns = 50;
constexpr float kLeastSpin = 0.025f;
constexpr float kMostProduction = 5;
constexpr float kDistanceUnit = 40;
constexpr float kDriftUnit = 15;
constexpr float kTurnUnit = 12;
constexpr float kPaybackUnit = 15;
// Leads that decide a game are small.
constexpr float kLeadScale = 3;
constexpr int kSoon = 6, kDistant = 20, kClosingTurns = 4;

Feature signal(float value) {
  const float capped = value < kLargestSignal ? value : kLargestSignal;
  return static_cast<Feature>((capped > -kLargestSignal ? capped : -kLargestSignal) * kSignalUnit);
}

Feature flag(bool set) { return set ? kSignalUnit : 0; }

Feature fact(int value) {
  constexpr int kMost = std::numeric_limits<Feature>::max();
  return static_cast<Feature>(std::min(std::max(value, -kMost), kMost));
}

Feature fact(double value) {
  constexpr double kMost = std::numeric_limits<Feature>::max();
  return static_cast<Feature>(std::clamp(value, -kMost, kMost));
}

constexpr int kMostCounted = 2047;
const auto kShipSignals = [] {
  constexpr float kLinearBelow = 8, kDoublingsToOne = 3;
  std::array<Feature, kMostCounted + 1> table{};
  for (int count = 0; count <= kMostCounted; ++count) {
    table[count] =
        signal(std::log2(1 + static_cast<float>(count) / kLinearBelow) / kDoublingsToOne);
  }
  return table;
}();

Feature ships_signal(int ships) {
  const Feature size = kShipSignals[std::min(std::abs(ships), kMostCounted)];
  return static_cast<Feature>(ships < 0 ? -size : size);
}

Feature turns_signal(int turns) { return signal(static_cast<float>(turns) / kTurnUnit); }

Feature pays_signal(float payback) {
  return payback < kNoPayback ? signal(2 * kPaybackUnit / (kPaybackUnit + payback)) : Feature{0};
}

float share(int part, int whole) {
  return whole > 0 ? static_cast<float>(part) / static_cast<float>(whole) : 0;
}

int side(int owner, int seat) { return 2 * (owner == seat) - (owner != kNeutral); }

void observe_game(const State& state, const Outlook& outlook, int seat, GameRow& row) {
  const Standing& own = outlook.standings[seat];
  int ships = 0, production = 0, rivals = 0, all_production = 0;
  for (int other = 0; other < state.seats; ++other) {
    const Standing& standing = outlook.standings[other];
    ships += standing.ships;
    production += standing.final_production;
    rivals += other != seat && standing.ships + standing.production > 0;
  }
  for (int id = 0; id < state.first_comet(); ++id) all_production += state.planets[id].production;
  int own_flying = 0, flying = 0;
  for (const Fleet& fleet : state.fleets) {
    flying += fleet.ships;
    if (fleet.owner == seat) own_flying += fleet.ships;
  }
  const auto turns_left = static_cast<float>(state.settings.episode_steps - state.step);
  const auto lead_in = [&](int Standing::* figure) {
    return signal(kLeadScale * lead(outlook.standings, seat, figure));
  };
  row = {
      .progress = signal(share(state.step, state.settings.episode_steps)),
      .ending = signal(std::max(0.0f, 1 - turns_left / kPhaseTurns)),
      .opening = signal(std::max(0.0f, 1 - static_cast<float>(state.step) / kPhaseTurns)),
      .other_rivals = signal(share(std::max(rivals - 1, 0), 2)),
      .spin = signal(static_cast<float>(state.angular_velocity) / kLeastSpin - 1),
      .ships = ships_signal(own.ships),
      .production = ships_signal(own.production),
      .in_flight = signal(share(own_flying, own.ships)),
      .rivals_in_flight = signal(share(flying - own_flying, ships - own.ships)),
      .ship_lead = lead_in(&Standing::ships),
      .production_lead = lead_in(&Standing::production),
      .final_ship_lead = lead_in(&Standing::final_ships),
      .final_production_lead = lead_in(&Standing::final_production),
      .ship_share = signal(share(own.ships, ships)),
      .production_share = signal(share(own.final_production, production)),
      .unclaimed = signal(1 - share(production, all_production)),
  };
}

int owner_fact(const State& state, const View& view, int owner) {
  // The seat's own home is copy 0 of its view, and a copy's number gives its place round the sun.
  const int copy = view.row(View(state, owner).planet(0));
  return state.seats == 2 ? 1 + (copy != 0) : 1 + (copy ^ (copy >> 1));
}

PlanetRow planet_row(const State& state, const Outlook& outlook, int seat, const View& view,
                     const Prospect& prospect, int id, int owner) {
  const Planet& planet = state.planets[id];
  const Future& future = outlook.forecast[id];
  const auto [x, y] = view.point(outlook.tracks.x(id, 0), outlook.tracks.y(id, 0));
  int own_inbound = 0, inbound = 0, changes = kNever;
  for (const int turn : core::Bits(future.landings)) {
    own_inbound += future.arrivals[turn][seat];
    for (const int ships : future.arrivals[turn]) inbound += ships;
    changes = std::min(changes, future.owner[turn] != planet.owner ? turn : kNever);
  }
  const auto held = [&](int turn) {
    return ships_signal(future.owner[turn] == seat ? future.ships[turn] : -future.ships[turn]);
  };
  const bool own = planet.owner == seat, rival = side(planet.owner, seat) < 0;
  const bool comet = planet.motion == Motion::Comet;
  const auto final_side = static_cast<float>(side(future.final_owner(), seat));
  const float production = static_cast<float>(planet.production) / kMostProduction;
  const float to_rival = outlook.to_rival(seat, id), to_own = outlook.to_own(seat, id);
  const int own_ships = outlook.standings[seat].ships;
  const int owner_ships = rival ? outlook.standings[planet.owner].ships : own_ships;
  return {
      .kind = fact(1 + static_cast<int>(planet.motion)),
      .owner = fact(owner),
      .x = fact(x * kLengthUnit),
      .y = fact(y * kLengthUnit),
      .radius = fact(planet.radius * kLengthUnit),
      .garrison = fact(planet.ships),
      .own = flag(own),
      .rival = flag(rival),
      .production = signal(production),
      .ships = ships_signal(planet.ships),
      .orbits = flag(planet.motion == Motion::Orbit),
      .leaving = signal(comet ? 1 - share(comet_ticks_left(state), kMaxCometPoints) : 0),
      .from_sun = signal(std::sqrt(x * x + y * y) / static_cast<float>(kCentre)),
      .final_side = signal(final_side),
      .final_production = signal(final_side * production),
      .final_ships = held(kHorizon),
      .soon_ships = held(kSoon),
      .changes_hands = signal(share(kNever - changes, kHorizon)),
      .own_inbound = ships_signal(own_inbound),
      .rival_inbound = ships_signal(inbound - own_inbound),
      .spare = ships_signal(own ? planet.ships - prospect.kept : 0),
      .to_rival = signal(to_rival / kDistanceUnit),
      .to_own = signal(to_own / kDistanceUnit),
      .rival_drift = signal((outlook.to_rival(seat, id, true) - to_rival) / kDriftUnit),
      .own_drift = signal((outlook.to_own(seat, id, true) - to_own) / kDriftUnit),
      .threat_6 = ships_signal(outlook.threat(seat, id, kSoon)),
      .threat_12 = ships_signal(outlook.threat(seat, id, kLater)),
      .threat_20 = ships_signal(outlook.threat(seat, id, kDistant)),
      .support_6 = ships_signal(outlook.support(seat, id, kSoon)),
      .support_12 = ships_signal(outlook.support(seat, id, kLater)),
      .support_20 = ships_signal(outlook.support(seat, id, kDistant)),
      .safety = ships_signal(safety(outlook, seat, id, 0, false)),
      .helped_safety = ships_signal(safety(outlook, seat, id, 0, true)),
      .owner_lead = signal(kLeadScale * share(owner_ships - own_ships, owner_ships + own_ships)),
      .best_now = pays_signal(prospect.payback_now),
      .best_later = pays_signal(prospect.payback_later),
      .wait = turns_signal(static_cast<int>(prospect.wait)),
  };
}

ChoiceRow choice_row(const State& state, const Outlook& outlook, int seat, const View& view,
                     const Choices& choices, const Choice& choice) {
  const Assessment seen = assess(state, outlook, seat, choices, choice);
  const int source = choice.source, target = choice.target, turns = choice.aim.turns;
  const float closing = outlook.tracks.distance(source, target, 0) -
                        outlook.tracks.distance(source, target, kClosingTurns);
  const Feature pays = pays_signal(seen.payback);
  const int against_saving = pays - pays_signal(choices.prospects[source].payback_later);
  return {
      .order = choice.order,
      .source = choice.row,
      .target = fact(view.row(target)),
      .fleet = fact(choice.ships),
      .arrival = fact(turns),
      .take = flag(choice.size == Size::Take),
      .share = signal(share(choice.ships, state.planets[source].ships)),
      .ships = ships_signal(choice.ships),
      .turns = turns_signal(turns),
      .captures = flag(choice.purpose == Purpose::Capture),
      .reinforces = flag(choice.purpose == Purpose::Reinforce),
      .holder = signal(static_cast<float>(side(seen.holder, seat))),
      .needed = ships_signal(choice.needed),
      .surplus = ships_signal(seen.surplus),
      .keep_margin = ships_signal(seen.keep_margin),
      .joint_margin = ships_signal(seen.joint_margin),
      .grace =
          turns_signal(outlook.turns_to_threat(seat, target, std::max(seen.surplus, 0)) - turns),
      .source_safety = ships_signal(seen.source_safety),
      .source_falls = flag(seen.source_falls),
      .lateness = signal(static_cast<float>(seen.lateness) / static_cast<float>(seen.lateness + 2)),
      .advance = signal(seen.advance / kDriftUnit / 2),
      .closing = signal(closing / kClosingTurns),
      .pays = pays,
      .against_saving = fact(2 * against_saving),
  };
}

}  // namespace

float lead(const Standings& standings, int seat, int Standing::* figure) {
  const int own = standings[seat].*figure;
  int best = 0;
  for (int rival = 0; rival < kMaxSeats; ++rival) {
    if (rival != seat) best = std::max(best, standings[rival].*figure);
  }
  return share(own - best, own + best);
}

void observe(const State& state, const Outlook& outlook, int seat, const Choices& choices,
             Observation& seen) {
  const View view(state, seat);
  observe_game(state, outlook, seat, seen.game);
  std::array<int, 1 + kMaxSeats> owners{};  // Neutral, and then each seat.
  for (int other = 0; other < state.seats; ++other)
    owners[1 + other] = owner_fact(state, view, other);
  core::vectorized([&] {
    for (int id = 0; id < state.planets.size(); ++id) {
      seen.planets[view.row(id)] = planet_row(state, outlook, seat, view, choices.prospects[id], id,
                                              owners[state.planets[id].owner - kNeutral]);
    }
    for (int index = 0; index < choices.list.size(); ++index) {
      seen.choices[index] = choice_row(state, outlook, seat, view, choices, choices.list[index]);
    }
  });
}

}  // namespace orbit::env
