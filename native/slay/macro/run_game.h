#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "slay/env/combat_game.h"
#include "slay/macro/observation.h"

namespace slay::macro {

// What a fight that was stopped had too many of.
enum class Cap : std::uint8_t { None, Decisions, Cards };
inline constexpr std::array kCapNames{"none", "decisions", "cards"};

template <std::size_t kCount, class Value>
constexpr std::array<Value, kCount + 1> appended(const std::array<Value, kCount>& values,
                                                 std::type_identity_t<Value> last) {
  std::array<Value, kCount + 1> all{};
  std::ranges::copy(values, all.begin());
  all.back() = last;
  return all;
}

// slay/Run-v4: the seat plays all between the fights of a run. The heuristic plays the fights, or
// else they are inner decisions (core/game.h), with the actions of slay/Combat-v2.
struct RunGame {
  using Space = env::Space;
  using Feature = macro::Feature;

  struct Options {
    Character character = Character::Ironclad;
    Profile profile = {};
    env::Draws ascensions{};
    env::Draws final_acts{};
    std::optional<std::uint64_t> game_seed;  // in place of the slot's seeds
    bool heuristic_fights = true;
  };

  struct State {
    Run run;
    env::FightLedger fights;
    env::PickLedger picks;
    Menu menu;
    Outlooks ahead;  // of the map of this act
    int ahead_of_act = 0;
    bool heuristic_fights = true;
    bool shows_fight_ends = false;  // a fight that the hero survives then waits for one more action
    Cap cap = Cap::None;
    int fight_moves = 0;  // in this fight
    int turns = 0;        // this and the next are of the fights that have ended
    int fights_won = 0;
  };

  static constexpr int kSeats = 1;
  static constexpr int kShownActions = kMaxCandidates;
  static constexpr int kDecisionCap = 2000;
  static constexpr std::array kTerms{"outcome", "floors", "fights_won"};
  static constexpr auto kStats = appended(env::CombatGame::kStats, "fight_cap");
  static constexpr std::array kAgents{"heuristic"};

  static int features(const Options& options) { return feature_count(options.character); }
  static void start(State& state, const Options& options, std::uint64_t seed);
  static bool acts(const State&, int) { return true; }
  static bool fighting(const State& state) { return state.run.screen == Screen::Combat; }
  static bool inner(const State& state) { return fighting(state); }
  static void prefetch(const State& state);
  static void legal(const State& state, int seat, Space::Mask& mask);
  static void apply(State& state, const std::array<Space::Action, kSeats>& actions);
  static int observe(const State& state, int seat, Feature* features);
  static std::array<float, kTerms.size()> totals(const State& state, int seat);
  static bool episode_over(const State& state) { return state.run.outcome != RunOutcome::Ongoing; }
  static int outcome(const State& state, int seat);
  static std::array<float, kStats.size()> stats(const State& state);
  static void resample(const State& from, State& to, int seat, std::uint64_t seed);
  static Space::Action choose(const State& state, int seat, int agent);
};

}  // namespace slay::macro
