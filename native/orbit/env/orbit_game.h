// The envs of Orbit Wars. Every seat acts on every turn, even one that is out.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/game.h"
#include "orbit/env/agents.h"
#include "orbit/env/choices.h"
#include "orbit/env/observation.h"
#include "orbit/env/position.h"

namespace orbit::env {

struct Options {
  // Above 0, most games of training seeds end once a seat has this many times the ships and the
  // production of every other.
  float knockout = 0;
  int max_turns = Settings{}.episode_steps - 1;
  Layout layout = Layout::Shortlist;
  // The turns that a step plays in games of training seeds. Only its first has launches.
  int frame_skip = 1;
};

// One turn of a Kaggle agent, which may launch from a planet many times.
using GivenLaunches = core::FixedList<Launch, 256>;

template <int Seats>
struct OrbitGame {
  using Space = env::Space;
  using Feature = env::Feature;
  using Options = env::Options;

  struct State : Position {
    PythonRandom random;
    float knockout;  // The option's, whether or not this game's seed has one.
    int frame_skip;  // The same.
    // Launches from outside the engine, which the next turn adds to each seat's own. They are an
    // input, like the actions, and no part of the position.
    mutable std::array<GivenLaunches, Seats> given;
  };

  static constexpr int kSeats = Seats;
  static constexpr int kDecisionCap = Settings{}.episode_steps;
  static constexpr std::array kTerms{"win", "ships", "production"};
  static constexpr std::array kStats{"turns", "planets", "launches"};
  static constexpr auto kAgents = kAgentNames;
  static constexpr bool kHandsOver = true;
  static constexpr bool kOpenInformation = true;

  static int features(const Options& options) { return feature_count(options.layout); }
  static void start(State& state, const Options& options, std::uint64_t seed);
  static bool acts(const State&, int) { return true; }
  static void legal(const State& state, int seat, Space::Mask& mask);
  static void apply(State& state, const std::array<Action, kSeats>& actions);
  static int observe(const State& state, int seat, Feature* features);
  static std::array<float, kTerms.size()> totals(const State& state, int seat);
  static bool episode_over(const State& state) { return state.game.over; }
  static int outcome(const State& state, int seat) { return orbit::outcome(state.game, seat); }
  static std::array<float, kStats.size()> stats(const State& state);
  static Action choose(const State& state, int seat, int agent);
  static void copy(const State& from, State& to);
  // The same position under another seed, which decides the comets to come and `random`'s moves.
  static void resample(const State& from, State& to, int seat, std::uint64_t seed);
  static int clock(const State& state) { return state.game.step; }
  // From -1 to 1: how far a seat is ahead, counting what its planets have yet to produce.
  static float quick_value(const State& state, int seat);
  // The action that makes exactly these launches, if there is one. The rules must allow them.
  static std::optional<Action> exact_action(const State& state, int seat, const Launches& launches);
  // Plays a whole game between built-in agents, as the batch would but with no observations.
  static void play_out(State& state, std::uint64_t seed, const std::array<Agent, kSeats>& agents);
};

extern template struct OrbitGame<2>;
extern template struct OrbitGame<kMaxSeats>;

}  // namespace orbit::env
