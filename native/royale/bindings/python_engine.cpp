#include "royale/bindings/python_engine.h"

#include <cmath>
#include <string>
#include <utility>

#include "core/fixed_list.h"

namespace royale {
namespace {

namespace nb = nanobind;

// Each holds about 3 MB.
constexpr std::size_t kMostIdle = 128;
// The engine's modes in which decks keep their order, and in which each is shuffled by itself.
constexpr int kNoShuffle = 0, kShuffleEach = 1;
constexpr int kMilli = 1000;

template <class Numbers>
nb::list to_list(const Numbers& numbers) {
  nb::list list;
  for (const int number : numbers) list.append(number);
  return list;
}

// Runs `call`, and turns whatever the engine raises into a failure of its slot.
template <class Call>
auto guarded(const Call& call) {
  try {
    return call();
  } catch (const nb::python_error& error) {
    if (error.matches(PyExc_KeyboardInterrupt)) throw;
    throw core::Overflow(std::string("the engine failed: ") + nb::str(error.value()).c_str());
  } catch (const std::bad_cast&) {
    throw core::Overflow("the engine's answer is not in the form of the pinned royalesim");
  }
}

}  // namespace

// The state that owns it keeps its host alive.
class PythonHost::Borrowed : public Engine {
 public:
  Borrowed(PythonHost& host, nb::object battle)
      : host_(host),
        held_(Held{battle,
                   battle.attr("step"),
                   battle.attr("state_json"),
                   battle.attr("check_deploy"),
                   {}}) {}

  ~Borrowed() override {
    const nb::gil_scoped_acquire gil;
    if (host_.idle_.size() < kMostIdle) host_.idle_.push_back(held_.battle);
    held_ = {};
  }

  const nb::object& battle() const { return held_.battle; }

  void lock() override { gil_ = PyGILState_Ensure(); }
  void unlock() override { PyGILState_Release(gil_); }

  void start(std::uint64_t seed, const Loadouts& loadouts) override {
    reset(seed, loadouts, kShuffleEach, 0, nb::none(), nb::none(), nb::list());
  }

  void start(std::uint64_t seed, const Scene& scene) override {
    nb::list elixir, towers, pieces;
    for (const Scene::Side& side : scene.sides) {
      elixir.append(std::lround(side.elixir * kMilli));
      towers.append(to_list(side.towers));
    }
    for (const auto& [seat, card, place, hitpoints] : scene.pieces) {
      pieces.append(nb::make_tuple(seat, card, place.x, place.y, hitpoints));
    }
    const Loadouts loadouts{scene.sides[0].loadout, scene.sides[1].loadout};
    reset(seed, loadouts, kNoShuffle, scene.tick, elixir, towers, pieces);
  }

  void copy_from(const Engine& other) override {
    guarded([&] { held_.battle.attr("load")(battle_of(other).attr("save")()); });
  }

  void advance(std::span<const Play> plays, int ticks) override {
    nb::list commands;
    for (const Play& play : plays) {
      commands.append(nb::make_tuple(play.seat, play.hand_slot, play.place.x, play.place.y));
    }
    guarded([&] {
      for (const nb::handle result : held_.step(commands, ticks)) {
        if (verdict(result[1]) != Verdict::Accepted) {
          throw core::Overflow("the engine refused a play that it had called legal");
        }
      }
    });
  }

  std::string_view state() override {
    held_.state = guarded([&] { return nb::cast<nb::bytes>(held_.state_json()); });
    return {held_.state.c_str(), held_.state.size()};
  }

  Verdict judge(const Play& play) override {
    return guarded([&] {
      return verdict(held_.check_deploy(play.seat, play.hand_slot, play.place.x, play.place.y));
    });
  }

 private:
  // Together, so that all can be let go with the GIL.
  struct Held {
    nb::object battle, step, state_json, check_deploy;
    nb::bytes state;
  };

  void reset(std::uint64_t seed, const Loadouts& loadouts, int shuffle, int tick, nb::handle elixir,
             nb::handle towers, nb::handle pieces) {
    const auto by_seat = [&](const auto& field) {
      nb::list both;
      for (const Loadout& loadout : loadouts) {
        nb::list each;
        for (const Entry& entry : loadout.entries) each.append(static_cast<int>(entry.*field));
        both.append(each);
      }
      return both;
    };
    guarded([&] {
      held_.battle.attr("reset")(
          seed, by_seat(&Entry::card), shuffle, tick, elixir, towers, pieces, by_seat(&Entry::form),
          by_seat(&Entry::level),
          to_list(std::array{loadouts[0].tower_level, loadouts[1].tower_level}));
    });
  }

  Verdict verdict(nb::handle reason) const {
    const auto code = nb::cast<std::size_t>(reason);
    return code < host_.verdicts_.size() ? host_.verdicts_[code] : Verdict::NotNow;
  }

  PythonHost& host_;
  Held held_;
  PyGILState_STATE gil_{};
};

PythonHost::PythonHost(Catalogue known, nb::callable make, std::vector<Verdict> verdicts)
    : Host(std::move(known)), make_(std::move(make)), verdicts_(std::move(verdicts)) {}

std::unique_ptr<Engine> PythonHost::lend_engine() {
  const nb::gil_scoped_acquire gil;
  if (idle_.empty()) {
    // A large batch takes seconds to start, which Ctrl+C should not have to wait for.
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return std::make_unique<Borrowed>(*this, make_());
  }
  nb::object battle = std::move(idle_.back());
  idle_.pop_back();
  return std::make_unique<Borrowed>(*this, std::move(battle));
}

nb::object PythonHost::battle_of(const Engine& engine) {
  return static_cast<const Borrowed&>(engine).battle();
}

}  // namespace royale
