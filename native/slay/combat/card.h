#pragma once

#include <algorithm>
#include <cstdint>

#include "core/fixed_list.h"
#include "slay/content/cards.h"

namespace slay {

inline constexpr int kMaxHand = 10;
inline constexpr int kMaxPile = 320;

// A card in a fight. It has no default values, so that an empty pile costs nothing to set up.
struct Card {
  static constexpr int kMaxUpgrades = 127;
  static constexpr int kMaxCost = 31;

  // Packed into 8 bytes, so that a card moves in one register.
  CardId id : 9;
  std::uint16_t upgrades : 7;  // above 1 only for Searing Blow
  std::int8_t cost : 6;        // for the rest of the fight; may be kXCost or kUnplayable
  std::uint8_t free_once : 1;  // Forethought's and Setup's mark
  std::uint8_t retained : 1;   // chosen to stay in the hand when this turn ends
  std::int8_t turn_cost;       // until this turn ends
  std::uint16_t serial;        // tells copies apart; a card from the deck has its index there
  // The damage or block that it has gained (Rampage, Claw, Perseverance), or Expunger's hits.
  std::int16_t extra;

  constexpr bool upgraded() const { return upgrades != 0; }
  constexpr CardType type() const { return info(id).type; }
  constexpr bool is(int flag) const { return info(id).is(flag, upgraded()); }
  constexpr bool upgradable() const { return can_upgrade(id, upgrades); }
  constexpr int magic() const { return info(id).magic[upgraded()]; }

  // Whether they differ in nothing but their serials.
  constexpr bool plays_like(const Card& other) const {
    return id == other.id && upgrades == other.upgrades && free_once == other.free_once &&
           retained == other.retained && cost == other.cost && turn_cost == other.turn_cost &&
           extra == other.extra;
  }

  // An X cost and an unplayable card's stay as they are.
  constexpr void make_free_this_turn() {
    if (turn_cost > 0) turn_cost = 0;
  }
  constexpr void end_discount() { turn_cost = cost; }
  // Without the marks that a played card loses. Most have none, and are quicker copied whole.
  constexpr Card as_put_away() const {
    if (turn_cost == cost && !free_once && !retained) return *this;
    Card card = *this;
    card.end_discount();
    card.free_once = card.retained = false;
    return card;
  }
  constexpr void set_cost(int energy) {
    cost = turn_cost = static_cast<std::int8_t>(std::min(energy, kMaxCost));
  }

  // The game has two ways to change a cost for the fight. This one keeps this turn's discount.
  constexpr void change_cost(int energy) {
    const int discount = cost - turn_cost;
    set_cost(std::max(0, cost + energy));
    turn_cost = static_cast<std::int8_t>(std::max(0, cost - discount));
  }
  // And this one makes it last, unless the card is free this turn.
  constexpr void cheapen(int energy) {
    if (cost < 0) return;
    const bool free = turn_cost == 0;
    set_cost(std::max(0, (free ? cost : turn_cost) - energy));
    if (free) turn_cost = 0;
  }
};
static_assert(sizeof(Card) == 8 && kCardCount <= 1 << 9);

using Pile = core::FixedList<Card, kMaxPile>;

}  // namespace slay
