#include "slay/search/turn_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "slay/env/heuristic.h"
#include "slay/env/imagine.h"

namespace slay::search {
namespace {

using core::search::kNone;
using core::search::kNoValue;
using core::search::Leaf;

// A line pays for each nat by which the policy prefers another move, since the best of many
// estimates is partly luck and partly the critic's error. A sure gain outweighs any such doubt.
constexpr float kCostOfNat = 0.0005f;
constexpr float kCostPower = 0.5f;  // Estimates are worse where more is at risk.
constexpr float kMaxNats = 8;
constexpr float kCostUnit = 1e-7f;  // a move holds its cost as a whole number of these
// A trained policy is too sure of itself to guide a search.
constexpr float kTemperature = 2.5f;
constexpr int kMaxMoves = 12;

// A decision gets the whole budget where the critic expects the fight to cost this much. The share
// grows more slowly than that risk, since lines then differ by more, as well as being noisier.
constexpr float kUsualRisk = 0.25f;
constexpr float kLeastRisk = 0.04f;
constexpr float kRiskPower = 0.7f;
// The share of the risk that searching a decision wins back. A line that stops at a draw is played
// on by the policy alone, and without this it would lose to one that was searched to its end.
constexpr float kGainOfSearch = 0.008f;
// Beyond so many turns, or cards in a turn, it spends less and leaves more to the policy.
constexpr float kLongFight = 12, kLongTurn = 12;
// A fight that gets this far is on its way to the cap. The heuristic, which never waits, takes
// over.
constexpr int kStalledTurn = 50, kStalledCards = 200;
// A turn with more moves than this is dearer to play out, and is searched again after more draws.
constexpr float kUsualMoves = 4.5f;
constexpr float kDearnessPower = 1.5f;

constexpr float kCriticsError = 0.01f;
constexpr int kLethalMoves = 2;  // for each simulation of the budget
constexpr int kMaxLethalMoves = 20'000;
// A critic may think little of a narrow escape, but it is better than none.
constexpr float kCostOfSureDeath = 1;
constexpr int kMaxLines = 4096, kMaxFirstWorlds = 8, kMaxFinalists = 16, kMaxMeasured = 8;
// The tree's share of the simulations, and how it divides them.
constexpr float kTreeShare = 0.25f;
constexpr float kLinesOverWorlds = 5;
constexpr float kLinesPerOpening = 4;
constexpr float kSpread = 0.1f;
// The race plays a second turn from so many simulations, and one more for each fourfold of them.
constexpr float kSecondTurnFrom = 32;
constexpr float kMaxRaceTurns = 6;
constexpr float kLaterWeight = 0.8f;
// A finalist may be this far behind, since playing further can prove the critic wrong.
constexpr float kFinalistGap = 0.05f;
// A line leaves the race when even this many standard errors would put it ahead by next to nothing,
// which is this over the root of the budget.
constexpr float kSureLead = 2.2f;
constexpr float kNegligible = 0.04f;
constexpr int kFewWorlds = 4;  // Fewer can agree by luck.

float length_of(const Combat& combat) {
  return std::max({1.0f, static_cast<float>(combat.turn) / kLongFight,
                   static_cast<float>(combat.player.cards_played) / kLongTurn});
}

bool is_beaten(const Line& line, const Line& leader, int worlds, float negligible) {
  const double lead = leader.score() - line.score(), gap = leader.mean() - line.mean();
  double squares = 0;
  for (int world = 0; world < worlds; ++world) {
    const double difference = leader.value_in(world) - line.value_in(world) - gap;
    squares += difference * difference;
  }
  if (line.exact && leader.exact) return true;
  return worlds >= kFewWorlds &&
         lead + negligible >= kSureLead * std::sqrt(squares / (worlds - 1) / worlds);
}

}  // namespace

void Turn::sample(State& state, std::uint64_t) const {
  state.root = root;
  state.actions.clear();
  state.key = root_key;
  state.closed = false;
}

void Turn::play(State& state, std::span<const core::search::Move> moves,
                std::span<core::search::Paid> paid) {
  const int action = moves[0][0];
  const Combat& before = state.combat();
  state.actions.push(action);
  Combat& after = state.steps[state.actions.size() % 2];
  const bool foreseen = foresight.play(before, action, after);
  state.closed = !foreseen || after.over() || state.actions.full() || env::at_card_cap(after);
  state.key = foreseen ? core::search::mix(key_of(after), state.closed)
                       : core::search::mix(state.key, static_cast<std::uint64_t>(action));
  paid[0].reward = -kCostUnit * static_cast<float>(moves[0][1]);
  paid[0].certain = true;
}

void TurnSearch::start(const Position& position, const Critic& critic, const Effort& effort) {
  copy_fight(position.combat, root_.combat);
  root_.act = position.act, root_.floor = position.floor, root_.ends_run = position.ends_run;
  const std::uint64_t key = key_of(root_.combat);
  env::resample(root_.combat, key);
  tree_.problem().root = &root_.combat;
  tree_.problem().root_key = key;
  playouts_.start(root_, critic, key);
  effort_ = effort;
  clock_ = {1, effort.seconds};
  openings_.clear(), closings_.clear(), line_of_node_.clear();
  stage_ = Stage::Weighing;
  if (must_end_turn(root_.combat)) return settle_on({env::kEndTurn});

  const int moves = std::min(kLethalMoves * effort_.budget, kMaxLethalMoves);
  auto [win, survival] = lethal_.find(root_.combat, moves);
  survival_ = std::move(survival);
  const Combat& combat = root_.combat;
  const bool stalled = combat.turn >= kStalledTurn || combat.player.cards_played >= kStalledCards;
  if (win.empty() && stalled) return settle_on({env::encode(combat, env::heuristic_move(combat))});
  if (win.empty()) return;
  if (root_.ends_run || stalled) return settle_on(std::move(win));
  playouts_.order(add_line(std::move(win), 0), 1);
}

int TurnSearch::add_line(std::vector<int> actions, float cost) {
  Line& line = playouts_.lines.emplace_back();
  line.actions = std::move(actions);
  line.cost = cost;
  return static_cast<int>(playouts_.lines.size()) - 1;
}

void TurnSearch::settle_on(std::vector<int> actions) {
  ranking_.assign(1, add_line(std::move(actions), 0));
  stage_ = Stage::Done;
}

void TurnSearch::measure(int turns, int worlds) {
  ranking_.resize(std::min<std::size_t>(ranking_.size(), kMaxMeasured));
  playouts_.deepen(turns, 1);
  playouts_.pay_for_decisions(0);
  for (const int line : ranking_) playouts_.order(line, worlds);
  stage_ = Stage::Reporting;
}

bool TurnSearch::ask(Questions& questions) {
  if (stage_ == Stage::Weighing) {
    root_pairs_ = questions.ask_scores(root_.combat, root_);
    now_ = playouts_.appraiser().ask(root_.combat, questions);
    copy_fight(root_.combat, won_);
    won_.outcome = Outcome::Win;
    if_won_ = playouts_.appraiser().ask(won_, questions);
  }
  if (stage_ == Stage::Growing && !grow(questions)) pick_finalists();
  if (stage_ == Stage::Racing && (playouts_.busy() ? clock_.spent() : !race()))
    stage_ = Stage::Done;
  if (stage_ == Stage::Reporting && !playouts_.busy()) stage_ = Stage::Done;
  if (stage_ == Stage::Done) return false;
  playouts_.ask(questions);
  return true;
}

void TurnSearch::hear(const Questions& questions) {
  playouts_.hear(questions);
  if (stage_ == Stage::Weighing) return weigh(questions);
  for (const auto& [leaf, pairs] : openings_) {
    list_moves(tree_.state(leaf).combat(), questions, pairs);
    tree_.expand(leaf, moves_, kNoValue);
  }
  openings_.clear();
  std::erase_if(closings_, [&](const Closing& closing) {
    const Line& line = playouts_.lines[closing.line];
    if (line.waiting == 0) tree_.expand(closing.leaf, {}, static_cast<float>(line.mean()));
    return line.waiting == 0;
  });
}

// Each distinct move, likeliest first, with the probability of all that are like it.
void TurnSearch::list_moves(const Combat& combat, const Questions& questions,
                            Questions::Pairs pairs) {
  struct Listed {
    int action;
    float weight;
  };
  const auto scores = std::span(questions.scores).subspan(pairs.first, pairs.count);
  const float highest = std::ranges::max(scores);
  std::vector<Listed> listed;
  for (int at = 0; at < pairs.count; ++at) {
    const auto own = static_cast<int>(questions.actions[pairs.first + at]);
    const int action = with_first_copy(combat, own);
    const float weight = std::exp(std::max(scores[at] - highest, -4 * kMaxNats));
    const auto like =
        action == own ? listed.end() : std::ranges::find(listed, action, &Listed::action);
    if (like == listed.end()) {
      listed.push_back({own, weight});
    } else {
      like->weight += weight;
    }
  }
  std::ranges::sort(listed, {}, [](Listed each) { return std::pair(-each.weight, each.action); });
  moves_.clear();
  const float temperature = kTemperature;
  for (const auto [action, weight] : listed) {
    const float nats = std::log(listed[0].weight / weight);
    const bool throws_away = action >= env::kFirstDiscard && action < env::kEndTurn;
    if (moves_.size() == kMaxMoves || (throws_away && nats > 1)) continue;
    const auto cost =
        static_cast<std::int32_t>(cost_of_nat_ * std::min(nats, kMaxNats) / kCostUnit);
    moves_.add(std::array{action, cost}, -nats / temperature);
  }
}

void TurnSearch::weigh(const Questions& questions) {
  const auto worth = [&](Appraiser::Worth asked) {
    return asked.known + (asked.row == Appraiser::kNoRow ? 0 : questions.values[asked.row]);
  };
  float risk = worth(if_won_) - worth(now_);
  for (const Line& lethal : playouts_.lines) {
    if (lethal.waiting == 0) risk = std::min(risk, worth(if_won_) - lethal.values[0]);
  }
  const float length = length_of(root_.combat);
  const float weight = std::pow(std::clamp(risk, kLeastRisk, 1.0f) / kUsualRisk, kRiskPower);
  const float lateness = 1 + static_cast<float>(root_.combat.player.cards_played) / kUsualMoves;
  simulations_ =
      static_cast<int>(weight * static_cast<float>(effort_.budget) / (length * length * lateness));
  cost_of_nat_ = kCostOfNat * std::pow(weight, kCostPower) * length;
  playouts_.pay_for_decisions(kGainOfSearch * std::clamp(risk, 0.0f, 1.0f) / (length * lateness));
  const float for_tree = kTreeShare * static_cast<float>(simulations_);
  worlds_ =
      std::clamp(static_cast<int>(std::sqrt(for_tree / kLinesOverWorlds)), 2, kMaxFirstWorlds);
  const int lines = std::min(static_cast<int>(for_tree) / worlds_, kMaxLines);

  list_moves(root_.combat, questions, root_pairs_);
  if ((lines < 2 && survival_.empty()) || moves_.size() == 1) {
    const bool wins_well =
        !playouts_.lines.empty() && playouts_.lines[0].waiting == 0 &&
        playouts_.lines[0].values[0] > worth(now_) - kCriticsError * length * length;
    return settle_on(wins_well ? playouts_.lines[0].actions : std::vector{moves_[0][0]});
  }
  if (!survival_.empty()) add_line(std::move(survival_), cost_of_nat_ * kMaxNats);
  for (int line = 0; line < std::ssize(playouts_.lines); ++line) playouts_.order(line, worlds_);
  core::search::Settings settings;
  settings.considered = std::clamp<int>(lines / kLinesPerOpening, 2, kMaxMoves);
  settings.spread = kSpread;
  settings.value_scale = 0.5f;
  settings.backup = core::search::Backup::Best;
  settings.walks = std::clamp(lines / 2, 2, 32);
  tree_.start(0, settings, {std::max(lines, 2), kTreeShare * effort_.seconds});
  tree_.advance();
  root_node_ = tree_.leaves()[0].node;
  tree_.expand(tree_.leaves()[0], moves_, kNoValue);
  stage_ = Stage::Growing;
}

// Returns false once the tree is done.
bool TurnSearch::grow(Questions& questions) {
  for (bool answered = true; std::exchange(answered, false);) {
    if (!tree_.advance()) return playouts_.busy();
    for (const Leaf& leaf : tree_.leaves()) {
      const Turn::State& state = tree_.state(leaf);
      if (state.closed) {
        const int line = add_line({state.actions.begin(), state.actions.end()}, 0);
        line_of_node_.resize(std::max<std::size_t>(line_of_node_.size(), leaf.node + 1), kNone);
        line_of_node_[leaf.node] = line;
        closings_.push_back({leaf, line});
        playouts_.order(line, worlds_);
        simulations_ -= worlds_;
      } else if (must_end_turn(state.combat())) {
        moves_.clear();
        moves_.add(std::array{env::kEndTurn, 0});
        tree_.expand(leaf, moves_, kNoValue);
        answered = true;
      } else {
        openings_.push_back({leaf, questions.ask_scores(state.combat(), root_)});
      }
    }
  }
  return true;
}

// Several orders of play may lead to one line's end. It takes the one that the policy likes best.
void TurnSearch::take_cheapest_paths(int node, float cost, std::vector<int>& path,
                                     std::vector<float>& least) {
  if (cost >= least[node] || std::ssize(path) > Turn::kMaxActions) return;
  least[node] = cost;
  if (line_of_node_[node] != kNone) {
    Line& line = playouts_.lines[line_of_node_[node]];
    line.actions = path;
    line.cost = cost;
  }
  const core::search::Tree& tree = tree_.tree();
  const core::search::Node& from = tree.node(node);
  for (int edge = from.first_edge; edge < from.first_edge + from.edge_count; ++edge) {
    if (tree.edge(edge).next == kNone) continue;
    path.push_back(tree.move(edge)[0]);
    take_cheapest_paths(tree.edge(edge).next,
                        cost + kCostUnit * static_cast<float>(tree.move(edge)[1]), path, least);
    path.pop_back();
  }
}

void TurnSearch::rank() {
  const std::vector<Line>& lines = playouts_.lines;
  std::vector<double> scores(lines.size());
  const std::span<int> living = std::span(ranking_).first(racing_);
  for (const int line : living) scores[line] = lines[line].score();
  std::ranges::sort(living, {}, [&](int line) { return std::pair(-scores[line], line); });
}

void TurnSearch::pick_finalists() {
  std::vector<int> path;
  std::vector<float> least(static_cast<std::size_t>(tree_.tree().size()), HUGE_VALF);
  line_of_node_.resize(least.size(), kNone);
  take_cheapest_paths(root_node_, 0, path, least);
  std::vector<Line>& lines = playouts_.lines;
  for (Line& line : lines) line.cost += line.deaths == line.worlds() ? kCostOfSureDeath : 0;
  if (lines.empty()) return settle_on({tree_.move(0)[0]});
  ranking_.resize(racing_ = lines.size());
  std::iota(ranking_.begin(), ranking_.end(), 0);
  rank();

  stage_ = Stage::Racing;
  const float moves = static_cast<float>(root_.combat.player.cards_played) + playouts_.mean_moves();
  const float dearness = std::max(moves / kUsualMoves, 1.0f);
  simulations_ =
      static_cast<int>(static_cast<float>(simulations_) / std::pow(dearness, kDearnessPower));
  const float depth =
      2 + std::log2(static_cast<float>(std::max(simulations_, 1)) / kSecondTurnFrom) / 2;
  turns_ = static_cast<int>(std::clamp(depth, 1.0f, kMaxRaceTurns));
  if (turns_ == 1 || clock_.spent()) return;
  worlds_ = std::max(worlds_, kFewWorlds);
  const int affordable = std::clamp(simulations_ / 3 / worlds_ / turns_, 2, kMaxFinalists);
  const double best_score = best().score();
  const auto is_close = [&](int line) { return lines[line].score() > best_score - kFinalistGap; };
  racing_ = std::min<std::size_t>(std::ranges::count_if(ranking_, is_close), affordable);
  if (racing_ < 2) {
    stage_ = Stage::Done;
    return;
  }
  playouts_.deepen(turns_, kLaterWeight);
  order_round(worlds_);
}

void TurnSearch::order_round(int more_worlds) {
  simulations_ -= more_worlds * turns_ * static_cast<int>(racing_);
  for (const int line : std::span(ranking_).first(racing_)) playouts_.order(line, worlds_);
}

// Drops the lines that are behind, and doubles the others' worlds. Returns false at the end.
bool TurnSearch::race() {
  rank();
  const std::span<int> living = std::span(ranking_).first(racing_);
  const float negligible = kNegligible / std::sqrt(static_cast<float>(effort_.budget));
  const auto beaten = std::stable_partition(living.begin() + 1, living.end(), [&](int line) {
    return !is_beaten(playouts_.lines[line], best(), worlds_, negligible);
  });
  const int playouts = simulations_ / turns_;
  const int affordable = std::clamp(playouts / 2 / worlds_, 2, kMaxFinalists);
  const int count = std::min(static_cast<int>(beaten - living.begin()), affordable);
  const int more = std::min(worlds_, playouts / count);
  if (count < 2 || more < 1 || clock_.spent()) return false;
  racing_ = static_cast<std::size_t>(count);
  worlds_ += more;
  order_round(more);
  return true;
}

std::vector<Line> TurnSearch::lines() const {
  std::vector<Line> ranked;
  for (const int line : ranking_) ranked.push_back(playouts_.lines[line]);
  return ranked;
}

}  // namespace slay::search
