#include <nanobind/stl/map.h>

#include <map>
#include <span>

#include "core/bindings/batch.h"
#include "slay/bindings/batches.h"
#include "slay/bindings/bindings.h"
#include "slay/bindings/trace_format.h"
#include "slay/env/combat_game.h"
#include "slay/env/heuristic.h"
#include "slay/env/workloads.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using env::CombatGame;

std::map<std::string_view, Fields> fields(std::string_view character) {
  std::map<std::string_view, Fields> records = {{"fight", {SLAY_FIGHT_FIELDS(SLAY_ROW)}},
                                                {"pile", {SLAY_PILE_FIELDS(SLAY_ROW)}},
                                                {"monster", {SLAY_MONSTER_FIELDS(SLAY_ROW)}},
                                                {"card", {SLAY_CARD_FIELDS(SLAY_ROW)}},
                                                {"aim", {SLAY_AIM_FIELDS(SLAY_ROW)}},
                                                {"candidate", {SLAY_CANDIDATE_FIELDS(SLAY_ROW)}}};
  if (parse_character(character) == Character::Ironclad) return records;
  const auto add = [&](std::string_view record, const Fields& more) {
    records[record].insert(records[record].end(), more.begin(), more.end());
  };
  add("fight", {SLAY_MORE_FIGHT_FIELDS(SLAY_ROW)});
  add("monster", {SLAY_MORE_MONSTER_FIELDS(SLAY_ROW)});
  add("card", {SLAY_MORE_CARD_FIELDS(SLAY_ROW)});
  add("orb", {SLAY_ORB_FIELDS(SLAY_ROW)});
  return records;
}

std::map<std::string_view, Names> names(std::string_view character) {
  const bool whole = parse_character(character) != Character::Ironclad;
  const env::Vocabulary& words = env::vocabulary(parse_character(character));
  const auto powers = std::span(kPowers).first(whole ? kPowerCount : kIroncladPowerEnd);
  return {{"route", {"normal", "single_select", "multi_select"}},
          {"task",
           {kTaskWords.begin(), kTaskWords.begin() + (whole ? kTaskCount : kIroncladTaskCount)}},
          {"intent", {kIntentNames.begin(), kIntentNames.end()}},
          {"encounter", names_in(kEncounters)},
          {"monster", names_in(kMonsters)},
          {"last_move", names_in(kMonsterMoves)},
          {"card", names_in(std::span(kCards).first(words.cards))},
          {"potion", names_in(std::span(kPotions).first(words.potions))},
          {"relic", names_in(std::span(kRelics).first(words.relics))},
          {"power", names_in(powers.subspan(kPlayerPowerBegin))},
          {"monster_power",
           names_in(powers.first(kMonsterPowerEnd).subspan(whole ? 0 : kIroncladPowerBegin))}};
}

std::vector<int> counted_cards(std::string_view character) {
  const env::Vocabulary& words = env::vocabulary(parse_character(character));
  std::vector<int> cards;
  for (int row = 0; row < words.counted; ++row)
    cards.push_back(words.index(words.card_in_row(row)));
  return cards;
}

std::vector<int> targeted_potions(std::string_view character) {
  const env::Vocabulary& words = env::vocabulary(parse_character(character));
  std::vector<int> targeted;
  for (const PotionInfo& potion : std::span(kPotions).first(words.potions)) {
    if (potion.needs_target) targeted.push_back(static_cast<int>(potion.key));
  }
  return targeted;
}

std::map<std::string_view, int> starting_counters() {
  std::map<std::string_view, int> counters;
  for (const RelicInfo& relic : kRelics) counters[relic.id] = starting_counter(relic.key);
  return counters;
}

CombatGame::Options make_options(std::string_view character, const Profile& profile,
                                 const std::vector<int>& ascensions, int final_act,
                                 std::optional<std::uint64_t> game_seed,
                                 const std::optional<nb::dict>& fight, std::uint16_t floor) {
  CombatGame::Options options;
  options.character = parse_character(character);
  options.profile = profile;
  options.ascensions = draws_from(ascensions, 0, kMaxAscension);
  options.final_act = draws_from({final_act}, 1, kLastAct)[0];
  options.game_seed = game_seed;
  if (fight) {
    options.fight = {parse_hero(*fight), parse_fight_setup(*fight), floor};
    options.fight->hero.character = options.character;
  }
  return options;
}

