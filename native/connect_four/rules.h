// Connect Four: two seats drop discs into columns, and the first to make a line wins.
#pragma once

#include <array>
#include <cstdint>

namespace connect_four {

inline constexpr int kRows = 6;
inline constexpr int kColumns = 7;
inline constexpr int kNobody = -1;

struct Board {
  int line = 4;  // the discs in a row that win
  int moves = 0;
  int winner = kNobody;
  std::array<int, kColumns> heights{};
  std::array<std::array<std::uint8_t, kColumns>, kRows> owners{};  // row 0 is the bottom

  int mover() const { return moves % 2; }
  bool over() const { return winner != kNobody || moves == kRows * kColumns; }
  bool open(int column) const { return heights[column] < kRows; }

  bool holds(int seat, int row, int column) const {
    const bool filled = column >= 0 && column < kColumns && row >= 0 && row < heights[column];
    return filled && owners[row][column] == seat;
  }

  bool would_win(int seat, int column) const {
    const auto run = [&](int up, int right) {
      int away = 1;
      while (holds(seat, heights[column] + away * up, column + away * right)) ++away;
      return away - 1;
    };
    const auto lines_up = [&](int up, int right) {
      return run(up, right) + 1 + run(-up, -right) >= line;
    };
    return lines_up(0, 1) || lines_up(1, 0) || lines_up(1, 1) || lines_up(1, -1);
  }

  void drop(int column) {
    if (would_win(mover(), column)) winner = mover();
    owners[heights[column]++][column] = static_cast<std::uint8_t>(mover());
    ++moves;
  }
};

}  // namespace connect_four
