#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "slay/content/cards.h"
#include "slay/content/potions.h"
#include "slay/content/relics.h"

namespace slay::env {

// The cards, relics and potions that a character's observations have room for, in both envs.
//
// Prismatic Shard and Foreign Influence give any card, so an index covers the whole game. The
// Ironclad's layout is older than the other characters, and shows their things as index 0.
struct Vocabulary {
  int cards, relics, potions;

  // A block that counts cards has rows only for the character's own and the shared ones. Row 0
  // counts all the others.
  int counted;
  std::array<std::uint8_t, kCardCount> rows;
  std::array<CardId, kCardCount> cards_by_row;

  constexpr int index(CardId card) const { return within(card, cards); }
  constexpr int index(RelicId relic) const { return within(relic, relics); }
  constexpr int index(PotionId potion) const { return within(potion, potions); }
  constexpr int row(CardId card) const { return rows[static_cast<std::size_t>(card)]; }
  constexpr CardId card_in_row(int at) const { return cards_by_row[static_cast<std::size_t>(at)]; }

 private:
  template <class Id>
  static constexpr int within(Id id, int count) {
    return static_cast<int>(id) < count ? static_cast<int>(id) : 0;
  }
};

extern const std::array<Vocabulary, kCharacterCount> kVocabularies;

inline const Vocabulary& vocabulary(Character character) {
  return kVocabularies[static_cast<std::size_t>(character)];
}

// For slay/Climb-v0, whose observation has one size: the Watcher's, with the character's own rows.
extern const std::array<Vocabulary, kCharacterCount> kWidestVocabularies;

inline const Vocabulary& widest_vocabulary(Character character) {
  return kWidestVocabularies[static_cast<std::size_t>(character)];
}

}  // namespace slay::env
