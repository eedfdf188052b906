// Connect Four: two seats drop discs into columns, and the first to make a line wins.
#pragma once

#include <array>
#include <cstdint>

namespace connect_four {

inline constexpr int kRows = 6, kColumns = 7;

struct Board {
  int line = 4;  // the discs in a row that win
  int moves = 0;
  int result = 0;  // 1 once the first seat has won, and -1 once the second has
  // By seat: bit 8 * row + column, from the bottom. The empty eighth column stops a line wrapping.
  std::array<std::uint64_t, 2> discs{};

  int mover() const { return moves % 2; }
  bool over() const { return result != 0 || moves == kRows * kColumns; }
  bool open(int column) const { return lowest_free(column) != 0; }

  std::uint64_t lowest_free(int column) const {
    const std::uint64_t free = std::uint64_t{0x010101010101} << column & ~(discs[0] | discs[1]);
    return free & ~(free - 1);
  }

  bool would_win(int seat, int column) const {
    const std::uint64_t own = discs[seat] | lowest_free(column);
    std::array starts{own, own, own, own};  // of lines along a row, and up in three directions
    for (int far = 1; far < line; ++far) {
      for (int way = 0; way < 4; ++way) starts[way] &= own >> far * (way == 0 ? 1 : 6 + way);
    }
    return (starts[0] | starts[1] | starts[2] | starts[3]) != 0;
  }

  void drop(int column) {
    if (would_win(mover(), column)) result = mover() == 0 ? 1 : -1;
    discs[mover()] |= lowest_free(column);
    ++moves;
  }
};

}  // namespace connect_four
