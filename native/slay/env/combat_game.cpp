#include "slay/env/combat_game.h"

#include <algorithm>

#include "core/prefetch.h"
#include "slay/env/heuristic.h"
#include "slay/env/imagine.h"
#include "slay/run/heuristic.h"

namespace slay::env {
namespace {

static_assert(core::Game<CombatGame>);

int monster_hp(const Combat& combat) {
  int total = 0;
  for (int slot = 0; slot < combat.monster_slots; ++slot) {
    if (combat.monsters[slot].alive()) total += combat.monsters[slot].hp;
  }
  return total;
}

void begin_fight(CombatGame::State& state) {
  state.decided = false;
  state.fights.begin(state.run.combat);
  state.monster_hp_at_start = std::max(monster_hp(state.run.combat), 1);
}

}  // namespace

void LoneFight::start(Combat& combat, const RunSetup& run) const {
  FightSetup seeded = setup;
  seeded.ascension = run.ascension;
  seeded.streams = fresh_fight_streams(run, floor);
  combat.start(hero, seeded);
}

void prefetch_fight(const Combat& combat) {
  constexpr int kUsualPile = 16, kUsualEffects = 16;
  core::prefetch(&combat, combat.draw_pile.begin() + kUsualPile);
  core::prefetch(&combat.known_top, combat.discard_pile.begin() + kUsualPile);
  core::prefetch(&combat.exhaust_pile, combat.exhaust_pile.begin() + kUsualPile / 4);
  core::prefetch(&combat.phase, combat.plays.begin() + 1);
  // The queue is a ring, which a move fills from both ends of its storage.
  const char* queue = reinterpret_cast<const char*>(&combat.effects);
  core::prefetch(queue, queue + kUsualEffects * sizeof(Effect));
  core::prefetch_line(queue + sizeof(EffectQueue) - 1);
}

void prefetch_between_fights(const Run& run) {
  constexpr int kUsualDeck = 32;
  core::prefetch(&run, run.hero.deck.begin() + kUsualDeck);
  core::prefetch(&run.hero.relics, &run.combat);
  core::prefetch(&run.rng, &run + 1);
}

void play_to_fight(Run& run) {
  while (run.outcome == RunOutcome::Ongoing && run.screen != Screen::Combat) {
    run.choose(heuristic_choice(run));
  }
}

void CombatGame::start(State& state, const Options& options, std::uint64_t seed) {
  Run& run = state.run;
  const RunSetup setup{.seed = options.game_seed.value_or(seed),
                       .ascension = drawn(options.ascensions, seed ^ 1),
                       .final_act = options.final_act,
                       .character = options.character,
                       .profile = options.profile};
  state.lone_fight = options.fight.has_value();
  state.turns = state.fights_won = 0;
  state.fights.clear();
  if (const auto& fight = options.fight) {
    run.setup = setup;
    run.outcome = RunOutcome::Ongoing;
    run.act = fight->setup.act;
    run.floor = fight->floor;
    fight->start(run.combat, setup);
  } else {
    run.start(setup);
    play_to_fight(run);
  }
  begin_fight(state);
}

void CombatGame::prefetch(const State& state) {
  core::prefetch(&state.run, &state.run.hero);
  core::prefetch(&state.lone_fight, &state.fights);
  prefetch_fight(state.run.combat);
}

void CombatGame::legal(const State& state, int, Space::Mask& mask) {
  if (state.run.combat.over()) return mask.allow(kEndTurn);
  allow_legal(state.run.combat, mask);
}

void CombatGame::apply(State& state, const std::array<Space::Action, kSeats>& actions) {
  Combat& combat = state.run.combat;
  state.decided = true;
  if (!combat.over()) combat.apply(decode(combat, actions[0][0]));
  if (combat.over()) prefetch_between_fights(state.run);
}

int CombatGame::observe(const State& state, int, Feature* features) {
  const Run& run = state.run;
  env::observe(run.combat, run.act, run.floor, features);
  return static_cast<int>(route(run.combat));
}

std::array<float, CombatGame::kTerms.size()> CombatGame::totals(const State& state, int) {
  const Combat& combat = state.run.combat;
  return fight_totals(combat, state.decided ? combat.outcome : Outcome::Undecided,
                      state.monster_hp_at_start);
}

std::array<float, CombatGame::kTerms.size()> fight_totals(const Combat& combat, Outcome outcome,
                                                          int monster_hp_at_start) {
  const bool won = outcome == Outcome::Win, dead = outcome == Outcome::Loss;
  const float left =
      won ? 0 : static_cast<float>(monster_hp(combat)) / static_cast<float>(monster_hp_at_start);
  const auto empty_slots = std::ranges::count(combat.potions, PotionId::None);
  const Player& player = combat.player;
  return floats(won, dead, 1 - left, std::max(player.hp, 0), player.max_hp,
                dead ? 0 : kMaxPotionSlots - empty_slots, player.gold);
}

bool CombatGame::episode_over(const State& state) {
  return state.decided && state.run.combat.over();
}

bool CombatGame::next_episode(State& state) {
  state.fights.end(state.run.combat);
  if (state.lone_fight) return false;
  Run& run = state.run;
  const int turns = run.combat.turn;
  const bool won = run.combat.outcome == Outcome::Win;
  run.finish_fight();
  play_to_fight(run);
  if (run.outcome != RunOutcome::Ongoing) return false;
  state.turns += turns;
  state.fights_won += won;
  begin_fight(state);
  return true;
}

int CombatGame::outcome(const State& state, int) {
  const Run& run = state.run;
  if (run.outcome != RunOutcome::Ongoing) return run.outcome == RunOutcome::Won ? 1 : -1;
  return (run.combat.outcome == Outcome::Win) - (run.combat.outcome == Outcome::Loss);
}

std::array<float, CombatGame::kStats.size()> CombatGame::stats(const State& state) {
  const Run& run = state.run;
  const Combat& combat = run.combat;
  const int fights_won = state.fights_won + (state.decided && combat.outcome == Outcome::Win);
  const bool died_outside = run.outcome == RunOutcome::Lost && combat.outcome != Outcome::Loss;
  const bool heart_died =
      combat.encounter == EncounterId::TheHeart && state.decided && combat.outcome == Outcome::Win;
  return floats(run.floor, state.lone_fight ? fights_won : run.floor_reached(), run.act,
                state.turns + combat.turn, fights_won,
                died_outside ? 0 : std::max(combat.player.hp, 0), run.setup.ascension,
                static_cast<int>(died_outside ? EncounterId::None : combat.encounter), heart_died);
}

void CombatGame::resample(const State& from, State& to, int, std::uint64_t seed) {
  to = from;
  to.lone_fight ? env::resample(to.run.combat, seed) : env::resample(to.run, seed);
}

Space::Action CombatGame::choose(const State& state, int, int) {
  const Combat& combat = state.run.combat;
  const int action = combat.over() ? kEndTurn : encode(combat, heuristic_move(combat));
  return {static_cast<std::uint16_t>(action)};
}

}  // namespace slay::env
