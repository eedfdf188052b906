#include "orbit/env/heuristic.h"

#include <algorithm>
#include <cmath>

#include "core/vectorized.h"
#include "orbit/env/assessment.h"

namespace orbit::env {
namespace {

// What each consideration adds to a score. They were tuned by an evolution strategy in self-play.
struct Weights {
  // Of any launch.
  float source_falls = -2.00f;
  float source_exposed = -0.62f;
  float source_doomed = -3.07f;
  // Of a capture.
  float capture = 3.03f;
  float payback = -2.03f;
  float production = 0.29f;
  float turns = -0.74f;
  float from_rival = -0.27f;
  float rescue = 0.01f;
  float comet = -0.93f;
  float cannot_keep = -1.59f;
  float cannot_keep_neutral = -1.25f;
  float cannot_keep_jointly = -0.66f;
  float better_later = -2.44f;
  float surplus = -0.15f;
  float capture_advance = 0.07f;
  float neutral_among_many = -0.89f;
  float rival_among_many = -0.40f;
  // Of a share in a joint attack.
  float join = -1.38f;
  // Of a reinforcement.
  float reinforce = 0.74f;
  float advance = 1.64f;
  float reinforce_turns = -2.60f;
  float bulk = 0.34f;
  float target_exposed = 0.38f;
  float saving_up = -1.37f;
};

constexpr Weights kWeights;

// The sizes at which a consideration counts for about 1.
constexpr float kTypicalShips = 15;
constexpr float kTypicalTurns = 10;
constexpr float kTypicalPayback = 20;
constexpr float kTypicalDistance = 20;
constexpr float kTypicalProduction = 3;
// A comet is left this many turns before it goes, whatever else the launch does.
constexpr int kLastCall = 2;
constexpr float kUrgent = 10;

// From 0 towards 1, for a positive amount.
float level(float amount, float typical) {
  const float positive = amount > 0 ? amount : 0;
  return positive / (positive + typical);
}

float shortfall(int margin) { return level(static_cast<float>(-margin), kTypicalShips); }

float attack_score(const State& state, const Outlook& outlook, int seat, const Prospect& prospect,
                   const Choice& choice, const Assessment& seen) {
  const Weights& weight = kWeights;
  const Planet& target = state.planets[choice.target];
  const bool neutral = seen.holder == kNeutral;
  const auto turns = static_cast<float>(choice.aim.turns);
  const int turns_left = state.settings.episode_steps - state.step - choice.aim.turns;
  if (turns_left <= 0 || (neutral && turns_left * target.production < choice.needed)) {
    return -kUrgent / 2;
  }
  float score = weight.capture + weight.payback * seen.payback / kTypicalPayback +
                weight.production * static_cast<float>(target.production) / kTypicalProduction +
                weight.turns * turns / kTypicalTurns +
                weight.cannot_keep_jointly * shortfall(seen.joint_margin) +
                weight.surplus * level(static_cast<float>(seen.surplus), kTypicalShips) +
                weight.capture_advance * std::clamp(seen.advance / kTypicalDistance, -1.0f, 1.0f);
  score +=
      shortfall(seen.keep_margin) * (neutral ? weight.cannot_keep_neutral : weight.cannot_keep);
  score += weight.better_later * level(seen.payback - prospect.payback_later, kTypicalTurns);
  if (target.motion == Motion::Comet) score += weight.comet;
  if (target.owner == seat) {
    score += weight.rescue;
  } else if (!neutral) {
    score += weight.from_rival;
  }
  const auto lives = [](const Standing& standing) { return standing.production > 0; };
  if (target.owner != seat && std::ranges::count_if(outlook.standings, lives) > 2) {
    score += neutral ? weight.neutral_among_many : weight.rival_among_many;
  }
  return score + (choice.purpose == Purpose::Join ? weight.join : 0);
}

float reinforcement_score(const Outlook& outlook, int seat, const Prospect& prospect,
                          const Choice& choice, const Assessment& seen) {
  const Weights& weight = kWeights;
  return weight.reinforce +
         weight.advance * std::clamp(seen.advance / kTypicalDistance, -1.0f, 1.0f) +
         weight.reinforce_turns * static_cast<float>(choice.aim.turns) / kTypicalTurns +
         weight.bulk * level(static_cast<float>(choice.ships), kTypicalShips) +
         weight.target_exposed * shortfall(safety(outlook, seat, choice.target, 0, false)) +
         weight.saving_up * (1 - level(prospect.payback_later, kTypicalPayback)) *
             (prospect.payback_later < kNoPayback);
}

}  // namespace

float heuristic_score(const State& state, const Outlook& outlook, int seat, const Choices& choices,
                      const Choice& choice) {
  const Assessment seen = assess(state, outlook, seat, choices, choice);
  const Planet& source = state.planets[choice.source];
  const Prospect& prospect = choices.prospects[choice.source];
  float score = choice.purpose == Purpose::Reinforce
                    ? reinforcement_score(outlook, seat, prospect, choice, seen)
                    : attack_score(state, outlook, seat, prospect, choice, seen);
  if (outlook.tracks.lasts(choice.source) <= kLastCall) {
    return score + (choice.size == Size::All ? kUrgent : 0);
  }
  if (prospect.kept > source.ships) return score + kWeights.source_doomed;
  const float worth = static_cast<float>(source.production) / kTypicalProduction;
  const float exposed =
      shortfall(seen.source_safety) - shortfall(seen.source_safety + choice.ships);
  return score +
         worth * (kWeights.source_exposed * exposed + kWeights.source_falls * seen.source_falls);
}

Action heuristic_action(const State& state, const Outlook& outlook, int seat,
                        const Choices& choices) {
  std::array<std::pair<float, int>, kMaxChoices> liked;
  int count = 0;
  core::vectorized([&] {
    for (int index = 0; index < choices.list.size(); ++index) {
      const float score = heuristic_score(state, outlook, seat, choices, choices.list[index]);
      liked[count] = {-score, index};
      count += score > 0;
    }
  });
  std::sort(liked.begin(), liked.begin() + count);
  Action action{};
  ByPlanet<int> sent{};
  for (int rank = 0; rank < count; ++rank) {
    Choice choice = choices.list[liked[rank].second];
    const bool won = choice.purpose != Purpose::Reinforce && sent[choice.target] >= choice.needed;
    const bool must_go = outlook.tracks.lasts(choice.source) <= kLastCall;
    if (action[choice.row] != kHold || (won && !must_go) || !is_open(outlook, choice)) continue;
    action[choice.row] = choice.order;
    sent[choice.target] += choice.ships;
  }
  return action;
}

Launches heuristic_launches(const State& state, const Outlook& outlook, int seat, Action* chosen) {
  Choices choices;
  list_candidates(state, outlook, seat, choices);
  const Action action = heuristic_action(state, outlook, seat, choices);
  if (chosen) *chosen = action;
  keep_open(outlook, choices, &action);
  return decode(state, outlook, seat, choices, action);
}

}  // namespace orbit::env
