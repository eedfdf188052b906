// A whole run, for Python, in the words of the reference traces.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "slay/bindings/bindings.h"
#include "slay/bindings/run_views.h"
#include "slay/bindings/trace_format.h"
#include "slay/env/imagine.h"
#include "slay/run/heuristic.h"
#include "slay/run/rules.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

constexpr int kMostStolenGold = 10'000;
constexpr int kMostDraws = 1'000'000;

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

Profile make_profile(bool rng_fix, const std::vector<std::string>& first_bosses) {
  Profile profile{.rng_fix = rng_fix};
  for (const std::string& id : first_bosses) {
    const EncounterInfo& boss = row_with_id(kEncounters, id, "encounter");
    const std::string name(boss.name);
    require(boss.kind == EncounterKind::Boss && boss.act < kLastAct,
            "first_bosses has " + name + ". Name only bosses of Acts 1 to 3.");
    EncounterId& place = profile.first_bosses[boss.act - 1u];
    require(place == EncounterId::None || place == boss.key,
            "first_bosses has " + std::string(info(place).name) + " and " + name +
                ". Name at most one boss of each act.");
    place = boss.key;
  }
  return profile;
}

void start(Run* run, std::uint64_t seed, int ascension, int final_act, std::string_view character,
           bool two_option_neow, bool keys_unlocked, bool rng_fix,
           const std::vector<std::string>& first_bosses) {
  const RunSetup setup{.seed = seed,
                       .ascension = checked("ascension", ascension, 0, kMaxAscension),
                       .final_act = checked("final_act", final_act, 1, kLastAct),
                       .two_option_neow = two_option_neow,
                       .keys_unlocked = keys_unlocked,
                       .character = parse_character(character),
                       .profile = make_profile(rng_fix, first_bosses)};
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

std::string_view draw_potion(Run& run, bool in_fight) {
  return info((in_fight ? brewed_potion : random_potion)(run.rng.potion, run.hero.character)).id;
}

void waste_draws(Run& run, std::string_view stream, int count) {
  require(stream == "card" || stream == "misc", "Name the stream as 'card' or 'misc'.");
  Rng& rng = stream == "card" ? run.rng.card : run.rng.misc;
  checked("count", count, 0, std::max(0, kMostDraws - rng.counter));
  while (count-- > 0) rng.bits64();
}

void allow_event(Run& run, std::string_view event, bool allowed) {
  run.pools.event_met[static_cast<unsigned>(row_with_id(kEvents, event, "event").key)] = !allowed;
}

std::vector<int> bottled(const Run& run) {
  const auto indexes = rules::cards_where(run.hero, [](DeckCard card) { return card.bottled; });
  return {indexes.begin(), indexes.end()};
}

void add_card(Run& run, std::string_view card) {
  const DeckCard added = parse_card(std::string(card));
  change(run, [&](Run& next) { next.hero.add_card(added); });
}

void set_hero(Run& run, const nb::dict& changes) {
  require(run.screen != Screen::Combat,
          "The hero cannot be changed during a fight. Finish it first.");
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
  hero.character = run.hero.character;
  if (!changes.contains("deck") && !changes.contains("bottled")) hero.deck = run.hero.deck;
  // These screens hold indexes into the deck, relics or potions.
  const bool keeps_places = std::ranges::equal(hero.deck, run.hero.deck) &&
                            std::ranges::equal(hero.relics, run.hero.relics) &&
                            hero.potion_slots == run.hero.potion_slots;
  require(keeps_places || (run.screen != Screen::Grid && run.screen != Screen::Event),
          "The deck, relics and potion slots cannot be changed during an event or a choice of "
          "cards. Finish it first.");
  run.hero = hero;
}

Run before_fight(Run run) {
  require_screen(run, Screen::Combat, "before_fight");
  run.screen = Screen::Map;
  run.tea_brewed = run.last_room == Room::Rest && run.has(RelicId::AncientTeaSet);
  return run;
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

void start_fight(Run& run, std::string_view encounter) {
  require_screen(run, Screen::Map, "start_fight");
  const EncounterId id = row_with_id(kEncounters, encounter, "encounter").key;
  change(run, [&](Run& next) {
    next.rewards = {};
    rules::begin_fight(next, id);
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
  nb::class_<Profile>(module, "Profile", "How a copy of the game makes a seed play differently.")
      .def(nb::new_(&make_profile), "rng_fix"_a, "first_bosses"_a);

  using R = const Run&;
  nb::class_<Run>(module, "Run", "A whole run. It starts at Neow.")
      .def("__init__", start, "seed"_a, "ascension"_a = 0, "final_act"_a = 3, nb::kw_only(),
           "character"_a = "ironclad", "two_option_neow"_a = false, "keys_unlocked"_a = true,
           "rng_fix"_a = false, "first_bosses"_a = nb::tuple())
      .def_prop_ro("character", [](R run) { return info(run.hero.character).name; })
      .def_prop_ro("bottled", bottled, "The places in the deck of the cards in bottles.")
      .def_prop_ro("screen", [](R run) { return screen_text(run.screen); })
      .def_prop_ro("outcome",
                   [](R run) {
                     return or_none(run.outcome == RunOutcome::Won    ? "win"
                                    : run.outcome == RunOutcome::Lost ? "loss"
                                                                      : "");
                   })
      .def_prop_ro("ascension", [](R run) { return run.setup.ascension; })
      .def_prop_rw(
          "final_act", [](R run) { return run.setup.final_act; },
          [](Run& run, int act) {
            run.setup.final_act = checked("final_act", act, run.act, kLastAct);
          })
      .def_prop_ro("boss", [](R run) { return info(run.boss).id; })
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
      .def("before_fight", before_fight, "A copy with the hero who came, for start_fight().")
      .def("heuristic", heuristic, "The heuristic player's choice.")
      .def("skip_fight", skip_fight, "fled"_a = false, "smoke_bomb"_a = false, "stolen_gold"_a = 0,
           "Goes on as if the fight had been won, leaving the hero as before it.")
      .def("draw_potion", draw_potion, "in_fight"_a,
           "Makes the draws for one potion of Alchemize or an Entropic Brew, and names it.")
      .def("waste_draws", waste_draws, "stream"_a, "count"_a,
           "Moves the 'card' or 'misc' stream on, as a skipped fight would have.")
      .def("add_card", add_card, "card"_a, "Adds a card to the deck, and lets relics react.")
      .def("gain_emerald_key",
           [](Run& run) { run.keys |= static_cast<std::uint8_t>(Key::Emerald); })
      .def("set_hero", set_hero, "changes"_a, "Replaces parts of state(), with no pick-up effects.")
      .def("gain_relic", gain_relic, "relic"_a, "Picks a relic up, with its effect.")
      .def("meet_event", meet_event, "event"_a, "Starts an event on this floor.")
      .def("start_fight", start_fight, "encounter"_a, "Starts a fight on this floor.")
      .def(
          "resample", [](Run& run, std::uint64_t seed) { env::resample(run, seed); }, "seed"_a,
          "Draws anew all that a player cannot see.")
      .def("allow_event", allow_event, "event"_a, "allowed"_a,
           "Puts an event back in its pool, or takes it out.")
      .def("copy", [](R run) { return run; })
      .def("__copy__", [](R run) { return run; })
      .def("__deepcopy__", [](R run, nb::handle) { return run; }, "memo"_a);
}

}  // namespace slay
