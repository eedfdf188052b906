#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "core/search/moves.h"
#include "core/search/settings.h"

namespace core::search {

inline constexpr int kNone = -1;
inline constexpr float kNoValue = std::numeric_limits<float>::quiet_NaN();

// A move of a node. Its total is of the returns from that move on, for the seat that makes it, so
// it holds whatever path led to the node.
struct Edge {
  double total = 0;
  float prior = 0;
  int visits = 0;
  unsigned pending : 30 = 0;  // the simulations that have taken it, and not yet ended
  unsigned solved : 1 = 0;    // whether its mean is exact
  unsigned lost : 1 = 0;      // whether it is, and the other seat wins
  int next = kNone;           // the most visited node that it has led to

  double mean() const { return total / visits; }
};

// One seat's decision, in all the positions that look the same to that seat.
struct Node {
  std::uint64_t key = 0;
  double total = 0;  // this and the next two are the sums of its edges'
  int visits = 0;
  int pending = 0;
  float value = kNoValue;  // the first estimate, or the exact value once it is solved
  int seat = 0;
  int first_edge = 0;
  int edge_count = kNone;
  bool reached = true;  // by this search
  bool solved = false;

  bool expanded() const { return edge_count != kNone; }
  // A NaN if nothing is known.
  double mean() const {
    if (solved) return value;
    return std::isnan(value) ? total / visits : (value + total) / (visits + 1);
  }
  double mean_or_zero() const { return std::isnan(value) && visits == 0 ? 0 : mean(); }
};

// The nodes of one seat's search, found by key, and the rules that choose among their moves. It
// knows no game.
class Tree {
 public:
  // Starts a search, and returns its root. All is forgotten unless the root is known and `keep`.
  int start(std::uint64_t key, int seat, int width, bool keep);
  void clear();

  // The node of this key. A new one is the last, and has to be expanded. `likely` is tried first.
  int find_or_add(std::uint64_t key, int seat, int likely);
  void expand(int index, const Moves& moves, float value, float even_share);

  int size() const { return static_cast<int>(nodes_.size()); }
  Node& node(int index) { return nodes_[static_cast<std::size_t>(index)]; }
  const Node& node(int index) const { return nodes_[static_cast<std::size_t>(index)]; }
  Edge& edge(int index) { return edges_[static_cast<std::size_t>(index)]; }
  const Edge& edge(int index) const { return edges_[static_cast<std::size_t>(index)]; }
  std::span<const Edge> edges(const Node& of) const {
    return {edges_.data() + of.first_edge, static_cast<std::size_t>(of.edge_count)};
  }
  Move move(int of_edge) const {
    return {numbers_.data() + static_cast<std::size_t>(of_edge) * width_, width_};
  }

  // Each of these returns a place among the node's edges.
  int highest_bound(const Node& at, const Settings& settings) const;
  int likeliest(const Node& at) const;
  int best_solved(const Node& at) const;
  int most_visited(const Node& at) const;
  int draw_from_prior(const Node& at, double chance) const;
  int draw_from_improved(const Node& at, const Settings& settings, double chance);

  // Each move's mean return or, if it has none, the node's as the others suggest it.
  void completed_values(const Node& at, std::vector<double>& values) const;
  // The logits of the policy that those values improve (Danihelka and others, 2022).
  void improved_logits(const Node& at, const Settings& settings, std::vector<double>& logits) const;

  double improved_value(const Node& at, const Settings& settings);

  // How far a move's return can be relied on: as one sample, as the latest word, or as exact.
  enum class Return { Sample, Latest, Exact };
  void record(int at, int taken, double result, Return kind, const Settings& settings);

  std::size_t bytes() const { return bytes_of(nodes_.size(), edges_.size(), width_); }
  static std::size_t bytes_of(std::size_t nodes, std::size_t edges, std::size_t width);
  // Keeps the root and the most visited of the nodes that this search has reached, within `limit`
  // bytes, and returns the root's new index. No simulation may be under way.
  int prune(int root, std::size_t limit);

 private:
  int& place_of(std::uint64_t key);
  void index_nodes();
  void widen(double mean);
  void try_to_solve(Node& at, const Settings& settings);

  std::size_t width_ = 1;
  std::vector<Node> nodes_;
  std::vector<Edge> edges_;
  std::vector<std::int32_t> numbers_;  // each edge's move
  std::vector<int> table_;             // open addressing, at most half full
  double lowest_ = 0, highest_ = 0;    // of the edges' means
  std::vector<double> weights_, values_;
};

void softmax(std::vector<double>& logits);

}  // namespace core::search
