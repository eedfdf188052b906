#include "slay/search/turn_trials.h"

#include <algorithm>
#include <utility>

namespace slay::search {
namespace {

constexpr std::size_t kMaxSearched = 6;
constexpr float kLaterWeight = 0.8f;  // as in the agent's own race
// A line that stops to see a draw is played on by the policy, where the player can ask again.
constexpr float kGainOfAsking = 0.001f;
// The critic may rate an empty slot above a potion, which can always be thrown away for another.
constexpr float kLeastPotionWorth = 0.01f;

}  // namespace

TurnLines TurnTrials::list(const Position& position, int moves, int budget,
                           const Network& network) {
  search_.start(position, {}, {budget});
  for (questions_.clear(); search_.ask(questions_); questions_.clear()) {
    questions_.answer_with(network);
    search_.hear(questions_);
  }
  TurnLines turn{position, {}};
  copy_fight(search_.root(), turn.root.combat);
  for (const Line& line : search_.lines()) {
    if (turn.lines.size() == kMaxSearched) break;
    copy_fight(search_.root(), combat_);
    Steps steps = play_as_steps(combat_, line.actions);
    const Combat& root = search_.root();
    // With little at stake the agent names only its next move, which is no whole line.
    if (steps.empty() ||
        !(combat_.over() || combat_.turn != root.turn || met_chance(root, combat_)))
      continue;
    turn.lines.push_back(std::move(steps));
  }
  turn.searched = static_cast<int>(turn.lines.size());
  auto [lines, whole] = lister_.list(turn.root.combat, moves);
  std::ranges::move(lines, std::back_inserter(turn.lines));
  turn.whole = whole;
  price_potions(turn, network);
  return turn;
}

void TurnTrials::price_potions(TurnLines& turn, const Network& network) {
  const Appraiser appraiser({}, turn.root);
  questions_.clear();
  for (int slot = 0; slot <= kMaxPotionSlots; ++slot) {
    copy_fight(turn.root.combat, combat_);
    combat_.outcome = Outcome::Win;
    if (slot < kMaxPotionSlots) combat_.potions[slot] = PotionId::None;
    appraiser.ask(combat_, questions_);
  }
  questions_.answer_with(network);
  for (int slot = 0; slot < kMaxPotionSlots; ++slot) {
    const float worth = questions_.values.back() - questions_.values[slot];
    turn.potion_costs[slot] = std::max(kLeastPotionWorth - worth, 0.0f);
  }
}

// From its first draw on a stream, each world makes the steps for itself.
Line TurnTrials::line_of(const Combat& root, const Steps& steps) {
  Line line;
  copy_fight(root, combat_);
  auto next = steps.begin();
  for (bool sure = true; sure && next != steps.end(); ++next) {
    const int action = next->action_in(combat_);
    if (action == Step::kImpossible) break;
    line.actions.push_back(action);
    sure = try_action(combat_, action) && !combat_.over() && !met_chance(root, combat_);
  }
  line.then.assign(next, steps.end());
  return line;
}

std::vector<Line> TurnTrials::play(const TurnLines& turn, std::span<const int> chosen, int worlds,
                                   int turns, std::uint64_t seed, const Network& network,
                                   std::int64_t& moves) {
  playouts_.start(turn.root, {}, seed);
  playouts_.play_for_advice();
  playouts_.pay_for_decisions(kGainOfAsking);
  playouts_.deepen(turns, kLaterWeight);
  for (const int line : chosen) {
    playouts_.lines.push_back(line_of(turn.root.combat, turn.lines[line]));
    playouts_.order(static_cast<int>(playouts_.lines.size()) - 1, worlds);
  }
  while (playouts_.busy()) {
    questions_.clear();
    playouts_.ask(questions_);
    questions_.answer_with(network);
    playouts_.hear(questions_);
  }
  moves = playouts_.moves();
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    float cost = 0;
    for (const Step& step : turn.lines[chosen[at]])
      cost += step.potion == PotionId::None ? 0 : turn.potion_costs[step.move.index];
    Line& line = playouts_.lines[at];
    for (int world = 0; world < line.worlds(); ++world) {
      line.values[world] -= cost;
      line.endings[world].worth -= cost;
    }
  }
  return std::exchange(playouts_.lines, {});
}

}  // namespace slay::search
