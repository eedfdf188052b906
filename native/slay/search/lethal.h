#pragma once

#include <cstdint>
#include <unordered_set>
#include <vector>

#include "slay/search/position.h"

namespace slay::search {

// Looks for a sure win in this turn, and for a way to live through it, by the rules alone. They are
// far cheaper than the network, and so can try what the policy would never think of.
class LethalFinder {
 public:
  // Actions, or none. Each uses potions only if it has to.
  struct Found {
    std::vector<int> win;       // the one that keeps most
    std::vector<int> survival;  // likewise, if ending the turn at once would be death
  };

  // It tries so many moves without potions, and as many with them.
  Found find(const Combat& root, int moves);

 private:
  void explore(int depth);
  int hp_after_turn(const Combat& combat);

  Foresight foresight_;
  std::vector<Combat> stack_;
  std::unordered_set<std::uint64_t> seen_;
  std::vector<int> path_;
  Found found_;
  bool with_potions_ = false, seeks_survival_ = false;
  float most_kept_ = 0;
  int most_hp_ = 0, left_ = 0;
};

}  // namespace slay::search
