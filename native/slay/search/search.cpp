#include "slay/search/search.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>
#include <vector>

#include "core/search/halving.h"
#include "core/seeds.h"
#include "slay/env/actions.h"
#include "slay/env/heuristic.h"
#include "slay/env/imagine.h"
#include "slay/env/picks.h"
#include "slay/search/stakes.h"

namespace slay::search {
namespace {

constexpr int kMostMovesImagined = 300;
// The HP by which another move must beat the heuristic's, over the root of the budget. With few
// samples, a small lead is mostly luck.
constexpr double kTrust = 6;

// Actions of slay/Combat-v2, whose numbers do not depend on the draw pile's order.
using Actions = std::vector<int>;

Move with_first_copy(const Combat& combat, Move move) {
  if (move.kind != Move::Kind::Play) return move;
  int first = 0;
  while (!combat.hand[first].plays_like(combat.hand[move.index])) ++first;
  return Move::play(first, move.target);
}

// A hand has too many subsets to try. These add one card at a time, in the heuristic's order. At
// the limit, the last card is also swapped for each of the others.
void list_subsets(const Combat& combat, MoveList& moves) {
  int subset = 0;
  moves.push(Move::pick_many(subset));
  for (const int index : env::pick_order(combat).indexes) {
    moves.push(Move::pick_many(subset | 1 << index));
    if (std::popcount(static_cast<unsigned>(subset)) + 1 < combat.selection.max)
      subset |= 1 << index;
  }
}

// The heuristic's comes first.
Actions worth_trying(const Combat& combat) {
  MoveList moves;
  if (env::route(combat) == env::Route::MultiSelect) {
    list_subsets(combat, moves);
  } else {
    combat.legal_moves(moves);
  }
  Actions actions{env::encode(combat, with_first_copy(combat, env::heuristic_move(combat)))};
  for (const Move move : moves) {
    if (move.kind == Move::Kind::DiscardPotion || !combat.is_legal(move)) continue;
    const int action = env::encode(combat, with_first_copy(combat, move));
    if (std::ranges::find(actions, action) == actions.end()) actions.push_back(action);
  }
  return actions;
}

// From what the screen shows, so that one decision's luck is not the next one's.
std::uint64_t seed_for(const Combat& combat) {
  std::uint64_t seed = 0;
  const Player& player = combat.player;
  for (const int number : {combat.turn, player.hp, player.energy, combat.hand.size()}) {
    seed = core::Random(seed + static_cast<std::uint64_t>(number)).next();
  }
  return seed;
}

// A shuffle's result depends on the discard pile's order, which differs from move to move. Sorted,
// two moves that discard the same cards go on to draw the same, and luck cancels between them.
// Cards that do something from the hand at the turn's end stay there.
void align_shuffle(Combat& combat) {
  constexpr int kMostDrawnInATurn = 8;
  if (combat.draw_pile.size() >= kMostDrawnInATurn) return;
  const auto is_regret = [](const Card& card) { return card.id == CardId::Regret; };
  if (!combat.has(RelicId::UnceasingTop) && !combat.has(RelicId::CloakClasp) &&
      !combat.player.powers.has(Power::WellLaidPlans) &&
      std::ranges::none_of(combat.hand, is_regret)) {
    for (int index = combat.hand.size(); index-- > 0;) {
      const Card& card = combat.hand[index];
      if (card.type() < CardType::Status && !card.is(kEthereal) && !combat.retains(card)) {
        combat.discard_pile.push(combat.hand.take(index));
      }
    }
  }
  std::ranges::sort(combat.discard_pile, {}, &Card::serial);
}

void play_out(Combat& combat, Move move) {
  for (int moves = 0; moves < kMostMovesImagined; ++moves, move = env::heuristic_move(combat)) {
    if (move.kind == Move::Kind::EndTurn) align_shuffle(combat);
    combat.apply(move);
    if (combat.over()) return;
  }
}

}  // namespace

Move best_move(const Run& run, core::Budget budget) {
  Combat known = run.combat;
  env::forget_draw_order(known);
  const Actions actions = worth_trying(known);
  const Stakes stakes(run);
  const std::uint64_t seed = seed_for(known);
  const double trust = kTrust / std::sqrt(std::max(budget.left(), 1));

  Combat imagined, played;
  int imagined_sample = -1;
  const auto simulate = [&](int candidate, int sample) {
    if (std::exchange(imagined_sample, sample) != sample) {
      imagined = known;
      env::imagine(imagined, core::Random(seed + static_cast<std::uint64_t>(sample)).next());
    }
    played = imagined;
    try {
      play_out(played, env::decode(played, actions[candidate]));
    } catch (const core::Overflow&) {
      return stakes.worth(known);
    }
    return stakes.worth(played) + (candidate == 0 ? trust : 0);
  };
  const core::Best best = core::best_by_halving(static_cast<int>(actions.size()), budget, simulate);
  return env::decode(run.combat, actions[best.candidate]);
}

}  // namespace slay::search
