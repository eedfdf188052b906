// What the operators read of a batch of observations. Nearly every byte of one is zero, so they are
// searched once, for both operators and both passes.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/kernels/matrix.h"
#include "royale/env/observation.h"

namespace royale {

inline constexpr int kAmountPlanes = kFirstCardPlane;

// A value of a plane that is not zero, scaled.
struct Amount {
  std::uint8_t plane, row, column;
  float value;
};

// Tiles that follow one another.
struct Run {
  int first, count;
};

class Seen {
 public:
  // `scales` are by plane of amounts. Throws std::invalid_argument if either has the wrong shape.
  Seen(kernels::View<const std::uint8_t> observations, kernels::Floats scales);

  kernels::Size samples() const { return static_cast<kernels::Size>(first_amounts_.size()) - 1; }
  std::span<const Amount> amounts(kernels::Size sample) const {
    return part(amounts_, first_amounts_, sample);
  }
  // Where a card of the hand may be played, in order.
  std::span<const Run> legal(kernels::Size sample, int card) const {
    return part(runs_, first_runs_, sample * kHandSize + card);
  }

 private:
  using Firsts = std::vector<std::size_t>;

  template <class Item>
  static std::span<const Item> part(const std::vector<Item>& items, const Firsts& firsts,
                                    kernels::Size at) {
    return {items.data() + firsts[at], items.data() + firsts[at + 1]};
  }

  void add_runs(const Tiles& tiles);

  std::vector<Amount> amounts_;
  std::vector<Run> runs_;
  Firsts first_amounts_{0}, first_runs_{0};
};

}  // namespace royale
