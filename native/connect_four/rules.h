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
  std::array<std::array<std::uint8_t, kRows * kColumns>, 2> discs{};  // by seat, top row first

  static int cell(int row, int column) { return (kRows - 1 - row) * kColumns + column; }
  int mover() const { return moves % 2; }
  bool over() const { return winner != kNobody || moves == kRows * kColumns; }
  bool open(int column) const { return heights[column] < kRows; }

  bool holds(int seat, int row, int column) const {
    const bool filled = column >= 0 && column < kColumns && row >= 0 && row < heights[column];
    return filled && discs[seat][cell(row, column)];
  }

  bool would_win(int seat, int column) const {
    const auto lines_up = [&](int up, int right) {
      int ahead = 1, behind = 1;
      while (holds(seat, heights[column] + ahead * up, column + ahead * right)) ++ahead;
      while (holds(seat, heights[column] - behind * up, column - behind * right)) ++behind;
      return ahead + behind - 1 >= line;
    };
    return lines_up(0, 1) || lines_up(1, 0) || lines_up(1, 1) || lines_up(1, -1);
  }

  void drop(int column) {
    if (would_win(mover(), column)) winner = mover();
    discs[mover()][cell(heights[column]++, column)] = 1;
    ++moves;
  }
};

}  // namespace connect_four
