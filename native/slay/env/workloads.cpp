#include "slay/env/workloads.h"

#include <memory>
#include <mutex>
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
void play_run(Run& run, const RunSetup& setup, const OnFight& on_fight) {
  run.start(setup);
  for (play_to_fight(run); run.outcome == RunOutcome::Ongoing; play_to_fight(run)) {
    on_fight();
    for (int decisions = 0; !run.combat.over(); ++decisions) {
      if (decisions == CombatGame::kDecisionCap) return;
      run.combat.apply(heuristic_move(run.combat));
    }
    run.finish_fight();
  }
}

Fights with_starter_deck(Character character) {
  Fights all;
  for (const EncounterInfo& encounter : kEncounters) {
    if (encounter.act == 1 && encounter.kind != EncounterKind::Event) {
      all.push_back({starting_hero(character, 0), setup_for(encounter.key)});
    }
  }
  return all;
}

Fights met_in_act_two(Character character) {
  Fights met;
  const auto run = std::make_unique<Run>();
  for (std::uint64_t seed = 0; met.size() < kActTwoFights; ++seed) {
    play_run(*run, {.seed = seed, .character = character}, [&] {
      if (run->act == 2) met.push_back({run->hero, setup_for(run->encounter), run->floor});
    });
  }
  return met;
}

// So that making them is not timed.
template <Fights (*make)(Character)>
const Fights& made_once(Character character) {
  static std::array<std::once_flag, kCharacterCount> flags;
  static std::array<Fights, kCharacterCount> fights;
  const auto at = static_cast<std::size_t>(character);
  std::call_once(flags[at], [&] { fights[at] = make(character); });
  return fights[at];
}

template <class Decide>
std::int64_t play(const Fights& fights, std::int64_t count, std::uint64_t seed,
                  const Decide& decide) {
  core::Random random(seed);
  Combat combat{};
  std::int64_t decisions = 0;
  while (decisions < count) {
    fights[random.below(static_cast<int>(fights.size()))].start(combat, {.seed = random.next()});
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

std::int64_t starter_fights(std::int64_t count, std::uint64_t seed, Character character) {
  return play_listed(made_once<with_starter_deck>(character), count, seed);
}

std::int64_t act_two_fights(std::int64_t count, std::uint64_t seed, Character character) {
  return play_listed(made_once<met_in_act_two>(character), count, seed);
}

std::int64_t observed_fights(std::int64_t count, std::uint64_t seed, Character character) {
  std::vector<Feature> seen(static_cast<std::size_t>(feature_count(character)));
  return play(made_once<with_starter_deck>(character), count, seed,
              [&](const Combat& combat, core::Random& random) {
                std::ranges::fill(seen, Feature{});
                observe(combat, 1, 1, seen.data());
                Space::Mask mask;
                allow_legal(combat, mask);
                return decode(combat, mask.sample(random)[0]);
              });
}

std::int64_t run_starts(std::int64_t count, std::uint64_t seed, Character character) {
  core::Random random(seed);
  const auto run = std::make_unique<Run>();
  for (std::int64_t started = 0; started < count; ++started)
    run->start({.seed = random.next(), .character = character});
  return count;
}

std::int64_t heuristic_runs(std::int64_t count, std::uint64_t seed, Character character) {
  core::Random random(seed);
  const auto run = std::make_unique<Run>();
  for (std::int64_t played = 0; played < count; ++played)
    play_run(*run, {.seed = random.next(), .character = character}, [] {});
  return count;
}

}  // namespace slay::env::workloads
