#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "slay/content/table.h"

namespace slay {

// The rules in which we knowingly follow the real game and not the reference traces. The engine
// notes one at the moment it makes a difference, and only a noted one can excuse a replay.
enum class Departure : std::uint8_t {
  // In fights
  RageCost,
  TripCost,
  ForethoughtPlus,
  BarkLiquidMemories,
  MagicFlower,
  ToyOrnithopter,
  // Between fights
};

struct DepartureInfo {
  Departure key;
  std::string_view name;
  std::string_view rule;
  std::string_view evidence;
};

inline constexpr auto kDepartures = std::to_array<DepartureInfo>({
    // In fights
    {Departure::RageCost, "rage_cost", "Rage costs 0. The traces charge 1.",
     "The cost printed on the card."},
    {Departure::TripCost, "trip_cost", "Trip costs 0. The traces charge 1.",
     "The cost printed on the card, and recorded states of the real game."},
    {Departure::ForethoughtPlus, "forethought_plus",
     "Forethought+ takes any number of cards. The traces take one.",
     "The card's text; the traces mark it as suspect."},
    {Departure::BarkLiquidMemories, "bark_liquid_memories",
     "With Sacred Bark, Liquid Memories returns two cards. The traces return one.",
     "The relic's text; the traces mark it as suspect."},
    {Departure::MagicFlower, "magic_flower",
     "Magic Flower also raises the healing that ends a fight, such as Burning Blood's.",
     "The traces mark it as suspect."},
    {Departure::ToyOrnithopter, "toy_ornithopter",
     "Toy Ornithopter heals 5 HP for each potion used. In the traces it does nothing.",
     "The relic's text; the traces mark it as suspect."},
    // Between fights
});
static_assert(in_key_order(kDepartures));

class Departures {
 public:
  constexpr void note(Departure departure) { bits_ |= bit(departure); }
  constexpr void note_if(bool differs, Departure departure) {
    if (differs) note(departure);
  }
  constexpr void merge(Departures others) { bits_ |= others.bits_; }
  constexpr bool has(Departure departure) const { return (bits_ & bit(departure)) != 0; }

 private:
  static_assert(kDepartures.size() <= 64);
  static constexpr std::uint64_t bit(Departure departure) {
    return std::uint64_t{1} << static_cast<int>(departure);
  }

  std::uint64_t bits_ = 0;
};

}  // namespace slay
