#include "slay/env/vocabulary.h"

#include <algorithm>

namespace slay::env {
namespace {

constexpr Vocabulary vocabulary_of(Character character) {
  Vocabulary words{kCardCount, kRelicCount, kPotionCount, 0, {}, {}};
  if (character == Character::Ironclad) {
    words = {kIroncladCardCount, kIroncladRelicCount, kIroncladPotionCount, 0, {}, {}};
  }
  for (const CardInfo& card : kCards) {
    if (card.owner.value_or(character) != character) continue;
    words.rows[static_cast<std::size_t>(card.card)] = static_cast<std::uint8_t>(words.counted);
    words.cards_by_row[static_cast<std::size_t>(words.counted++)] = card.card;
  }
  return words;
}

constexpr Vocabulary widest_of(Character character) {
  Vocabulary words = vocabulary_of(Character::Watcher);
  const Vocabulary own = vocabulary_of(character);
  words.rows = own.rows;
  words.cards_by_row = own.cards_by_row;
  return words;
}

}  // namespace

constexpr std::array<Vocabulary, kCharacterCount> kVocabularies{
    vocabulary_of(Character::Ironclad), vocabulary_of(Character::Silent),
    vocabulary_of(Character::Defect), vocabulary_of(Character::Watcher)};
static_assert(kVocabularies[0].counted == kIroncladCardCount);
static_assert(kVocabularies[3].counted >=
              std::max({kVocabularies[0].counted, kVocabularies[1].counted,
                        kVocabularies[2].counted}));

constexpr std::array<Vocabulary, kCharacterCount> kWidestVocabularies{
    widest_of(Character::Ironclad), widest_of(Character::Silent), widest_of(Character::Defect),
    widest_of(Character::Watcher)};

}  // namespace slay::env
