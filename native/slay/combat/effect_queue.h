#pragma once

#include <array>
#include <cstdint>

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
    effects_[back_++] = effect;
    require_room();
  }
  constexpr void push_front(Effect effect) {
    effects_[--front_] = effect;
    require_room();
  }
  constexpr Effect pop_front() { return effects_[front_++]; }

  template <class Predicate>
  constexpr void keep_if(Predicate keep) {
    const std::uint8_t end = back_;
    back_ = front_;
    for (std::uint8_t at = front_; at != end; ++at) {
      if (keep(effects_[at])) effects_[back_++] = effects_[at];
    }
  }

 private:
  constexpr void require_room() const {
    if (empty()) [[unlikely]] {
      throw core::Overflow("a fight queued more effects than it has room for");
    }
  }

  // A ring whose byte-sized ends wrap by themselves.
  std::uint8_t front_ = 0;
  std::uint8_t back_ = 0;
  std::array<Effect, 256> effects_;
};

}  // namespace slay
