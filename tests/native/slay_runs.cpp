// Plays random whole runs of each character in turn, for the sanitizers to watch.

#include <cstdio>
#include <memory>

#include "driver.h"
#include "slay/run/heuristic.h"
#include "slay/run/rules.h"

namespace {

using namespace slay;

constexpr int kLongestFight = 3000;
constexpr int kBigDeck = 100;

struct Tally {
  long long actions = 0;
  int runs = 0, overflows = 0, endless = 0, big_decks = 0;
  int ended_in_act[kLastAct + 1] = {};
};

void require(bool holds, const char* what, const Run& run) {
  if (!holds) driver::fail(what, ", on floor ", +run.floor, " of seed ", seed_text(run.setup.seed));
}

// Random play dies young, so most runs get help: HP, the keys, relics, and for some a huge deck.
void boost(Run& run, Rng& rng) {
  if (rng.below(5) == 0) return;
  run.hero.hp = run.hero.max_hp = 20000;
  run.hero.gold = rng.below(3000);
  if (rng.coin()) run.keys = 7;
  if (rng.below(4) == 0) run.hero.relics.add(RelicId::PrismaticShard);
  for (int left = rng.below(25); left > 0; --left) {
    const auto relic = static_cast<RelicId>(rng.between(1, kRelicCount - 1));
    run.hero.relics.add(relic, starting_counter(relic));
  }
  for (int left = rng.below(4) == 0 ? rng.between(kBigDeck, 150) : rng.below(20); left > 0;
       --left) {
    run.hero.add_card({static_cast<CardId>(rng.between(1, kCardCount - 1))});
  }
}

bool play_fight(Run& run, Rng& rng, Tally& tally) {
  MoveList moves;
  tally.big_decks += run.hero.deck.size() >= kBigDeck;
  for (int played = 0; !run.combat.over(); ++played, ++tally.actions) {
    if (played == kLongestFight) return false;
    run.combat.legal_moves(moves);
    require(!moves.empty(), "a fight has no legal move", run);
    // Ending the turn or wasting a potion only now and then gets more fights won.
    Move move = rules::pick(moves, rng);
    if (move.kind != Move::Kind::Play) move = rules::pick(moves, rng);
    run.combat.apply(move);
  }
  run.finish_fight();
  return true;
}

// The same run, but for what a player cannot see.
Run disguised(Run run) {
  run.rng = {};
  run.pools = {};
  run.odds = {};
  run.setup.seed = 0;
  run.chest.roll = 0;
  run.map.burning.buff = 0;
  MatchBoard& board = run.event.board;
  for (int index = 0; index < board.cards.size(); ++index) {
    if (!board.is_seen(index)) board.cards[index] = {CardId::Bash};
  }
  return run;
}

void choose(Run& run, Rng& rng) {
  const Choices choices = run.choices();
  require(!choices.empty(), "a screen has no legal choice", run);
  const Choice advised = heuristic_choice(run);
  require(choices.contains(advised), "the heuristic's choice is not legal", run);
  require(heuristic_choice(disguised(run)) == advised, "the heuristic peeks", run);
  run.choose(rng.below(3) == 0 ? advised : rules::pick(choices, rng));
}

void play_run(Run& run, Rng& rng, Tally& tally) {
  Profile profile{.rng_fix = rng.coin()};
  for (int act = 1; act < kLastAct; ++act) {
    if (rng.below(8) == 0) profile.first_bosses[act - 1] = rules::shuffled_bosses(act, rng)[0];
  }
  run.start({.seed = rng.bits64(),
             .ascension = rng.between(0, kMaxAscension),
             .final_act = rng.below(4) == 0 ? rng.between(1, kLastAct) : kLastAct,
             .two_option_neow = rng.below(10) == 0,
             .character = static_cast<Character>(tally.runs % kCharacterCount),
             .profile = profile});
  boost(run, rng);
  while (run.outcome == RunOutcome::Ongoing) {
    const Hero& hero = run.hero;
    require(hero.hp > 0 && hero.hp <= hero.max_hp && hero.gold >= 0, "HP or gold is off", run);
    if (run.screen != Screen::Combat) {
      choose(run, rng);
      ++tally.actions;
    } else if (!play_fight(run, rng, tally)) {
      ++tally.endless;
      return;
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  const auto wanted = driver::actions_wanted(count, arguments, 1'000'000);
  const auto run = std::make_unique<Run>();
  Rng rng = Rng::seeded(1);
  Tally tally;
  for (; tally.actions < wanted; ++tally.runs) {
    try {
      play_run(*run, rng, tally);
    } catch (const core::Overflow&) {
      ++tally.overflows;
    }
    ++tally.ended_in_act[run->act];
  }
  const int* acts = tally.ended_in_act;
  std::printf(
      "%lld actions in %d runs, which ended in acts 1 to 4: %d, %d, %d, %d. %d fights with %d "
      "cards "
      "or more; %d runs overflowed and %d met an endless fight.\n",
      tally.actions, tally.runs, acts[1], acts[2], acts[3], acts[4], tally.big_decks, kBigDeck,
      tally.overflows, tally.endless);
  constexpr long long kEnoughForAllActs = 100'000;
  return wanted < kEnoughForAllActs || (acts[kLastAct] > 0 && tally.big_decks > 0) ? 0 : 1;
}
