#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <utility>

#include "core/bindings/search.h"
#include "orbit/bindings/bindings.h"
#include "orbit/env/orbit_game.h"
#include "orbit/search/problem.h"

namespace orbit {
namespace {

namespace nb = nanobind;
using namespace nb::literals;
using Fields = std::vector<std::pair<std::string_view, std::string_view>>;

// By kind of row: its facts and then its signals, each with its meaning.
std::map<std::string_view, std::pair<Fields, Fields>> fields(env::Layout layout) {
#define ORBIT_ROW(name, meaning) {#name, meaning},
  const auto signals = [&](Fields first, const Fields& wide) {
    if (layout == env::Layout::Wide) first.insert(first.end(), wide.begin(), wide.end());
    return first;
  };
  return {{"game",
           {{}, signals({ORBIT_GAME_SIGNALS(ORBIT_ROW)}, {ORBIT_WIDE_GAME_SIGNALS(ORBIT_ROW)})}},
          {"planets",
           {{ORBIT_PLANET_FACTS(ORBIT_ROW)},
            signals({ORBIT_PLANET_SIGNALS(ORBIT_ROW)}, {ORBIT_WIDE_PLANET_SIGNALS(ORBIT_ROW)})}},
          {"choices",
           {{ORBIT_CHOICE_FACTS(ORBIT_ROW)},
            signals({ORBIT_CHOICE_SIGNALS(ORBIT_ROW)}, {ORBIT_WIDE_CHOICE_SIGNALS(ORBIT_ROW)})}}};
#undef ORBIT_ROW
}

// A finished game's outcomes and reward terms by seat, and its stats.
template <class Game>
auto play_out(std::uint64_t seed, const std::array<unsigned, Game::kSeats>& indices) {
  std::array<env::Agent, Game::kSeats> agents;
  for (int seat = 0; seat < Game::kSeats; ++seat) {
    if (indices[seat] >= Game::kAgents.size()) throw std::invalid_argument("No such agent.");
    agents[seat] = static_cast<env::Agent>(indices[seat]);
  }
  thread_local const auto state = std::make_unique<typename Game::State>();
  Game::play_out(*state, seed, agents);
  std::array<int, Game::kSeats> outcomes;
  std::array<std::array<float, Game::kTerms.size()>, Game::kSeats> terms;
  for (int seat = 0; seat < Game::kSeats; ++seat) {
    outcomes[seat] = Game::outcome(*state, seat);
    terms[seat] = Game::totals(*state, seat);
  }
  return std::tuple(outcomes, terms, Game::stats(*state));
}

std::array<int, kMaxPlanets> planets_by_row(const State& state, int seat) {
  if (seat < 0 || seat >= state.seats) throw std::invalid_argument("No such seat.");
  const env::View view(state, seat);
  std::array<int, kMaxPlanets> planets;
  for (int row = 0; row < kMaxPlanets; ++row) planets[row] = view.planet(row);
  return planets;
}

using Moves = std::vector<std::tuple<int, double, int>>;

template <class Game>
void give(core::BoundBatch<Game>& bound, int index, unsigned seat, const Moves& moves) {
  if (seat >= Game::kSeats) throw std::invalid_argument("No such seat.");
  if (moves.size() > env::GivenLaunches::kCapacity) throw std::invalid_argument("Too many moves.");
  bound.read(index, [&](const auto& slot) {
    env::GivenLaunches& given = slot.state().given[seat];
    given.clear();
    for (const auto& [planet, angle, ships] : moves) given.push({planet, angle, ships});
  });
}

template <class Game>
auto exact_action(core::BoundBatch<Game>& bound, int index, unsigned seat, const Moves& moves) {
  if (seat >= Game::kSeats) throw std::invalid_argument("No such seat.");
  return bound.read(index, [&](const auto& slot) -> std::optional<env::Action> {
    const State& game = slot.state().game;
    Launches launches;
    for (const auto& [planet, angle, ships] : moves) {
      const bool exists = planet >= 0 && planet < game.planets.size();
      if (launches.full() || !exists || ships <= 0 || !std::isfinite(angle)) return std::nullopt;
      launches.push({planet, angle, ships});
    }
    return Game::exact_action(slot.state(), static_cast<int>(seat), launches);
  });
}

// For a built-in agent's launches, or else for `moves`. They are alike if the action sends the same
// ships between the same planets, and exact if its angles are the same too.
template <class Game>
auto nearest(core::BoundBatch<Game>& bound, int index, unsigned seat, std::optional<unsigned> agent,
             const Moves& moves) {
  if (seat >= Game::kSeats) throw std::invalid_argument("No such seat.");
  if (agent && *agent >= Game::kAgents.size()) throw std::invalid_argument("No such agent.");
  return bound.read(index, [&](const auto& slot) {
    const auto& state = slot.state();
    const int player = static_cast<int>(seat);
    Launches wanted;
    if (PythonRandom random = state.random; agent) {
      wanted = env::launches_of(static_cast<env::Agent>(*agent), state.game, state.outlook(),
                                player, random);
    }
    for (const auto& [planet, angle, ships] : moves) {
      const bool exists = planet >= 0 && planet < state.game.planets.size();
      if (!wanted.full() && exists && ships > 0 && std::isfinite(angle)) {
        wanted.push({planet, angle, ships});
      }
    }
    const env::Action action =
        env::nearest_action(state.game, state.outlook(), player, state.choices(player), wanted);
    const Launches made = state.launches(player, action);
    const auto same_ships = [](const Launch& one, const Launch& other) {
      return one.planet == other.planet && one.ships == other.ships;
    };
    const auto same = [&](const Launch& one, const Launch& other) {
      return same_ships(one, other) && one.angle == other.angle;
    };
    const bool whole = agent || static_cast<std::size_t>(wanted.size()) == moves.size();
    return std::tuple(action, whole && std::ranges::is_permutation(wanted, made, same_ships),
                      whole && std::ranges::is_permutation(wanted, made, same));
  });
}

// What `look(position, choices)` makes of a seat's choices in a layout that need not be the
// batch's.
template <class Game, class Look>
auto in_layout(core::BoundBatch<Game>& bound, int index, unsigned seat, env::Layout layout,
               const Look& look) {
  if (seat >= Game::kSeats) throw std::invalid_argument("No such seat.");
  return bound.read(index, [&](const auto& slot) {
    const env::Position& position = slot.state();
    env::Choices choices;
    env::list_choices(position.game, position.outlook(), static_cast<int>(seat), layout, choices);
    return look(position, choices);
  });
}

template <class Value>
using Row = nb::ndarray<Value, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

template <class Game>
void observe_as(core::BoundBatch<Game>& bound, int index, unsigned seat, env::Layout layout,
                const Row<env::Feature>& features, const Row<std::uint8_t>& mask) {
  if (std::cmp_not_equal(features.size(), env::feature_count(layout)) ||
      mask.size() != env::Space::kMaskBytes ||
      reinterpret_cast<std::uintptr_t>(features.data()) % alignof(env::Feature) != 0) {
    throw std::invalid_argument("The arrays are not an observation and a mask of this layout.");
  }
  in_layout(bound, index, seat, layout, [&](const env::Position& position, const auto& choices) {
    const auto whose = static_cast<int>(seat);
    std::fill_n(features.data(), features.size(), env::Feature{});
    env::observe(position.game, position.outlook(), whose, layout, choices, features.data());
    env::Space::Mask legal;
    env::allow(position.game, whose, choices, legal);
    std::memcpy(mask.data(), legal.bytes(), mask.size());
  });
}

template <class Game>
Moves moves_as(core::BoundBatch<Game>& bound, int index, unsigned seat, env::Layout layout,
               const env::Action& action) {
  return in_layout(
      bound, index, seat, layout, [&](const env::Position& position, const auto& choices) {
        Moves moves;
        for (const auto& [planet, angle, ships] : env::decode(
                 position.game, position.outlook(), static_cast<int>(seat), choices, action)) {
          moves.emplace_back(planet, angle, ships);
        }
        return moves;
      });
}

// By seat: what these built-in agents would launch in one step. A negative one stands for none.
template <class Game>
auto scripted_moves(core::BoundBatch<Game>& bound, int index,
                    const std::array<int, Game::kSeats>& agents) {
  return bound.read(index, [&](const auto& slot) {
    const auto& state = slot.state();
    PythonRandom random = state.random;
    std::array<Moves, Game::kSeats> moves;
    for (int seat = 0; seat < Game::kSeats; ++seat) {
      if (agents[seat] < 0 || agents[seat] >= std::ssize(Game::kAgents)) continue;
      const auto agent = static_cast<env::Agent>(agents[seat]);
      for (const auto& [planet, angle, ships] :
           env::launches_of(agent, state.game, state.outlook(), seat, random)) {
        moves[seat].emplace_back(planet, angle, ships);
      }
    }
    return moves;
  });
}

template <int Seats>
void bind_seats(nb::module_ module, const char* name) {
  using Game = env::OrbitGame<Seats>;
  auto batch = core::bind_batch<Game>(module, name);
  core::bind_tree_search<Game, search::Problem<Seats>>(batch);
  batch
      .def_static("play_out", play_out<Game>, "seed"_a, "agents"_a,
                  nb::call_guard<nb::gil_scoped_release>())
      .def("give", give<Game>, "slot"_a, "seat"_a, "moves"_a,
           "Sets the (planet, angle, ships) that each later step launches for a seat.")
      .def("nearest_action", nearest<Game>, "slot"_a, "seat"_a, "agent"_a.none(), "moves"_a)
      .def("exact_action", exact_action<Game>, "slot"_a, "seat"_a, "moves"_a,
           "The action that makes exactly these launches, or None.")
      .def("observe_as", observe_as<Game>, "slot"_a, "seat"_a, "layout"_a, "features"_a.noconvert(),
           "mask"_a.noconvert(), "Writes what a seat would see in a layout.")
      .def("moves_as", moves_as<Game>, "slot"_a, "seat"_a, "layout"_a, "action"_a,
           "The (planet, angle, ships) that an action of a layout would launch.")
      .def("scripted_moves", scripted_moves<Game>, "slot"_a, "agents"_a)
      .def(
          "state",
          [](core::BoundBatch<Game>& bound, int index) {
            return bound.read(index, [](const auto& slot) { return slot.state().game; });
          },
          "slot"_a, "A copy of a slot's game.");
}

}  // namespace

void bind_env(nb::module_ parent) {
  nb::module_ module = parent.def_submodule("env", "The envs of Orbit Wars");
  nb::enum_<env::Layout>(module, "Layout")
      .value("SHORTLIST", env::Layout::Shortlist)
      .value("WIDE", env::Layout::Wide);
  module.def("fields", fields, "layout"_a);
  module.def("planets_by_row", planets_by_row, "state"_a, "seat"_a,
             "Kaggle's id of the planet in each row of a seat's view.");
  module.attr("MAX_PLANETS") = kMaxPlanets;
  module.attr("MAX_GIVEN_MOVES") = env::GivenLaunches::kCapacity;
  module.attr("MAX_SHORTLISTED") = env::kMaxShortlisted;
  module.attr("MAX_CHOICES") = env::kMaxChoices;
  module.attr("HORIZON") = env::kHorizon;
  module.attr("SIGNAL_UNIT") = env::kSignalUnit;
  module.attr("LENGTH_UNIT") = env::kLengthUnit;
  module.def("sizes", [] { return env::kSizeNames; });
  nb::class_<env::Options>(module, "Options")
      .def(nb::init<float, std::uint16_t, env::Layout, std::uint8_t>(), "knockout"_a, "max_turns"_a,
           "layout"_a, "frame_skip"_a);
  nb::class_<search::Lookahead>(module, "Lookahead")
      .def(nb::new_(&search::Lookahead::from), "own_model"_a, "opponent_model"_a, "hesitation"_a,
           "learned"_a, "per_planet"_a, "joint"_a);
  bind_seats<2>(module, "DuelBatch");
  bind_seats<kMaxSeats>(module, "FourPlayerBatch");
}

}  // namespace orbit
