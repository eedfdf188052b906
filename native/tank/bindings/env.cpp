#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "core/bindings/search.h"
#include "core/search/rollout_problem.h"
#include "tank/bindings/bindings.h"
#include "tank/bindings/outsiders.h"
#include "tank/bindings/rows.h"
#include "tank/env/game.h"
#include "tank/env/workloads.h"

namespace tank {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

constexpr int kMostTurnsPerStep = 100;

// An enemy's id, energy, x, y, heading and speed.
using ScanRow = std::tuple<int, double, double, double, double, double>;
// The ids of the shooter and the victim, the power, the damage and the victim's energy.
using HitRow = std::tuple<int, int, double, double, double>;

// One seat of a round that a server runs: the envs' own tracker, encoder and pilot.
class LiveSeat {
 public:
  explicit LiveSeat(const Options& options) : turns_per_step_(options.turns_per_step) {
    tracker_.begin(options.setup);
  }

  // The server's events come in any order, so they are put in the simulator's.
  void see(int turn, const BotRow& row, int enemies, std::vector<ScanRow> scans,
           const std::vector<HitRow>& hits, const std::vector<int>& crashes, bool hit_wall,
           const std::vector<double>& shots) {
    if (turn < 1 || enemies < 0) throw std::invalid_argument("A tick's counts are out of range.");
    const Bot self = read_bot(row);
    std::vector<Event> events;
    const auto add = [&](Event::Kind kind, int bot, int other) -> Event& {
      Event& event = events.emplace_back();
      std::tie(event.kind, event.bot, event.other) = std::tie(kind, bot, other);
      return event;
    };
    for (const double power : shots) add(Event::Kind::Fired, self.id, 0).bullet.power = power;
    if (hit_wall) add(Event::Kind::HitWall, self.id, 0);
    for (const int other : crashes) add(Event::Kind::HitBot, self.id, other);
    std::ranges::sort(scans, {}, [](const ScanRow& scan) { return std::get<0>(scan); });
    for (const ScanRow& scan : scans) {
      Event& event = add(Event::Kind::Scanned, self.id, 0);
      std::tie(event.other, event.energy, event.place.x, event.place.y, event.heading,
               event.speed) = scan;
      event.way = unit(event.heading);
    }
    for (const HitRow& hit : hits) {
      Event& event = add(Event::Kind::BulletHitBot, 0, 0);
      std::tie(event.bot, event.other, event.bullet.power, event.damage, event.energy) = hit;
    }
    std::vector<const Event*> told;
    for (const Event& event : events) told.push_back(&event);
    tracker_.see({std::min(turn, kLastTurn), self, unit(self.heading), enemies, told});
  }

  void observe(const core::Array<float>& features) const {
    if (features.size() != kFeatureCount) throw std::invalid_argument("Pass one float a feature.");
    tank::observe(tracker_, features.data());
  }

  nb::bytes mask() const { return nb::bytes(legal().bytes(), Space::kMaskBytes); }

  void order(const Space::Action& action) {
    if (!legal().has(action)) throw std::invalid_argument("The mask does not allow that action.");
    pilot_.order(action, turns_per_step_);
  }

  IntentRow intent() { return to_row(pilot_.intent(tracker_)); }
  Totals totals(bool over, bool won) const { return reward_totals(tracker_.tally(), over, won); }

 private:
  // Leaves room for the sums that turns take part in.
  static constexpr int kLastTurn = 1 << 30;

  Space::Mask legal() const {
    Space::Mask mask;
    allow_legal(tracker_.self(), mask);
    return mask;
  }

  int turns_per_step_;
  Tracker tracker_;
  Pilot pilot_;
};

Options make_options(const Setup& setup, int turns_per_step) {
  if (turns_per_step < 1 || turns_per_step > kMostTurnsPerStep) {
    throw std::invalid_argument("A step must have from 1 to 100 turns.");
  }
  return {setup, turns_per_step};
}

// For a picture of a slot: its bots, dead ones too, and its bullets.
template <int Seats>
auto position(core::BoundBatch<Game<Seats>>& bound, int index) {
  return bound.read(index, [](const core::Slot<Game<Seats>>& slot) {
    const auto& round = slot.state().round;
    std::tuple<std::vector<BotRow>, std::vector<BulletRow>> rows;
    auto& [bots, bullets] = rows;
    for (int seat = 0; seat < round.size(); ++seat) bots.push_back(to_row(round.bot(seat)));
    for (const Flight& flight : round.flights()) bullets.push_back(to_row(flight.bullet));
    return rows;
  });
}

template <int Seats>
void bind_game(nb::module_ module, const char* name) {
  using G = Game<Seats>;
  auto bound = core::bind_batch<G>(module, name).def("position", position<Seats>, "slot"_a);
  bind_outsiders<G>(bound);
  core::bind_tree_search<G, core::search::RolloutProblem<G>>(bound);
}

}  // namespace

void bind_env(nb::module_ module) {
  module.attr("features") = feature_names();
  module.attr("moves") = kMoveNames;
  module.attr("aims") = kAimNames;
  module.attr("powers") = kPowers;
  module.attr("most_turns_per_step") = kMostTurnsPerStep;

  nb::class_<Options>(module, "Options")
      .def(nb::new_(&make_options), "setup"_a, "turns_per_step"_a);
  bind_game<kDuelBots>(module, "Batch2");
  bind_game<4>(module, "Batch4");
  bind_game<kMeleeBots>(module, "Batch10");

  nb::class_<LiveSeat>(module, "LiveSeat")
      .def(nb::init<const Options&>(), "options"_a)
      .def("see", &LiveSeat::see, "turn"_a, "row"_a, "enemies"_a, "scans"_a, "hits"_a, "crashes"_a,
           "hit_wall"_a, "shots"_a)
      .def("observe", &LiveSeat::observe, "features"_a.noconvert())
      .def("mask", &LiveSeat::mask)
      .def("order", &LiveSeat::order, "action"_a)
      .def("intent", &LiveSeat::intent)
      .def("totals", &LiveSeat::totals, "over"_a, "won"_a);

  core::bind_workload(module, "random_turns", workloads::random_turns);
  core::bind_workload(module, "sample_turns", workloads::sample_turns);
  core::bind_workload(module, "observed_turns", workloads::observed_turns);
}

}  // namespace tank
