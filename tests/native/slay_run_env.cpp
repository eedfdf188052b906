// Plays slay/Run-v4 with its observations, and checks that neither they nor the search can tell
// apart runs that look the same to a player.

#include <memory>

#include "driver.h"
#include "slay/combat/rules.h"
#include "slay/env/heuristic.h"
#include "slay/env/imagine.h"
#include "slay/macro/run_game.h"
#include "slay/run/heuristic.h"
#include "slay/search/choices.h"
#include "slay/search/search.h"

namespace {

using namespace slay;
using Game = macro::RunGame;

constexpr int kBudget = 12, kMovesPerSearch = 64, kMovesPerBlunder = 24;
constexpr int kChoicesPerLookAhead = 100;
constexpr int kMovesPerResampling = 200, kFloorsAhead = 4, kStepsAhead = 60;
long twins_with_other_intents = 0;

void require(bool holds, const char* what, const Run& run) {
  if (!holds) driver::fail(what, ", on floor ", +run.floor, " of seed ", seed_text(run.setup.seed));
}

std::vector<macro::Feature> between_fights(const Run& run) {
  return macro::observation(run, macro::menu(run));
}

// The env keeps a summary of the map from one decision to the next.
void check_kept_summary(const Game::State& state) {
  const auto fresh = between_fights(state.run);
  std::vector<macro::Feature> seen(fresh.size());
  Game::observe(state, 0, seen.data());
  require(seen == fresh, "the map's summary is stale", state.run);
}

std::vector<env::Feature> in_fight(const Run& run) {
  return env::observation(run.combat, run.act, run.floor, run.combat.character);
}

// Changes all that a player, or CommunicationMod, does not know between fights.
void check_macro_view(const Run& run, core::Random& random) {
  Run twin = run;
  Run other;
  other.start({.seed = random.next(), .character = run.hero.character});
  twin.setup.seed = other.setup.seed;
  twin.rng = other.rng;
  twin.pools = other.pools;
  twin.odds = {.potion = random.below(100), .rarity_shift = -random.below(40), .monster = 0.9f};
  twin.chest.roll = random.below(100);
  twin.map.burning.buff = static_cast<std::int8_t>(random.below(4));
  if (run.setup.final_act < kLastAct) twin.map.burning = other.map.burning;
  twin.last_room = Room::None;
  twin.cards_removed_in_shops += 1;
  twin.combat = other.combat;
  if (run.event.id == EventId::DeadAdventurer) std::swap(twin.event.rolls[0], twin.event.rolls[2]);
  MatchBoard& board = twin.event.board;
  for (int index = 0; index < board.cards.size(); ++index) {
    if (!board.is_seen(index)) board.cards[index].id = static_cast<CardId>(1 + random.below(9));
  }
  require(between_fights(run) == between_fights(twin), "the observation leaks", run);
}

// All that the heuristic sees on its way through the rest of a run's next floors.
std::vector<macro::Feature> sights_ahead(Run run) {
  std::vector<macro::Feature> sights;
  const int last_floor = run.floor + kFloorsAhead;
  for (int step = 0; step < kStepsAhead && run.floor < last_floor; ++step) {
    if (run.outcome != RunOutcome::Ongoing) break;
    const bool fighting = run.screen == Screen::Combat;
    const auto seen = fighting ? in_fight(run) : between_fights(run);
    sights.insert(sights.end(), seen.begin(), seen.end());
    if (!fighting) {
      run.choose(heuristic_choice(run));
    } else {
      run.combat.over() ? run.finish_fight() : run.combat.apply(env::heuristic_move(run.combat));
    }
  }
  return sights;
}

// A resampled run looks as the true one does, and its future owes nothing to the true future.
void check_resampling(const Run& run, core::Random& random) {
  Run one = run, other = run;
  env::resample(other, random.next());
  const auto view = run.screen == Screen::Combat ? in_fight : between_fights;
  require(view(other) == view(run), "resampling shows", run);
  // A relic that could not appear is used up unseen.
  for (std::size_t tier = 0; tier < run.pools.relics.size(); ++tier) {
    if (other.pools.relics[tier].size() != run.pools.relics[tier].size() &&
        run.event.id != EventId::DeadAdventurer)
      return;
  }
  const std::uint64_t seed = random.next();
  for (Run* each : {&one, &other}) env::resample(*each, seed);
  require(sights_ahead(one) == sights_ahead(other), "resampling keeps something hidden", run);
}

// Its answers follow from the observations alone, and have no sense in them.
void answer_at_random(search::Questions& asked, std::size_t width) {
  const auto number = [&](const std::vector<env::Feature>& rows, std::size_t row,
                          std::int64_t seed) {
    const auto hash = core::search::hash_bytes(&rows[row * width], width * sizeof rows[0], seed);
    return static_cast<float>(hash % 1000) / 1000;
  };
  for (std::size_t pair = 0; pair < asked.scores.size(); ++pair)
    asked.scores[pair] = number(asked.to_score, asked.rows[pair], asked.actions[pair]);
  for (std::size_t row = 0; row < asked.values.size(); ++row)
    asked.values[row] = number(asked.to_value, row, 0);
}

int searched(const Run& run) {
  static search::Planner planner;
  const search::Position position(run);
  search::Plan plan;
  search::Decision decision{&position, &plan};
  search::Critic critic;
  if (run.floor % 2 == 0) critic.weights = {0.1f, -0.4f, 0.2f, 0.006f, 0.006f, 0.06f, 0};
  planner.choose({&decision, 1}, critic, {kBudget}, [&](search::Questions& asked) {
    answer_at_random(asked, env::feature_count(run.combat.character));
  });
  const Move move = env::decode(run.combat, decision.action);
  require(run.combat.is_legal(move), "the search made an illegal move", run);
  return decision.action;
}

void check_search(const Run& run, core::Random& random) {
  Run twin = run;
  env::resample_hidden(twin.combat, random.next());
  for (Monster& monster : combat_rules::monsters(twin.combat)) {
    const bool rolled = monster.id == MonsterId::RedLouse || monster.id == MonsterId::GreenLouse ||
                        monster.id == MonsterId::Darkling;
    const bool shown =
        monster.lately(MonsterMove::LouseBite) || monster.lately(MonsterMove::DarklingNip);
    if (rolled && !shown) monster.own += 50;
  }
  require(searched(run) == searched(twin), "the search reads what is hidden", run);
}

std::vector<float> looked_ahead(const Run& run) {
  static search::ChoiceSearch choices;
  const auto answer = [&](int width) {
    return [=](search::Questions& asked) { answer_at_random(asked, width); };
  };
  const Character character = run.hero.character;
  search::Crossroads decision{&run, macro::menu(run), {}};
  choices.weigh({&decision, 1}, 1, false,
                {answer(macro::feature_count(character)), answer(env::feature_count(character))});
  std::vector<float> found;
  for (const search::Prospect& each : decision.prospects) {
    found.push_back(static_cast<float>(each.action));
    found.insert(found.end(), each.scores.begin(), each.scores.end());
  }
  return found;
}

void check_look_ahead(const Run& run, core::Random& random) {
  Run twin = run;
  env::resample(twin, random.next());
  require(looked_ahead(run) == looked_ahead(twin), "the look-ahead reads what is hidden", run);
}

// Under Runic Dome, the same turn is ended with other luck for the monsters.
void check_hidden_intents(const Run& before, core::Random& random) {
  Run one = before, other = before;
  other.combat.streams.ai = Rng::seeded(random.next());
  for (Run* run : {&one, &other}) run->combat.apply(Move::end_turn());
  if (one.combat.over() || in_fight(one) != in_fight(other)) return;
  for (int slot = 0; slot < one.combat.monster_slots; ++slot) {
    twins_with_other_intents += one.combat.monsters[slot].move != other.combat.monsters[slot].move;
  }
  const std::uint64_t seed = random.next();
  for (Run* run : {&one, &other}) env::resample(run->combat, seed);
  for (int slot = 0; slot < one.combat.monster_slots; ++slot) {
    const Monster &first = one.combat.monsters[slot], &second = other.combat.monsters[slot];
    const bool same = first.move == second.move && first.last_move == second.last_move &&
                      first.own == second.own && first.count == second.count &&
                      first.used_once == second.used_once;
    require(same || !first.alive(), info(first.id).name.data(), before);
  }
}

Game::Space::Action fight(const Game::State& state, core::Random& random) {
  const Run& run = state.run;
  const auto action = Game::choose(state, 0, 0);
  if (random.below(kMovesPerSearch) == 0) check_search(run, random);
  if (action[0] == env::kEndTurn && run.has(RelicId::RunicDome)) check_hidden_intents(run, random);
  return action;
}

}  // namespace

