// The rules, with their state in the shape of Kaggle's observation. envs/orbit/game.py wraps it.
#include "orbit/rules/rules.h"

#include <nanobind/stl/tuple.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include <memory>
#include <tuple>
#include <vector>

#include "orbit/bindings/bindings.h"
#include "orbit/rules/observation.h"
#include "orbit/rules/official_agents.h"

namespace nb = nanobind;
using namespace nb::literals;

namespace orbit {
namespace {

nb::list row(auto... values) {
  nb::list list;
  (list.append(values), ...);
  return list;
}

nb::list as_action(const Launches& moves) {
  nb::list action;
  for (const Launch& move : moves) action.append(row(move.planet, move.angle, move.ships));
  return action;
}

int checked_seat(const State& state, int seat) {
  if (seat < 0 || seat >= state.seats) throw std::invalid_argument("the game has no such player");
  return seat;
}

nb::list comet_ids(const State& state) {
  nb::list ids;
  for (int id = state.first_comet(); id < state.planets.size(); ++id) ids.append(id);
  return ids;
}

nb::list comet_groups(const State& state) {
  if (!state.has_comets()) return {};
  nb::list paths;
  for (int copy = 0; copy < kCopies; ++copy) {
    nb::list path;
    for (const Point stop : state.comet_path)
      path.append(row(copy_of(stop, copy).x, copy_of(stop, copy).y));
    paths.append(path);
  }
  nb::dict group;
  group["planet_ids"] = comet_ids(state);
  group["paths"] = paths;
  group["path_index"] = state.comet_index;
  return row(group);
}

nb::dict observation(const State& state) {
  nb::list planets, initial_planets, fleets;
  for (int id = 0; id < state.planets.size(); ++id) {
    const Planet& planet = state.planets[id];
    planets.append(row(id, int{planet.owner}, planet.at.x, planet.at.y, planet.radius, planet.ships,
                       planet.production));
    initial_planets.append(row(id, kNeutral, planet.initial.x, planet.initial.y, planet.radius,
                               planet.initial_ships, planet.production));
  }
  for (const Fleet& fleet : state.fleets) {
    fleets.append(row(fleet.id, int{fleet.owner}, fleet.at.x, fleet.at.y, fleet.angle,
                      int{fleet.source}, fleet.ships));
  }
  nb::dict seen;
  seen["step"] = state.step;
  seen["angular_velocity"] = state.angular_velocity;
  seen["planets"] = planets;
  seen["initial_planets"] = initial_planets;
  seen["fleets"] = fleets;
  seen["next_fleet_id"] = state.next_fleet_id;
  seen["comets"] = comet_groups(state);
  seen["comet_planet_ids"] = comet_ids(state);
  return seen;
}

std::unique_ptr<State> blank_state() { return std::unique_ptr<State>(new State); }

std::vector<std::tuple<int, int, int, int>> advance_and_report(State& state) {
  Landings landings;
  advance(state, &landings);
  std::vector<std::tuple<int, int, int, int>> ended;
  for (const Landing& each : landings)
    ended.emplace_back(each.fleet, each.owner, each.ships, each.place);
  return ended;
}

}  // namespace

void bind_rules(nb::module_ module) {
  module.attr("MAX_FLEETS") = kMaxFleets;
  module.attr("OFF_BOARD") = Landing::kOffBoard;
  module.attr("IN_SUN") = Landing::kInSun;

  nb::class_<PythonRandom>(module, "PythonRandom",
                           "Python's random.Random, as the rules draw from it.")
      .def(nb::init<std::uint64_t>(), "seed"_a)
      .def("random", &PythonRandom::random);

  nb::class_<State>(module, "State", "One game of Orbit Wars.")
      .def_static(
          "start",
          [](std::uint64_t seed, int players, int episode_steps, double ship_speed,
             double comet_speed) {
            const Settings settings{episode_steps, ship_speed, comet_speed};
            check_settings(settings);
            auto state = blank_state();
            start(*state, seed, players, settings);
            return state;
          },
          "seed"_a, "players"_a, "episode_steps"_a, "ship_speed"_a, "comet_speed"_a)
      .def_static(
          "read",
          [](const std::vector<double>& numbers) {
            auto state = blank_state();
            read_observation(*state, numbers);
            return state;
          },
          "numbers"_a, "From what envs.orbit.deployed.observations.flatten gives.")
      .def("copy",
           [](const State& state) {
             auto copy = blank_state();
             copy->copy_from(state);
             return copy;
           })
      .def_ro("players", &State::seats)
      .def_ro("step", &State::step)
      .def_ro("over", &State::over)
      .def_prop_ro("planet_count", [](const State& state) { return state.planets.size(); })
      .def("forget_seed", &State::forget_seed)
      .def("observation", observation, "What every player sees.")
      .def(
          "launch",
          [](State& state, int seat, int planet, double angle, int ships) {
            return launch(state, checked_seat(state, seat), {planet, angle, ships});
          },
          "seat"_a, "planet"_a, "angle"_a, "ships"_a)
      .def("advance", advance_and_report,
           "Plays a tick. Gives (fleet, owner, ships, place) for each flight that ends.")
      .def("scores",
           [](const State& state) {
             const auto ships = scores(state);
             return std::vector<int>(ships.begin(), ships.begin() + state.seats);
           })
      .def(
          "reward",
          [](const State& state, int seat) {
            return official_reward(state, checked_seat(state, seat));
          },
          "seat"_a)
      .def(
          "starter_action",
          [](const State& state, int seat) {
            return as_action(starter_launches(state, checked_seat(state, seat)));
          },
          "seat"_a)
      .def(
          "random_action",
          [](const State& state, int seat, PythonRandom& random) {
            return as_action(random_launches(state, checked_seat(state, seat), random));
          },
          "seat"_a, "random"_a);
}

}  // namespace orbit
