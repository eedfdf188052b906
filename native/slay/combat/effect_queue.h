#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <utility>

#include "core/fixed_list.h"

namespace slay {

enum class Op : std::uint8_t;  // listed, with what each field means to it, in combat/effects.h

// One step of the rules that is waiting its turn.
struct Effect {
  Op op;
  std::int8_t slot;
  std::uint8_t what;
  std::uint8_t mode;
  std::int16_t amount;
  std::int16_t times;
};

// Whether an effect joins at the back or at the front is part of the rule that makes it.
class EffectQueue {
 public:
  constexpr bool empty() const { return front_ == back_; }
  constexpr void clear() { front_ = back_ = 0; }

  constexpr void push_back(Effect effect) {
    effects_[back_++ % kSize] = pack(effect);
    require_room();
  }
  constexpr void push_front(Effect effect) {
    effects_[--front_ % kSize] = pack(effect);
    require_room();
  }
  constexpr Effect pop_front() { return std::bit_cast<Effect>(effects_[front_++ % kSize]); }

  template <class Predicate>
  constexpr void keep_if(Predicate keep) {
    const std::uint32_t end = std::exchange(back_, front_);
    for (std::uint32_t at = front_; at != end; ++at) {
      const std::uint64_t effect = effects_[at % kSize];
      if (keep(std::bit_cast<Effect>(effect))) effects_[back_++ % kSize] = effect;
    }
  }

 private:
  static constexpr std::uint32_t kSize = 256;

  // An effect is read back almost at once, which stalls the processor unless it was stored whole.
  static constexpr std::uint64_t pack(Effect effect) {
    static_assert(std::endian::native == std::endian::little);
    using Word = std::uint64_t;
    return static_cast<Word>(effect.op) | Word{static_cast<std::uint8_t>(effect.slot)} << 8 |
           Word{effect.what} << 16 | Word{effect.mode} << 24 |
           Word{static_cast<std::uint16_t>(effect.amount)} << 32 |
           Word{static_cast<std::uint16_t>(effect.times)} << 48;
  }

  constexpr void require_room() const {
    if (back_ - front_ == kSize) [[unlikely]] {
      throw core::Overflow("a fight queued more effects than it has room for");
    }
  }

  // A ring. The ends only count, and are taken modulo its size.
  std::uint32_t front_ = 0;
  std::uint32_t back_ = 0;
  std::array<std::uint64_t, kSize> effects_;
};

}  // namespace slay
