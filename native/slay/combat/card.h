#pragma once

#include <cstdint>

#include "core/fixed_list.h"
#include "slay/content/cards.h"

namespace slay {

inline constexpr int kMaxHand = 10;
inline constexpr int kMaxPile = 320;

// A card in a fight. It has no default values, so that an empty pile costs nothing to set up.
struct Card {
  static constexpr int kMaxUpgrades = 127;

  CardId id;
  std::uint8_t upgrades : 7;   // above 1 only for Searing Blow
  std::uint8_t free_once : 1;  // Forethought's mark
  std::int8_t cost;            // for the rest of the fight; may be kXCost or kUnplayable
  std::int8_t turn_cost;       // until this turn ends
  std::uint16_t serial;        // tells copies apart; a card from the deck has its index there
  std::int16_t extra_damage;   // what Rampage and Ritual Dagger have gained

  constexpr bool upgraded() const { return upgrades != 0; }
  constexpr CardType type() const { return info(id).type; }
  constexpr bool is(int flag) const { return info(id).is(flag, upgraded()); }
  constexpr bool upgradable() const { return can_upgrade(id, upgrades); }
  constexpr int magic() const { return info(id).magic[upgraded()]; }

  // Whether they differ in nothing but their serials.
  constexpr bool plays_like(const Card& other) const {
    return id == other.id && upgrades == other.upgrades && free_once == other.free_once &&
           cost == other.cost && turn_cost == other.turn_cost && extra_damage == other.extra_damage;
  }

  // An X cost and an unplayable card's stay as they are.
  constexpr void make_free_this_turn() {
    if (turn_cost > 0) turn_cost = 0;
  }
  constexpr void set_cost(int energy) { cost = turn_cost = static_cast<std::int8_t>(energy); }
};

using Pile = core::FixedList<Card, kMaxPile>;

}  // namespace slay
