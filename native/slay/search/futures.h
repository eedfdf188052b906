#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "slay/macro/observation.h"
#include "slay/search/choices.h"
#include "slay/search/search.h"

// Whole fights and acts, played in bulk. The runs of one call are one character's.
namespace slay::search {

// These two stack the deck for the fight that may follow, so that decks which differ by a card draw
// the rest alike, and luck cancels between them. An overflow is a loss.
void choose_in_step(Run& run, Choice choice);
// The run must be in a fight. It starts again, with all its luck from `seed`.
void restart_fight(Run& run, std::uint64_t seed);

class Futures {
 public:
  static constexpr int kHeuristic = -1, kPolicy = 0;

  // Plays each fight to its end. `agent` is one of the above, or the search's budget. A fight that
  // reaches a cap is lost.
  void fight(std::span<Run* const> runs, int agent, const Network& network);

  // The policies play each run to its first choice after `last_act`, or its end. In fights the hero
  // has `toughness` times the HP, with which the policy does about as well as the search.
  void play_on(std::span<Run> runs, int last_act, float toughness,
               const ChoiceSearch::Networks& networks);

  // Counts what has been played, in moves of the fight policy or what takes as long.
  std::int64_t work = 0;

 private:
  struct Walker {
    Run* run;
    macro::Menu menu;
    macro::Outlooks ahead;
    int ahead_of_act = 0, choices = 0;
  };

  void choose_moves(std::span<Position* const> fights, int agent, const Network& network);
  void fight_toughened(std::span<Walker* const> walkers, float toughness, const Network& network);
  void choose(std::span<Walker* const> walkers, const Network& network);

  std::vector<Position> positions_;
  std::vector<Plan> plans_;
  std::vector<int> actions_;
  Planner planner_;
  Questions questions_;
};

}  // namespace slay::search
