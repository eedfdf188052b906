// An action has a component for each planet: hold, or a target and a size.
#pragma once

#include <array>
#include <cstdint>
#include <utility>

#include "core/action_space.h"
#include "orbit/rules/state.h"

namespace orbit::env {

// What a seat is offered and shown. Each id of the env has one.
enum class Layout : std::uint8_t {
  Shortlist,  // A few good targets for each planet.
  Wide,       // Those, and the whole garrison at every planet in reach, with more signals.
};

// How much a planet sends.
enum class Size : std::uint8_t {
  All,
  Spare,  // All but what it needs against the fleets that are on their way to it.
  Take,   // The fewest that win the target, and keep it against those on their way there.
  Half,
};
inline constexpr std::array kSizeNames{"all", "spare", "take", "half"};
inline constexpr int kSizes = kSizeNames.size();
inline constexpr int kHold = 0;
inline constexpr int kOrders = 1 + kMaxPlanets * kSizes;

template <std::size_t... Planets>
auto space_of(std::index_sequence<Planets...>)
    -> core::ActionSpace<(static_cast<void>(Planets), core::Component{kOrders})...>;

using Space = decltype(space_of(std::make_index_sequence<kMaxPlanets>()));
using Action = Space::Action;

// A seat sees the board turned so that its home is where seat 0's is. Observations and actions
// number the planets by their rows in that view.
class View {
 public:
  View(const State& state, int seat)
      : quarters_(quarter(state.seats == 2 ? seat * (kCopies - 1) : seat)) {}

  int row(int planet) const { return turned(planet, kCopies - quarters_); }
  int planet(int row) const { return turned(row, quarters_); }

  // Turns a point, taken from the sun, into the view.
  std::pair<float, float> point(float x, float y) const {
    for (int turn = 0; turn < quarters_; ++turn) y = -std::exchange(x, y);
    return {x, y};
  }

 private:
  // How many quarter turns a copy lies from copy 0, and equally the copy that lies so many from it.
  static int quarter(int copy) { return copy ^ (copy >> 1); }

  static int turned(int index, int quarters) {
    return index - index % kCopies + quarter((quarter(index % kCopies) + quarters) % kCopies);
  }

  int quarters_;
};

constexpr std::uint16_t order_for(int target_row, Size size) {
  return static_cast<std::uint16_t>(1 + target_row * kSizes + static_cast<int>(size));
}

}  // namespace orbit::env
