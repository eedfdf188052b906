#pragma once

#include <nanobind/nanobind.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "slay/combat/combat.h"

// Fights, cards and moves in the words of the reference traces. What reads text or a Python object
// throws std::invalid_argument on anything that it cannot use.
namespace slay {

// In the order of Task.
// clang-format off
inline constexpr std::array<std::string_view, kTaskCount> kTaskWords = {
    "", "ARMAMENTS", "CODEX", "DISCOVERY", "DUAL_WIELD", "EXHAUST_ONE", "EXHAUST_MANY", "EXHUME",
    "FORETHOUGHT", "FORETHOUGHT", "GAMBLE", "HEADBUTT", "LIQUID_MEMORIES_POTION",
    "SECRET_TECHNIQUE", "SECRET_WEAPON", "DISCOVERY", "WARCRY", "DISCARD", "RETAIN", "SETUP",
    "NIGHTMARE", "HOLOGRAM", "SEEK", "RECYCLE", "MEDITATE", "OMNISCIENCE", "SCRY",
    "FOREIGN_INFLUENCE", "WISH", "STANCE"
};
// clang-format on

// In the order of Stance and of OrbKind.
inline constexpr std::array<std::string_view, 4> kStanceWords = {"Neutral", "Calm", "Wrath",
                                                                 "Divinity"};
inline constexpr std::array<std::string_view, 4> kOrbWords = {"Lightning", "Frost", "Dark",
                                                              "Plasma"};

// The row of a content table that has this game id. `kind` names the table in the error.
template <class Table>
const auto& row_with_id(const Table& table, std::string_view id, const char* kind) {
  for (const auto& row : table) {
    if (!id.empty() && row.id == id) return row;
  }
  throw std::invalid_argument("There is no " + std::string(kind) + " with the id '" +
                              std::string(id) + "'. Use an id from slay.content().");
}

// `Bash`, `Bash+1` or `Searing Blow+3`.
std::string card_text(CardId card, int upgrades);
DeckCard parse_card(std::string_view text);

// The traces number only the living and half-dead monsters, where a Move has slots.
std::string move_text(const Combat& combat, Move move);
// Gives nothing unless the text is a move, and a legal one.
std::optional<Move> find_move(const Combat& combat, std::string_view text);
Move parse_move(const Combat& combat, std::string_view text);
// All the subsets of a PickMany that may be empty are the one word `pick_many`.
std::vector<std::string> legal_texts(const Combat& combat);

nanobind::dict combat_state(const Combat& combat);
nanobind::list relic_list(const Relics& relics);
nanobind::list potion_list(const std::array<PotionId, kMaxPotionSlots>& potions, int slots);
// `win`, `loss`, `escape` or None.
std::optional<std::string_view> outcome_word(Outcome outcome);

// Both read a fight's `setup`. Only `encounter`, `deck` and `hp` must be there.
Hero parse_hero(const nanobind::dict& setup);
FightSetup parse_fight_setup(const nanobind::dict& setup);

}  // namespace slay
