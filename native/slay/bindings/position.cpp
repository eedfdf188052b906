// Runs that are rebuilt from what a player sees, for envs/slay/positions/.

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/bindings/games.h"
#include "slay/bindings/run_views.h"
#include "slay/bindings/trace_format.h"
#include "slay/live/autosave.h"
#include "slay/live/follower.h"
#include "slay/live/future.h"
#include "slay/live/lineup.h"
#include "slay/live/move_ids.h"
#include "slay/live/written.h"
#include "slay/macro/menu.h"

namespace slay {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using live::Json;

// A note may have been cut in the middle of a character.
nb::str as_text(const std::string& bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), std::ssize(bytes), "replace"));
}

template <class Read>
auto refusing(const Read& read) {
  const auto refuse = [](const std::exception& error) {
    return std::invalid_argument(as_text(error.what()).c_str());
  };
  try {
    return read();
  } catch (const live::Unreadable& error) {
    throw refuse(error);
  } catch (const core::Overflow& error) {
    throw refuse(error);
  }
}

nb::tuple written(std::string_view state) {
  Run run{};
  live::Notes notes;
  refusing([&] { live::read_written(Json::parse(state), run, notes); });
  return nb::make_tuple(run, as_text(notes.take()));
}

nb::tuple autosaved(std::string_view state, std::string_view save) {
  Run run{};
  live::Notes notes;
  refusing([&] { live::read_autosave(Json::parse(state), Json::parse(save), run, notes); });
  return nb::make_tuple(run, as_text(notes.take()));
}

nb::object follow(live::Follower& follower, std::string_view message) {
  return refusing([&]() -> nb::object {
    if (!follower.read(message)) return nb::none();
    const Run& run = follower.run();
    nb::list actions;
    bool decides = run.screen == Screen::Combat;
    for (const Choice choice : macro::menu(run)) {
      if (!follower.offers(choice)) continue;
      actions.append(choice_text(run, choice));
      decides |= choice.kind < ChoiceKind::DrinkPotion;
    }
    if (!decides) return nb::none();
    return nb::make_tuple(Run(run), actions, as_text(follower.take_notes()));
  });
}

Run approached(Run run, std::string_view encounter, std::uint8_t floor) {
  live::approach(run, row_with_id(kEncounters, encounter, "encounter").key, floor);
  return run;
}

std::string_view encounter_of(const std::vector<std::string>& monsters, int act) {
  std::vector<MonsterId> ids;
  for (const std::string& id : monsters) ids.push_back(row_with_id(kMonsters, id, "monster").key);
  return info(live::encounter_of(ids, Room::None, act)).id;
}

nb::dict monster_facts(std::string_view id, int ascension) {
  const MonsterInfo& monster = row_with_id(kMonsters, id, "monster");
  nb::list moves;
  int number = 0;
  for (const MonsterMove move : live::moves_of(monster.key)) {
    const auto icon = static_cast<std::size_t>(intent_of(move, ascension));
    if (move != MonsterMove::None)
      moves.append(nb::make_tuple(number, info(move).name, kIntentNames[icon]));
    ++number;
  }
  const HpRange hp = ascension >= monster.tougher_from ? monster.tougher_hp : monster.hp;
  nb::dict facts;
  facts["hp"] = nb::make_tuple(hp.low, hp.high);
  facts["most_hp"] = monster.tougher_hp.high;
  facts["moves"] = moves;
  return facts;
}

void bind(nb::module_ module) {
  module.def("written", written, "state"_a, "The run, and lines on what the engine lacks.");
  module.def("autosaved", autosaved, "state"_a, "save"_a, "As `written`.");
  module.def("approached", approached, "run"_a, "encounter"_a, "floor"_a,
             "A copy of the run at the door of a fight, for Run.start_fight.");
  module.def("encounter_of", encounter_of, "monsters"_a, "act"_a);
  module.def("monster", monster_facts, "id"_a, "ascension"_a,
             "Its range of HP, and its moves as (number, name, intent).");
  nb::class_<live::Follower>(module, "Follower")
      .def(
          "__init__",
          [](live::Follower* follower, int final_act) {
            new (follower) live::Follower(std::clamp(final_act, live::kUsualFinalAct, kLastAct));
          },
          "final_act"_a)
      .def("read", follow, "message"_a,
           "None, or the run, the actions on offer between fights, and what the engine lacks.");
}

const core::GameModule registered("slay_position", "Slay's positions", bind);

}  // namespace
}  // namespace slay
