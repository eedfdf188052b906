#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace slay {

// java.util.Random, which the game uses for its shuffles alone.
class JavaRng {
 public:
  explicit constexpr JavaRng(std::uint64_t seed) : state_(seed ^ kMultiplier) {}

  // A number in [0, bound).
  constexpr int below(int bound) {
    const auto count = static_cast<std::uint32_t>(bound);
    // Java takes the top bits for a power of two, and the remainder otherwise. Both are worked out,
    // which is quicker in a shuffle than a branch that cannot be predicted.
    const std::uint32_t power_of_two = 0u - ((count & (count - 1)) == 0);
    while (true) {
      const std::uint32_t bits = bits31();
      const std::uint32_t value = bits % count;
      const auto top = static_cast<std::uint32_t>(std::uint64_t{count} * bits >> 31);
      if ((bits - value + count - 1) >> 31 == 0)
        return static_cast<int>((top & power_of_two) | (value & ~power_of_two));
    }
  }

  template <class Item>
  constexpr void shuffle(Item* first, Item* last) {
    for (auto size = static_cast<int>(last - first); size > 1; --size) {
      std::swap(first[size - 1], first[below(size)]);
    }
  }

 private:
  static constexpr std::uint64_t kMultiplier = 0x5DEECE66D;

  // The top 31 bits of a 48-bit congruential generator.
  constexpr std::uint32_t bits31() {
    state_ = state_ * kMultiplier + 11;
    return static_cast<std::uint32_t>(state_ >> 17) & 0x7FFFFFFF;
  }

  std::uint64_t state_;
};

// One of the game's random streams: xorshift128+, and a count of the calls made on it.
// Every call spends a draw, even over a range of one value.
struct Rng {
  std::uint64_t s0 = 1;
  std::uint64_t s1 = 1;
  std::int32_t counter = 0;

  static constexpr Rng seeded(std::uint64_t seed) {
    const std::uint64_t first = scramble(seed == 0 ? std::uint64_t{1} << 63 : seed);
    return {first, scramble(first), 0};
  }

  // A number in [0, count), for picking from a list.
  constexpr int below(int count) {
    ++counter;
    const auto bound = static_cast<std::uint64_t>(count);
    while (true) {
      const std::uint64_t bits = advance() >> 1;
      const std::uint64_t value = bits % bound;
      if ((bits - value + bound - 1) >> 63 == 0) return static_cast<int>(value);
    }
  }

  // Both ends are included, as in the game.
  constexpr int between(int low, int high) { return low + below(high - low + 1); }
  constexpr int percent() { return below(100); }

  // A float in [0, 1).
  constexpr float fraction() { return static_cast<float>(bits64() >> 40) * 0x1p-24f; }
  constexpr float float_between(float low, float high) { return low + fraction() * (high - low); }

  // coin() and chance(0.5f) read different bits, so they are not interchangeable.
  constexpr bool coin() { return (bits64() & 1) != 0; }
  constexpr bool chance(float odds) { return fraction() < odds; }

  constexpr std::uint64_t bits64() {
    ++counter;
    return advance();
  }

  // The game's shuffle: one draw seeds a Java generator, which does the rest.
  template <class Item>
  constexpr void shuffle(Item* first, Item* last) {
    JavaRng(bits64()).shuffle(first, last);
  }
  template <class List>
  constexpr void shuffle(List& list) {
    shuffle(&*list.begin(), &*list.begin() + list.size());
  }

  constexpr bool operator==(const Rng&) const = default;

 private:
  // MurmurHash3's 64-bit finaliser.
  static constexpr std::uint64_t scramble(std::uint64_t word) {
    word = (word ^ (word >> 33)) * 0xFF51AFD7ED558CCD;
    word = (word ^ (word >> 33)) * 0xC4CEB9FE1A85EC53;
    return word ^ (word >> 33);
  }

  constexpr std::uint64_t advance() {
    const std::uint64_t mixed = s0 ^ (s0 << 23);
    s0 = s1;
    s1 = mixed ^ s0 ^ (mixed >> 17) ^ (s0 >> 26);
    return s0 + s1;
  }
};

// A seed as the game shows it: base 35, digits and then letters without O.
std::string seed_text(std::uint64_t seed);

// Takes any letter case, and reads O as zero, as the game does. Gives nothing for text that is
// empty, holds another character or does not fit 64 bits.
std::optional<std::uint64_t> parse_seed(std::string_view text);

}  // namespace slay
