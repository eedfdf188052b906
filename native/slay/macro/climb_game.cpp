#include "slay/macro/climb_game.h"

#include <algorithm>

#include "core/prefetch.h"
#include "slay/env/imagine.h"
#include "slay/env/worth.h"
#include "slay/run/rules.h"

namespace slay::macro {
namespace {

static_assert(core::Game<ClimbGame>);

constexpr int kHeaderSize = sizeof(Header) / sizeof(Feature);
constexpr int kMostCardsGiven = 4, kMostRelicsGiven = 4;

// A policy never learns the worth of what it never takes. A gift's effect on pickup is left out,
// since some open a screen.
void give_gifts(Run& run, float share, std::uint64_t seed) {
  constexpr int kSteps = 1 << 20, kColorlessOneIn = 6, kUpgradedOneIn = 3;
  core::Random random(seed);
  if (static_cast<float>(random.below(kSteps)) >= share * kSteps) return;
  for (int left = random.below(kMostCardsGiven + 1); left > 0; --left) {
    const auto pool = random.below(kColorlessOneIn) == 0 ? std::span<const CardId>(kColorlessPool)
                                                         : any_card_pool(run.hero.character);
    const CardId card = pool[static_cast<std::size_t>(random.below(static_cast<int>(pool.size())))];
    run.hero.add_card({card, random.below(kUpgradedOneIn) == 0});
  }
  for (int left = random.below(kMostRelicsGiven + 1); left > 0; --left) {
    const auto tier = static_cast<RelicTier>(random.below(static_cast<int>(RelicTier::Boss)));
    const RelicId relic = rules::draw_gift_relic(run, tier);
    if (relic != RelicId::PrismaticShard) run.hero.relics.add(relic, starting_counter(relic));
  }
}

// Ascension 20 ends Act 3 with two bosses. Which the second is stays hidden.
bool in_last_fight(const Run& run) {
  return run.screen == Screen::Combat && run.room == Room::Boss && run.act == run.setup.final_act &&
         run.pools.second_boss == EncounterId::None;
}

}  // namespace

int ClimbGame::features(const Options&) {
  return kHeaderSize +
         std::max(env::feature_count(Character::Watcher), feature_count(Character::Watcher));
}

void ClimbGame::start(State& state, const Options& options, std::uint64_t seed) {
  RunGame::Options own = options.run;
  own.character = static_cast<Character>(env::drawn(options.characters, seed ^ 3));
  own.heuristic_fights = false;
  state.shows_fight_ends = true;
  state.gains = 0;
  RunGame::start(state, own, seed);
  give_gifts(state.run, options.gifts, seed ^ 4);
}

Stage ClimbGame::stage(const State& state) {
  if (!RunGame::fighting(state)) return Stage::Choice;
  return state.run.combat.over() ? Stage::FightEnd : Stage::Fight;
}

void ClimbGame::prefetch(const State& state) {
  core::prefetch(&state.run, &state.run.hero);
  core::prefetch(&state.ahead_of_act, &state + 1);
  if (RunGame::fighting(state)) return env::prefetch_fight(state.run.combat);
  RunGame::prefetch(state);
}

// Two actions move on from a fight's end, so that it is shown even where forced moves are skipped.
void ClimbGame::legal(const State& state, int seat, Space::Mask& mask) {
  if (stage(state) != Stage::FightEnd) return RunGame::legal(state, seat, mask);
  mask.allow(env::kEndTurn);
  mask.allow(env::kSkip);
}

void ClimbGame::apply(State& state, const std::array<Space::Action, kSeats>& actions) {
  if (stage(state) != Stage::Fight) return RunGame::apply(state, actions);
  const float before = env::lasting_gains(state.run.combat);
  RunGame::apply(state, actions);
  if (state.run.combat.over()) env::prefetch_between_fights(state.run);
  state.gains += env::lasting_gains(state.run.combat) - before;
}

int ClimbGame::observe(const State& state, int, Feature* features) {
  const Run& run = state.run;
  const Stage now = stage(state);
  *reinterpret_cast<Header*>(features) = {
      static_cast<Feature>(now), static_cast<Feature>(run.hero.character),
      static_cast<Feature>(run.setup.final_act), in_last_fight(run)};
  Feature* body = features + kHeaderSize;
  if (now == Stage::Choice) {
    macro::observe(run, state.menu, state.ahead, env::widest_vocabulary(run.hero.character), body);
    return static_cast<int>(now);
  }
  env::observe_widest(run.combat, run.act, run.floor, body);
  if (now == Stage::FightEnd) {
    auto& monsters = reinterpret_cast<env::WholeView*>(body)->monsters;
    std::ranges::fill(monsters, env::WholeView::SeenMonster{});
  }
  return static_cast<int>(now);
}

std::array<float, ClimbGame::kTerms.size()> ClimbGame::totals(const State& state, int seat) {
  const Run& run = state.run;
  const bool killed = run.outcome == RunOutcome::Lost && run.combat.outcome == Outcome::Loss &&
                      state.cap == Cap::None;
  return env::floats(outcome(state, seat) > 0, run.act, state.gains,
                     killed ? env::near_miss(run.combat) : 0);
}

std::array<float, ClimbGame::kStats.size()> ClimbGame::stats(const State& state) {
  return appended(RunGame::stats(state), static_cast<float>(state.run.hero.character));
}

ClimbGame::Space::Action ClimbGame::choose(const State& state, int seat, int agent) {
  if (stage(state) == Stage::FightEnd) return {env::kEndTurn};
  return RunGame::choose(state, seat, agent);
}

void ClimbGame::resample(const State& from, State& to, int, std::uint64_t seed) {
  to = from;
  env::resample(to.run, seed);
}

}  // namespace slay::macro
