// The advisor's simulations, for evaluation/advisor.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/bindings/games.h"
#include "slay/bindings/run_views.h"
#include "slay/bindings/searching.h"
#include "slay/bindings/trace_format.h"
#include "slay/env/imagine.h"
#include "slay/env/worth.h"
#include "slay/run/rules.h"
#include "slay/search/futures.h"
#include "slay/search/turn_trials.h"

namespace slay {
namespace {

using namespace searching;
using namespace nb::literals;
using core::search::mix;
using search::Step;
using search::TurnLines;

// Of one call, which bounds its memory.
constexpr int kMaxRuns = 4096, kMaxPlayouts = 1 << 20, kMaxTurns = 100, kMaxMoves = 100'000'000;

// Its verb, the ids of its cards or potion, its target's slot, its selection, and its card's cost
// if that tells it from another copy.
using StepView = std::tuple<std::string_view, std::vector<std::string>, int, std::string_view,
                            std::optional<int>>;

std::vector<StepView> views_of(const search::Steps& steps) {
  constexpr std::array kVerbs{"play", "potion", "discard_potion", "end", "pick", "pick", "pick"};
  std::vector<StepView> views;
  for (const Step& step : steps) {
    std::vector<std::string> ids;
    for (const Card& card : step.cards) ids.push_back(card_text(card.id, card.upgrades));
    if (step.potion != PotionId::None) ids.emplace_back(info(step.potion).id);
    views.emplace_back(
        kVerbs[static_cast<std::size_t>(step.move.kind)], ids, step.move.target,
        kTaskWords[static_cast<std::size_t>(step.task)],
        step.has_namesake ? std::optional<int>(step.cards[0].turn_cost) : std::nullopt);
  }
  return views;
}

const search::Steps& line_of(const TurnLines& turn, int line) {
  require(line >= 0 && line < std::ssize(turn.lines), "The turn has no such line.");
  return turn.lines[static_cast<std::size_t>(line)];
}

// The line as `run` would play it: its actions, what its last step does, and the hand before that.
nb::tuple walk(const TurnLines& turn, int line, const Run& run) {
  require(run.screen == Screen::Combat, "The run is in no fight.");
  Combat combat = run.combat, before = combat;
  std::vector<std::string> actions, hand;
  for (const Step& step : line_of(turn, line)) {
    const int action = step.action_in(combat);
    if (action == Step::kImpossible) break;
    actions.push_back(move_text(combat, env::decode(combat, action)));
    search::copy_fight(combat, before);
    if (!search::try_action(combat, action)) break;
  }
  for (const Card& card : before.hand) hand.push_back(card_text(card.id, card.upgrades));
  const bool offers = combat.selecting() && combat.selection.source >= Source::Offer;
  const char* last = combat.outcome == Outcome::Escape       ? "escapes"
                     : combat.turn != before.turn            ? "ends the turn"
                     : offers                                ? "offers"
                     : search::showed_a_card(before, combat) ? "draws"
                     : search::met_chance(before, combat)    ? "gambles"
                                                             : "";
  return nb::make_tuple(actions, last, hand);
}

std::vector<std::pair<int, std::string_view>> monster_slots(const TurnLines& turn) {
  std::vector<std::pair<int, std::string_view>> slots;
  for (const Monster& monster : turn.root.combat.monsters) {
    if (monster.present()) slots.emplace_back(monster.slot, info(monster.id).id);
  }
  return slots;
}

// As far as this world offers its actions.
void follow(Run& run, const std::vector<std::string>& plan) {
  for (const std::string& action : plan) {
    const Choices choices = run.choices();
    const auto is_named = [&](Choice choice) { return choice_text(run, choice) == action; };
    const Choice* found = std::ranges::find_if(choices, is_named);
    if (found == choices.end()) return;
    search::choose_in_step(run, *found);
  }
}

class Simulator {
 public:
  Simulator(std::string_view character, const nb::bytes& weights)
      : tower_(open_tower(character, weights)) {}

