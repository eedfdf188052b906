#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <unordered_map>
#include <vector>

#include "slay/macro/observation.h"
#include "slay/search/gauntlet.h"

namespace slay::search {

// The Ascension that the policy of slay/Run-v4 is told. At a high one it learnt beside a fighter
// that seldom won, and so it plays for the next floors. The search can afford to play for the win.
inline constexpr int kShownAscension = 0;

// One of a menu's choices, as the look-ahead saw it.
struct Prospect {
  double mean() const;

  int action;
  // In log-odds of winning the run, by world. Only differences within a decision mean anything.
  // A decision that is left to the policy has one world.
  std::vector<float> scores;
};

// A decision between fights.
struct Crossroads {
  const Run* run;
  macro::Menu menu;
  std::vector<Prospect> prospects;  // best first
};

// Looks ahead between fights. Each likely choice is made in the same imagined futures, and the
// policy finishes the room. The run's critic and the Gauntlet then judge the hero who leaves it.
// A choice of path, or one that may start a fight, is left to the policy.
class ChoiceSearch {
 public:
  struct Networks {
    Network run;     // answers for a policy of slay/Run-v4, whose values are chances of winning
    Network fights;  // may be empty
  };

  // Fills in each decision's prospects, which depend on no other decision and on nothing that a
  // player cannot see. The runs are one character's. With `all`, unlikely choices are tried too.
  void weigh(std::span<Crossroads> decisions, int budget, bool all, const Networks& networks);

 private:
  // A choice of one decision, in one world.
  struct Trial {
    Run run;
    macro::Menu menu;
    std::size_t decision;
    int shown_row, true_row;  // among the values, or `shown_row` among the scores
  };
  struct Open {
    macro::Outlooks ahead;
    std::uint64_t seed;
    std::size_t first_trial;  // world after world, each with a trial for each prospect
    bool tried;
  };

  void weigh_some(std::span<Crossroads> decisions, bool all, const Networks& networks);
  void list_prospects(Crossroads& decision, const Open& open, std::span<const float> scores,
                      bool all) const;
  void begin_trials(std::size_t index, const Crossroads& decision);
  void finish_rooms(std::span<const Crossroads> decisions, const Network& network);
  void judge(std::span<Crossroads> decisions, const Networks& networks);
  void run_gauntlet(Crossroads& decision, const Open& open, const Network& network);
  bool goes_on(Trial& trial, int action);
  int ask(const Trial& trial, const Crossroads& decision, int ascension, bool for_scores);
  int ask(const Run& run, const macro::Menu& menu, const macro::Outlooks& ahead, int ascension,
          bool for_scores);
  void forget_questions();

  int worlds_ = 0;
  std::vector<Open> open_;
  std::deque<Trial> trials_;  // of which the first `used_` count
  std::size_t used_ = 0;
  Questions questions_;
  std::unordered_map<std::uint64_t, int> asked_;  // most worlds ask the same
  Gauntlet gauntlet_;
};

}  // namespace slay::search
