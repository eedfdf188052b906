#include "tank/rules/round.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/bindings/games.h"
#include "tank/bindings/bindings.h"
#include "tank/bindings/reports.h"
#include "tank/bindings/rows.h"
#include "tank/bots/sample_bot.h"
#include "tank/duel/expert.h"

namespace tank {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

// A round of any size, played a turn at a time by bot id: for replays and the test server.
class OpenRound {
 public:
  OpenRound(const Setup& setup, std::uint64_t seed) : seed_(seed) { round_->begin(setup, seed); }

  void add(const BotRow& row, bool droid) {
    const Bot bot = read_bot(row);
    if (!bot.alive()) throw std::invalid_argument("A bot cannot start with negative energy.");
    admit(bot.id);
    round_->add(bot, droid);
  }

  void add_at_random(bool droid) {
    if (round_->size() >= round_->cells()) {
      throw std::invalid_argument("The arena has no room for another bot. Use a larger one.");
    }
    admit(round_->size() + 1);
    round_->add_at_random(droid);
  }

  void intend(int id, const IntentRow& row) { round_->intend(seat(id), read_intent(row)); }
  void assist_towards(int id, double x, double y) { round_->assist_towards(seat(id), {x, y}); }

  void play_turn() {
    if (round_->over()) throw std::invalid_argument("The round is over. Start another.");
    round_->play_turn();
  }

  const Round<kMostBots>& round() const { return *round_; }

  std::vector<BotRow> bots() const {
    std::vector<BotRow> rows;
    for (int index = 0; index < round_->size(); ++index) {
      if (round_->took_part(index)) rows.push_back(to_row(round_->bot(index)));
    }
    return rows;
  }

  std::vector<BulletRow> bullets() const {
    std::vector<BulletRow> rows;
    for (const Flight& flight : round_->flights()) rows.push_back(to_row(flight.bullet));
    return rows;
  }

  std::vector<nb::dict> events() const {
    std::vector<nb::dict> listed;
    for (const Event& event : round_->events()) listed.push_back(to_object(event));
    return listed;
  }

  std::vector<nb::dict> events_for(int id) { return to_objects(tick(id)); }
  nb::tuple report_for(int id) { return report(*round_, seat(id), tick(id)); }
  std::map<std::string, double> score(int id) const { return to_object(round_->score(seat(id))); }

  int rank(int id) const { return round_->rank(seat(id)); }

  SampleBot sample_bot(int id, int sample) const {
    if (sample < 0 || sample >= static_cast<int>(kSampleNames.size())) {
      throw std::invalid_argument("There is no sample bot " + std::to_string(sample) + ".");
    }
    SampleBot bot;
    bot.begin(sample, round_->setup(), seed_, id);
    return bot;
  }

  Tick tick(int id) { return round_->tick(seat(id), *told_); }

 private:
  void admit(int id) {
    if (round_->turn() > 0) throw std::invalid_argument("Add every bot before the first turn.");
    if (round_->size() == kMostBots) {
      throw std::invalid_argument("A round holds at most " + std::to_string(kMostBots) + " bots.");
    }
    if (!seats_.emplace(id, round_->size()).second) {
      throw std::invalid_argument("Two bots have the id " + std::to_string(id) + ".");
    }
  }

  int seat(int id) const {
    const auto found = seats_.find(id);
    if (found != seats_.end()) return found->second;
    throw std::invalid_argument("The round has no bot " + std::to_string(id) + ".");
  }

  std::uint64_t seed_;
  std::map<int, int> seats_;
  // Megabytes, of which a small round touches little.
  std::unique_ptr<Round<kMostBots>> round_ = std::make_unique_for_overwrite<Round<kMostBots>>();
  std::unique_ptr<Round<kMostBots>::Told> told_ =
      std::make_unique_for_overwrite<Round<kMostBots>::Told>();
};

Setup make_setup(int width, int height, double gun_cooling, int inactivity_turns) {
  if (!between(width, Setup::kLeastSide, Setup::kMostSide) ||
      !between(height, Setup::kLeastSide, Setup::kMostSide)) {
    throw std::invalid_argument("An arena's sides must be from 400 to 5000.");
  }
  if (!between(gun_cooling, Setup::kLeastCooling, Setup::kMostCooling)) {
    throw std::invalid_argument("The gun cooling rate must be from 0.1 to 3.");
  }
  if (inactivity_turns < 0) throw std::invalid_argument("The inactivity limit must be 0 or more.");
  return {width, height, gun_cooling, inactivity_turns};
}

void bind(nb::module_ module) {
  bind_round(module);
  bind_env(module);
  bind_battle(module);
  bind_live(module);
}

const core::GameModule registered("tank", "Robocode Tank Royale", bind);

}  // namespace

void bind_round(nb::module_ module) {
  module.attr("samples") = kSampleNames;
  module.attr("sides") = nb::make_tuple(Setup::kLeastSide, Setup::kMostSide);
  module.attr("cooling_rates") = nb::make_tuple(Setup::kLeastCooling, Setup::kMostCooling);

  nb::class_<Setup>(module, "Setup")
      .def(nb::new_(&make_setup), "width"_a, "height"_a, "gun_cooling"_a, "inactivity_turns"_a);
  nb::class_<SampleBot> sample_bot(module, "SampleBot");
  nb::class_<OpenRound>(module, "Round")
      .def(nb::init<const Setup&, std::uint64_t>(), "setup"_a, "seed"_a)
      .def("add", &OpenRound::add, "row"_a, "droid"_a)
      .def("add_at_random", &OpenRound::add_at_random, "droid"_a)
      .def("intend", &OpenRound::intend, "id"_a, "row"_a)
      .def("assist_towards", &OpenRound::assist_towards, "id"_a, "x"_a, "y"_a)
      .def("play_turn", &OpenRound::play_turn)
      .def_prop_ro("turn", [](const OpenRound& open) { return open.round().turn(); })
      .def_prop_ro("over", [](const OpenRound& open) { return open.round().over(); })
      .def_prop_ro("living", [](const OpenRound& open) { return open.round().living(); })
      .def_prop_ro("inactivity", [](const OpenRound& open) { return open.round().inactivity(); })
      .def("bots", &OpenRound::bots)
      .def("bullets", &OpenRound::bullets)
      .def("events", &OpenRound::events)
      .def("events_for", &OpenRound::events_for, "id"_a)
      .def("report", &OpenRound::report_for, "id"_a)
      .def("score", &OpenRound::score, "id"_a)
      .def("rank", &OpenRound::rank, "id"_a)
      .def("sample_bot", &OpenRound::sample_bot, "id"_a, "sample"_a);
  sample_bot.def(
      "answer",
      [](SampleBot& bot, OpenRound& open, int id) { return to_row(bot.answer(open.tick(id))); },
      "round"_a, "id"_a);

  // It learns for as long as it is kept, so make one for each battle.
  using Seasoned = Expert<BattlePages>;
  nb::class_<Seasoned>(module, "Expert")
      .def(
          "__init__",
          [](Seasoned* self, std::uint64_t seed, int seat) {
            (new (self) Seasoned())->begin_battle(script_seed(seed, seat));
          },
          "seed"_a, "seat"_a)
      .def(
          "answer",
          [](Seasoned& bot, OpenRound& open, int id) {
            if (open.round().turn() <= 1) bot.begin_round(open.round().setup());
            return to_row(bot.answer(open.tick(id)));
          },
          "round"_a, "id"_a);
}

}  // namespace tank
