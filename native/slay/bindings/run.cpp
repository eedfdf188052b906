// A whole run, for Python, in the words of the reference traces.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "slay/bindings/bindings.h"
#include "slay/bindings/run_views.h"
#include "slay/bindings/trace_format.h"
#include "slay/run/heuristic.h"
#include "slay/run/rules.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

constexpr int kMostStolenGold = 10'000;

void require(bool holds, const std::string& message) {
  if (!holds) throw std::invalid_argument(message);
}

int checked(const char* name, int value, int low, int high) {
  require(low <= value && value <= high, std::string(name) + " is " + std::to_string(value) +
                                             ". Use a whole number from " + std::to_string(low) +
                                             " to " + std::to_string(high) + ".");
  return value;
}

void require_screen(const Run& run, Screen screen, const char* method) {
  require(run.screen == screen, std::string(method) + " needs the " + screen_text(screen) +
                                    " screen, and the run is on the " + screen_text(run.screen) +
                                    " screen. Play on to it first.");
}

// Works on a copy, so that a change that overflows a pile leaves the run as it was.
template <class Change>
void change(Run& run, Change edit) {
  Run next = run;
  edit(next);
  run = next;
}

void start(Run* run, std::uint64_t seed, int ascension, int final_act, bool two_option_neow,
           bool keys_unlocked) {
  const RunSetup setup{.seed = seed,
                       .ascension = checked("ascension", ascension, 0, kMaxAscension),
                       .final_act = checked("final_act", final_act, 1, kLastAct),
                       .two_option_neow = two_option_neow,
                       .keys_unlocked = keys_unlocked};
  (new (run) Run{})->start(setup);
}

std::vector<std::string> legal(const Run& run) {
  if (run.screen == Screen::Combat) return legal_texts(run.combat);
  std::vector<std::string> texts;
  for (Choice choice : run.choices()) texts.push_back(choice_text(run, choice));
  return texts;
}

void apply(Run& run, std::string_view action) {
  if (run.screen == Screen::Combat) {
    return change(run, [&](Run& next) { next.combat.apply(parse_move(next.combat, action)); });
  }
  for (Choice choice : run.choices()) {
    if (choice_text(run, choice) == action)
      return change(run, [&](Run& next) { next.choose(choice); });
  }
  throw std::invalid_argument("'" + std::string(action) + "' is not legal on the " +
                              screen_text(run.screen) + " screen. Use one of legal().");
}

std::string heuristic(const Run& run) {
  require(run.screen != Screen::Combat && run.screen != Screen::Over,
          "heuristic() chooses between fights only. Check the screen first.");
  return choice_text(run, heuristic_choice(run));
}

void finish_fight(Run& run) {
  require_screen(run, Screen::Combat, "finish_fight");
  require(run.combat.over(), "The fight is not over. Play it to its end first.");
  change(run, [](Run& next) { next.finish_fight(); });
}

void skip_fight(Run& run, bool fled, bool smoke_bomb, int stolen_gold) {
  require_screen(run, Screen::Combat, "skip_fight");
  require(!smoke_bomb || run.room != Room::Boss, "No one escapes a boss. Leave out smoke_bomb.");
  const rules::FightResult result{smoke_bomb, fled,
                                  checked("stolen_gold", stolen_gold, 0, kMostStolenGold)};
  change(run, [&](Run& next) { rules::after_fight(next, result); });
}

std::vector<std::string_view> spend_brew(Run& run, bool in_fight) {
  std::vector<std::string_view> potions;
  for (int slot = 0; slot < run.hero.potion_slots; ++slot) {
    potions.push_back(
        info((in_fight ? brewed_potion : random_potion)(run.rng.potion, run.hero.character)).id);
  }
  return potions;
}

void set_hero(Run& run, const nb::dict& changes) {
  // These screens hold indexes into the deck, relics or potions.
  require(
      run.screen != Screen::Combat && run.screen != Screen::Grid && run.screen != Screen::Event,
      "The hero cannot be changed during a fight, an event or a choice of cards. Finish it first.");
  nb::dict state = run_state(run);
  for (const auto& [key, value] : changes) {
    const nb::tuple known =
        nb::make_tuple("hp", "max_hp", "gold", "deck", "bottled", "relics", "potions");
    require(PySequence_Contains(known.ptr(), key.ptr()) == 1,
            std::string("The hero has no ") + nb::repr(key).c_str() + ". Use one of " +
                nb::repr(known).c_str() + ".");
    state[key] = value;
  }
  Hero hero = parse_hero(state);
  if (!changes.contains("deck") && !changes.contains("bottled")) hero.deck = run.hero.deck;
  run.hero = hero;
}

