#pragma once

#include "slay/run/run.h"

namespace slay::search {

// What a fight's end is worth to the run, in HP.
class Stakes {
 public:
  explicit Stakes(const Run& run);

  // A fight that is still undecided counts as lost.
  double worth(const Combat& end) const;

 private:
  double hp_ = 1;       // the share of HP that carries over
  double lasting_ = 1;  // 0 if the run ends with this fight
  double escape_;       // what running away gives up
  double had_;          // the max HP and gold that the hero has now
  int monster_hp_;
};

}  // namespace slay::search
