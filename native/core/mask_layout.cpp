#include "core/mask_layout.h"

#include <array>
#include <bit>
#include <cstring>
#include <limits>
#include <stdexcept>

#include "core/game.h"

namespace core {
namespace {

bool has(const std::uint8_t* mask, std::int64_t bit) { return (mask[bit / 8] >> (bit % 8)) & 1; }

// The first set bit from `begin` on, or `end` if there is none before that.
int next_bit(const std::uint8_t* mask, int begin, int end) {
  for (int bit = begin; bit < end; bit += 8 - bit % 8) {
    if (const unsigned rest = mask[bit / 8] >> (bit % 8); rest != 0) {
      bit += std::countr_zero(rest);
      return bit < end ? bit : end;
    }
  }
  return end;
}

}  // namespace

MaskLayout::MaskLayout(const std::vector<int>& sizes, const std::map<int, int>& depends_on,
                       int hand_overs)
    : hand_overs_(hand_overs) {
  std::int64_t bits = 0;
  const auto reserve = [&](std::int64_t count) {
    if (count < 1 || bits + count > std::numeric_limits<int>::max() - 8) {
      throw std::invalid_argument("The action space is empty, or too large for a mask.");
    }
    bits += count;
    return static_cast<int>(bits - count);
  };
  for (const int size : sizes) parts_.push_back({size, -1, reserve(size), 0});
  flat_bits_ = static_cast<std::size_t>(bits);
  for (const auto& [later, earlier] : depends_on) {
    if (earlier < 0 || earlier >= later || later >= static_cast<int>(sizes.size())) {
      throw std::invalid_argument("A component of an action can depend only on an earlier one.");
    }
    parts_[later].depends_on = earlier;
    parts_[later].table = reserve(std::int64_t{sizes[earlier]} * sizes[later]);
  }
  bits_ = static_cast<std::size_t>(bits);
  first_action_.resize(static_cast<std::size_t>((bits + 7) / 8));
  for (const Part& part : parts_) {
    for (const int bit : {part.flat, part.table}) first_action_[bit / 8] |= 1 << (bit % 8);
  }
}

bool MaskLayout::is_hand_over(const std::int64_t* action) const {
  return action[0] >= kFirstHandOver && action[0] - kFirstHandOver < hand_overs_;
}

bool MaskLayout::holds(const std::int64_t* action) const {
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    if (action[at] < 0 || action[at] >= parts_[at].size) return is_hand_over(action);
  }
  return true;
}

bool MaskLayout::allows(const std::uint8_t* mask, const std::int64_t* action) const {
  for (std::size_t at = 0; at < parts_.size(); ++at) {
    const auto [size, earlier, flat, table] = parts_[at];
    const std::int64_t start = earlier < 0 ? flat : table + action[earlier] * size;
    if (action[at] < 0 || action[at] >= size || !has(mask, start + action[at])) {
      return is_hand_over(action);
    }
  }
  return true;
}

bool MaskLayout::only(const std::uint8_t* mask, std::int64_t* action) const {
  for (const Part& part : parts_) {
    const int end = part.flat + part.size, first = next_bit(mask, part.flat, end);
    if (first == end || next_bit(mask, first + 1, end) != end) return false;
    *action++ = first - part.flat;
  }
  return true;
}

bool MaskLayout::has_action(const std::uint8_t* mask) const {
  const auto any = [&](int begin, int count) {
    return next_bit(mask, begin, begin + count) < begin + count;
  };
  for (const Part& part : parts_) {
    if (!any(part.flat, part.size)) return false;
    if (part.depends_on < 0) continue;
    const Part& earlier = parts_[part.depends_on];
    for (int value = 0; value < earlier.size; ++value) {
      if (has(mask, earlier.flat + value) && !any(part.table + value * part.size, part.size)) {
        return false;
      }
    }
  }
  return true;
}

void MaskLayout::tidy(std::uint8_t* mask) const {
  if (bits_ % 8 != 0) mask[bits_ / 8] &= (1 << (bits_ % 8)) - 1;
  const auto clear = [&](int bit) { mask[bit / 8] &= ~(1 << (bit % 8)); };
  for (const auto& [size, earlier, flat, table] : parts_) {
    if (earlier < 0) continue;
    for (int value = 0; value < size; ++value) clear(flat + value);
    const int end = table + parts_[earlier].size * size;
    for (int bit = table; (bit = next_bit(mask, bit, end)) < end; ++bit) {
      const int own = flat + (bit - table) % size;
      if (has(mask, parts_[earlier].flat + (bit - table) / size)) {
        mask[own / 8] |= 1 << (own % 8);
      } else {
        clear(bit);
      }
    }
  }
}

void MaskLayout::unpack(const std::uint8_t* mask, std::uint8_t* flat) const {
  static constexpr auto kBitsAsBytes = [] {
    std::array<std::array<std::uint8_t, 8>, 256> table{};
    for (std::size_t bits = 0; bits < table.size(); ++bits) {
      for (std::size_t bit = 0; bit < 8; ++bit) table[bits][bit] = (bits >> bit) & 1;
    }
    return table;
  }();
  const std::size_t whole = flat_bits_ / 8, rest = flat_bits_ % 8;
  for (std::size_t at = 0; at < whole; ++at) std::memcpy(flat + at * 8, &kBitsAsBytes[mask[at]], 8);
  for (std::size_t bit = 0; bit < rest; ++bit) flat[whole * 8 + bit] = (mask[whole] >> bit) & 1;
}

}  // namespace core
