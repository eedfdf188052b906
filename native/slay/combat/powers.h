#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "slay/content/powers.h"

namespace slay {

inline constexpr int kMaxStack = 999;  // the game's limit on block, energy and most powers

// What one creature has of the powers from Begin up to End. An amount of 0 is an absent power.
template <int Begin, int End>
class Powers {
 public:
  static constexpr int kBegin = Begin;
  static constexpr std::size_t kSize = End - Begin;
  using Set = std::array<std::uint64_t, (kSize + 63) / 64>;  // a bit for each, from Begin

  constexpr int operator[](Power power) const { return amounts[at(power)]; }
  constexpr bool has(Power power) const { return amounts[at(power)] != 0; }
  constexpr const Set& held() const { return held_; }
  // Of two powers that the player has, the one gained first has the lower number.
  constexpr int seniority(Power power) const { return gained_at_[at(power)]; }

  constexpr void set(Power power, int amount) {
    if (amount == 0) return remove(power);
    if constexpr (kOrdered) {
      if (!has(power)) gained_at_[at(power)] = ++gains_;
    }
    const int most = power == Power::Poison || power == Power::Mark ? INT16_MAX : kMaxStack;
    amounts[at(power)] = static_cast<std::int16_t>(std::clamp(amount, -kMaxStack, most));
    held_[at(power) / 64] |= bit(power);
  }
  constexpr void add(Power power, int amount) {
    set(power, info(power).stacks ? (*this)[power] + amount : 1);
  }
  constexpr void remove(Power power) {
    amounts[at(power)] = 0;
    held_[at(power) / 64] &= ~bit(power);
  }

  // Takes one from a power, if it is there.
  constexpr bool spend(Power power) {
    if (!has(power)) return false;
    if (--amounts[at(power)] == 0) remove(power);
    return true;
  }

  constexpr void remove_debuffs() {
    for (int index = Begin; index < End; ++index) {
      const auto power = static_cast<Power>(index);
      if (info(power).debuff || (*this)[power] < 0) remove(power);
    }
  }

  std::array<std::int16_t, kSize> amounts;  // in the enum's order; only for reading

 private:
  // The order in which a monster gained its powers never decides anything.
  static constexpr bool kOrdered = Begin == kPlayerPowerBegin;

  static constexpr std::size_t at(Power power) { return static_cast<std::size_t>(power) - Begin; }
  static constexpr std::uint64_t bit(Power power) { return std::uint64_t{1} << at(power) % 64; }

  std::array<std::uint16_t, kOrdered ? kSize : 0> gained_at_;
  std::uint16_t gains_;
  Set held_;
};

using PlayerPowers = Powers<kPlayerPowerBegin, kPowerCount>;
using MonsterPowers = Powers<0, kMonsterPowerEnd>;

// A set of the powers that skip their first tick.
class PowerMarks {
 public:
  constexpr void mark(Power power) { bits_ |= bit(power); }
  constexpr bool has(Power power) const { return (bits_ & bit(power)) != 0; }

  // Whether the power was marked. It is so no longer.
  constexpr bool take(Power power) {
    const bool marked = has(power);
    bits_ &= static_cast<std::uint8_t>(~bit(power));
    return marked;
  }

 private:
  static constexpr std::uint8_t bit(Power power) {
    switch (power) {
      case Power::Weak: return 1;
      case Power::Vulnerable: return 2;
      case Power::Frail: return 4;
      case Power::DrawReduction: return 8;
      case Power::Ritual: return 16;
      case Power::Rebound: return 32;
      default: return 0;
    }
  }

  std::uint8_t bits_;
};

}  // namespace slay
