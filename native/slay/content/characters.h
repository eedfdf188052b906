#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "slay/content/cards.h"
#include "slay/content/relics.h"

namespace slay {

struct CharacterInfo {
  Character key;
  std::string_view id;    // the game's own, as in run histories
  std::string_view name;  // as the `character` option spells it
  CardColor color;
  int max_hp;
  int a14_hp_loss;  // the max HP that Ascension 14 takes
  int orb_slots;
  RelicId relic;
  CardId strike, defend;
  CardId match_card;             // the starter card that Match and Keep deals
  std::span<const CardId> deck;  // in the game's order
};

namespace character_table {

using enum CardId;

// clang-format off
inline constexpr std::array kIroncladDeck{
    Strike, Strike, Strike, Strike, Strike, Defend, Defend, Defend, Defend, Bash};
inline constexpr std::array kSilentDeck{
    StrikeGreen, StrikeGreen, StrikeGreen, StrikeGreen, StrikeGreen,
    DefendGreen, DefendGreen, DefendGreen, DefendGreen, DefendGreen, Survivor, Neutralize};
inline constexpr std::array kDefectDeck{
    StrikeBlue, StrikeBlue, StrikeBlue, StrikeBlue,
    DefendBlue, DefendBlue, DefendBlue, DefendBlue, Zap, Dualcast};
inline constexpr std::array kWatcherDeck{
    StrikePurple, StrikePurple, StrikePurple, StrikePurple,
    DefendPurple, DefendPurple, DefendPurple, DefendPurple, Eruption, Vigilance};
// clang-format on

inline constexpr std::array<CharacterInfo, kCharacterCount> kCharacters{{
    {Character::Ironclad, "IRONCLAD", "ironclad", CardColor::Red, 80, 5, 0, RelicId::BurningBlood,
     Strike, Defend, Bash, kIroncladDeck},
    {Character::Silent, "THE_SILENT", "silent", CardColor::Green, 70, 4, 0, RelicId::RingOfTheSnake,
     StrikeGreen, DefendGreen, Neutralize, kSilentDeck},
    {Character::Defect, "DEFECT", "defect", CardColor::Blue, 75, 4, 3, RelicId::CrackedCore,
     StrikeBlue, DefendBlue, Zap, kDefectDeck},
    {Character::Watcher, "WATCHER", "watcher", CardColor::Purple, 72, 4, 0, RelicId::PureWater,
     StrikePurple, DefendPurple, Eruption, kWatcherDeck},
}};
static_assert(in_key_order(kCharacters));

}  // namespace character_table

using character_table::kCharacters;

constexpr const CharacterInfo& info(Character character) {
  return kCharacters[static_cast<std::size_t>(character)];
}

// Case, "The", spaces, hyphens and underscores don't matter.
std::optional<Character> character_named(std::string_view text);
// The same, but it throws std::invalid_argument with the four names.
Character parse_character(std::string_view text);

}  // namespace slay
