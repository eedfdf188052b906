#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/seeds.h"

namespace orbit {

// Python's `random.Random`: the Mersenne Twister (Matsumoto and Nishimura, 1998) with CPython's
// ways of seeding it and of drawing numbers.
class PythonRandom {
 public:
  PythonRandom() = default;
  explicit PythonRandom(std::uint64_t seed);
  // `text` is at most 111 bytes long, and does not start with a zero byte.
  explicit PythonRandom(std::string_view text);

  // Takes a state that no seed of Python's gives, in a tenth of the time that seeding takes.
  void scramble(core::Random source) {
    for (std::uint32_t& word : words_) word = static_cast<std::uint32_t>(source.next());
    used_ = 0;
  }

  double random() {
    const std::uint64_t high = next() >> 5;
    const std::uint64_t low = next() >> 6;
    return static_cast<double>(static_cast<std::int64_t>(high << 26 | low)) * 0x1p-53;
  }

  double uniform(double low, double high) { return low + (high - low) * random(); }

  // Both ends are included.
  int randint(int low, int high) {
    const auto count = static_cast<std::uint32_t>(high - low + 1);
    while (true) {
      const std::uint32_t drawn = next() >> std::countl_zero(count);
      if (drawn < count) return low + static_cast<int>(drawn);
    }
  }

 private:
  static constexpr std::size_t kWords = 624;

  void seed_from(std::span<const std::uint32_t> key);
  void twist();

  std::uint32_t next() {
    if (used_ >= kWords) twist();
    std::uint32_t bits = words_[used_++];
    bits ^= bits >> 11;
    bits ^= (bits << 7) & 0x9d2c5680;
    bits ^= (bits << 15) & 0xefc60000;
    return bits ^ (bits >> 18);
  }

  std::array<std::uint32_t, kWords> words_{};
  std::uint32_t used_ = kWords;
};

}  // namespace orbit
