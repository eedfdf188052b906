#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/fixed_list.h"
#include "core/game.h"
#include "core/seeds.h"
#include "slay/env/actions.h"
#include "slay/env/ledger.h"
#include "slay/env/observation.h"
#include "slay/run/run.h"

namespace slay::env {

// Values of an option, of which each run draws one. Never empty.
using Draws = core::FixedList<std::uint8_t, 256>;

inline int drawn(const Draws& draws, std::uint64_t seed) {
  return draws[core::Random(seed).below(draws.size())];
}

template <class... Values>
std::array<float, sizeof...(Values)> floats(Values... values) {
  return {static_cast<float>(values)...};
}

// Only a fight that stalls while its cards multiply, as Endless Agony's do, gets so many. It ends
// here, while its piles still have room.
inline constexpr int kCardCap = 256;

inline bool at_card_cap(const Combat& combat) {
  return combat.hand.size() + combat.draw_pile.size() + combat.discard_pile.size() >= kCardCap;
}

// A fight outside any run.
struct LoneFight {
  Hero hero;
  FightSetup setup;  // but for the ascension and the streams
  int floor = 1;

  void start(Combat& combat, const RunSetup& run) const;
};

// slay/Combat-v2: the seat plays each fight of a run, and the heuristic plays all between them.
struct CombatGame {
  using Space = env::Space;
  using Feature = env::Feature;

  struct Options {
    Character character = Character::Ironclad;
    Profile profile{};
    Draws ascensions{};
    int final_act = 3;
    std::optional<std::uint64_t> game_seed;  // in place of the slot's seeds
    std::optional<LoneFight> fight;          // in place of a run; its hero must be of the character
  };

  struct State {
    Run run;
    bool lone_fight = false;
    // A relic can win a fight before the first decision. It then takes one: to end the turn.
    bool decided = false;  // whether this fight has had a decision
    int monster_hp_at_start = 0;
    int turns = 0;  // this and the next are of earlier fights
    int fights_won = 0;
    FightLedger fights;
  };

  static constexpr int kSeats = 1;
  static constexpr int kDecisionCap = 1000;
  static constexpr std::array kTerms{"win", "death", "damage", "hp", "max_hp", "potions", "gold"};
  static constexpr std::array kStats{"floor", "score",     "act",       "turns",     "fights_won",
                                     "hp",    "ascension", "encounter", "heart_wins"};
  static constexpr std::array kAgents{"heuristic"};

  static int features(const Options& options) { return feature_count(options.character); }
  static void start(State& state, const Options& options, std::uint64_t seed);
  static bool acts(const State&, int) { return true; }
  static bool fighting(const State& state) { return !state.run.combat.over(); }
  static void prefetch(const State& state);
  static void legal(const State& state, int seat, Space::Mask& mask);
  static void apply(State& state, const std::array<Space::Action, kSeats>& actions);
  static int observe(const State& state, int seat, Feature* features);
  static std::array<float, kTerms.size()> totals(const State& state, int seat);
  static bool episode_over(const State& state);
  static bool at_cap(const State& state) { return at_card_cap(state.run.combat); }
  static bool next_episode(State& state);
  static int outcome(const State& state, int seat);
  static std::array<float, kStats.size()> stats(const State& state);
  static void resample(const State& from, State& to, int seat, std::uint64_t seed);
  static Space::Action choose(const State& state, int seat, int agent);
};

// CombatGame::totals, for a fight that counts as having this outcome.
std::array<float, CombatGame::kTerms.size()> fight_totals(const Combat& combat, Outcome outcome,
                                                          int monster_hp_at_start);

// The parts that a move and an observation are likely to read.
void prefetch_fight(const Combat& combat);
void prefetch_between_fights(const Run& run);

// Plays on with the heuristic until a fight starts or the run ends.
void play_to_fight(Run& run);

}  // namespace slay::env
