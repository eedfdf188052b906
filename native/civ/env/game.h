#pragma once

#include <array>
#include <cstdint>

#include "civ/env/features.h"
#include "civ/rules/world.h"
#include "core/action_space.h"
#include "core/game.h"

namespace civ {

struct Options {
  int max_turns = kLastTurn;
};

// civ/Duel-v0 and civ/FivePlayer-v0. An action is a piece on offer, an order and a tile.
template <class M>
struct Game {
  using Map = M;
  using State = World<M>;
  using Options = civ::Options;
  using Feature = std::uint8_t;
  using Space = core::ActionSpace<core::Component{M::kMostOffered}, core::Component{kOrders, 0},
                                  core::Component{M::kTiles, 0}>;
  using Action = typename Space::Action;

  static constexpr int kSeats = M::kSeats;
  static constexpr int kFeatures = sizeof(Observation<M>);
  // More than a game can have, were every unit and city to ask on every turn.
  static constexpr int kDecisionCap =
      kLastTurn * (M::kMostCities + kSeats * (M::kMostUnits + kSeats + 1));
  static constexpr std::array kTerms{"win", "score", "might", "yield"};
  static constexpr std::array kWeights{1.0f, 2.0f, 0.3f, 1.0f};
  static constexpr std::array kStats{"turns", "realms", "conquest"};
  static constexpr std::array kAgents{"heuristic", "mcts", "expert"};
  static constexpr std::array kOutTerms{-1.0f, 0.0f, 0.0f, 0.0f};

  static void start(State& world, const Options& options, std::uint64_t seed);
  static bool acts(const State& world, int seat) { return !world.over() && world.seat == seat; }
  static void legal(const State& world, int seat, typename Space::Mask& mask);
  static void apply(State& world, const std::array<Action, kSeats>& actions);
  static int observe(const State& world, int seat, Feature* features);
  static std::array<float, kTerms.size()> totals(const State& world, int seat);
  static bool episode_over(const State& world) { return world.over(); }
  static int outcome(const State& world, int seat);
  static std::array<float, kStats.size()> stats(const State& world);
  static Action choose(const State& world, int seat, int agent);

  // A world that fits all that `seat` knows, and is otherwise drawn afresh.
  static State resample(const State& world, int seat, std::uint64_t seed);
  static int clock(const State& world) { return world.turn; }
  static bool is_out(const State& world, int seat) { return !world.realms[seat].alive; }
  static float quick_value(const State& world, int seat);
};

extern template struct Game<DuelMap>;
extern template struct Game<FivePlayerMap>;
using Duel = Game<DuelMap>;
using FivePlayer = Game<FivePlayerMap>;

}  // namespace civ
