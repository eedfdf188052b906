#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/seeds.h"

namespace core::search {

constexpr std::uint64_t mix(std::uint64_t hash, std::uint64_t word) {
  return Random(Random(hash).next() ^ word).next();
}

// For a node's key. Each word is scrambled apart from the others, so that the work overlaps.
inline std::uint64_t hash_bytes(const void* data, std::size_t size, std::uint64_t seed = 0) {
  const auto* bytes = static_cast<const unsigned char*>(data);
  std::uint64_t hash = 0, word = 0;
  Random place(mix(seed, size));
  for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
    std::memcpy(&word, bytes, sizeof word);
    hash += Random(word ^ place.next()).next();
  }
  for (word = 0; size > 0; --size) word = word << 8 | *bytes++;
  return hash + Random(word ^ place.next()).next();
}

}  // namespace core::search
