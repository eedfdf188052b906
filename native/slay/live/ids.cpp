#include "slay/live/ids.h"

#include <unordered_map>
#include <utility>

#include "slay/combat/card.h"

namespace slay::live {
namespace {

constexpr std::size_t kLongestId = 80;
constexpr std::size_t kMostNotes = 1000;

// The row whose id this is, or else whose English name: edited recordings mix the two.
template <const auto& Table>
std::optional<std::size_t> row_of(std::string_view id) {
  static const auto kRows = [] {
    std::unordered_map<std::string, std::size_t> rows;
    for (std::size_t row = 0; row < Table.size(); ++row) rows.emplace(plain(Table[row].id), row);
    for (std::size_t row = 0; row < Table.size(); ++row) rows.emplace(plain(Table[row].name), row);
    return rows;
  }();
  const auto found = kRows.find(plain(id));
  return found == kRows.end() ? std::nullopt : std::optional(found->second);
}

template <class Id, const auto& Table>
Id key_of(std::string_view id) {
  return static_cast<Id>(row_of<Table>(id).value_or(0));
}

CardId stand_in(const Json& card) {
  const std::string& type = card["type"].text();
  if (type == "ATTACK") return CardId::Strike;
  if (type == "SKILL") return CardId::Defend;
  if (type == "POWER") return CardId::Metallicize;
  return type == "CURSE" ? CardId::Injury : CardId::Wound;
}

}  // namespace

void Notes::add(std::string_view kind, std::string_view id, std::string_view treatment) {
  std::string note = "unknown " + std::string(kind) + " '" + std::string(id.substr(0, kLongestId)) +
                     "': " + std::string(treatment);
  std::ranges::replace_if(note, [](unsigned char at) { return at < ' '; }, ' ');
  if (told_.size() < kMostNotes && told_.insert(note).second) fresh_ += note + '\n';
}

std::string Notes::take() { return std::exchange(fresh_, {}); }

std::string plain(std::string_view text) {
  std::string kept;
  for (const char at : text) {
    if (at >= 'A' && at <= 'Z') kept += static_cast<char>(at - 'A' + 'a');
    if ((at >= 'a' && at <= 'z') || (at >= '0' && at <= '9')) kept += at;
  }
  return kept;
}

std::vector<int> numbers_in(std::string_view text) {
  std::vector<int> numbers;
  bool within = false;
  for (const char at : text) {
    const bool digit = at >= '0' && at <= '9';
    if (digit && !within) numbers.push_back(0);
    if (digit) numbers.back() = std::min(10 * numbers.back() + (at - '0'), kLargest);
    within = digit;
  }
  return numbers;
}

CardId card_with_id(std::string_view id) { return key_of<CardId, kCards>(id); }
RelicId relic_with_id(std::string_view id) { return key_of<RelicId, kRelics>(id); }
PotionId potion_with_id(std::string_view id) { return key_of<PotionId, kPotions>(id); }
MonsterId monster_with_id(std::string_view id) { return key_of<MonsterId, kMonsters>(id); }
EventId event_with_id(std::string_view id) { return key_of<EventId, kEvents>(id); }
EncounterId encounter_with_id(std::string_view id) { return key_of<EncounterId, kEncounters>(id); }

std::optional<Power> power_with_id(std::string_view id) {
  const auto row = row_of<kPowers>(id);
  return row ? std::optional(static_cast<Power>(*row)) : std::nullopt;
}

DeckCard read_card(const Json& card, Notes& notes) {
  DeckCard read{card_with_id(card["id"].text())};
  if (read.id == CardId::None) {
    read.id = stand_in(card);
    notes.add("card", card["id"].text(), "played as " + std::string(info(read.id).name));
  }
  const int most = read.id == CardId::SearingBlow ? Card::kMaxUpgrades : 1;
  read.upgrades = static_cast<std::uint8_t>(card["upgrades"].within(0, most));
  if (const int least = starting_misc(read.id))
    read.misc = static_cast<std::int16_t>(card["misc"].within(least, kLargest));
  return read;
}

RelicId read_relic(const Json& relic, Notes& notes) {
  const RelicId id = relic_with_id(relic["id"].text());
  if (id != RelicId::None) return id;
  notes.add("relic", relic["id"].text(), "taken to do nothing");
  return RelicId::Circlet;
}

PotionId read_potion(const Json& potion, Notes& notes) {
  const std::string& text = potion["id"].text();
  const PotionId id = potion_with_id(text);
  if (id != PotionId::None || plain(text) == "potionslot") return id;
  notes.add("potion", text, "never drunk");
  return PotionId::SmokeBomb;
}

}  // namespace slay::live