  TurnLines list_lines(const Run& given, int moves, int budget) {
    require(given.screen == Screen::Combat && !given.combat.over(), "The run is in no fight.");
    const search::Position position(given);
    return alone(busy_, [&] {
      return trials_.list(position, std::clamp(moves, 1, kMaxMoves),
                          std::clamp(budget, 1, core::kMostBudget), network(position.combat));
    });
  }

  nb::tuple play_lines(const TurnLines& turn, const std::vector<int>& chosen, int worlds, int turns,
                       std::uint64_t seed, bool with_steps) {
    require(worlds > 0 && std::ssize(chosen) <= kMaxPlayouts / worlds, "Give fewer worlds.");
    for (const int line : chosen) line_of(turn, line);
    std::int64_t moves = 0;
    const std::vector<search::Line> lines = alone(busy_, [&] {
      return trials_.play(turn, chosen, worlds, std::clamp(turns, 1, kMaxTurns), seed,
                          network(turn.root.combat), moves);
    });
    std::vector<float> figures;
    std::vector<std::vector<std::vector<StepView>>> rests(lines.size());
    for (std::size_t at = 0; at < lines.size(); ++at) {
      for (int world = 0; world < worlds; ++world) {
        const search::Ending& end = lines[at].endings[lines[at].exact ? 0 : world];
        const auto row = env::floats(lines[at].value_in(world), end.worth, end.hp_lost, end.turns,
                                     end.outcome == Outcome::Loss, end.outcome == Outcome::Win,
                                     end.as_planned, lines[at].exact);
        figures.insert(figures.end(), row.begin(), row.end());
        if (with_steps && world < search::Ending::kWorldsWithSteps)
          rests[at].push_back(views_of(end.rest_of_turn));
      }
    }
    return nb::make_tuple(as_bytes(figures), moves, rests);
  }

  nb::bytes fight(const Run& given, bool anew, int first, int count, std::uint64_t seed,
                  int agent) {
    require(given.screen == Screen::Combat, "The run is in no fight.");
    require(count >= 0 && count <= kMaxRuns, "Give fewer fights.");
    std::vector<Run> runs(static_cast<std::size_t>(count), given);
    std::vector<float> figures;
    alone(busy_, [&] {
      std::vector<Run*> fighting;
      for (Run& run : runs) {
        const std::uint64_t own = mix(seed, static_cast<unsigned>(first) + fighting.size());
        anew ? search::restart_fight(run, own) : env::resample(run.combat, own);
        fighting.push_back(&run);
      }
      futures_.fight(fighting, std::clamp(agent, search::Futures::kHeuristic, core::kMostBudget),
                     network(runs.empty() ? given.combat : runs[0].combat));
      for (Run& run : runs) {
        Combat& combat = run.combat;
        const bool lives = combat.outcome != Outcome::Loss;
        const int hp = combat.player.hp;
        const float dealt = combat.outcome == Outcome::Win ? 1 : env::share_dealt(combat);
        if (lives) combat.finish(run.hero);
        const auto row = env::floats(lives * hp, lives * run.hero.hp, dealt);
        figures.insert(figures.end(), row.begin(), row.end());
      }
    });
    return as_bytes(figures);
  }