// A copy of the fight that a slot is in.
Combat fight_in(core::BoundBatch<CombatGame>& bound, int index) {
  return bound.read(index, [&](const core::Slot<CombatGame>& slot) {
    if (slot.phase() != core::Phase::Playing) {
      throw std::invalid_argument("Slot " + std::to_string(index) + " is in no fight. Reset it.");
    }
    return slot.state().run.combat;
  });
}

template <class Predicate>
std::vector<int> actions_where(const Predicate& holds) {
  std::vector<int> actions;
  for (int action = 0; action < env::kActionCount; ++action) {
    if (holds(action)) actions.push_back(action);
  }
  return actions;
}

nb::bytes observation(const Combat& combat, int act, int floor,
                      std::optional<std::string_view> layout) {
  const auto seen =
      env::observation(combat, act, floor, layout ? parse_character(*layout) : combat.character);
  return nb::bytes(seen.data(), seen.size() * sizeof(env::Feature));
}

Combat fight_of(const Run& run) {
  if (run.screen != Screen::Combat) throw std::invalid_argument("The run is in no fight.");
  return run.combat;
}

void bind_workload(nb::module_ module, const char* name,
                   std::int64_t (*work)(std::int64_t, std::uint64_t, Character)) {
  module.def(
      name,
      [work](std::int64_t count, std::uint64_t seed, const std::string& character) {
        return work(count, seed, parse_character(character));
      },
      "count"_a, "seed"_a, "character"_a = "ironclad", nb::call_guard<nb::gil_scoped_release>());
}

void bind_fight(nb::module_ module) {
  nb::class_<Combat>(module, "Fight", "A copy of a slot's fight, hidden parts and all.")
      .def("state", combat_state)
      .def("resample", env::resample_hidden, "seed"_a)
      .def("observation", observation, "act"_a, "floor"_a, "layout"_a = nb::none(),
           "In its own character's layout, or in that of the one named.")
      .def("masked_actions",
           [](const Combat& combat) {
             env::Space::Mask mask;
             env::allow_legal(combat, mask);
             return actions_where([&](int action) { return mask.has(action); });
           })
      .def("valid_actions",
           [](const Combat& combat) {
             return actions_where(
                 [&](int action) { return combat.is_legal(env::decode(combat, action)); });
           })
      .def("heuristic_action", [](const Combat& combat) {
        return combat.over() ? env::kEndTurn : env::encode(combat, env::heuristic_move(combat));
      });
}

}  // namespace

void bind_env(nb::module_ parent) {
  nb::module_ module = parent.def_submodule("env", "slay/Combat-v2");
  module.def("fields", fields).def("names", names).def("targeted_potions", targeted_potions);
  module.def("counted_cards", counted_cards).def("fight_of", fight_of, "run"_a);
  module.attr("whole_capacities") = nb::make_tuple(kMaxOrbs, env::kNightmaresShown);
  module.attr("capacities") =
      nb::make_tuple(kMaxHand, kMaxMonsters, kMaxPotionSlots, env::kMaxCandidates);
  module.attr("actions") =
      nb::make_tuple(env::kFirstPotion, env::kFirstDiscard, env::kEndTurn, env::kFirstPick,
                     env::kSkip, env::kFirstSubset, env::kActionCount);

  module.attr("card_cap") = env::kCardCap;
  module.def("starting_counters", starting_counters);
  bind_fight(module);

  nb::class_<CombatGame::Options>(module, "Options")
      .def(nb::new_(&make_options), "character"_a, "profile"_a, "ascensions"_a, "final_act"_a,
           "game_seed"_a.none(), "fight"_a.none(), "floor"_a);
  auto batch = core::bind_batch<CombatGame>(module, "CombatBatch");
  batch.def("fight", fight_in, "slot"_a);
  core::bind_tree_search(batch);

  bind_workload(module, "starter_fights", env::workloads::starter_fights);
  bind_workload(module, "act_two_fights", env::workloads::act_two_fights);
  bind_workload(module, "observed_fights", env::workloads::observed_fights);
  bind_workload(module, "run_starts", env::workloads::run_starts);
  bind_workload(module, "heuristic_runs", env::workloads::heuristic_runs);
}

}  // namespace slay
