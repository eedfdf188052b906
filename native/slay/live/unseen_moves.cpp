#include "slay/live/unseen_moves.h"

#include <deque>

#include "slay/combat/rules.h"

namespace slay::live {
namespace {

using combat_rules::index_of;

constexpr int kMostMoves = 8;
// The ways of one world that are followed further.
constexpr std::size_t kBeam = 6;

bool has_left_hand(const Card& card, const Combat& shown) {
  return index_of(shown.hand, card.serial) < 0;
}

// Of the many answers to a selection, the cards that are no longer where they were.
Move likely_picks(const Combat& combat, const Combat& shown) {
  int picks = 0, index = 0;
  for (const Card& card : combat.choices()) {
    const bool gone = has_left_hand(card, shown);
    const bool picked = combat.selection.task == Task::Retain ? !gone
                        : combat.selection.task == Task::Scry
                            ? gone && index_of(shown.draw_pile, card.serial) < 0
                            : gone;
    picks |= picked << index++;
  }
  return Move::pick_many(picks);
}

// A first move may be any, since a card can come straight back to the hand.
std::vector<Move> likely_moves(const Combat& combat, const Combat& shown, bool is_first) {
  constexpr std::size_t kMostAnswers = 64;
  std::vector<Move> moves;
  if (combat.over() || combat.turn > shown.turn) return moves;
  if (combat.selecting() && combat.selection.many && combat.is_legal(likely_picks(combat, shown)))
    moves.push_back(likely_picks(combat, shown));
  MoveList legal;
  combat.legal_moves(legal);
  for (const Move move : legal) {
    using enum Move::Kind;
    const bool likely = move.kind == Play ? is_first || combat.turn < shown.turn ||
                                                has_left_hand(combat.hand[move.index], shown)
                        : move.kind == Potion || move.kind == DiscardPotion
                            ? combat.potions[move.index] != shown.potions[move.index]
                            : move.kind != EndTurn || is_first || combat.turn < shown.turn;
    if (likely && moves.size() < kMostAnswers) moves.push_back(move);
  }
  return moves;
}

}  // namespace

std::vector<Combat> after_unseen_moves(const std::vector<Combat>& worlds, const Combat& shown,
                                       const std::function<int(const Combat&)>& likeness) {
  struct Way {
    int likeness, moves;
    const Combat* combat;
  };
  const auto keep_best = [](std::vector<Way>& ways, std::size_t count) {
    std::ranges::stable_sort(ways, {}, [](Way way) { return std::pair(-way.likeness, way.moves); });
    ways.resize(std::min(ways.size(), count));
  };
  std::vector<Combat> best;
  std::vector<Way> found;
  std::deque<Combat> kept, tried;
  for (const Combat& world : worlds) {
    std::vector<Way> beam{{likeness(world), 0, &world}}, all = beam;
    for (int moves = 1; moves <= kMostMoves && !beam.empty(); ++moves) {
      std::vector<Way> next;
      for (const Way& way : beam) {
        for (const Move move : likely_moves(*way.combat, shown, moves == 1)) {
          try {
            tried.emplace_back(*way.combat).apply(move);
            next.push_back({likeness(tried.back()), moves, &tried.back()});
          } catch (const core::Overflow&) {
            tried.pop_back();
          }
        }
      }
      keep_best(next, kBeam);
      all.insert(all.end(), next.begin(), next.end());
      beam = std::move(next);
    }
    keep_best(all, 1);
    found.push_back({all[0].likeness, all[0].moves, &kept.emplace_back(*all[0].combat)});
    tried.clear();
  }
  keep_best(found, found.size());
  for (const Way& way : found) best.push_back(*way.combat);
  return best;
}

}  // namespace slay::live
