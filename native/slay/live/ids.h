#pragma once

#include <array>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "slay/content/encounters.h"
#include "slay/content/events.h"
#include "slay/content/monsters.h"
#include "slay/content/powers.h"
#include "slay/hero.h"
#include "slay/live/json.h"

// The game's ids, as the engine's content. Case, spaces and punctuation are ignored.
namespace slay::live {

// The most HP, gold or damage that a message is believed about. It keeps the rules' sums in range.
inline constexpr int kLargest = 30'000;

// In the order of OrbKind.
inline constexpr std::array<std::string_view, 4> kOrbIds = {"Lightning", "Frost", "Dark", "Plasma"};

// What the engine lacks, and what stands in for it. Each is told once.
class Notes {
 public:
  void add(std::string_view kind, std::string_view id, std::string_view treatment);
  // Those added since the last call, a line each.
  std::string take();

 private:
  std::set<std::string> told_;
  std::string fresh_;
};

// Only the letters and digits of ASCII, in lower case.
std::string plain(std::string_view text);
// Every whole number in a text, in order.
std::vector<int> numbers_in(std::string_view text);

// These give None for an id that the engine lacks.
CardId card_with_id(std::string_view id);
RelicId relic_with_id(std::string_view id);
PotionId potion_with_id(std::string_view id);
MonsterId monster_with_id(std::string_view id);
EventId event_with_id(std::string_view id);
EncounterId encounter_with_id(std::string_view id);
std::optional<Power> power_with_id(std::string_view id);

// What the engine lacks reads as a plain card of the same type, a Circlet or a Smoke Bomb.
DeckCard read_card(const Json& card, Notes& notes);
RelicId read_relic(const Json& relic, Notes& notes);
PotionId read_potion(const Json& potion, Notes& notes);

}  // namespace slay::live
