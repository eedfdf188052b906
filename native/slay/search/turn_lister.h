#pragma once

#include <array>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "slay/search/position.h"
#include "slay/search/steps.h"

namespace slay::search {

// Lists the ways to play a turn by the rules alone, breadth first, with one line for each position
// that can be reached. A line ends the turn or the fight, or stops at a move that chance decides.
// Beyond such a move it looks only for plays that win, or get through a deadly turn, whatever
// the luck.
class TurnLister {
 public:
  struct Listing {
    std::vector<Steps> lines;
    bool whole;  // false if there were too many, and it kept to the promising ones
  };

  // `root` must have had its hidden parts drawn anew. It tries about so many `moves` at most.
  Listing list(const Combat& root, int moves);

 private:
  static constexpr int kWorlds = 6, kRoot = -1;
  using Worlds = std::array<Combat, kWorlds>;

  struct Node {
    int parent;
    Step step;
    bool lucky;             // whether chance has had a say in it
    float attack, defence;  // two guesses at how promising it is
  };
  // The steps to a node, and then perhaps the end of the turn.
  struct End {
    int node;
    bool ends_turn;
    float worth;
  };

  void search_level(std::vector<int>& level, int moves);
  int replay(int node);
  void expand(int node);
  void try_move(int parent, int worlds, const Step& step);
  bool play_in(std::span<Combat> worlds, const Step& step);
  float close_turn(int node, int worlds);
  void add_lines(std::vector<End>& ends, bool must_win, std::vector<Steps>& lines);
  bool holds_everywhere(const Steps& steps, bool must_win);
  Steps steps_to(End end) const;

  const Combat* root_ = nullptr;
  Worlds before_, after_;
  Combat spare_;
  std::vector<Node> nodes_;
  std::array<std::vector<int>, 2> next_;  // by `lucky`
  std::unordered_set<std::uint64_t> seen_;
  std::vector<End> wins_, escapes_, others_;
  bool faces_death_ = false, whole_ = true;
  int left_ = 0;
};

}  // namespace slay::search
