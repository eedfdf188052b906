#pragma once

#include <bit>

namespace core {

// The indices of a word's set bits, lowest first: `for (int card : Bits(playable))`.
class Bits {
 public:
  constexpr explicit Bits(unsigned word) : word_(word) {}

  constexpr Bits begin() const { return *this; }
  constexpr Bits end() const { return Bits(0); }
  constexpr int operator*() const { return std::countr_zero(word_); }
  constexpr void operator++() { word_ &= word_ - 1; }
  constexpr bool operator==(const Bits&) const = default;

 private:
  unsigned word_;
};

}  // namespace core
