#include "slay/search/playouts.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace slay::search {
namespace {

constexpr int kMovesPerTurn = 30, kMostPaid = 4;
// So that a fight is not drawn out for nothing. A turn's end costs as much as this many moves, and
// one more for each turn so far, as in training.
constexpr float kMoveCost = 0.0003f;
constexpr int kMovesInTurnEnd = 10;
// Of one search's playouts in one batch, which bounds its memory.
constexpr std::size_t kMaxRunning = 64, kMaxAsked = 256;
constexpr int kMovesToAvoidDeath = 150;

// A shuffle's result depends on the discard pile's order, which differs from line to line. Sorted,
// two lines that discard the same cards go on to draw the same. Cards that do something from the
// hand at the turn's end stay there.
void align_shuffle(Combat& combat, bool turn_ends) {
  constexpr int kMostDrawnAtOnce = 8;
  if (combat.draw_pile.size() >= kMostDrawnAtOnce) return;
  const auto is_regret = [](const Card& card) { return card.id == CardId::Regret; };
  if (turn_ends && !combat.has(RelicId::UnceasingTop) && !combat.has(RelicId::CloakClasp) &&
      !combat.player.powers.has(Power::WellLaidPlans) &&
      std::ranges::none_of(combat.hand, is_regret)) {
    for (int index = combat.hand.size(); index-- > 0 && !combat.discard_pile.full();) {
      const Card& card = combat.hand[index];
      if (card.type() >= CardType::Status || card.is(kEthereal) || combat.retains(card)) continue;
      combat.discard_pile.push(combat.hand.take(index));
      combat.discard_pile.back().end_discount();
    }
  }
  std::ranges::sort(combat.discard_pile, {}, [](Card card) {
    card.serial = 0;
    return std::bit_cast<std::uint64_t>(card);
  });
}

}  // namespace

double Line::mean() const { return std::accumulate(values.begin(), values.end(), 0.0) / worlds(); }

void Playouts::start(const Position& root, const Critic& critic, std::uint64_t seed) {
  root_ = &root;
  appraiser_ = Appraiser(critic, root);
  seed_ = seed;
  turns_ = 1;
  pay_ = 0;
  advising_ = false;
  moves_ = ended_ = 0;
  lines.clear(), orders_.clear(), running_.clear(), moved_.clear(), asked_.clear();
}

void Playouts::deepen(int turns, float later) {
  turns_ = turns;
  later_ = later;
  for (Line& line : lines) {
    if (line.exact) continue;
    line.values.clear();
    line.hp_lost = line.wins = line.deaths = 0;
  }
}

void Playouts::order(int index, int worlds) {
  Line& line = lines[index];
  if (line.exact || worlds <= line.worlds()) return;
  orders_.push_back({index, line.worlds(), worlds});
  line.waiting += worlds - line.worlds();
  line.values.resize(static_cast<std::size_t>(worlds));
  if (advising_) line.endings.resize(line.values.size());
}

void Playouts::ask(Questions& questions) {
  moved_.swap(running_);
  for (auto& playout : moved_) carry_on(std::move(playout), questions);
  moved_.clear();
  const auto has_room = [&] { return running_.size() < kMaxRunning && asked_.size() < kMaxAsked; };
  while (!orders_.empty() && has_room()) {
    Order& order = orders_.front();
    Line& line = lines[order.line];
    const int last_action = replay(line);
    for (; order.world < order.end && !line.exact && has_room(); ++order.world)
      begin(order, last_action, questions);
    if (line.exact) {
      line.waiting -= order.end - order.world;
      line.values.resize(1);
    }
    if (line.exact || order.world == order.end) orders_.pop_front();
  }
}

// A move that was taken for foreseeable may not have been, and the line then ends with that one.
int Playouts::replay(const Line& line) {
  for (std::size_t last = line.actions.size() - 1;; --last) {
    copy_fight(root_->combat, before_);
    std::size_t at = 0;
    while (at < last && try_action(before_, line.actions[at]) && !before_.over()) ++at;
    if (at == last && before_.is_legal(env::decode(before_, line.actions[at])))
      return line.actions[at];
    if (last == 0) return line.actions[0];
  }
}

void Playouts::begin(const Order& order, int last_action, Questions& questions) {
  if (spare_.empty()) spare_.push_back(std::make_unique<Playout>());
  std::unique_ptr<Playout> playout = std::move(spare_.back());
  spare_.pop_back();
  Line& line = lines[order.line];
  playout->line = order.line;
  playout->world = order.world;
  playout->moves = static_cast<int>(line.actions.size()) - 1;
  playout->turn = root_->combat.turn;
  playout->weight = 1;
  playout->paid = 0;
  Combat& combat = playout->combat;
  draw_world(before_, seed_, order.world, combat);
  before_.streams = combat.streams;
  play(*playout, last_action);
  line.exact = order.world == 0 && !playout->broken && combat.outcome == Outcome::Win &&
               !met_chance(before_, combat) &&
               !(combat.has(RelicId::RunicDome) && last_action == env::kEndTurn);
  for (const Step& step : line.then) {
    const int action = playout->broken ? Step::kImpossible : step.action_in(combat);
    if (action == Step::kImpossible || combat.turn != root_->combat.turn) break;
    play(*playout, action);
  }
  playout->can_go_back = false;
  if (advising_) line.endings[order.world].as_planned = true;
  carry_on(std::move(playout), questions);
}

