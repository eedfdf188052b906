#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include "core/seeds.h"

namespace core {

// One part of an action. Its mask may depend on the value of an earlier part (card, then tile).
struct Component {
  int size = 0;
  int depends_on = -1;
};

// Actions and their masks, laid out as envs/spec.py describes: every component's flat mask, then
// an [earlier value, value] table for each dependent one.
template <Component... Parts>
class ActionSpace {
 public:
  static constexpr std::size_t kComponents = sizeof...(Parts);
  static constexpr std::array<Component, kComponents> kParts{Parts...};
  using Action = std::array<std::uint16_t, kComponents>;

 private:
  // Where each component's own bits or table start, and last, where they all end.
  static constexpr auto kStarts = [] {
    std::array<int, kComponents + 1> starts{};
    int flat = 0;
    int end = (Parts.size + ...);
    for (std::size_t part = 0; part < kComponents; ++part) {
      const auto [size, earlier] = kParts[part];
      starts[part] = earlier < 0 ? flat : end;
      flat += size;
      if (earlier >= 0) end += size * kParts[static_cast<std::size_t>(earlier)].size;
    }
    starts.back() = end;
    return starts;
  }();

 public:
  static constexpr int kMaskBits = kStarts.back();
  static constexpr int kMaskBytes = (kMaskBits + 7) / 8;

  class Mask {
   public:
    void allow(int bit) { words_[static_cast<std::size_t>(bit / 64)] |= one(bit); }
    bool has(int bit) const { return (words_[static_cast<std::size_t>(bit / 64)] & one(bit)) != 0; }

    // Allows a whole action: each value in the flat mask, and in its table where it has one.
    void allow(const Action& action) {
      for (std::size_t part = 0, flat = 0; part < kComponents; flat += kParts[part++].size) {
        allow(static_cast<int>(flat) + action[part]);
        allow(start(part, action) + action[part]);
      }
    }

    // Allows a set of one component's values, given as bits. If it depends on an earlier component,
    // they are allowed after that one's value `earlier`.
    void allow_values(std::size_t part, int earlier, std::span<const std::uint64_t> values) {
      int flat = 0;
      for (std::size_t before = 0; before < part; ++before) flat += kParts[before].size;
      allow_from(flat, values);
      if (kParts[part].depends_on >= 0)
        allow_from(kStarts[part] + kParts[part].size * earlier, values);
    }

    bool has(const Action& action) const {
      for (std::size_t part = 0; part < kComponents; ++part) {
        if (action[part] >= kParts[part].size || !has(start(part, action) + action[part])) {
          return false;
        }
      }
      return true;
    }

    // Draws each component uniformly from its legal values.
    Action sample(Random& random) const {
      Action action{};
      for (std::size_t part = 0; part < kComponents; ++part) {
        int legal = 0;
        each_value(part, action, [&](int) { return ++legal > 0; });
        int left = random.below(legal);
        each_value(part, action, [&](int value) {
          action[part] = static_cast<std::uint16_t>(value);
          return left-- > 0;
        });
      }
      return action;
    }

    // Whether just one action is legal, which is then left in `action`.
    bool only(Action& action) const {
      for (std::size_t part = 0; part < kComponents; ++part) {
        int legal = 0;
        each_value(part, action, [&](int value) {
          action[part] = static_cast<std::uint16_t>(value);
          return ++legal < 2;
        });
        if (legal != 1) return false;
      }
      return true;
    }

    // Calls `visit(action)` for every legal action, in rising order.
    template <class Visit>
    void each(const Visit& visit) const {
      Action action{};
      each_from<0>(action, visit);
    }

    const void* bytes() const {
      static_assert(std::endian::native == std::endian::little);
      return words_.data();
    }

   private:
    static std::uint64_t one(int bit) { return std::uint64_t{1} << (bit % 64); }

    void allow_from(int first, std::span<const std::uint64_t> values) {
      auto at = static_cast<std::size_t>(first / 64);
      const int shift = first % 64;
      for (const std::uint64_t word : values) {
        if (word << shift != 0) words_[at] |= word << shift;
        ++at;
        if (shift != 0 && word >> (64 - shift) != 0) words_[at] |= word >> (64 - shift);
      }
    }

    static int start(std::size_t part, const Action& action) {
      const auto [size, earlier] = kParts[part];
      return kStarts[part] + (earlier < 0 ? 0 : size * action[static_cast<std::size_t>(earlier)]);
    }

    // Visits a component's legal values in rising order, for as long as `visit` returns true.
    template <class Visit>
    void each_value(std::size_t part, const Action& action, const Visit& visit) const {
      const int begin = start(part, action);
      const int end = begin + kParts[part].size;
      for (int base = begin / 64 * 64; base < end; base += 64) {
        for (auto word = words_[static_cast<std::size_t>(base / 64)]; word != 0; word &= word - 1) {
          const int bit = base + std::countr_zero(word);
          if (bit >= end || (bit >= begin && !visit(bit - begin))) return;
        }
      }
    }

    template <std::size_t Part, class Visit>
    void each_from(Action& action, const Visit& visit) const {
      if constexpr (Part == kComponents) {
        visit(action);
      } else {
        each_value(Part, action, [&](int value) {
          action[Part] = static_cast<std::uint16_t>(value);
          each_from<Part + 1>(action, visit);
          return true;
        });
      }
    }

    std::array<std::uint64_t, (kMaskBits + 63) / 64> words_{};
  };
};

}  // namespace core