  nb::tuple play_on(const Run& given, const std::vector<std::vector<std::string>>& plans, int first,
                    int count, std::uint64_t seed, int last_act, float toughness,
                    nb::handle answer) {
    require(first >= 0 && count >= 0 && std::ssize(plans) * count <= kMaxRuns,
            "Give fewer worlds.");
    require(toughness >= 0.5f && toughness <= 10, "Give a toughness from 0.5 to 10.");
    std::vector<Run> runs;
    runs.reserve(plans.size() * static_cast<std::size_t>(count));
    for (int world = 0; world < count; ++world) {
      const std::size_t number = static_cast<std::size_t>(first) + static_cast<std::size_t>(world);
      Run drawn = given;
      env::resample(drawn, mix(seed, number));
      for (const auto& plan : plans) follow(runs.emplace_back(drawn), plan);
    }
    std::vector<std::int8_t> ends;
    std::vector<macro::Feature> seen;
    const std::int64_t work = alone(busy_, [&] {
      futures_.work = 0;
      futures_.play_on(runs, last_act, toughness,
                       {calling(answer), search::network_of(*tower_, given.hero.character)});
      for (const Run& run : runs) {
        const bool won = run.outcome == RunOutcome::Won && run.act == run.setup.final_act;
        ends.push_back(static_cast<std::int8_t>(won ? 1 : run.screen == Screen::Over ? -1 : 0));
        if (ends.back() != 0) continue;
        const auto row = macro::observation(run, macro::menu(run));
        seen.insert(seen.end(), row.begin(), row.end());
      }
      return futures_.work;
    });
    return nb::make_tuple(as_bytes(ends), as_bytes(seen), work);
  }

 private:
  search::Network network(const Combat& combat) {
    return search::network_of(*tower_, combat.character);
  }

  std::unique_ptr<tower::FightTower> tower_;
  search::TurnTrials trials_;
  search::Futures futures_;
  bool busy_ = false;
};

// The run as it would go on if its fight were won now, with this much HP.
Run after_win(const Run& given, int hp) {
  require(given.screen == Screen::Combat, "The run is in no fight.");
  Run run = given;
  run.combat.outcome = Outcome::Win;
  run.combat.player.hp = std::clamp(hp, 1, std::max(run.combat.player.max_hp, 1));
  run.finish_fight();
  return run;
}

// At the start of its fight, with full HP and no potions.
Run rested(Run run) {
  require(run.screen == Screen::Combat, "The run is in no fight.");
  run.hero.hp = run.hero.max_hp;
  run.hero.potions = {};
  search::restart_fight(run, 0);
  return run;
}

void bind(nb::module_ module) {
  module.attr("heuristic") = search::Futures::kHeuristic;
  module.attr("policy") = search::Futures::kPolicy;
  module.def("after_win", after_win, "run"_a, "hp"_a).def("rested", rested, "run"_a);
  nb::class_<TurnLines>(module, "Turn", "The lines of a turn, by number.")
      .def("__len__", [](const TurnLines& self) { return self.lines.size(); })
      .def_ro("whole", &TurnLines::whole, "Whether it has every line.")
      .def_ro("searched", &TurnLines::searched, "The first so many are the agent's, best first.")
      .def_prop_ro("ends_run", [](const TurnLines& self) { return self.root.ends_run; })
      .def_prop_ro("monsters", monster_slots, "Each one's slot and id, from the left.")
      .def(
          "steps", [](const TurnLines& self, int line) { return views_of(line_of(self, line)); },
          "line"_a)
      .def("walk", walk, "line"_a, "run"_a);
  nb::class_<Simulator>(module, "Simulator")
      .def(nb::init<std::string_view, const nb::bytes&>(), "character"_a, "tower"_a)
      .def("list_lines", &Simulator::list_lines, "run"_a, "moves"_a, "budget"_a)
      .def("play_lines", &Simulator::play_lines, "turn"_a, "lines"_a, "worlds"_a, "turns"_a,
           "seed"_a, "with_steps"_a,
           "float32 figures [line, world, figure], the moves made, and how the turns went on.")
      .def("fight", &Simulator::fight, "run"_a, "anew"_a, "first"_a, "count"_a, "seed"_a, "agent"_a,
           "float32 [fight, 3]: HP at the end and after relics act, or 0, and the share dealt.")
      .def("play_on", &Simulator::play_on, "run"_a, "plans"_a, "first"_a, "count"_a, "seed"_a,
           "last_act"_a, "toughness"_a, "answer"_a,
           "int8 outcomes [world, plan], an observation for each that is 0, and the work done.");
}

const core::GameModule registered("slay_advice", "The Slay advisor's simulations", bind);

}  // namespace
}  // namespace slay
