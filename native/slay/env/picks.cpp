#include "slay/env/picks.h"

#include <algorithm>

#include "slay/env/actions.h"
#include "slay/env/card_worth.h"
#include "slay/env/turn_plan.h"

namespace slay::env {
namespace {

constexpr int kPlanned = 1000;  // on top of its worth, for a card that this turn has a use for

unsigned planned_cards(const Combat& combat) { return plan_turn(combat, Forecast(combat)).cards; }

// Of the option that a Wish or a Stance Potion offers.
int option_worth(const Combat& combat, const Card& card) {
  constexpr int kNearlyWon = 60;
  const Forecast forecast(combat);
  int monster_hp = 0;
  for (const Monster& monster : combat.monsters) monster_hp += monster.alive() ? monster.hp : 0;
  switch (card.id) {
    case CardId::FameAndFortune: return monster_hp < kNearlyWon ? 3 : 0;
    case CardId::BecomeAlmighty: return 2;
    case CardId::ChooseWrath: return forecast.attacked == 0 ? 2 : 0;
    default: return 1;
  }
}

int pick_worth(const Combat& combat, const Card& card) {
  switch (combat.selection.task) {
    case Task::ExhaustOne:
    case Task::Recycle:
    case Task::Warcry: return -keep_worth(card);
    case Task::Setup: return card.cost;
    case Task::Wish:
    case Task::Stance: return option_worth(combat, card);
    case Task::Hologram:
    case Task::Seek: return keep_worth(card) + (card.turn_cost <= combat.player.energy) * kPlanned;
    default: return keep_worth(card);
  }
}

Move pick_one(const Combat& combat) {
  int best = -1, best_rank = 0;
  const auto consider = [&](const Card& card, int index) {
    // The id breaks ties, so that the pile's order never does.
    const int worth = pick_worth(combat, card);
    const bool sheds =
        combat.selection.task == Task::ExhaustOne || combat.selection.task == Task::Warcry;
    const int rank = worth * kCardCount + (sheds ? -1 : 1) * static_cast<int>(card.id);
    if (best < 0 || rank > best_rank) best = index, best_rank = rank;
  };
  if (combat.selection.source == Source::Draw) {
    for (const Candidate& sorted : candidates(combat)) consider(sorted.card, sorted.index);
  } else {
    int index = 0;
    for (const Card& card : combat.choices()) {
      if (combat.can_pick(card)) consider(card, index);
      ++index;
    }
  }
  return Move::pick(best);
}

int average_worth(const Combat& combat) {
  int total = 0;
  for (const Pile* pile : {&combat.draw_pile, &combat.discard_pile}) {
    for (const Card& card : *pile) total += keep_worth(card);
  }
  return total / std::max(combat.draw_pile.size() + combat.discard_pile.size(), 1);
}

// By index among the choices: how much the player wants the card picked. Above 0 is for choice.
std::array<int, kMaxHand> eagerness(const Combat& combat) {
  const Task task = combat.selection.task;
  const unsigned planned = task == Task::Discard ? planned_cards(combat) : 0;
  const int good_enough = task == Task::Scry ? std::max(average_worth(combat) * 2 / 3, 1) : 1;
  std::array<int, kMaxHand> eager{};
  int index = 0;
  for (const Card& card : combat.choices()) {
    const int worth = keep_worth(card);
    const bool pays = task == Task::Scry
                          ? card.id == CardId::Weave
                          : card.id == CardId::Reflex || card.id == CardId::Tactician;
    if (task == Task::Retain) {
      eager[index] = combat.retains(card) || card.is(kEthereal) ? 0 : worth;
    } else if (pays && (task == Task::Scry || task == Task::Discard || task == Task::Gamble)) {
      eager[index] = kPlanned;
    } else {
      eager[index] = good_enough - worth - static_cast<int>(planned >> index & 1) * kPlanned;
    }
    ++index;
  }
  return eager;
}

}  // namespace

PickOrder pick_order(const Combat& combat) {
  const std::array<int, kMaxHand> eager = eagerness(combat);
  core::FixedList<int, kMaxHand> order;
  for (int index = 0; index < static_cast<int>(combat.choices().size()); ++index) {
    const int* place =
        std::ranges::find_if(order, [&](int at) { return eager[at] < eager[index]; });
    order.insert(static_cast<int>(place - order.begin()), index);
  }
  const auto wanted = std::ranges::count_if(eager, [](int each) { return each > 0; });
  return {order, static_cast<int>(wanted)};
}

Move heuristic_pick(const Combat& combat) {
  const Selection& selection = combat.selection;
  if (!selection.many) return pick_one(combat);
  const auto [order, wanted] = pick_order(combat);
  int subset = 0;
  const int count = std::min(std::clamp<int>(wanted, selection.min, selection.max), order.size());
  for (int at = 0; at < count; ++at) subset |= 1 << order[at];
  return Move::pick_many(subset);
}

}  // namespace slay::env
