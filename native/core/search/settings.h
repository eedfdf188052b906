#pragma once

#include <cstddef>
#include <limits>

namespace core::search {

// How the seats other than the searcher's choose: by their own statistics, or by their priors.
enum class Rivals { Search, Sample, Greedy };

// What a node passes back: the simulation's own return, or its value under the improved policy.
enum class Backup { Mean, Best };

// docs/search.md describes these, and envs/search/settings.py checks them.
struct Settings {
  int considered = 16;  // the moves that halving starts with
  float noise = 0;      // the scale of the Gumbel noise on their logits
  float value_scale = 0.1f;
  // Values weigh as if the most visited move had this many more visits: c_visit in the paper.
  float visit_offset = 50;
  // The gap between a bad return and a good one. With 0, it is the widest that the search has met.
  float spread = 0;
  float exploration = 1.25f;
  float even_share = 0;  // of a searching seat's priors, which is spread over all its moves
  float discount = 1;
  // A solved return this high is a win, and nothing better is looked for.
  float ceiling = std::numeric_limits<float>::infinity();
  bool zero_sum = false;
  Backup backup = Backup::Mean;
  Rivals rivals = Rivals::Search;
  int depth = 1;  // the searcher's own moves that a simulation plays, at least
  int max_depth = 256;
  int walks = 1;  // the simulations that may wait for an answer at once
  int max_moves = 64;
  bool keep = false;
  // A tree's bytes, during a search and between two.
  std::size_t memory = std::size_t{256} << 20, kept_memory = std::size_t{1} << 20;
};

}  // namespace core::search
