#pragma once

#include <cstdint>

namespace core {

// SplitMix64 (Steele, Lea and Flood, 2014): for our own choices, never for a game's rules.
class Random {
 public:
  constexpr Random() = default;
  constexpr explicit Random(std::uint64_t seed) : state_(seed) {}

  constexpr std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }

  // From 0 to count - 1.
  constexpr int below(int count) {
    return static_cast<int>(((next() >> 32) * static_cast<std::uint64_t>(count)) >> 32);
  }

 private:
  std::uint64_t state_ = 0;
};

// The seed of the game after this one in a slot. The top two bits name the range (training,
// validation or test) and are kept, so a slot never leaves the range that it was seeded in.
std::uint64_t next_seed(std::uint64_t seed);

}  // namespace core
