#pragma once

#include "core/fixed_list.h"
#include "slay/run/run.h"

// The choices that slay/Run-v4 puts to a policy. Action `a` is `run.choose(menu(run)[a])`.
namespace slay::macro {

inline constexpr int kMaxCandidates = 64;
using Menu = core::FixedList<Choice, kMaxCandidates>;

// The run's choices in their own order, less repeats and those that can only do harm. A sole
// entry needs no policy. Empty in a fight and once the run is over. May throw core::Overflow.
Menu menu(const Run& run);

// Whether the run is bound for the Heart, and still lacks this key.
inline bool needs(const Run& run, Key key) {
  return run.setup.final_act == kLastAct && run.can_take(key);
}

// What a player knows of two cards of Match and Keep.
struct SeenPair {
  DeckCard card;  // the one that a match would give, or None if that is unknown or impossible
  int face_down = 0;

  bool operator==(const SeenPair&) const = default;
};
SeenPair seen_pair(const MatchBoard& board, Choice choice);

}  // namespace slay::macro
