#include "slay/search/futures.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/search/hash.h"
#include "slay/env/heuristic.h"
#include "slay/run/hidden.h"
#include "slay/run/rules.h"

namespace slay::search {
namespace {

using core::search::mix;

constexpr int kMaxChoices = 2000;
constexpr int kWorkOfChoice = 8;

int likeliest(std::span<const float> scores) {
  return static_cast<int>(std::ranges::max_element(scores) - scores.begin());
}

int scaled(int hp, float factor) {
  return static_cast<int>(std::lround(static_cast<float>(hp) * factor));
}

template <class Change>
void change_or_lose(Run& run, const Change& change) try {
  change();
} catch (const core::Overflow&) {
  rules::end_run(run, RunOutcome::Lost);
}

// A fight that starts with this stream then draws the deck in an order that follows from `seed`.
void stack_deck(Hero& hero, const Rng& shuffle, std::uint64_t seed) {
  auto& deck = hero.deck;
  std::ranges::stable_sort(deck, {}, &DeckCard::id);
  std::array<std::pair<std::uint64_t, int>, kMaxDeck> order;
  std::array<int, kMaxDeck> places;
  // A card has the same place whether or not it is upgraded.
  for (int at = 0, copy = 0; at < deck.size(); ++at) {
    copy = at > 0 && deck[at - 1].id == deck[at].id ? copy + 1 : 0;
    order[at] = {mix(seed, static_cast<std::uint64_t>(deck[at].id) * kMaxDeck + copy), at};
    places[at] = at;
  }
  std::sort(order.begin(), order.begin() + deck.size());
  Rng(shuffle).shuffle(places.data(), places.data() + deck.size());
  const auto sorted = deck;
  for (int at = 0; at < deck.size(); ++at) deck[places[at]] = sorted[order[at].second];
}

}  // namespace

void restart_fight(Run& run, std::uint64_t seed) {
  redraw_future(run, seed);
  stack_deck(run.hero, run.rng.shuffle, seed);
  try {
    rules::begin_fight(run, run.encounter);
  } catch (const core::Overflow&) {
    run.combat.outcome = Outcome::Loss;
  }
}

void choose_in_step(Run& run, Choice choice) {
  if (choice.kind == ChoiceKind::Map || choice.kind == ChoiceKind::Boss) {
    stack_deck(run.hero, fresh_fight_streams(run.setup, run.floor + 1).shuffle,
               mix(run.setup.seed, static_cast<std::uint64_t>(run.floor)));
  }
  change_or_lose(run, [&] { run.choose(choice); });
}

void Futures::fight(std::span<Run* const> runs, int agent, const Network& network) {
  if (positions_.size() < runs.size()) positions_.resize(runs.size());
  plans_.assign(runs.size(), {});
  std::vector<Position*> fights;
  for (std::size_t at = 0; at < runs.size(); ++at)
    fights.push_back(new (&positions_[at]) Position(*runs[at]));
  for (int moves = 0;; ++moves) {
    std::erase_if(fights, [](const Position* fight) { return fight->combat.over(); });
    if (fights.empty()) break;
    choose_moves(fights, agent, network);
    work += std::ssize(fights);
    for (std::size_t at = 0; at < fights.size(); ++at) {
      Combat& combat = fights[at]->combat;
      const bool goes_on = moves < env::CombatGame::kDecisionCap &&
                           try_action(combat, actions_[at]) && !env::at_card_cap(combat);
      if (!goes_on) combat.outcome = Outcome::Loss;
    }
  }
  for (std::size_t at = 0; at < runs.size(); ++at)
    copy_fight(positions_[at].combat, runs[at]->combat);
}

void Futures::choose_moves(std::span<Position* const> fights, int agent, const Network& network) {
  actions_.clear();
  if (agent == kHeuristic) {
    for (const Position* fight : fights)
      actions_.push_back(env::encode(fight->combat, env::heuristic_move(fight->combat)));
    return;
  }
  if (agent != kPolicy) {
    std::vector<Decision> decisions;
    for (const Position* fight : fights)
      decisions.push_back({fight, &plans_[static_cast<std::size_t>(fight - positions_.data())]});
    planner_.choose(decisions, {}, {agent}, network);
    for (const Decision& decision : decisions) actions_.push_back(decision.action);
    return;
  }
  questions_.clear();
  std::vector<Questions::Pairs> asked;
  for (const Position* fight : fights) {
    asked.push_back(must_end_turn(fight->combat) ? Questions::Pairs{}
                                                 : questions_.ask_scores(fight->combat, *fight));
  }
  questions_.answer_with(network);
  for (const auto [first, count] : asked) {
    const int best = likeliest(std::span(questions_.scores).subspan(first, count));
    actions_.push_back(count == 0 ? env::kEndTurn
                                  : static_cast<int>(questions_.actions[first + best]));
  }
}

void Futures::play_on(std::span<Run> runs, int last_act, float toughness,
                      const ChoiceSearch::Networks& networks) {
  std::vector<Walker> all(runs.size());
  std::vector<Walker*> walking, fighting, choosing;
  for (std::size_t at = 0; at < runs.size(); ++at) {
    all[at].run = &runs[at];
    walking.push_back(&all[at]);
  }
  // Returns whether it has more to play. It stops only at a choice, where the critic was trained.
  const auto walk = [&](Walker& walker) {
    Run& run = *walker.run;
    while (run.screen != Screen::Over) {
      if (run.screen == Screen::Combat) return true;
      change_or_lose(run, [&] { walker.menu = macro::menu(run); });
      if (run.screen == Screen::Over || walker.menu.empty() || ++walker.choices > kMaxChoices) {
        rules::end_run(run, RunOutcome::Lost);
      } else if (walker.menu.size() > 1) {
        return run.act <= last_act;
      } else {
        choose_in_step(run, walker.menu[0]);
      }
    }
    return false;
  };
  // Fights wait until every run has one, so that both networks get large batches.
  while (!walking.empty()) {
    std::erase_if(walking, [&](Walker* walker) { return !walk(*walker); });
    fighting.clear(), choosing.clear();
    for (Walker* walker : walking)
      (walker->run->screen == Screen::Combat ? fighting : choosing).push_back(walker);
    if (choosing.size() * 8 > fighting.size()) {
      choose(choosing, networks.run);
    } else {
      fight_toughened(fighting, toughness, networks.fights);
    }
  }
}

void Futures::fight_toughened(std::span<Walker* const> walkers, float toughness,
                              const Network& network) {
  std::vector<Run*> runs;
  std::vector<int> lent;
  for (const Walker* walker : walkers) {
    Player& player = runs.emplace_back(walker->run)->combat.player;
    player.max_hp += lent.emplace_back(scaled(player.max_hp, toughness) - player.max_hp);
    player.hp = std::max(scaled(player.hp, toughness), 1);
  }
  fight(runs, kPolicy, network);
  for (std::size_t at = 0; at < runs.size(); ++at) {
    Run& run = *runs[at];
    Player& player = run.combat.player;
    player.max_hp = std::max(player.max_hp - lent[at], 1);
    player.hp = std::clamp(scaled(player.hp, 1 / toughness), 1, player.max_hp);
    if (run.combat.outcome == Outcome::Loss) {
      rules::end_run(run, RunOutcome::Lost);
    } else {
      change_or_lose(run, [&] { run.finish_fight(); });
    }
  }
}

void Futures::choose(std::span<Walker* const> walkers, const Network& network) {
  questions_.clear();
  for (Walker* walker : walkers) {
    const Run& run = *walker->run;
    if (std::exchange(walker->ahead_of_act, run.act) != run.act)
      macro::look_ahead(run.map, walker->ahead);
    const auto width = static_cast<std::size_t>(macro::feature_count(run.hero.character));
    const std::size_t start = questions_.to_score.size();
    questions_.to_score.resize(start + width);
    macro::observe(run, walker->menu, walker->ahead, &questions_.to_score[start]);
    reinterpret_cast<macro::SeenRun*>(&questions_.to_score[start])->ascension = kShownAscension;
    for (int action = 0; action < walker->menu.size(); ++action) {
      questions_.rows.push_back(static_cast<std::int64_t>(start / width));
      questions_.actions.push_back(action);
    }
  }
  questions_.scores.resize(questions_.actions.size());
  questions_.answer_with(network);
  work += kWorkOfChoice * std::ssize(walkers);
  std::span<const float> scores = questions_.scores;
  for (Walker* walker : walkers) {
    const auto count = static_cast<std::size_t>(walker->menu.size());
    choose_in_step(*walker->run, walker->menu[likeliest(scores.first(count))]);
    scores = scores.subspan(count);
  }
}

}  // namespace slay::search
