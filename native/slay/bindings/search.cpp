// Slay's search, for envs/slay/agents.py.

#include <cmath>
#include <unordered_map>

#include "core/bindings/batch.h"
#include "core/bindings/games.h"
#include "slay/env/imagine.h"
#include "slay/macro/climb_game.h"
#include "slay/search/search.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using search::Position;

constexpr int kMaxTurns = 100;

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

Position position_of(const Run& run) {
  require(run.screen == Screen::Combat, "The run is in no fight.");
  return Position(run);
}

template <core::Game G>
std::optional<Position> position_in(core::BoundBatch<G>& bound, int index) {
  return bound.read(index, [](const core::Slot<G>& slot) -> std::optional<Position> {
    require(slot.phase() == core::Phase::Playing, "The search has no move to make. Reset the env.");
    const Run& run = slot.state().run;
    // A fight outside any run is on no screen.
    if (run.screen != Screen::Combat && !std::is_same_v<G, env::CombatGame>) return std::nullopt;
    return Position(run);
  });
}

template <class Number>
nb::bytes as_bytes(const std::vector<Number>& numbers) {
  return nb::bytes(numbers.data(), numbers.size() * sizeof(Number));
}

// `answer` is an envs.slay.leaves.Leaves. It gets copies, which it may keep.
search::Network network_of(nb::handle answer) {
  return [answer](search::Questions& asked) {
    const nb::gil_scoped_acquire held;
    const nb::object said = answer(as_bytes(asked.to_score), as_bytes(asked.rows),
                                   as_bytes(asked.actions), as_bytes(asked.to_value));
    nb::bytes numbers;
    require(nb::try_cast(said, numbers) && numbers.is_valid() &&
                asked.take_answers(numbers.data(), numbers.size()),
            "The search's policy gave too few or too many numbers. Export it again.");
  };
}

class BoundPlanner {
 public:
  explicit BoundPlanner(const std::optional<search::Critic::Weights>& weights) : critic_{weights} {
    require(
        !weights || std::ranges::all_of(*weights, [](float each) { return std::isfinite(each); }),
        "The reward's weights must be finite.");
  }

  std::vector<int> choose(const std::vector<const Position*>& given, const std::vector<int>& slots,
                          int budget, nb::handle answer) {
    require(given.size() == slots.size(), "Give a slot for each position.");
    std::vector<Position> positions;
    positions.reserve(given.size());
    for (const Position* position : given) {
      require(position != nullptr && position->combat.character == given[0]->combat.character,
              "Give positions of one character.");
      positions.push_back(*position);
    }
    return alone([&] {
      std::vector<search::Decision> decisions;
      for (std::size_t at = 0; at < slots.size(); ++at)
        decisions.push_back({&positions[at], &plans_[slots[at]]});
      planner_.choose(decisions, critic_, effort(budget), network_of(answer));
      std::vector<int> actions;
      for (const search::Decision& decision : decisions) actions.push_back(decision.action);
      return actions;
    });
  }

  std::vector<search::Line> lines(Position position, int budget, int turns, nb::handle answer) {
    require(!position.combat.over(), "The fight is over.");
    return alone([&] {
      return planner_.lines(position, std::clamp(turns, 1, kMaxTurns), critic_, effort(budget),
                            network_of(answer));
    });
  }

 private:
  static search::Effort effort(int budget) { return {std::clamp(budget, 1, core::kMostBudget)}; }

  // The flag is guarded by the GIL.
  template <class Work>
  std::invoke_result_t<Work> alone(const Work& work) {
    require(!std::exchange(busy_, true),
            "This search is already in use. Load one for each thread.");
    const std::unique_ptr<bool, void (*)(bool*)> freed(&busy_, [](bool* busy) { *busy = false; });
    const nb::gil_scoped_release released;
    return work();
  }

  search::Critic critic_;
  search::Planner planner_;
  std::unordered_map<int, search::Plan> plans_;  // by slot
  bool busy_ = false;
};

void bind(nb::module_ module) {
  module.attr("default_budget") = search::kDefaultBudget;
  module.attr("max_turns") = kMaxTurns;
  nb::class_<Position>(module, "Position", "A copy of a decision in a fight, hidden parts and all.")
      .def_prop_ro("character",
                   [](const Position& self) { return static_cast<int>(self.combat.character); })
      .def_prop_ro("fight", [](const Position& self) { return self.combat; })
      .def(
          "resample", [](Position& self, std::uint64_t seed) { env::resample(self.combat, seed); },
          "seed"_a);
  module.def("position_of", position_of, "run"_a)
      .def("position_in", position_in<env::CombatGame>, "batch"_a, "slot"_a, "None between fights.")
      .def("position_in", position_in<macro::RunGame>, "batch"_a, "slot"_a)
      .def("position_in", position_in<macro::ClimbGame>, "batch"_a, "slot"_a);

  using search::Line;
  nb::class_<Line>(module, "Line")
      .def_ro("actions", &Line::actions)
      .def_ro("values", &Line::values)
      .def_ro("exact", &Line::exact)
      .def_ro("hp_lost", &Line::hp_lost)
      .def_ro("wins", &Line::wins)
      .def_ro("deaths", &Line::deaths);
  nb::class_<BoundPlanner>(module, "Planner")
      .def(nb::init<const std::optional<search::Critic::Weights>&>(), "weights"_a.none())
      .def("choose", &BoundPlanner::choose, "positions"_a, "slots"_a, "budget"_a, "answer"_a)
      .def("lines", &BoundPlanner::lines, "position"_a, "budget"_a, "turns"_a, "answer"_a);
}

const core::GameModule registered("slay_search", "Slay's search of fights", bind);

}  // namespace
}  // namespace slay
