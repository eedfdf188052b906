#include "royale/network/seen.h"

#include <array>
#include <bit>
#include <cstring>
#include <iterator>
#include <utility>

namespace royale {
namespace {

// A bit for each of the eight bytes that is not zero.
std::uint64_t nonzero_bits(std::uint64_t bytes) {
  static_assert(std::endian::native == std::endian::little);
  constexpr std::uint64_t kLow = 0x7F7F7F7F7F7F7F7F, kToTopByte = 0x0002040810204081;
  return ((((bytes & kLow) + kLow) | bytes) & ~kLow) * kToTopByte >> 56;
}

Tiles nonzero_tiles(const std::uint8_t* plane) {
  Tiles tiles;
  for (std::uint64_t& bits : tiles.words) {
    std::array<std::uint64_t, 8> words;
    std::memcpy(words.data(), plane, sizeof words);
    plane += sizeof words;
    std::uint64_t any = 0;
    for (const std::uint64_t word : words) any |= word;
    if (any == 0) continue;
    for (std::size_t at = 0; at < words.size(); ++at) bits |= nonzero_bits(words[at]) << 8 * at;
  }
  return tiles;
}

}  // namespace

Seen::Seen(kernels::View<const std::uint8_t> observations, kernels::Floats scales) {
  kernels::require(observations.columns == kFeatureCount && std::ssize(scales) == kAmountPlanes,
                   "The observations or their scales are not Clash Royale's.");
  for (kernels::Size sample = 0; sample < observations.rows; ++sample) {
    const std::uint8_t* const planes = observations.data + sample * observations.stride;
    for (std::uint8_t plane = 0; plane < kAmountPlanes; ++plane) {
      const std::uint8_t* const bytes = planes + plane * kTiles;
      nonzero_tiles(bytes).each([&](int tile) {
        amounts_.push_back({plane, static_cast<std::uint8_t>(tile / kColumns),
                            static_cast<std::uint8_t>(tile % kColumns),
                            static_cast<float>(bytes[tile]) * scales[plane]});
      });
    }
    first_amounts_.push_back(amounts_.size());
    for (int card = 0; card < kHandSize; ++card) {
      add_runs(nonzero_tiles(planes + (kFirstLegalPlane + card) * kTiles));
      first_runs_.push_back(runs_.size());
    }
  }
}

void Seen::add_runs(const Tiles& tiles) {
  // The tiles that differ from the one before, where runs start and end in turn.
  Tiles edges = tiles;
  std::uint64_t carry = 0;
  for (std::uint64_t& word : edges.words) word ^= word << 1 | std::exchange(carry, word >> 63);
  bool inside = false;
  edges.each([&](int tile) {
    inside = !inside;
    if (inside) {
      runs_.push_back({tile, kTiles - tile});
    } else {
      runs_.back().count = tile - runs_.back().first;
    }
  });
}

}  // namespace royale
