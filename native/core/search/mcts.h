#pragma once

#include <array>
#include <cmath>
#include <concepts>
#include <limits>
#include <optional>
#include <vector>

#include "core/search/budget.h"
#include "core/seeds.h"

namespace core {

inline constexpr int kNoMover = -1;

// What tree search needs of a position. It never sees the true state, only samples of it.
template <class P>
concept SearchProblem = requires(P& problem, typename P::State& state, const typename P::Move& move,
                                 std::vector<typename P::Move>& moves, Random& random) {
  requires std::equality_comparable<typename P::Move>;
  // A state that fits all that the searching seat has seen.
  { problem.sample(random) } -> std::same_as<typename P::State>;
  // The seat that moves, or kNoMover where the tree ends.
  { problem.mover(state) } -> std::same_as<int>;
  // Adds the moves worth trying to an empty list, the likeliest first. A move must mean the
  // same in every sample: a card, say, and not its place in the hand.
  problem.moves(state, moves);
  problem.play(state, move);
  // Each seat's value, from about 0 to 1. It may play the state on.
  { problem.evaluate(state, random) } -> std::same_as<std::array<float, P::kSeats>>;
};

// Information-set UCT (Cowling, Powley and Whitehouse, 2012). A node stands for a line of moves,
// and each simulation walks the tree in a fresh sample.
template <SearchProblem P>
class Mcts {
 public:
  using Move = typename P::Move;

  explicit Mcts(float exploration) : exploration_(exploration) {}

  // The most tried move, or nothing if no simulation found one.
  std::optional<Move> best(P& problem, Budget& budget, Random& random) {
    nodes_.assign(1, Node{});
    while (budget.take()) simulate(problem, random);
    const Node* most = nullptr;
    for (int child = nodes_[kRoot].child; child != kNone; child = nodes_[child].sibling) {
      const Node& node = nodes_[child];
      // The newest child is first, so a tie goes to the move that was listed earlier.
      if (most == nullptr || node.visits > most->visits ||
          (node.visits == most->visits && node.total >= most->total)) {
        most = &node;
      }
    }
    return most != nullptr ? std::optional(most->move) : std::nullopt;
  }

 private:
  static constexpr int kRoot = 0;
  static constexpr int kNone = -1;

  struct Node {
    Move move{};
    int seat = 0;
    int child = kNone;
    int sibling = kNone;
    int visits = 0;
    // The visits to its parent in which the move was on offer.
    int offers = 0;
    double total = 0;
  };

  void simulate(P& problem, Random& random) {
    typename P::State state = problem.sample(random);
    path_.clear();
    for (int at = kRoot, seat; (seat = problem.mover(state)) != kNoMover;) {
      moves_.clear();
      problem.moves(state, moves_);
      if (moves_.empty()) break;
      at = descend(at, seat);
      path_.push_back(at);
      problem.play(state, nodes_[at].move);
      if (nodes_[at].visits == 0) break;
    }
    const auto values = problem.evaluate(state, random);
    for (const int at : path_) {
      ++nodes_[at].visits;
      nodes_[at].total += values[nodes_[at].seat];
    }
  }

  // A new child for the first move not yet tried, or else the child with the highest bound.
  int descend(int parent, int seat) {
    const Move* untried = nullptr;
    int chosen = kNone;
    double highest = -std::numeric_limits<double>::infinity();
    for (const Move& move : moves_) {
      const int child = find(parent, seat, move);
      if (child == kNone) {
        if (untried == nullptr) untried = &move;
        continue;
      }
      Node& node = nodes_[child];
      const double doubt = std::sqrt(std::log(++node.offers) / node.visits);
      const double bound = node.total / node.visits + exploration_ * doubt;
      if (chosen == kNone || bound > highest) {
        chosen = child;
        highest = bound;
      }
    }
    if (untried == nullptr) return chosen;
    nodes_.push_back({*untried, seat, kNone, nodes_[parent].child, 0, 1, 0});
    return nodes_[parent].child = static_cast<int>(nodes_.size()) - 1;
  }

  int find(int parent, int seat, const Move& move) const {
    int child = nodes_[parent].child;
    while (child != kNone && !(nodes_[child].seat == seat && nodes_[child].move == move)) {
      child = nodes_[child].sibling;
    }
    return child;
  }

  float exploration_;
  std::vector<Node> nodes_;
  std::vector<int> path_;
  std::vector<Move> moves_;
};

}  // namespace core
