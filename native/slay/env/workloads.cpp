#include "slay/env/workloads.h"

#include <memory>
#include <vector>

#include "core/seeds.h"
#include "slay/env/combat_game.h"
#include "slay/env/heuristic.h"

namespace slay::env::workloads {
namespace {

using Fights = std::vector<LoneFight>;

constexpr std::size_t kActTwoFights = 256;

FightSetup setup_for(EncounterId encounter) {
  FightSetup setup;
  setup.encounter = encounter;
  setup.act = info(encounter).act;
  return setup;
}

// Plays a whole run with both heuristics, calling `on_fight` as each fight begins.
template <class OnFight>
void play_run(Run& run, std::uint64_t seed, const OnFight& on_fight) {
  run.start({.seed = seed});
  for (play_to_fight(run); run.outcome == RunOutcome::Ongoing; play_to_fight(run)) {
    on_fight();
    for (int decisions = 0; !run.combat.over(); ++decisions) {
      if (decisions == CombatGame::kDecisionCap) return;
      run.combat.apply(heuristic_move(run.combat));
    }
    run.finish_fight();
  }
}

const Fights& with_starter_deck() {
  static const Fights fights = [] {
    Fights all;
    for (const EncounterInfo& encounter : kEncounters) {
      if (encounter.act == 1 && encounter.kind != EncounterKind::Event) {
        all.push_back({starting_hero(Character::Ironclad, 0), setup_for(encounter.key)});
      }
    }
    return all;
  }();
  return fights;
}

const Fights& met_in_act_two() {
  static const Fights fights = [] {
    Fights met;
    const auto run = std::make_unique<Run>();
    for (std::uint64_t seed = 0; met.size() < kActTwoFights; ++seed) {
      play_run(*run, seed, [&] {
        if (run->act == 2) met.push_back({run->hero, setup_for(run->encounter), run->floor});
      });
    }
    return met;
  }();
  return fights;
}

template <class Decide>
std::int64_t play(const Fights& fights, std::int64_t count, std::uint64_t seed,
                  const Decide& decide) {
  core::Random random(seed);
  Combat combat{};
  std::int64_t decisions = 0;
  while (decisions < count) {
    fights[random.below(static_cast<int>(fights.size()))].start(combat, random.next(), 0);
    const std::int64_t cap = decisions + CombatGame::kDecisionCap;
    for (; !combat.over() && decisions < cap; ++decisions) combat.apply(decide(combat, random));
  }
  return decisions;
}

std::int64_t play_listed(const Fights& fights, std::int64_t count, std::uint64_t seed) {
  MoveList moves;
  return play(fights, count, seed, [&](const Combat& combat, core::Random& random) {
    combat.legal_moves(moves);
    return moves[random.below(moves.size())];
  });
}

}  // namespace

std::int64_t starter_fights(std::int64_t count, std::uint64_t seed) {
  return play_listed(with_starter_deck(), count, seed);
}

std::int64_t act_two_fights(std::int64_t count, std::uint64_t seed) {
  return play_listed(met_in_act_two(), count, seed);
}

std::int64_t observed_fights(std::int64_t count, std::uint64_t seed) {
  // Static, so that the compiler cannot drop the work of filling it.
  static thread_local Observation seen;
  return play(with_starter_deck(), count, seed, [&](const Combat& combat, core::Random& random) {
    seen = {};
    observe(combat, 1, 1, seen);
    Space::Mask mask;
    allow_legal(combat, mask);
    return decode(combat, mask.sample(random)[0]);
  });
}

std::int64_t run_starts(std::int64_t count, std::uint64_t seed) {
  core::Random random(seed);
  const auto run = std::make_unique<Run>();
  for (std::int64_t started = 0; started < count; ++started) run->start({.seed = random.next()});
  return count;
}

std::int64_t heuristic_runs(std::int64_t count, std::uint64_t seed) {
  core::Random random(seed);
  const auto run = std::make_unique<Run>();
  for (std::int64_t played = 0; played < count; ++played) play_run(*run, random.next(), [] {});
  return count;
}

}  // namespace slay::env::workloads
