#include "slay/env/workloads.h"

#include "slay/env/heuristic.h"

namespace slay::env {
namespace {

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

}  // namespace

Workloads::Workloads() {
  for (const EncounterInfo& encounter : kEncounters) {
    if (encounter.act == 1 && encounter.kind != EncounterKind::Event) {
      starter_.push_back({starting_hero(0), setup_for(encounter.key)});
    }
  }
  while (act_two_.size() < kActTwoFights) {
    play_run(*run_, random_.next(), [&] {
      if (run_->act == 2) act_two_.push_back({run_->hero, setup_for(run_->encounter), run_->floor});
    });
  }
}

template <class Decide>
long Workloads::play(const std::vector<LoneFight>& fights, long count, const Decide& decide) {
  Combat& combat = run_->combat;
  long decisions = 0;
  while (decisions < count) {
    fights[random_.below(static_cast<int>(fights.size()))].start(combat, random_.next(), 0);
    const long cap = decisions + CombatGame::kDecisionCap;
    for (; !combat.over() && decisions < cap; ++decisions) combat.apply(decide(combat));
  }
  return decisions;
}

long Workloads::play_listed(const std::vector<LoneFight>& fights, long count) {
  MoveList moves;
  return play(fights, count, [&](const Combat& combat) {
    combat.legal_moves(moves);
    return moves[random_.below(moves.size())];
  });
}

long Workloads::starter_fights(long count) { return play_listed(starter_, count); }
long Workloads::act_two_fights(long count) { return play_listed(act_two_, count); }

long Workloads::observed_fights(long count) {
  return play(starter_, count, [&](const Combat& combat) {
    seen_ = {};
    observe(combat, 1, 1, seen_);
    Space::Mask mask;
    allow_legal(combat, mask);
    return decode(combat, mask.sample(random_)[0]);
  });
}

long Workloads::run_starts(long count) {
  for (long started = 0; started < count; ++started) run_->start({.seed = random_.next()});
  return count;
}

long Workloads::heuristic_runs(long count) {
  for (long played = 0; played < count; ++played) play_run(*run_, random_.next(), [] {});
  return count;
}

}  // namespace slay::env