int main(int count, char** arguments) {
  const auto actions = driver::actions_wanted(count, arguments) / 4;
  Game::Options options;
  options.heuristic_fights = false;
  for (const std::uint8_t ascension : {0, 0, 18, 20}) options.ascensions.push(ascension);
  for (const std::uint8_t act : {3, 4}) options.final_acts.push(act);
  const auto state = std::make_unique<Game::State>();
  core::Random random(0);
  for (long played = 0, runs = 0; played < actions; ++runs) {
    options.character = static_cast<Character>(random.below(kCharacterCount));
    Game::start(*state, options, random.next());
    Hero& hero = state->run.hero;
    if (runs % 2 == 0) hero.relics.add(RelicId::RunicDome);
    if (runs % 5 == 0) hero.relics.add(RelicId::PrismaticShard);
    if (runs % 3 != 0) hero.hp = hero.max_hp = 900;  // so that it meets every monster
    for (; !Game::episode_over(*state); ++played) {
      Game::Space::Mask mask;
      Game::legal(*state, 0, mask);
      if (!Game::fighting(*state)) {
        check_macro_view(state->run, random);
        check_kept_summary(*state);
        if (random.below(kChoicesPerLookAhead) == 0) check_look_ahead(state->run, random);
      }
      const bool in_event = state->run.event.id != EventId::None;
      if (random.below(in_event ? kMovesPerResampling / 20 : kMovesPerResampling) == 0)
        check_resampling(state->run, random);
      auto action = Game::fighting(*state) ? fight(*state, random) : Game::choose(*state, 0, 0);
      require(mask.has(action), "the heuristic made an illegal move", state->run);
      if (random.below(kMovesPerBlunder) == 0) action = mask.sample(random);
      Game::apply(*state, {action});
    }
    check_macro_view(state->run, random);
  }
  require(twins_with_other_intents > 0, "no intent was ever hidden", state->run);
  driver::report_clean("slay_run_env", actions);
}
