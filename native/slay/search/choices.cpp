#include "slay/search/choices.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/search/hash.h"
#include "slay/run/heuristic.h"
#include "slay/run/hidden.h"

namespace slay::search {
namespace {

using core::search::hash_bytes;
using core::search::mix;
using macro::Feature;

// Each weight is the log-odds of winning that a unit of its sign is worth. They are rounded from a
// regression of wins on choices made at random among the likely ones, at Ascension 20.
constexpr float kShownCritic = 0.2f, kTrueCritic = 0.15f;  // of their log-odds
constexpr float kEliteOnRoute = 0.12f;
struct Weights {
  float policy;     // of its logit
  float heuristic;  // of being its choice
};

constexpr Weights weights_on(Screen screen) {
  switch (screen) {
    case Screen::Map: return {0.08f, 0};
    case Screen::Event:
    case Screen::BossRelic: return {0.035f, 0.06f};
    case Screen::Grid:
    case Screen::Rest: return {0.01f, 0.06f};
    default: return {0.01f, 0};
  }
}

// The choices that are tried: so many, and within so many nats of the policy's own.
constexpr std::size_t kMaxLikely = 6;
constexpr float kMaxNats = 6, kMaxNatsOnMap = 3;
constexpr float kBudgetOfWorld = 16;  // the worlds are the root of the budget over this
constexpr int kFewestWorlds = 3, kMostWorlds = 32;
constexpr int kMaxChoicesInRoom = 40;
constexpr std::size_t kTrialsAtOnce = 1024;
constexpr float kLeastChance = 1e-5f;
constexpr float kDeath = -10;  // a trial's score, if the choice kills

float log_odds(float chance) {
  chance = std::clamp(chance, kLeastChance, 1 - kLeastChance);
  return std::log(chance / (1 - chance));
}

float elites_on_bold_route(const macro::Outlook& outlook) {
  constexpr std::size_t kBold = 1, kElite = 1;
  static_assert(macro::kCountedRooms[kElite] == Room::Elite);
  return static_cast<float>(outlook.routes[kBold][kElite]) / 100;
}

bool is_in_room(const Run& run) {
  return run.screen != Screen::Map && run.screen != Screen::Combat && run.screen != Screen::Over;
}

// Match and Keep is a game of memory, which has too many choices to try.
bool is_board(const Run& run) {
  return run.screen == Screen::Event && run.event.id == EventId::MatchAndKeep;
}

// A mod can show the live bot rewards from a boss that gives none, which lead to no act of ours.
bool can_be_tried(const Run& run) {
  const bool after_boss = run.room == Room::Boss || run.room == Room::BossChest;
  return is_in_room(run) && !is_board(run) && !(after_boss && run.act >= kLastAct - 1);
}

}  // namespace

double Prospect::mean() const {
  return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
}

void ChoiceSearch::weigh(std::span<Crossroads> decisions, int budget, bool all,
                         const Networks& networks) {
  const auto worlds = static_cast<int>(std::sqrt(static_cast<float>(budget) / kBudgetOfWorld));
  worlds_ = std::clamp(worlds, kFewestWorlds, kMostWorlds);
  const std::size_t at_once = all ? 1 : kTrialsAtOnce / kMaxLikely / worlds_;
  for (std::size_t first = 0; first < decisions.size(); first += at_once)
    weigh_some(decisions.subspan(first, std::min(at_once, decisions.size() - first)), all,
               networks);
}

void ChoiceSearch::weigh_some(std::span<Crossroads> decisions, bool all, const Networks& networks) {
  open_.resize(decisions.size());
  used_ = 0;
  forget_questions();
  std::vector<int> firsts;
  for (std::size_t index = 0; index < decisions.size(); ++index) {
    const Run& run = *decisions[index].run;
    Open& open = open_[index];
    firsts.push_back(0);
    if (decisions[index].menu.size() < 2) continue;
    macro::look_ahead(run.map, open.ahead);
    firsts.back() = ask(run, decisions[index].menu, open.ahead, kShownAscension, true);
    const auto width = static_cast<std::size_t>(macro::feature_count(run.hero.character));
    const Feature* seen = &questions_.to_score[questions_.rows[firsts.back()] * width];
    open.seed = hash_bytes(seen, width * sizeof(Feature));
  }
  questions_.answer_with(networks.run);
  for (std::size_t index = 0; index < decisions.size(); ++index) {
    Crossroads& decision = decisions[index];
    const auto count = static_cast<std::size_t>(decision.menu.size());
    decision.prospects.assign(count == 1, {0, {0.0f}});
    if (count > 1) {
      const auto scores = std::span(questions_.scores).subspan(firsts[index], count);
      list_prospects(decision, open_[index], scores, all);
    }
    begin_trials(index, decision);
  }
  finish_rooms(decisions, networks.run);
  judge(decisions, networks);
  for (Crossroads& decision : decisions) {
    std::stable_sort(decision.prospects.begin(), decision.prospects.end(),
                     [](const Prospect& a, const Prospect& b) { return a.mean() > b.mean(); });
  }
}

// Likeliest first, each with the part of its score that no world changes.
void ChoiceSearch::list_prospects(Crossroads& decision, const Open& open,
                                  std::span<const float> scores, bool all) const {
  const Run& run = *decision.run;
  std::vector<int> actions(scores.size());
  std::iota(actions.begin(), actions.end(), 0);
  std::ranges::sort(actions, {}, [&](int action) { return std::pair(-scores[action], action); });
  const auto [policy, heuristic] = weights_on(run.screen);
  const bool asks_heuristic = heuristic > 0 && !is_board(run);
  const Choice liked = asks_heuristic ? heuristic_choice(run) : Choice{};
  for (const int action : actions) {
    const float nats = scores[actions[0]] - scores[action];
    if (!all && (decision.prospects.size() == kMaxLikely ||
                 nats > (run.screen == Screen::Map ? kMaxNatsOnMap : kMaxNats)))
      break;
    const Choice choice = decision.menu[action];
    float score = (asks_heuristic && choice == liked ? heuristic : 0) - policy * nats;
    if (choice.kind == ChoiceKind::Map && run.y + 1 < kMapRows)
      score += kEliteOnRoute * elites_on_bold_route(open.ahead[run.y + 1][choice.index]);
    decision.prospects.push_back({action, {score}});
  }
}

void ChoiceSearch::begin_trials(std::size_t index, const Crossroads& decision) {
  Open& open = open_[index];
  const std::size_t count = decision.prospects.size();
  open.first_trial = used_;
  open.tried = count > 1 && can_be_tried(*decision.run);
  for (int world = 0; world < worlds_ && open.tried; ++world) {
    const std::size_t first = std::exchange(used_, used_ + count);
    if (trials_.size() < used_) trials_.resize(used_);
    trials_[first].run = *decision.run;
    redraw_future(trials_[first].run, mix(open.seed, static_cast<std::uint64_t>(world)));
    for (std::size_t at = count; at-- > 0;) {
      Trial& trial = trials_[first + at];
      if (at > 0) trial.run = trials_[first].run;
      trial.menu = decision.menu;
      trial.decision = index;
      goes_on(trial, decision.prospects[at].action);
    }
  }
}

// Makes a choice, and any that are then forced. Returns whether the room has another.
bool ChoiceSearch::goes_on(Trial& trial, int action) {
  bool& tried = open_[trial.decision].tried;
  try {
    int left = kMaxChoicesInRoom;
    do {
      trial.run.choose(trial.menu[std::exchange(action, 0)]);
      trial.menu = macro::menu(trial.run);
    } while (is_in_room(trial.run) && trial.menu.size() == 1 && --left > 0);
    const bool is_stuck = is_in_room(trial.run) && trial.menu.empty();
    tried = tried && trial.run.screen != Screen::Combat && !is_stuck;
  } catch (const core::Overflow&) {
    tried = false;
  }
  return tried && is_in_room(trial.run);
}

void ChoiceSearch::finish_rooms(std::span<const Crossroads> decisions, const Network& network) {
  std::vector<Trial*> busy;
  for (std::size_t at = 0; at < used_; ++at) {
    if (is_in_room(trials_[at].run)) busy.push_back(&trials_[at]);
  }
  for (int round = 0; round < kMaxChoicesInRoom && !busy.empty(); ++round) {
    std::erase_if(busy, [&](Trial* trial) { return !open_[trial->decision].tried; });
    forget_questions();
    for (Trial* trial : busy)
      trial->shown_row = ask(*trial, decisions[trial->decision], kShownAscension, true);
    questions_.answer_with(network);
    std::erase_if(busy, [&](Trial* trial) {
      const auto scores =
          std::span(questions_.scores).subspan(trial->shown_row, trial->menu.size());
      return !goes_on(*trial, static_cast<int>(std::ranges::max_element(scores) - scores.begin()));
    });
  }
  for (const Trial* trial : busy) open_[trial->decision].tried = false;
}

void ChoiceSearch::judge(std::span<Crossroads> decisions, const Networks& networks) {
  forget_questions();
  for (std::size_t at = 0; at < used_; ++at) {
    Trial& trial = trials_[at];
    if (!open_[trial.decision].tried || trial.run.screen == Screen::Over) continue;
    const Crossroads& decision = decisions[trial.decision];
    trial.shown_row = ask(trial, decision, kShownAscension, false);
    trial.true_row = ask(trial, decision, trial.run.setup.ascension, false);
  }
  questions_.answer_with(networks.run);
  for (std::size_t index = 0; index < decisions.size(); ++index) {
    if (!open_[index].tried) continue;
    std::vector<Prospect>& prospects = decisions[index].prospects;
    for (Prospect& prospect : prospects) prospect.scores.assign(worlds_, float{prospect.scores[0]});
    for (std::size_t at = 0; at < prospects.size() * worlds_; ++at) {
      const Trial& trial = trials_[open_[index].first_trial + at];
      prospects[at % prospects.size()].scores[at / prospects.size()] +=
          trial.run.screen == Screen::Over
              ? kDeath
              : kShownCritic * log_odds(questions_.values[trial.shown_row]) +
                    kTrueCritic * log_odds(questions_.values[trial.true_row]);
    }
    if (networks.fights) run_gauntlet(decisions[index], open_[index], networks.fights);
  }
}

void ChoiceSearch::run_gauntlet(Crossroads& decision, const Open& open, const Network& network) {
  const std::size_t count = decision.prospects.size();
  std::vector<const Run*> runs(count);
  std::vector<float> scores(count);
  for (int world = 0; world < worlds_; ++world) {
    for (std::size_t at = 0; at < count; ++at)
      runs[at] = &trials_[open.first_trial + world * count + at].run;
    try {
      gauntlet_.compare(runs, mix(~open.seed, static_cast<std::uint64_t>(world)), network, scores);
    } catch (const core::Overflow&) {
      continue;
    }
    for (std::size_t at = 0; at < count; ++at) decision.prospects[at].scores[world] += scores[at];
  }
}

int ChoiceSearch::ask(const Trial& trial, const Crossroads& decision, int ascension,
                      bool for_scores) {
  if (trial.run.act == decision.run->act)
    return ask(trial.run, trial.menu, open_[trial.decision].ahead, ascension, for_scores);
  macro::Outlooks ahead;
  macro::look_ahead(trial.run.map, ahead);
  return ask(trial.run, trial.menu, ahead, ascension, for_scores);
}

// Returns the place of its value, or of its menu's first score.
int ChoiceSearch::ask(const Run& run, const macro::Menu& menu, const macro::Outlooks& ahead,
                      int ascension, bool for_scores) {
  std::vector<Feature>& rows = for_scores ? questions_.to_score : questions_.to_value;
  std::vector<float>& answers = for_scores ? questions_.scores : questions_.values;
  const auto width = static_cast<std::size_t>(macro::feature_count(run.hero.character));
  const std::size_t start = rows.size();
  rows.resize(start + width);
  macro::observe(run, menu, ahead, &rows[start]);
  reinterpret_cast<macro::SeenRun*>(&rows[start])->ascension = static_cast<Feature>(ascension);
  const auto [known, is_new] = asked_.try_emplace(hash_bytes(&rows[start], width * sizeof(Feature)),
                                                  static_cast<int>(answers.size()));
  if (!is_new) {
    rows.resize(start);
    return known->second;
  }
  for (int action = 0; action < menu.size() && for_scores; ++action) {
    questions_.rows.push_back(static_cast<std::int64_t>(start / width));
    questions_.actions.push_back(action);
  }
  answers.resize(answers.size() + (for_scores ? menu.size() : 1));
  return known->second;
}

void ChoiceSearch::forget_questions() {
  questions_.clear();
  asked_.clear();
}

}  // namespace slay::search
