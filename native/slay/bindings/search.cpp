// Slay's search, for envs/slay/agents.py.

#include <cmath>
#include <cstring>
#include <unordered_map>

#include "core/bindings/batch.h"
#include "core/bindings/games.h"
#include "slay/bindings/searching.h"
#include "slay/env/imagine.h"
#include "slay/macro/climb_game.h"
#include "slay/search/choices.h"
#include "slay/search/search.h"

namespace slay {
namespace {

using namespace searching;
using namespace nb::literals;
using search::Position;

constexpr int kMaxTurns = 100;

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

class BoundPlanner {
 public:
  explicit BoundPlanner(const std::optional<search::Critic::Weights>& weights) : critic_{weights} {
    require(
        !weights || std::ranges::all_of(*weights, [](float each) { return std::isfinite(each); }),
        "The reward's weights must be finite.");
  }

  void use_tower(std::string_view character, const nb::bytes& weights) {
    auto opened = open_tower(character, weights);
    alone(busy_, [&] { tower_.swap(opened); });
  }

  nb::bytes ask_tower(const nb::bytes& features, const std::vector<std::int64_t>& rows,
                      const std::vector<std::int64_t>& actions) {
    require(tower_ && !busy_, "The search has no tower, or is in use.");
    const std::size_t width = static_cast<std::size_t>(env::feature_count(tower_->character));
    const std::size_t count = features.size() / sizeof(env::Feature) / width;
    const auto within = [](const auto& numbers, std::size_t end) {
      return std::ranges::all_of(numbers,
                                 [=](auto each) { return static_cast<std::size_t>(each) < end; });
    };
    require(count > 0 && rows.size() == actions.size() && std::ranges::is_sorted(rows) &&
                within(rows, count) && within(actions, env::kActionCount),
            "Give observations, and sorted pairs of a row and an action.");
    std::vector<env::Feature> seen(count * width);
    std::memcpy(seen.data(), features.data(), count * width * sizeof(env::Feature));
    std::vector<float> answers(rows.size() + count);
    tower_->score(seen, rows, actions, std::span(answers).first(rows.size()));
    tower_->value(seen, std::span(answers).last(count));
    return as_bytes(answers);
  }

  // `answer` is for the policy of slay/Run-v4.
  std::vector<std::vector<search::Prospect>> weigh(const std::vector<const Run*>& given, int budget,
                                                   bool all, nb::handle answer) {
    std::vector<Run> runs;
    runs.reserve(given.size());
    std::vector<search::Crossroads> decisions;
    for (const Run* run : given) {
      require(run != nullptr && run->hero.character == given[0]->hero.character,
              "Give runs of one character.");
      decisions.push_back({&runs.emplace_back(*run), macro::menu(*run), {}});
    }
    if (runs.empty()) return {};
    return alone(busy_, [&] {
      const bool has_stakes = tower_ && !critic_.weights;
      choices_.weigh(decisions, effort(budget).budget, all,
                     {calling(answer), has_stakes ? network(runs[0].hero.character, {}) : nullptr});
      std::vector<std::vector<search::Prospect>> found;
      for (search::Crossroads& decision : decisions) found.push_back(std::move(decision.prospects));
      return found;
    });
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
    if (positions.empty()) return {};
    return alone(busy_, [&] {
      std::vector<search::Decision> decisions;
      for (std::size_t at = 0; at < slots.size(); ++at)
        decisions.push_back({&positions[at], &plans_[slots[at]]});
      planner_.choose(decisions, critic_, effort(budget),
                      network(positions[0].combat.character, answer));
      std::vector<int> actions;
      for (const search::Decision& decision : decisions) actions.push_back(decision.action);
      return actions;
    });
  }

  std::vector<int> plan(const Position& position, int slot) {
    return alone(busy_, [&] { return plans_[slot].actions_from(position); });
  }

  std::vector<search::Line> lines(Position position, int budget, int turns, nb::handle answer) {
    require(!position.combat.over(), "The fight is over.");
    return alone(busy_, [&] {
      return planner_.lines(position, std::clamp(turns, 1, kMaxTurns), critic_, effort(budget),
                            network(position.combat.character, answer));
    });
  }

 private:
  static search::Effort effort(int budget) { return {std::clamp(budget, 1, core::kMostBudget)}; }

  search::Network network(Character character, nb::handle answer) {
    return tower_ ? search::network_of(*tower_, character) : calling(answer);
  }

  search::Critic critic_;
  std::unique_ptr<tower::FightTower> tower_;  // in place of any `answer` about fights
  search::Planner planner_;
  search::ChoiceSearch choices_;
  std::unordered_map<int, search::Plan> plans_;  // by slot
  bool busy_ = false;
};

void bind(nb::module_ module) {
  module.attr("default_budget") = search::kDefaultBudget;
  module.attr("shown_ascension") = search::kShownAscension;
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
  nb::class_<search::Prospect>(module, "Prospect")
      .def_ro("action", &search::Prospect::action)
      .def_ro("scores", &search::Prospect::scores);
  nb::class_<BoundPlanner>(module, "Planner")
      .def(nb::init<const std::optional<search::Critic::Weights>&>(), "weights"_a.none())
      .def("use_tower", &BoundPlanner::use_tower, "character"_a, "weights"_a)
      .def("ask_tower", &BoundPlanner::ask_tower, "observations"_a, "rows"_a, "actions"_a,
           "A float32 score for each pair of a row and an action, and then each row's value.")
      .def("weigh", &BoundPlanner::weigh, "runs"_a, "budget"_a, "all"_a, "answer"_a)
      .def("choose", &BoundPlanner::choose, "positions"_a, "slots"_a, "budget"_a, "answer"_a)
      .def("plan", &BoundPlanner::plan, "position"_a, "slot"_a,
           "The rest of the line that `choose` follows in a slot.")
      .def("lines", &BoundPlanner::lines, "position"_a, "budget"_a, "turns"_a, "answer"_a);
}

const core::GameModule registered("slay_search", "Slay's search", bind);

}  // namespace
}  // namespace slay
