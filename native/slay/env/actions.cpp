#include "slay/env/actions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <tuple>

#include "core/bits.h"

namespace slay::env {
namespace {

auto sort_key(const Card& card) {
  return std::tuple<CardId, int, int, int, int, int, int>(
      card.id, card.upgrades, card.turn_cost, card.cost, card.free_once, card.extra, card.retained);
}

int place_of(const Candidates& sorted, const Card& card) {
  const auto before = [](const Candidate& held, const Card& other) {
    return sort_key(held.card) < sort_key(other);
  };
  return static_cast<int>(std::lower_bound(sorted.begin(), sorted.end(), card, before) -
                          sorted.begin());
}

// By a bit for each of five cards or potions: a bit for the first action of each.
constexpr int kSpread = 5;
constexpr auto kFirstActions = [] {
  std::array<std::uint32_t, 1 << kSpread> table{};
  for (unsigned items = 0; items < table.size(); ++items) {
    for (const int index : core::Bits(items)) table[items] |= 1u << index * kMaxMonsters;
  }
  return table;
}();

// A bit for each action. What needs no target is numbered as if it were aimed at the first monster.
std::uint64_t aimed_actions(unsigned usable, unsigned aimed, unsigned targets) {
  static_assert(kMaxHand <= 2 * kSpread && kMaxPotionSlots <= 2 * kSpread);
  const auto first = [](unsigned items) {
    return kFirstActions[items % kFirstActions.size()] |
           std::uint64_t{kFirstActions[items >> kSpread]} << kSpread * kMaxMonsters;
  };
  return first(usable & ~aimed) | first(usable & aimed) * targets;
}

void allow_options(const Options& open, Space::Mask& mask) {
  const std::uint64_t plays = aimed_actions(open.cards, open.targeted_cards, open.targets);
  const std::uint64_t others = aimed_actions(open.potions, open.targeted_potions, open.targets) |
                               std::uint64_t{open.held_potions} << (kFirstDiscard - kFirstPotion) |
                               std::uint64_t{1} << (kEndTurn - kFirstPotion);
  const std::array words{plays | others << kFirstPotion, others >> (64 - kFirstPotion)};
  mask.allow_values(0, 0, words);
}

int decode_target(bool aimed, int target) { return aimed || target != 0 ? target : kNoTarget; }

}  // namespace

Route route(const Combat& combat) {
  if (combat.over() || !combat.selecting()) return Route::Normal;
  return combat.selection.many ? Route::MultiSelect : Route::SingleSelect;
}

Candidates candidates(const Combat& combat) {
  Candidates sorted;
  std::int16_t index = 0;
  for (const Card& card : combat.choices()) {
    if (combat.can_pick(card)) {
      const int place = place_of(sorted, card);
      if (place == sorted.size() || sort_key(sorted[place].card) != sort_key(card)) {
        if (sorted.full()) throw core::Overflow("a selection offers over 64 different cards");
        sorted.insert(place, {card, index, 0});
      }
      ++sorted[place].copies;
    }
    ++index;
  }
  return sorted;
}

void allow_legal(const Combat& combat, Space::Mask& mask) {
  const Selection& selection = combat.selection;
  switch (route(combat)) {
    case Route::Normal: return allow_options(combat.options(), mask);
    case Route::SingleSelect:
      for (int pick = candidates(combat).size(); pick-- > 0;) mask.allow(kFirstPick + pick);
      if (selection.min == 0) mask.allow(kSkip);
      return;
    case Route::MultiSelect:
      for (int subset = 0; subset < 1 << combat.choices().size(); ++subset) {
        const int size = std::popcount(static_cast<unsigned>(subset));
        if (size >= selection.min && size <= selection.max) mask.allow(kFirstSubset + subset);
      }
  }
}

Move decode(const Combat& combat, int action) {
  if (action < kFirstPotion) {
    const int index = action / kMaxMonsters;
    const bool aimed = index < combat.hand.size() && combat.hand[index].is(kTargeted);
    return Move::play(index, decode_target(aimed, action % kMaxMonsters));
  }
  if (action < kFirstDiscard) {
    const int slot = (action - kFirstPotion) / kMaxMonsters;
    const bool aimed = info(combat.potions[slot]).needs_target;
    return Move::potion(slot, decode_target(aimed, action % kMaxMonsters));
  }
  if (action < kEndTurn) return Move::discard_potion(action - kFirstDiscard);
  if (action == kEndTurn) return Move::end_turn();
  if (action >= kFirstSubset) return Move::pick_many(action - kFirstSubset);
  if (route(combat) == Route::SingleSelect) {
    const Candidates sorted = candidates(combat);
    if (action - kFirstPick < sorted.size()) return Move::pick(sorted[action - kFirstPick].index);
  }
  return action == kSkip ? Move::skip() : Move::pick(kMaxPile);
}

int encode(const Combat& combat, Move move) {
  const int aimed = move.index * kMaxMonsters + std::max<int>(move.target, 0);
  switch (move.kind) {
    case Move::Kind::Play: return aimed;
    case Move::Kind::Potion: return kFirstPotion + aimed;
    case Move::Kind::DiscardPotion: return kFirstDiscard + move.index;
    case Move::Kind::Pick:
      return kFirstPick + place_of(candidates(combat), combat.choices()[move.index]);
    case Move::Kind::Skip: return kSkip;
    case Move::Kind::PickMany: return kFirstSubset + move.index;
    case Move::Kind::EndTurn: break;
  }
  return kEndTurn;
}

}  // namespace slay::env
