#pragma once

#include <array>
#include <cstdint>

#include "royale/env/position.h"

// What a seat of royale/Battle-v0 sees: planes of the arena from its own side, then a few numbers.
namespace royale {

// Each side has these planes: the seat's own first, then the enemy's.
enum class Plane { GroundHp, AirHp, BuildingHp, SiegeHp, Count, Damage, Range, Spell };
inline constexpr std::array kPlaneNames{"ground_hp", "air_hp", "building_hp", "siege_hp",
                                        "count",     "damage", "range",       "spell"};
inline constexpr int kSidePlanes = kPlaneNames.size();
// After them: each side's cards, and where each card in the hand may be played.
inline constexpr int kFirstCardPlane = kSeats * kSidePlanes;
inline constexpr int kFirstLegalPlane = kFirstCardPlane + kSeats;
inline constexpr int kPlanes = kFirstLegalPlane + kHandSize;

// What one step of a byte stands for.
inline constexpr int kHitpointStep = 32;
inline constexpr int kDamageStep = 8;
inline constexpr int kStepsPerElixir = 25;
inline constexpr int kFullByte = 255;

struct Field {
  const char* name;
  int size;
};

// The numbers after the planes, in order. A card is its id plus one, or 0 for none.
inline constexpr std::array kFields{
    Field{"elixir", 1},           Field{"seconds_left", 1},  Field{"overtime", 1},
    Field{"elixir_rate", 1},      Field{"crowns", kSeats},   Field{"towers", kSeats * kTowers},
    Field{"kings_awake", kSeats}, Field{"costs", kHandSize}, Field{"hand", kHandSize},
    Field{"next_card", 1},        Field{"deck", kDeckSize},  Field{"enemy_plays", kDeckSize}};

inline constexpr int kNumberCount = [] {
  int count = 0;
  for (const Field& field : kFields) count += field.size;
  return count;
}();
inline constexpr int kFeatureCount = kPlanes * kTiles + kNumberCount;

// What both players have watched happen.
struct Memory {
  // By seat.
  std::array<std::array<int, kTowers>, kSeats> full_towers{};
  // By seat: the different cards that it has played, the latest first.
  std::array<Deck, kSeats> plays{};

  // By seat: its elixir at `tick`, as counted from the clock and its plays.
  std::array<float, kSeats> elixir{};
  int tick = 0;

  void begin(const Position& position);
  // The card is kNoCard for an ability.
  void note_play(int seat, int card, int cost);
  void note_time(const Position& position);
};

// Fills the `kNumberCount` bytes of `kFields`.
void write_numbers(const Position& position, const Memory& memory, int seat, std::uint8_t* out);

// Fills `kFeatureCount` zeroed bytes.
void observe(const Position& position, const Memory& memory, const HandTiles& legal,
             const Catalogue& catalogue, int seat, std::uint8_t* features);

}  // namespace royale
