#include "orbit/search/rollouts.h"

#include <algorithm>

#include "core/seeds.h"

namespace orbit::search {
namespace {

// The turns of production, past the forecast's horizon, that a planet is worth.
constexpr int kTurnsOfIncome = 30;
// Among several rivals, the strongest counts for this much, and their mean for the rest.
constexpr float kLeaderShare = 0.5f;
constexpr int kPerMille = 1000;
// A call of the network has a fixed cost, and each line that shares it takes 200 KB.
constexpr std::size_t kMostLines = 32;

}  // namespace

float standing_value(const State& state, const env::Outlook& outlook, int seat) {
  const int turns_left = state.settings.episode_steps - 1 - state.step;
  const auto worth = [&](int whose) {
    const env::Standing& standing = outlook.standings[whose];
    if (state.over || turns_left <= 0) return static_cast<float>(standing.ships);
    const int income = std::min(turns_left - env::kHorizon, kTurnsOfIncome);
    return static_cast<float>(
        std::max(standing.final_ships + 1.0 * income * standing.final_production, 0.0));
  };
  float most = 0, total = 0;
  for (int rival = 0; rival < state.seats; ++rival) {
    if (rival == seat) continue;
    most = std::max(most, worth(rival));
    total += worth(rival);
  }
  const float own = worth(seat);
  const float rivals = std::lerp(total / static_cast<float>(state.seats - 1), most, kLeaderShare);
  return (own - rivals) / std::max(own + rivals, 1.0f);
}

std::size_t Rollouts::play(std::span<const env::Action> actions, int sample,
                           std::span<double> values) {
  const bool asks = settings_.own_model == kPolicy || settings_.opponent_model == kPolicy ||
                    settings_.learned > 0;
  const std::size_t together = asks ? kMostLines : 1;
  for (std::size_t first = 0; first < actions.size(); first += together) {
    const std::size_t count = std::min(together, actions.size() - first);
    if (!play_together(actions.subspan(first, count), sample, values.subspan(first, count))) {
      return first;
    }
  }
  return actions.size();
}

bool Rollouts::play_together(std::span<const env::Action> actions, int sample,
                             std::span<double> values) {
  while (lines_.size() < actions.size()) lines_.push_back(std::make_unique_for_overwrite<Line>());
  const Lines lines = std::span(lines_).first(actions.size());
  for (const auto& line : lines) {
    line->state.copy_from(root_.state);
    line->state.forget_seed();
    line->outlook = root_.outlook;
  }
  // Moves are made at once, so the others' first is the same in every line.
  choose(lines.first(1), true);
  for (std::size_t at = 0; at < lines.size(); ++at) {
    lines[at]->moves = lines[0]->moves;
    lines[at]->moves[root_.seat] = env::decode(root_.state, root_.choices, actions[at]);
  }
  for (int turn = 0; turn < settings_.depth; ++turn) {
    if (clock_.spent()) return false;
    if (turn > 0) choose(lines, false);
    for (const auto& line : lines) {
      if (line->state.over) continue;
      if (sample > 0) hesitate(*line, sample, turn == 0);
      step(line->state, line->moves);
      line->outlook.look(line->state);
    }
  }
  judge(lines, values);
  return true;
}

void Rollouts::choose(Lines lines, bool first_turn) {
  std::vector<std::pair<Line*, int>> asking;
  for (const auto& line : lines) {
    for (int seat = 0; seat < line->state.seats; ++seat) {
      line->moves[seat].clear();
      const bool moves = !line->state.over && line->outlook.standings[seat].production > 0;
      if (!moves || (first_turn && seat == root_.seat)) continue;
      if (model(seat) != kPolicy) {
        line->moves[seat] = env::launches_of(static_cast<env::Agent>(model(seat)), line->state,
                                             line->outlook, seat, random_);
        continue;
      }
      env::list_choices(line->state, line->outlook, seat, line->choices[seat]);
      if (line->choices[seat].list.empty()) continue;
      adviser_.add(line->state, line->outlook, seat, line->choices[seat]);
      asking.emplace_back(line.get(), seat);
    }
  }
  if (asking.empty()) return;
  const std::vector<Likings> likings = adviser_.likings();
  for (std::size_t at = 0; at < asking.size(); ++at) {
    const auto [line, seat] = asking[at];
    const env::Choices& choices = line->choices[seat];
    line->moves[seat] = env::decode(line->state, choices, likeliest(choices, likings[at]));
  }
}

void Rollouts::hesitate(Line& line, int sample, bool first_turn) const {
  const std::uint64_t turn = core::Random(sample).next() + line.state.step * kMaxPlanets;
  for (int seat = 0; seat < line.state.seats; ++seat) {
    if (first_turn && seat == root_.seat) continue;
    Launches& moves = line.moves[seat];
    for (int at = moves.size() - 1; at >= 0; --at) {
      const int roll = core::Random(turn + moves[at].planet).below(kPerMille);
      if (static_cast<float>(roll) < settings_.hesitation * kPerMille) moves.take(at);
    }
  }
}

void Rollouts::judge(Lines lines, std::span<double> values) {
  const int seat = root_.seat;
  for (std::size_t at = 0; at < lines.size(); ++at) {
    Line& line = *lines[at];
    values[at] = standing_value(line.state, line.outlook, seat);
    if (settings_.learned <= 0) continue;
    env::list_choices(line.state, line.outlook, seat, line.choices[seat]);
    adviser_.add(line.state, line.outlook, seat, line.choices[seat]);
  }
  const std::vector<float> learned = adviser_.values();
  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (lines[at]->state.over) {
      values[at] = outcome(lines[at]->state, seat);
    } else if (!learned.empty()) {
      values[at] += settings_.learned * (std::clamp(learned[at], -1.0f, 1.0f) - values[at]);
    }
  }
}

}  // namespace orbit::search
