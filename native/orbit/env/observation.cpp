#include "orbit/env/observation.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "core/bits.h"
#include "core/vectorized.h"
#include "orbit/env/assessment.h"
#include "orbit/rules/world.h"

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
  const auto held = [&](int turn) { return ships_signal(future.held(seat, turn)); };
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
                     const Choices& choices, const Choice& choice, const Assessment& seen) {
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

void widen_game(const State& state, const Outlook& outlook, int seat, WideGameRow& row) {
  constexpr int kIncomeTurns = 30, kCometWarning = 20;
  constexpr float kLargeMap = 100;
  const auto worth = [&](int whose) {
    const Standing& standing = outlook.standings[whose];
    return standing.final_ships + kIncomeTurns * standing.final_production;
  };
  std::array<int, kMaxSeats> rivals{};
  for (int other = 0; other < state.seats; ++other)
    rivals[other] = other == seat ? 0 : worth(other);
  std::ranges::sort(rivals, std::greater{});
  const auto lead_over = [&](int rival) { return share(worth(seat) - rival, worth(seat) + rival); };
  int production = 0, until_comets = 1;
  for (int id = 0; id < state.first_comet(); ++id) production += state.planets[id].production;
  while (until_comets < kCometWarning && !comets_due(state.step + until_comets)) ++until_comets;
  row.worth_lead = signal(kLeadScale * lead_over(rivals[0]));
  row.second_lead = signal(rivals[1] > 0 ? kLeadScale * lead_over(rivals[1]) : 0);
  row.third_lead = signal(rivals[2] > 0 ? kLeadScale * lead_over(rivals[2]) : 0);
  row.late_lead = fact(row.first.ship_lead * row.first.progress / kSignalUnit);
  row.map_size = signal(static_cast<float>(production) / kLargeMap);
  row.comets_due = signal(1 - share(until_comets, kCometWarning));
}

// What lies round each planet kSoon turns from now, by side: rivals, neutral and the seat.
struct Surroundings {
  std::array<Lanes<float>, 3> ships{}, production{};

  Surroundings(const State& state, const Outlook& outlook, int seat, const View& view) {
    // A planet this far away counts for a quarter, and a neutral one with this garrison for half.
    constexpr float kNear = 25, kDear = 20;
    Lanes<float> xs, ys;
    for (int id = 0; id < kLanes; ++id) {
      xs[id] = outlook.tracks.x(id, kSoon) / kNear;
      ys[id] = outlook.tracks.y(id, kSoon) / kNear;
    }
    // By row, so that every seat adds in the same order.
    for (int row = 0; row < state.first_comet(); ++row) {
      const int from = view.planet(row), owner = outlook.forecast[from].final_owner();
      const auto garrison = static_cast<float>(outlook.forecast[from].ships.back());
      const float made = static_cast<float>(state.planets[from].production) *
                         (owner == kNeutral ? kDear / (kDear + garrison) : 1);
      const int whose = 1 + side(owner, seat);
      const float x = xs[from], y = ys[from];
      Lanes<float> weights;
      for (int id = 0; id < kLanes; ++id) {
        const float apart = 1 + ((xs[id] - x) * (xs[id] - x) + (ys[id] - y) * (ys[id] - y));
        weights[id] = (id == from ? 0.0f : 1.0f) / (apart * apart);
      }
      for (int id = 0; id < kLanes; ++id) ships[whose][id] += weights[id] * garrison;
      for (int id = 0; id < kLanes; ++id) production[whose][id] += weights[id] * made;
    }
  }
};

void widen_planet(const State& state, const Outlook& outlook, int seat, const Surroundings& around,
                  int id, WidePlanetRow& row) {
  constexpr int kRivals = 0, kFree = 1, kOwn = 2;
  constexpr float kMassUnit = 4;
  const Planet& planet = state.planets[id];
  const Future& future = outlook.forecast[id];
  const auto balance = [&](int turn) {
    return ships_signal(future.held(seat, turn) + outlook.support(seat, id, turn) -
                        outlook.threat(seat, id, turn));
  };
  const auto mass = [&](int whose) {
    return ships_signal(
        static_cast<int>(std::min<float>(around.ships[whose][id] / kMassUnit, kMostCounted)));
  };
  const auto industry = [&](int whose) {
    return signal(around.production[whose][id] / kMostProduction);
  };
  int quiet = 0, landing = 0;
  for (int turn = kHorizon; turn > 0; --turn) {
    quiet = outlook.threat(seat, id, turn) > turn * planet.production ? turn : quiet;
  }
  for (int other = 0; other < state.seats; ++other) {
    landing += other == seat ? 0 : outlook.support(other, id, kLater);
  }
  const float own = around.ships[kOwn][id], theirs = around.ships[kRivals][id];
  row.ships_3 = ships_signal(future.held(seat, 3));
  row.ships_12 = ships_signal(future.held(seat, 12));
  row.threat_3 = ships_signal(outlook.threat(seat, id, 3));
  row.threat_9 = ships_signal(outlook.threat(seat, id, 9));
  row.support_3 = ships_signal(outlook.support(seat, id, 3));
  row.support_9 = ships_signal(outlook.support(seat, id, 9));
  row.balance_4 = balance(4);
  row.balance_8 = balance(8);
  row.balance_16 = balance(16);
  row.quiet = turns_signal(quiet == 0 ? kNever : quiet);
  row.own_mass = mass(kOwn);
  row.rival_mass = mass(kRivals);
  row.mass_lead = signal((own - theirs) / (own + theirs + 1));
  row.own_industry = industry(kOwn);
  row.rival_industry = industry(kRivals);
  row.free_industry = industry(kFree);
  row.crossfire = ships_signal(landing - outlook.threat(seat, id, kLater));
  if (side(planet.owner, seat) >= 0) return;
  const int made = outlook.standings[seat].final_production;
  const int owner_made = outlook.standings[planet.owner].final_production;
  row.owner_production = signal(kLeadScale * share(owner_made - made, owner_made + made));
  row.owner_support = ships_signal(outlook.support(planet.owner, id, kLater));
}

void widen_choice(const State& state, const Outlook& outlook, int seat, const Choice& choice,
                  const Assessment& seen, WideChoiceRow& row) {
  constexpr int kLateTurns = 8, kProfitTurns = 40;
  const int target = choice.target, turns = choice.aim.turns, late = turns + kLateTurns;
  const Planet& planet = state.planets[target];
  const int without = seen.surplus - choice.ships;
  int life = state.settings.episode_steps - 1 - state.step;
  if (planet.motion == Motion::Comet) life = std::min(life, comet_ticks_left(state));
  const int made = planet.production * std::max(std::min(life, kProfitTurns) - turns, 0);
  const int profit = seen.holder == kNeutral ? made - choice.needed : 2 * made;
  row.defended_margin = ships_signal(seen.surplus - outlook.threat(seat, target, turns - 1));
  row.late_margin =
      ships_signal(without + kLateTurns * planet.production + outlook.support(seat, target, late) -
                   outlook.threat(seat, target, late));
  row.joint_surplus = ships_signal(without + outlook.support(seat, target, turns));
  row.margin_without = ships_signal(seen.keep_margin - choice.ships);
  row.profit = ships_signal(choice.purpose == Purpose::Reinforce ? 0 : profit);
}

template <class Seen>
void fill(const State& state, const Outlook& outlook, int seat, const Choices& choices,
          Seen& seen) {
  const View view(state, seat);
  observe_game(state, outlook, seat, first_of(seen.game));
  std::array<int, 1 + kMaxSeats> owners{};  // Neutral, and then each seat.
  for (int other = 0; other < state.seats; ++other)
    owners[1 + other] = owner_fact(state, view, other);
  constexpr bool kIsWide = std::is_same_v<Seen, WideObservation>;
  core::vectorized([&] {
    for (int id = 0; id < state.planets.size(); ++id) {
      first_of(seen.planets[view.row(id)]) =
          planet_row(state, outlook, seat, view, choices.prospects[id], id,
                     owners[state.planets[id].owner - kNeutral]);
    }
    for (int index = 0; index < choices.list.size(); ++index) {
      const Choice& choice = choices.list[index];
      const Assessment assessed = assess(state, outlook, seat, choices, choice);
      auto& row = seen.choices[index];
      first_of(row) = choice_row(state, outlook, seat, view, choices, choice, assessed);
      if constexpr (kIsWide) widen_choice(state, outlook, seat, choice, assessed, row);
    }
    if constexpr (kIsWide) {
      widen_game(state, outlook, seat, seen.game);
      const Surroundings around(state, outlook, seat, view);
      for (int id = 0; id < state.planets.size(); ++id) {
        widen_planet(state, outlook, seat, around, id, seen.planets[view.row(id)]);
      }
    }
  });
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

void observe(const State& state, const Outlook& outlook, int seat, Layout layout,
             const Choices& choices, Feature* features) {
  if (layout == Layout::Wide) {
    fill(state, outlook, seat, choices, *reinterpret_cast<WideObservation*>(features));
  } else {
    fill(state, outlook, seat, choices, *reinterpret_cast<Observation*>(features));
  }
}

}  // namespace orbit::env
