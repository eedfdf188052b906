#pragma once

#include <vector>

#include "core/search/tree.h"

namespace core::search {

// Which move each simulation starts with: the best few by their logits and Gumbel noise, halved
// after each round (Danihelka and others, 2022). In a round, all meet the same sample numbers. A
// sample is drawn from its number, so luck cancels between them.
class Root {
 public:
  struct Trial {
    int place;  // among the root's edges
    int sample;
  };

  void start(const Tree& tree, int root, const Settings& settings, int simulations, Random& random);

  bool round_over() const { return issued_ == trials_; }
  Trial peek() const;
  void pass() { ++issued_; }
  // Once a round's simulations have ended, or one of its moves is known to lose. That one gives its
  // place to a move that had been dropped. Returns false if there is to be no other round.
  bool halve(const Tree& tree, int root, const Settings& settings, int simulations);
  int best(const Tree& tree, int root, const Settings& settings);

 private:
  void rank(const Tree& tree, int root, const Settings& settings);
  void admit_all(const Tree& tree, int root);
  void plan(int most, int simulations);

  std::vector<int> living_;
  std::vector<double> noises_, scores_;
  int first_sample_ = 0, issued_ = 0, trials_ = 0;
};

// What a search found. The lists are by place among the root's moves.
struct Result {
  struct Ply {
    int seat;
    int edge;
  };

  int best = 0;
  double value = 0;  // under the improved policy
  std::vector<double> values, policy;
  // The best move, and the favoured ones after it. Of moves made at once, it has the searcher's.
  std::vector<Ply> line;

  void read(const Tree& tree, int root, const Settings& settings, int chosen);
};

inline constexpr int kMaxLine = 32;

}  // namespace core::search
