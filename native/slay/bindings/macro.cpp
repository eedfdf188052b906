#include <nanobind/stl/map.h>

#include <cstring>
#include <map>

#include "slay/bindings/batches.h"
#include "slay/bindings/bindings.h"
#include "slay/bindings/run_views.h"
#include "slay/env/vocabulary.h"
#include "slay/macro/climb_game.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using macro::ClimbGame;
using macro::RunGame;
using Bound = core::BoundBatch<RunGame>;

std::map<std::string_view, Fields> fields() {
  return {{"run", {SLAY_RUN_FIELDS(SLAY_ROW)}}, {"candidate", {SLAY_CHOICE_FIELDS(SLAY_ROW)}}};
}

Fields header_fields() { return {SLAY_HEADER_FIELDS(SLAY_ROW)}; }

template <class Enum>
Names words_up_to(Enum last, const char* (*text)(Enum)) {
  Names words;
  for (int value = 0; value <= static_cast<int>(last); ++value) {
    const char* word = text(static_cast<Enum>(value));
    words.push_back(word != nullptr ? word : "");
  }
  return words;
}

std::vector<std::string> option_names() {
  std::vector<std::string> listed;
  for (int option = 0; option < macro::kFirstGift; ++option) {
    const std::string event(kEvents[option / macro::kOptionsPerEvent].name);
    const bool later = option % macro::kOptionsPerEvent >= macro::kOptionsOnPage;
    const std::string place = std::to_string(1 + option % macro::kOptionsOnPage);
    listed.push_back(event.empty() ? "" : event + (later ? ", later: " : ": ") + place);
  }
  for (int gift = 0; gift < macro::kOptionCount - macro::kFirstGift; ++gift) {
    listed.push_back(std::string("Neow: ") + gift_text(static_cast<NeowBonus>(gift)));
  }
  return listed;
}

std::map<std::string_view, Names> names(std::string_view character) {
  const env::Vocabulary& words = env::vocabulary(parse_character(character));
  static const std::vector<std::string> options = option_names();
  Names rooms, kinds = words_up_to(ChoiceKind::DiscardPotion, kind_text);
  kinds.insert(kinds.begin(), "");
  for (const Room room : macro::kCountedRooms) rooms.push_back(room_symbol(room));
  return {{"screen", words_up_to(Screen::Over, screen_text)},
          {"room", rooms},
          {"route", {macro::kRouteNames.begin(), macro::kRouteNames.end()}},
          {"kind", kinds},
          {"use", {macro::kUseNames.begin(), macro::kUseNames.end()}},
          {"perk", words_up_to(Perk::Potions, perk_text)},
          {"option", {options.begin(), options.end()}},
          {"boss", names_in(kEncounters)},
          {"card", names_in(std::span(kCards).first(words.cards))},
          {"relic", names_in(std::span(kRelics).first(words.relics))},
          {"potion", names_in(std::span(kPotions).first(words.potions))}};
}

RunGame::Options make_options(std::string_view character, const Profile& profile,
                              const std::vector<int>& ascensions,
                              const std::vector<int>& final_acts,
                              std::optional<std::uint64_t> game_seed, bool heuristic_fights) {
  return {parse_character(character),          profile,   draws_from(ascensions, 0, kMaxAscension),
          draws_from(final_acts, 1, kLastAct), game_seed, heuristic_fights};
}

ClimbGame::Options climb_options(const RunGame::Options& run, const Names& characters,
                                 float gifts) {
  std::vector<int> numbers;
  for (const auto name : characters) numbers.push_back(static_cast<int>(parse_character(name)));
  if (numbers.empty()) throw std::invalid_argument("Give at least one character.");
  return {run, draws_from(numbers, 0, kCharacterCount - 1), gifts};
}

template <core::Game G>
Run run_in(core::BoundBatch<G>& bound, int index) {
  return bound.read(index, [&](const core::Slot<G>& slot) {
    if (!slot.failure().empty()) {
      throw std::invalid_argument("Slot " + std::to_string(index) + " has no run. Reset it.");
    }
    return slot.state().run;
  });
}

// What slay/Combat-v2 would show of each slot's fight.
void show_fights(Bound& bound, std::string_view name, const Bound::Where& where,
                 const core::Array<env::Feature>& features,
                 const core::Array<std::uint8_t>& masks) {
  const Character character = parse_character(name);
  const int count = env::feature_count(character);
  bound.fill(where, features, count, [=](const RunGame::State& state, auto* row) {
    std::fill_n(row, count, 0);
    const Run& run = state.run;
    if (!RunGame::fighting(state) || run.hero.character != character) return;
    env::observe(run.combat, run.act, run.floor, row);
  });
  bound.fill(where, masks, env::Space::kMaskBytes, [](const RunGame::State& state, auto* row) {
    env::Space::Mask mask;
    RunGame::legal(state, 0, mask);
    std::memcpy(row, mask.bytes(), env::Space::kMaskBytes);
  });
}

std::vector<std::string> menu_texts(const Run& run) {
  std::vector<std::string> texts;
  for (const Choice choice : macro::menu(run)) texts.push_back(choice_text(run, choice));
  return texts;
}

nb::bytes observation(const Run& run) {
  const auto seen = macro::observation(run, macro::menu(run));
  return nb::bytes(seen.data(), seen.size() * sizeof(macro::Feature));
}

}  // namespace

void bind_macro(nb::module_ parent) {
  nb::module_ module = parent.def_submodule("macro", "slay/Run-v4 and slay/Climb-v0");
  module.def("fields", fields).def("names", names);
  module.attr("candidate_slots") = macro::kMaxCandidates;
  module.attr("columns") = kMapColumns;
  module.attr("caps") = macro::kCapNames;
  module.def("menu", menu_texts, "run"_a, "Each action, as Run.apply takes it.");
  module.def("observation", observation, "run"_a);

  nb::class_<RunGame::Options>(module, "Options")
      .def(nb::new_(&make_options), "character"_a, "profile"_a, "ascensions"_a, "final_acts"_a,
           "game_seed"_a.none(), "heuristic_fights"_a);
  auto batch = core::bind_batch<RunGame>(module, "RunBatch");
  batch.def("run", run_in<RunGame>, "slot"_a, "A copy of a slot's run, hidden parts and all.")
      .def("show_fights", show_fights, "character"_a, "where"_a.none(), "features"_a.noconvert(),
           "masks"_a.noconvert());
  core::bind_tree_search(batch);

  module.def("header_fields", header_fields);
  module.attr("stages") = macro::kStageNames;
  nb::class_<ClimbGame::Options>(module, "ClimbOptions")
      .def(nb::new_(&climb_options), "run"_a, "characters"_a, "gifts"_a);
  core::bind_tree_search(
      core::bind_batch<ClimbGame>(module, "ClimbBatch").def("run", run_in<ClimbGame>, "slot"_a));
}

}  // namespace slay