void gain_relic(Run& run, std::string_view relic) {
  require_screen(run, Screen::Map, "gain_relic");
  const RelicId id = row_with_id(kRelics, relic, "relic").key;
  change(run, [&](Run& next) { rules::gain_relic(next, id); });
}

void meet_event(Run& run, std::string_view event) {
  require_screen(run, Screen::Map, "meet_event");
  const EventId id = row_with_id(kEvents, event, "event").key;
  require(run.act < kLastAct && run.y < kMapRows - 1, "No event can happen here. Meet it earlier.");
  require(id != EventId::Nloth || run.hero.relics.size() >= 2,
          "N'loth needs 2 relics. Gain more first.");
  change(run, [&](Run& next) {
    next.room = Room::Event;
    next.rewards = {};
    rules::begin_event(next, id);
  });
}

std::vector<int> seen_cards(const Run& run) {
  std::vector<int> seen;
  for (int index = 0; index < run.event.board.cards.size(); ++index) {
    if (run.event.board.is_seen(index)) seen.push_back(index);
  }
  return seen;
}

std::optional<std::string_view> or_none(const char* text) {
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

std::optional<std::string_view> mapped_room(const Run& run) {
  const bool on_map = run.y >= 0 && run.y < kMapRows && run.room != Room::BossChest;
  return or_none(room_symbol(on_map ? run.map.at(run.x, run.y).room : run.room));
}

}  // namespace

void bind_run(nb::module_ module) {
  using R = const Run&;
  nb::class_<Run>(module, "Run", "A whole run of the Ironclad. It starts at Neow.")
      .def("__init__", start, "seed"_a, "ascension"_a = 0, "final_act"_a = 3, nb::kw_only(),
           "two_option_neow"_a = false, "keys_unlocked"_a = true)
      .def_prop_ro("screen", [](R run) { return screen_text(run.screen); })
      .def_prop_ro("outcome",
                   [](R run) {
                     return or_none(run.outcome == RunOutcome::Won    ? "win"
                                    : run.outcome == RunOutcome::Lost ? "loss"
                                                                      : "");
                   })
      .def_ro("act", &Run::act)
      .def_ro("floor", &Run::floor)
      .def_prop_ro("floor_reached", &Run::floor_reached)
      .def_prop_ro("position", [](R run) { return std::pair(run.x, run.y); })
      .def_prop_ro(
          "room", [](R run) { return or_none(room_symbol(run.room)); },
          "What the room turned out to be.")
      .def_prop_ro("mapped_room", mapped_room, "The room's symbol on the map.")
      .def_prop_ro("event", [](R run) { return or_none(info(run.event.id).id.data()); })
      .def_prop_ro(
          "encounter", [](R run) { return or_none(info(run.encounter).id.data()); },
          "The current fight, or the latest.")
      .def_prop_ro("fight_outcome", [](R run) { return outcome_word(run.combat.outcome); })
      .def("state", run_state)
      .def("offer", run_offer, "What the screen offers. Match and Keep's cards are all face up.")
      .def("event_options", event_options, "The terms of every option, the disabled ones too.")
      .def("seen_cards", seen_cards, "The cards of Match and Keep that have been turned over.")
      .def("act_plan", act_plan, "The act's map and boss, and the fights still to come.")
      .def("relic_pools", relic_pools)
      .def("fight_state",
           [](R run) {
             require_screen(run, Screen::Combat, "fight_state");
             return combat_state(run.combat);
           })
      .def("legal", legal, "Empty once the run is over, or a fight is and awaits finish_fight().")
      .def("apply", apply, "action"_a, "Plays a choice or a move, such as 'map 3' or 'play 2 0'.")
      .def("finish_fight", finish_fight)
      .def("heuristic", heuristic, "The heuristic player's choice.")
      .def("skip_fight", skip_fight, "fled"_a = false, "smoke_bomb"_a = false, "stolen_gold"_a = 0,
           "Goes on as if the fight had been won, leaving the hero as before it.")
      .def("spend_brew", spend_brew, "in_fight"_a,
           "Makes the draws of an Entropic Brew, and returns their potions.")
      .def("set_hero", set_hero, "changes"_a, "Replaces parts of state(), with no pick-up effects.")
      .def("gain_relic", gain_relic, "relic"_a, "Picks a relic up, with its effect.")
      .def("meet_event", meet_event, "event"_a, "Starts an event on this floor.")
      .def("copy", [](R run) { return run; })
      .def("__copy__", [](R run) { return run; })
      .def("__deepcopy__", [](R run, nb::handle) { return run; }, "memo"_a);
}

}  // namespace slay
