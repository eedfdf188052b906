#pragma once

#include <algorithm>
#include <bit>

#include "connect_four/rules.h"
#include "core/action_space.h"
#include "core/game.h"

namespace connect_four {

struct Game {
  using State = Board;
  using Space = core::ActionSpace<core::Component{kColumns}>;
  using Feature = std::uint8_t;
  struct Options {
    int line = 4;
  };

  static constexpr int kSeats = 2;
  static constexpr int kFeatures = kSeats * kRows * kColumns;
  static constexpr int kDecisionCap = kRows * kColumns;
  static constexpr bool kDeterministic = true;
  static constexpr std::array kTerms{"win"};
  static constexpr std::array kStats{"discs"};
  static constexpr std::array kAgents{"heuristic"};

  static void start(Board& board, const Options& options, std::uint64_t) { board = {options.line}; }
  static bool acts(const Board& board, int seat) { return board.mover() == seat; }
  static bool episode_over(const Board& board) { return board.over(); }
  static Board resample(const Board& board, int, std::uint64_t) { return board; }
  static auto key(const Board& at, int) { return at.discs[0] ^ core::Random(at.discs[1]).next(); }

  static void legal(const Board& board, int, Space::Mask& mask) {
    for (int column = 0; column < kColumns; ++column) {
      if (board.open(column)) mask.allow(column);
    }
  }

  static void apply(Board& board, const core::Actions<Game>& actions) {
    board.drop(actions[board.mover()][0]);
  }

  // The seat's own discs and then the other's, each from the top row down.
  static int observe(const Board& board, int seat, Feature* features) {
    for (const int side : {0, 1}) {
      for (std::uint64_t left = board.discs[seat ^ side]; left != 0; left &= left - 1) {
        const int bit = std::countr_zero(left);
        features[((side + 1) * kRows - 1 - bit / 8) * kColumns + bit % 8] = 1;
      }
    }
    return 0;
  }

  static int outcome(const Board& at, int seat) { return seat == 0 ? at.result : -at.result; }
  static auto totals(const Board& at, int seat) { return std::array{1.0f * outcome(at, seat)}; }
  static auto stats(const Board& at) { return std::array{1.0f * at.moves}; }

  // The heuristic wins if it can, blocks if it must, and otherwise plays near the centre.
  static Space::Action choose(const Board& board, int seat, int) {
    constexpr std::array<std::uint16_t, kColumns> kCentreFirst{3, 2, 4, 1, 5, 0, 6};
    const auto urgency = [&](int column) {
      if (!board.open(column)) return -1;
      return board.would_win(seat, column) ? 2 : board.would_win(1 - seat, column) ? 1 : 0;
    };
    return {std::ranges::max(kCentreFirst, {}, urgency)};
  }
};

}  // namespace connect_four
