#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

// The arena's tiles and the actions on them. envs/royale/engine.py checks these numbers against
// the engine's.
namespace royale {

inline constexpr int kSeats = 2;
inline constexpr int kRows = 32;
inline constexpr int kColumns = 18;
inline constexpr int kTiles = kRows * kColumns;
// The engine's units of length in a tile.
inline constexpr int kTileSide = 18'000;
inline constexpr int kHandSize = 4;
inline constexpr int kDeckSize = 8;
// The king's, then the left and the right one.
inline constexpr int kTowers = 3;
// For the abilities of champions and heroes.
inline constexpr int kButtons = 3;
inline constexpr int kNoCard = -1;

using Deck = std::array<int, kDeckSize>;

// A place as the engine gives it: seat 0's king is at the low y.
struct Point {
  int x = 0;
  int y = 0;
  bool operator==(const Point&) const = default;
};

// A place in tiles, from a seat's own side: its king is at the low y.
struct Spot {
  float x = 0;
  float y = 0;
};

inline Point turned_for(int seat, Point point) {
  if (seat == 0) return point;
  return {kColumns * kTileSide - point.x, kRows * kTileSide - point.y};
}

inline Spot spot_for(int seat, Point point) {
  const auto [x, y] = turned_for(seat, point);
  return {static_cast<float>(x) / kTileSide, static_cast<float>(y) / kTileSide};
}

inline int tile_for(int seat, Point point) {
  const auto [x, y] = turned_for(seat, point);
  return std::clamp(y / kTileSide, 0, kRows - 1) * kColumns +
         std::clamp(x / kTileSide, 0, kColumns - 1);
}

inline Point tile_centre(int seat, int tile) {
  constexpr int kHalf = kTileSide / 2;
  return turned_for(seat,
                    {tile % kColumns * kTileSide + kHalf, tile / kColumns * kTileSide + kHalf});
}

inline Point within_arena(Point place) {
  return {std::clamp(place.x, 0, kColumns * kTileSide - 1),
          std::clamp(place.y, 0, kRows * kTileSide - 1)};
}

inline Spot spot_of(int tile) { return spot_for(0, tile_centre(0, tile)); }

// The nearest, for a spot off the arena.
inline int tile_at(Spot spot) {
  const auto whole = [](float place, int count) {
    return place > 0 ? static_cast<int>(std::min(place, static_cast<float>(count - 1))) : 0;
  };
  return whole(spot.y, kRows) * kColumns + whole(spot.x, kColumns);
}

inline float distance(Spot a, Spot b) {
  return std::sqrt((a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y));
}

// A set of tiles, in one seat's frame.
struct Tiles {
  std::array<std::uint64_t, kTiles / 64> words{};

  bool has(int tile) const { return (words[static_cast<std::size_t>(tile / 64)] >> tile % 64) & 1; }
  bool any() const { return words != decltype(words){}; }

  void set(int tile, bool in) {
    std::uint64_t& word = words[static_cast<std::size_t>(tile / 64)];
    word = (word & ~(std::uint64_t{1} << tile % 64)) | (std::uint64_t{in} << tile % 64);
  }

  Tiles operator&(Tiles other) const {
    for (std::size_t at = 0; at < words.size(); ++at) other.words[at] &= words[at];
    return other;
  }

  template <class Visit>
  void each(const Visit& visit) const {
    for (std::size_t at = 0; at < words.size(); ++at) {
      for (auto word = words[at]; word != 0; word &= word - 1) {
        visit(static_cast<int>(at) * 64 + std::countr_zero(word));
      }
    }
  }
};

// Where each card in a hand may be played now.
using HandTiles = std::array<Tiles, kHandSize>;
// Which abilities may be used now.
using Buttons = std::array<bool, kButtons>;

inline constexpr int kWait = 0;
// A policy that waits less often than this will most likely play within its next seven decisions.
inline constexpr double kWaitsAbove = 0.9;
// Waiting and playing a card. In royale/Battle-v1, an action for each button follows.
inline constexpr int kActions = 1 + kHandSize * kTiles;

constexpr int play_action(int hand_slot, int tile) { return 1 + hand_slot * kTiles + tile; }
// The engine numbers the buttons on from the hand's slots.
constexpr int hand_slot_of(int action) {
  return action < kActions ? (action - 1) / kTiles : kHandSize + action - kActions;
}
constexpr int tile_of(int action) { return (action - 1) % kTiles; }

}  // namespace royale
