#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstdlib>

namespace civ {

// `row * side + column`, in axial coordinates: each row lies half a tile right of the one above.
using Tile = std::int16_t;
inline constexpr Tile kNoTile = -1;

// Tiles of a square of hexes, as bits. It iterates from the lowest.
template <int Side>
class TileSet {
 public:
  static constexpr int kTiles = Side * Side;
  static constexpr int kWords = (kTiles + 63) / 64;

  constexpr bool has(int tile) const { return (words_[tile / 64] >> (tile % 64) & 1) != 0; }
  constexpr void add(int tile) { words_[tile / 64] |= std::uint64_t{1} << (tile % 64); }
  constexpr void remove(int tile) { words_[tile / 64] &= ~(std::uint64_t{1} << (tile % 64)); }
  constexpr bool operator==(const TileSet&) const = default;

  constexpr const std::array<std::uint64_t, kWords>& words() const { return words_; }

  constexpr bool any() const {
    std::uint64_t bits = 0;
    for (const std::uint64_t word : words_) bits |= word;
    return bits != 0;
  }

  constexpr int count() const {
    int total = 0;
    for (const std::uint64_t word : words_) total += std::popcount(word);
    return total;
  }

  constexpr TileSet& operator|=(const TileSet& other) {
    for (int at = 0; at < kWords; ++at) words_[at] |= other.words_[at];
    return *this;
  }

  friend constexpr TileSet operator|(TileSet a, const TileSet& b) { return a |= b; }

  friend constexpr TileSet operator&(TileSet a, const TileSet& b) {
    for (int at = 0; at < kWords; ++at) a.words_[at] &= b.words_[at];
    return a;
  }

  friend constexpr TileSet operator-(TileSet a, const TileSet& b) {
    for (int at = 0; at < kWords; ++at) a.words_[at] &= ~b.words_[at];
    return a;
  }

  static constexpr TileSet of(int tile) {
    TileSet set;
    set.add(tile);
    return set;
  }

  static constexpr TileSet all() { return columns(0, Side); }

  // These tiles and their neighbours. It is one pass with carries, since whole sets shifted in turn
  // are vectorised into loads that straddle the stores before them, and stall.
  TileSet spread() const {
    constexpr TileSet kAll = all(), kButLast = columns(0, Side - 1), kButFirst = columns(1, Side);
    TileSet wider;
    std::uint64_t before = 0, west_before = 0, grown = 0;
    for (int at = 0; at < kWords; ++at) {
      const std::uint64_t word = words_[at], after = at + 1 < kWords ? words_[at + 1] : 0;
      const std::uint64_t east = word | ((word << 1 | before >> 63) & kButFirst.words_[at]);
      const std::uint64_t west = word | ((word >> 1 | after << 63) & kButLast.words_[at]);
      if (at > 0) wider.words_[at - 1] = grown | east << (64 - Side);
      grown = east | east >> Side | west | west << Side | west_before >> (64 - Side);
      before = word;
      west_before = west;
    }
    wider.words_.back() = grown & kAll.words_.back();
    return wider;
  }

  class Iterator {
   public:
    explicit Iterator(const TileSet& set) : words_(set.words_) { skip_empty(); }
    Tile operator*() const { return static_cast<Tile>(at_ * 64 + std::countr_zero(words_[at_])); }
    bool operator!=(std::nullptr_t) const { return at_ < kWords; }

    void operator++() {
      words_[at_] &= words_[at_] - 1;
      skip_empty();
    }

   private:
    void skip_empty() {
      while (at_ < kWords && words_[at_] == 0) ++at_;
    }

    std::array<std::uint64_t, kWords> words_;
    int at_ = 0;
  };

  Iterator begin() const { return Iterator(*this); }
  std::nullptr_t end() const { return nullptr; }

  // The tile of the lowest cost, the first among equals, or kNoTile.
  template <class Cost>
  Tile least(const Cost& cost) const {
    Tile best = kNoTile;
    int lowest = 0;
    for (const Tile tile : *this) {
      const int here = cost(tile);
      if (best != kNoTile && here >= lowest) continue;
      best = tile;
      lowest = here;
    }
    return best;
  }

 private:
  static constexpr TileSet columns(int first, int last) {
    TileSet set;
    for (int column = first; column < last; ++column) {
      for (int row = 0; row < Side; ++row) set.add(row * Side + column);
    }
    return set;
  }

  std::array<std::uint64_t, kWords> words_{};
};

// Distances on a square of hexes.
template <int Side>
class Hexes {
 public:
  static constexpr int kTiles = Side * Side;
  static constexpr int kWidestDisc = 3;
  static constexpr int kFarthest = 2 * (Side - 1);
  using Distances = std::array<std::uint8_t, kTiles>;

  static constexpr Tile at(int row, int column) { return static_cast<Tile>(row * Side + column); }
  static int distance(int from, int to) { return tables_.distances[from][to]; }
  static const Distances& distances(int from) { return tables_.distances[from]; }
  static const TileSet<Side>& disc(int centre, int radius) { return tables_.discs[radius][centre]; }
  static TileSet<Side> ring(int centre) { return disc(centre, 1) - disc(centre, 0); }

  static Tile nearest(const TileSet<Side>& tiles, int from) {
    return tiles.least([from](Tile tile) { return distance(from, tile); });
  }

  // To the nearest of `tiles`, or kFarthest if there is none.
  static int distance(int from, const TileSet<Side>& tiles) {
    return tiles.any() ? distance(from, nearest(tiles, from)) : kFarthest;
  }

 private:
  struct Tables {
    Tables() {
      for (int from = 0; from < kTiles; ++from) {
        for (int to = 0; to < kTiles; ++to) {
          const int down = to / Side - from / Side, right = to % Side - from % Side;
          const int steps = std::max({std::abs(down), std::abs(right), std::abs(down + right)});
          distances[from][to] = static_cast<std::uint8_t>(steps);
          for (int radius = steps; radius <= kWidestDisc; ++radius) discs[radius][from].add(to);
        }
      }
    }

    std::array<Distances, kTiles> distances{};
    std::array<std::array<TileSet<Side>, kTiles>, kWidestDisc + 1> discs{};
  };

  static inline const Tables tables_;
};

}  // namespace civ
