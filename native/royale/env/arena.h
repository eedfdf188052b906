#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "core/action_space.h"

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

inline constexpr int kWait = 0;
// A policy that waits less often than this will most likely play within its next seven decisions.
inline constexpr double kWaitsAbove = 0.9;
inline constexpr int kActions = 1 + kHandSize * kTiles;
using Space = core::ActionSpace<core::Component{kActions}>;

constexpr int play_action(int hand_slot, int tile) { return 1 + hand_slot * kTiles + tile; }
constexpr int hand_slot_of(int action) { return (action - 1) / kTiles; }
constexpr int tile_of(int action) { return (action - 1) % kTiles; }

}  // namespace royale
