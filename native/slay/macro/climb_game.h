#pragma once

#include <array>
#include <cstdint>

#include "slay/macro/run_game.h"

namespace slay::macro {

enum class Stage : std::uint8_t { Choice, Fight, FightEnd };
inline constexpr std::array kStageNames{"choice", "fight", "fight_end"};

// As in slay/env/observation.h.
// clang-format off
#define SLAY_HEADER_FIELDS(FIELD)                                                                  \
  FIELD(stage, 0, "0 between fights, 1 in a fight, and 2 at the end of one that was survived")     \
  FIELD(character, 0, "0 to 3: the Ironclad, the Silent, the Defect and the Watcher")              \
  FIELD(final_act, 4, "the act whose boss ends the run")                                           \
  FIELD(last_fight, 1, "1 in the fight that wins the run")
// clang-format on

#define SLAY_DECLARE(name, typical, meaning) Feature name;
struct Header {
  SLAY_HEADER_FIELDS(SLAY_DECLARE)
};
#undef SLAY_DECLARE

// slay/Climb-v0: the seat plays a whole run. An observation is a Header, and then what
// slay/Combat-v2 or slay/Run-v4 would show, in the Watcher's layout. The actions are theirs too.
struct ClimbGame {
  using Space = env::Space;
  using Feature = macro::Feature;

  struct Options {
    RunGame::Options run;  // but for the character, and who fights
    env::Draws characters{};
    float gifts = 0;  // the share of runs that begin with some random cards and relics
  };

  struct State : RunGame::State {
    float gains = 0;  // env::lasting_gains, over the run's fights
  };

  static constexpr int kSeats = 1;
  // More than a run has whose every fight stops just short of its own cap.
  static constexpr int kDecisionCap = 100'000;
  static constexpr std::array kTerms{"win", "acts", "gains", "near_miss"};
  static constexpr auto kStats = appended(RunGame::kStats, "character");
  static constexpr auto kAgents = RunGame::kAgents;

  static int features(const Options& options);
  static void start(State& state, const Options& options, std::uint64_t seed);
  static bool acts(const State&, int) { return true; }
  static Stage stage(const State& state);
  static void prefetch(const State& state);
  static void legal(const State& state, int seat, Space::Mask& mask);
  static void apply(State& state, const std::array<Space::Action, kSeats>& actions);
  static int observe(const State& state, int seat, Feature* features);
  static std::array<float, kTerms.size()> totals(const State& state, int seat);
  static bool episode_over(const State& state) { return RunGame::episode_over(state); }
  static int outcome(const State& state, int seat) { return RunGame::outcome(state, seat); }
  static std::array<float, kStats.size()> stats(const State& state);
  static Space::Action choose(const State& state, int seat, int agent);
  static void resample(const State& from, State& to, int seat, std::uint64_t seed);
};

}  // namespace slay::macro
