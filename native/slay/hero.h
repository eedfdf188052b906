#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/fixed_list.h"
#include "slay/content/characters.h"
#include "slay/content/potions.h"
#include "slay/content/relics.h"

namespace slay {

inline constexpr int kMaxDeck = 192;
inline constexpr int kMaxPotionSlots = 5;

struct DeckCard {
  CardId id{};
  std::uint8_t upgrades = 0;  // above 1 only for Searing Blow
  std::int16_t misc = 0;      // Ritual Dagger's damage or Genetic Algorithm's block
  bool bottled = false;

  constexpr bool operator==(const DeckCard&) const = default;
};

// DeckCard::misc of a card that has not grown yet; 0 for a card that never grows.
constexpr int starting_misc(CardId card) {
  if (card == CardId::RitualDagger) return info(card).damage[false];
  return card == CardId::GeneticAlgorithm ? info(card).block[false] : 0;
}

// Relics in the order gained, each at most once, with a counter each.
class Relics {
 public:
  constexpr bool has(RelicId relic) const { return owned_[at(relic)]; }

  // Progress (Pen Nib), lifts (Girya) or uses left (Omamori, Lizard Tail, Maw Bank); else 0.
  constexpr std::int16_t& counter(RelicId relic) { return counters_[at(relic)]; }
  constexpr int counter(RelicId relic) const { return counters_[at(relic)]; }

  // Takes one use from a relic that has any left.
  constexpr bool spend(RelicId relic) {
    if (counter(relic) <= 0) return false;
    --counter(relic);
    return true;
  }

  // Has no pick-up effect.
  constexpr void add(RelicId relic, int count = 0) {
    if (!has(relic)) order_.push(relic);
    owned_[at(relic)] = true;
    counter(relic) = static_cast<std::int16_t>(count);
  }

  constexpr void remove(RelicId relic) {
    if (!has(relic)) return;
    order_.take(index_of(relic));
    owned_[at(relic)] = false;
    counter(relic) = 0;
  }

  // Swaps a relic that the hero has for one that takes its place in the order.
  constexpr void replace(RelicId old_relic, RelicId new_relic) {
    const int place = index_of(old_relic);
    remove(old_relic);
    if (has(new_relic)) return;
    add(new_relic);
    order_.insert(place, order_.pop());
  }

  constexpr int size() const { return order_.size(); }
  constexpr RelicId operator[](int index) const { return order_[index]; }
  constexpr const RelicId* begin() const { return order_.begin(); }
  constexpr const RelicId* end() const { return order_.end(); }

 private:
  static constexpr std::size_t at(RelicId relic) { return static_cast<std::size_t>(relic); }
  constexpr int index_of(RelicId relic) const {
    return static_cast<int>(std::find(begin(), end(), relic) - begin());
  }

  core::FixedList<RelicId, kRelicCount> order_{};
  std::array<bool, kRelicCount> owned_{};
  std::array<std::int16_t, kRelicCount> counters_{};
};

// The counter that a relic has when it is picked up.
constexpr int starting_counter(RelicId relic) {
  switch (relic) {
    case RelicId::NeowsLament:
    case RelicId::WingBoots: return 3;
    case RelicId::Omamori:
    case RelicId::Matryoshka: return 2;
    case RelicId::LizardTail:
    case RelicId::MawBank:
    case RelicId::NlothsHungryFace: return 1;
    default: return 0;
  }
}

// What lasts from one fight to the next.
struct Hero {
  std::int32_t hp = 0;
  std::int32_t max_hp = 0;
  std::int32_t gold = 0;
  core::FixedList<DeckCard, kMaxDeck> deck{};  // its order feeds every shuffle
  Relics relics;
  std::array<PotionId, kMaxPotionSlots> potions{};  // None is an empty slot
  std::int32_t potion_slots = 3;
  Character character = Character::Ironclad;

  constexpr bool has(RelicId relic) const { return relics.has(relic); }
  constexpr PotionId& potion(int slot) { return potions[static_cast<std::size_t>(slot)]; }
  constexpr PotionId potion(int slot) const { return potions[static_cast<std::size_t>(slot)]; }
  int free_potion_slot() const;  // -1 when all are full

  // The card as it would enter the deck: upgraded, if the hero has the egg for its type.
  DeckCard with_eggs(DeckCard card) const;

  // These apply the relics that react outside a fight.
  void heal(int amount);
  void gain_max_hp(int amount);
  void lose_max_hp(int amount);
  void gain_gold(int amount);
  void add_card(DeckCard card);
  void remove_card(int index);
};

}  // namespace slay
