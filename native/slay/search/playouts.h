#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "slay/search/lethal.h"
#include "slay/search/network.h"
#include "slay/search/steps.h"

namespace slay::search {

// Where one playout stopped.
struct Ending {
  static constexpr int kWorldsWithSteps = 40;

  float worth = 0;  // of that position alone
  int hp_lost = 0, turns = 0;
  Outcome outcome = Outcome::Undecided;
  bool as_planned = false;  // whether the line's own moves were all that were made
  Steps rest_of_turn;       // what the policy added to them, in the first few worlds
};

// Moves that a player can settle on at once. All but the last have one result.
struct Line {
  double mean() const;
  double score() const { return mean() - cost; }
  // In a world that it has been played in, or in any if it is exact.
  float value_in(int world) const { return values[exact ? 0 : static_cast<std::size_t>(world)]; }
  int worlds() const { return static_cast<int>(values.size()); }

  std::vector<int> actions;
  Steps then;                 // made after them, for as long as chance allows
  float cost = 0;             // for where it departs from the policy
  std::vector<float> values;  // by world
  bool exact = false;         // it wins the fight, with no luck needed
  // Sums over its worlds, of where each playout stopped.
  double hp_lost = 0;
  int wins = 0, deaths = 0;
  int waiting = 0;              // the answers and playouts that `values` still lacks
  std::vector<Ending> endings;  // by world, for the advisor
};

// Plays lines in the same numbered worlds, so that luck cancels between them. After a line the
// policy plays on until a turn starts, and there the critic judges.
class Playouts {
 public:
  void start(const Position& root, const Critic& critic, std::uint64_t seed);
  const Appraiser& appraiser() const { return appraiser_; }

  // Forgets the lines' worlds. From then on the policy plays until so many turns have started. The
  // critic judges at each, and leaves `later` of the weight that remains to the next.
  void deepen(int turns, float later);
  // A playout gains this for each of the first few decisions that its line leaves in the turn.
  void pay_for_decisions(float each) { pay_ = each; }
  // From then on it keeps the lines' endings, and where the policy dies of a mistake that the rules
  // show how to avoid, has it avoid that.
  void play_for_advice() { advising_ = true; }
  // Has the line played until it has so many worlds.
  void order(int line, int worlds);
  bool busy() const { return !orders_.empty() || !running_.empty() || !asked_.empty(); }
  // Of the playouts that have ended, with their lines' own.
  float mean_moves() const {
    return static_cast<float>(moves_) / static_cast<float>(std::max<std::int64_t>(ended_, 1));
  }
  std::int64_t moves() const { return moves_; }
  void ask(Questions& questions);
  void hear(const Questions& questions);

  std::vector<Line> lines;

 private:
  struct Order {
    int line, world, end;
  };
  struct Playout {
    int line, world, moves, paid;
    bool broken;   // it has reached a cap, or overflowed
    int turn;      // the latest that was judged, or the root's
    float weight;  // that is left for its judgements
    Questions::Pairs pairs;
    Combat combat;
    bool can_go_back;
    Combat last_seen;  // as chance last left it
  };
  struct AskedValue {
    int line, world, row;
    float weight;
    bool is_last;
  };

  int replay(const Line& line);
  void begin(const Order& order, int last_action, Questions& questions);
  void play(Playout& playout, int action) const;
  void play_policy(Playout& playout, int action);
  void avoid_death(Playout& playout);
  void carry_on(std::unique_ptr<Playout> playout, Questions& questions);
  void judge(Playout& playout, float weight, bool is_last, Questions& questions);
  void finish(Playout& playout);

  const Position* root_ = nullptr;
  Appraiser appraiser_;
  std::uint64_t seed_ = 0;
  int turns_ = 1;
  float later_ = 1, pay_ = 0;
  bool advising_ = false;
  LethalFinder lethal_;
  std::int64_t moves_ = 0, ended_ = 0;
  Combat before_;  // the last action of the line that is being played
  std::deque<Order> orders_;
  std::vector<std::unique_ptr<Playout>> running_, moved_, spare_;
  std::vector<AskedValue> asked_;
};

}  // namespace slay::search
