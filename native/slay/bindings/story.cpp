// What replays and reports read of a slot's run.

#include <nanobind/stl/pair.h>

#include "slay/bindings/batches.h"
#include "slay/bindings/bindings.h"
#include "slay/bindings/trace_format.h"
#include "slay/env/heuristic.h"
#include "slay/macro/climb_game.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using env::CombatGame;
using macro::ClimbGame;
using macro::RunGame;
using Rows = std::vector<std::int32_t>;

// `list(state, slot, rows)` adds a slot's rows.
template <core::Game G, class List>
nb::bytes rows_of(core::BoundBatch<G>& bound, const std::vector<int>& slots, const List& list) {
  Rows rows;
  bound.exclusively([&](const core::Batch<G>& batch) {
    for (const int index : slots) {
      const core::Slot<G>& slot = batch.slot(index);
      if (slot.phase() != core::Phase::Unstarted) list(slot.state(), index, rows);
    }
  });
  return nb::bytes(rows.data(), rows.size() * sizeof(Rows::value_type));
}

template <core::Game G>
nb::bytes fights(core::BoundBatch<G>& bound, const std::vector<int>& slots) {
  return rows_of(bound, slots, [](const typename G::State& state, int slot, Rows& rows) {
    for (const auto& fight : state.fights.entries()) {
      rows.insert(rows.end(), {slot, static_cast<int>(fight.encounter), fight.hp_lost, fight.died});
    }
  });
}

template <core::Game G>
nb::bytes picks(core::BoundBatch<G>& bound, const std::vector<int>& slots) {
  return rows_of(bound, slots, [](const typename G::State& state, int slot, Rows& rows) {
    for (const auto& offer : state.picks.entries()) {
      rows.insert(rows.end(), {slot, int{offer.card}, offer.picked != 0});
    }
  });
}

std::pair<Run, bool> run_in(core::BoundBatch<CombatGame>& bound, int index) {
  return bound.read(index, [&](const core::Slot<CombatGame>& slot) {
    if (slot.phase() != core::Phase::Playing) {
      throw std::invalid_argument("Slot " + std::to_string(index) + " is in no fight. Reset it.");
    }
    std::pair copy(slot.state().run, slot.state().lone_fight);
    copy.first.screen = Screen::Combat;
    copy.first.encounter = copy.first.combat.encounter;
    copy.first.hero.character = copy.first.combat.character;
    return copy;
  });
}

const Combat& open_fight(const Run& run) {
  if (run.screen != Screen::Combat || run.combat.over()) {
    throw std::invalid_argument("The run has no move to make in a fight.");
  }
  return run.combat;
}

std::optional<std::string> move_for(const Run& run, int action) {
  const Combat& combat = open_fight(run);
  if (action < 0 || action >= env::kActionCount) return std::nullopt;
  const Move move = env::decode(combat, action);
  if (!combat.is_legal(move)) return std::nullopt;
  return move_text(combat, move);
}

int action_for(const Run& run, std::string_view move) {
  const Combat& combat = open_fight(run);
  return env::encode(combat, parse_move(combat, move));
}

std::string heuristic_move(const Run& run) {
  const Combat& combat = open_fight(run);
  return move_text(combat, env::heuristic_move(combat));
}

bool is_at_cap(const Run& run, int moves) {
  return moves >= CombatGame::kDecisionCap || env::at_card_cap(open_fight(run));
}

bool lacked_keys(const Run& run) {
  return run.outcome == RunOutcome::Won && run.act < run.setup.final_act;
}

}  // namespace

void bind_story(nb::module_ parent) {
  nb::module_ module = parent.def_submodule("story", "For replays and reports");
  module
      .def("fights", fights<CombatGame>, "batch"_a, "slots"_a,
           "int32 rows for the fights that have ended: slot, encounter, HP lost, died.")
      .def("fights", fights<RunGame>, "batch"_a, "slots"_a)
      .def("fights", fights<ClimbGame>, "batch"_a, "slots"_a)
      .def("picks", picks<RunGame>, "batch"_a, "slots"_a,
           "int32 rows for the cards that rewards have offered: slot, card, picked.")
      .def("picks", picks<ClimbGame>, "batch"_a, "slots"_a)
      .def("run_in", run_in, "batch"_a, "slot"_a,
           "A copy of the run around a slot's fight, and whether that fight is all there is of it.")
      .def("move_for", move_for, "run"_a, "action"_a,
           "An action of slay/Combat-v2 as Run.apply takes it, or None if it is illegal.")
      .def("action_for", action_for, "run"_a, "move"_a)
      .def("heuristic_move", heuristic_move, "run"_a)
      .def("is_at_cap", is_at_cap, "run"_a, "moves"_a,
           "Whether slay/Run-v4 would stop this fight after so many moves.")
      .def("lacked_keys", lacked_keys, "run"_a, "Whether it ended short of Act 4 for want of one.");
}

}  // namespace slay
