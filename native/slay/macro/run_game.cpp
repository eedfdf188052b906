#include "slay/macro/run_game.h"

#include <algorithm>

#include "core/prefetch.h"
#include "slay/env/heuristic.h"
#include "slay/env/imagine.h"
#include "slay/run/heuristic.h"
#include "slay/run/rules.h"

namespace slay::macro {
namespace {

static_assert(core::Game<RunGame> && core::HasInnerDecisions<RunGame>);

constexpr int kFloorsPaid = 51;

void play(RunGame::State& state, Move move) {
  ++state.fight_moves;
  state.run.combat.apply(move);
}

void finish_fight(RunGame::State& state) {
  Run& run = state.run;
  state.fight_moves = 0;
  state.fights.end(run.combat);
  state.turns += run.combat.turn;
  state.fights_won += run.combat.outcome == Outcome::Win;
  run.finish_fight();
}

// Plays on to the next decision. A fight that reaches a cap is lost, so that stalling never
// pays.
void move_on(RunGame::State& state) {
  Run& run = state.run;
  while (run.screen == Screen::Combat) {
    if (state.fight_moves == 0) state.fights.begin(run.combat);
    if (run.combat.over()) {
      if (state.shows_fight_ends && run.combat.outcome != Outcome::Loss) break;
      finish_fight(state);
    } else if (state.fight_moves >= env::CombatGame::kDecisionCap || env::at_card_cap(run.combat)) {
      state.cap = env::at_card_cap(run.combat) ? Cap::Cards : Cap::Decisions;
      run.combat.outcome = Outcome::Loss;
    } else if (state.heuristic_fights) {
      play(state, env::heuristic_move(run.combat));
    } else {
      break;
    }
  }
  state.menu = menu(run);
  if (std::exchange(state.ahead_of_act, run.act) != run.act) look_ahead(run.map, state.ahead);
}

}  // namespace

void RunGame::start(State& state, const Options& options, std::uint64_t seed) {
  state.run.start({.seed = options.game_seed.value_or(seed),
                   .ascension = env::drawn(options.ascensions, seed ^ 1),
                   .final_act = env::drawn(options.final_acts, seed ^ 2),
                   .character = options.character,
                   .profile = options.profile});
  state.heuristic_fights = options.heuristic_fights;
  state.cap = Cap::None;
  state.fights.clear();
  state.picks.clear();
  state.fight_moves = state.turns = state.fights_won = state.ahead_of_act = 0;
  move_on(state);
}

void RunGame::prefetch(const State& state) {
  env::prefetch_between_fights(state.run);
  env::prefetch_fight(state.run.combat);
  core::prefetch(state.menu);
  core::prefetch(&state.ahead_of_act, &state + 1);
}

void RunGame::legal(const State& state, int, Space::Mask& mask) {
  if (fighting(state)) return env::allow_legal(state.run.combat, mask);
  for (int action = 0; action < state.menu.size(); ++action) mask.allow(action);
}

void RunGame::apply(State& state, const std::array<Space::Action, kSeats>& actions) {
  const int action = actions[0][0];
  if (fighting(state) && state.run.combat.over()) {
    finish_fight(state);
  } else if (fighting(state)) {
    play(state, env::decode(state.run.combat, action));
  } else {
    // Most likely the row that is observed next.
    const int row =
        std::clamp(state.run.y + 1 + (state.run.screen == Screen::Map), 0, kMapRows - 1);
    core::prefetch(state.ahead[row]);
    state.picks.note(state.run, state.menu[action]);
    state.run.choose(state.menu[action]);
  }
  move_on(state);
}

int RunGame::observe(const State& state, int, Feature* features) {
  macro::observe(state.run, state.menu, state.ahead, features);
  return static_cast<int>(state.run.screen);
}

std::array<float, RunGame::kTerms.size()> RunGame::totals(const State& state, int seat) {
  if (!episode_over(state)) return {};
  return {static_cast<float>(outcome(state, seat)),
          static_cast<float>(std::min(state.run.floor, kFloorsPaid)) / kFloorsPaid,
          static_cast<float>(state.fights_won)};
}

// A run that is bound for the Heart and stops short of Act 4, for want of a key, is lost.
int RunGame::outcome(const State& state, int) {
  const Run& run = state.run;
  return run.outcome == RunOutcome::Won && run.act == run.setup.final_act ? 1 : -1;
}

std::array<float, RunGame::kStats.size()> RunGame::stats(const State& state) {
  const Run& run = state.run;
  const bool killed = run.outcome == RunOutcome::Lost && run.combat.outcome == Outcome::Loss;
  const bool ended_outside = episode_over(state) && outcome(state, 0) < 0 && !killed;
  const bool heart_died = run.outcome == RunOutcome::Won && run.encounter == EncounterId::TheHeart;
  return env::floats(run.floor, run.floor_reached(), run.act, state.turns, state.fights_won,
                     std::max(run.hero.hp, 0), run.setup.ascension,
                     static_cast<int>(ended_outside ? EncounterId::None : run.encounter),
                     heart_died, state.cap);
}

void RunGame::resample(const State& from, State& to, int, std::uint64_t seed) {
  to = from;
  env::resample(to.run, seed);
}

// Where the menu has settled the matter, the heuristic's own choice may not be on it.
RunGame::Space::Action RunGame::choose(const State& state, int, int) {
  const Run& run = state.run;
  if (fighting(state)) {
    return {static_cast<std::uint16_t>(env::encode(run.combat, env::heuristic_move(run.combat)))};
  }
  const Choice* found = std::ranges::find(state.menu, heuristic_choice(run));
  return {static_cast<std::uint16_t>(found == state.menu.end() ? 0 : found - state.menu.begin())};
}

}  // namespace slay::macro