void Playouts::play(Playout& playout, int action) const {
  align_shuffle(playout.combat, action == env::kEndTurn);
  playout.broken = !try_action(playout.combat, action) || env::at_card_cap(playout.combat);
  ++playout.moves;
}

void Playouts::play_policy(Playout& playout, int action) {
  if (!advising_) return play(playout, action);
  Combat& combat = playout.combat;
  Ending& ending = lines[playout.line].endings[playout.world];
  ending.as_planned = false;
  if (combat.turn == root_->combat.turn && playout.world < Ending::kWorldsWithSteps)
    ending.rest_of_turn.emplace_back(combat, action);
  // Under Runic Dome, a death would tell it the intents.
  if (!playout.can_go_back && !combat.has(RelicId::RunicDome)) {
    copy_fight(combat, playout.last_seen);
    playout.can_go_back = true;
  }
  play(playout, action);
  if (!playout.can_go_back || playout.broken) return;
  if (combat.outcome == Outcome::Loss) return avoid_death(playout);
  playout.can_go_back =
      combat.turn == playout.last_seen.turn && !met_chance(playout.last_seen, combat);
}

void Playouts::avoid_death(Playout& playout) {
  playout.can_go_back = false;
  const auto [win, survival] = lethal_.find(playout.last_seen, kMovesToAvoidDeath);
  if (win.empty() && survival.empty()) return;
  copy_fight(playout.last_seen, playout.combat);
  for (const int action : win.empty() ? survival : win) {
    if (playout.broken || playout.combat.over()) break;
    play(playout, action);
  }
}

void Playouts::carry_on(std::unique_ptr<Playout> playout, Questions& questions) {
  const Combat& combat = playout->combat;
  const int last_move =
      static_cast<int>(lines[playout->line].actions.size()) + kMovesPerTurn * turns_;
  const auto goes_on = [&] {
    return !playout->broken && !combat.over() && playout->moves < last_move;
  };
  // The critic is not trained where there is no choice.
  while (goes_on() && must_end_turn(combat)) play_policy(*playout, env::kEndTurn);
  if (goes_on() && combat.turn < root_->combat.turn + turns_) {
    if (std::exchange(playout->turn, combat.turn) < combat.turn && later_ < 1)
      judge(*playout, playout->weight * (1 - later_), false, questions);
    if (combat.turn == root_->combat.turn && playout->paid++ < kMostPaid)
      lines[playout->line].values[playout->world] += pay_;
    playout->pairs = questions.ask_scores(combat, *root_);
    return running_.push_back(std::move(playout));
  }
  judge(*playout, playout->weight, true, questions);
  finish(*playout);
  spare_.push_back(std::move(playout));
}

void Playouts::judge(Playout& playout, float weight, bool is_last, Questions& questions) {
  Line& line = lines[playout.line];
  const auto [known, row] = playout.broken
                                ? Appraiser::Worth{appraiser_.of_lost(), Appraiser::kNoRow}
                                : appraiser_.ask(playout.combat, questions);
  int moves = playout.moves;
  for (int turn = root_->combat.turn; turn < playout.combat.turn; ++turn)
    moves += kMovesInTurnEnd + turn;
  line.values[playout.world] += weight * (known - kMoveCost * static_cast<float>(moves));
  playout.weight -= weight;
  if (advising_ && is_last)
    line.endings[playout.world].worth = known - kMoveCost * static_cast<float>(moves);
  if (row == Appraiser::kNoRow) return;
  ++line.waiting;
  asked_.push_back({playout.line, playout.world, row, weight, advising_ && is_last});
}

void Playouts::finish(Playout& playout) {
  Line& line = lines[playout.line];
  const Combat& combat = playout.combat;
  const bool dead = playout.broken || combat.outcome == Outcome::Loss;
  line.hp_lost += root_->combat.player.hp - (dead ? 0 : combat.player.hp);
  line.deaths += dead;
  moves_ += playout.moves, ++ended_;
  line.wins += !dead && combat.over();
  --line.waiting;
  if (!advising_) return;
  Ending& ending = line.endings[playout.world];
  ending.hp_lost = root_->combat.player.hp - (dead ? 0 : combat.player.hp);
  ending.turns = combat.turn - root_->combat.turn;
  ending.outcome = dead ? Outcome::Loss : combat.outcome;
}

void Playouts::hear(const Questions& questions) {
  for (const auto [line, world, row, weight, is_last] : asked_) {
    if (is_last) lines[line].endings[world].worth += questions.values[row];
    lines[line].values[world] += weight * questions.values[row];
    --lines[line].waiting;
  }
  asked_.clear();
  for (const auto& playout : running_) {
    const auto scores = questions.scores.begin() + playout->pairs.first;
    const auto best = std::max_element(scores, scores + playout->pairs.count);
    play_policy(*playout, static_cast<int>(questions.actions[best - questions.scores.begin()]));
  }
}

}  // namespace slay::search
