#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "core/search/search.h"
#include "slay/search/lethal.h"
#include "slay/search/playouts.h"

namespace slay::search {

struct Effort {
  // The simulations for a decision of ordinary weight. One plays one turn in one world.
  int budget;
  double seconds = HUGE_VAL;  // Only a deployed bot has a limit, since results then do not repeat.
};

// The shared tree's problem: the plays of one turn, as far as a player can foresee them. A move is
// an action and its cost. One that ends the turn or meets chance closes the line.
struct Turn {
  static constexpr int kMaxActions = 32;

  struct State {
    const Combat& combat() const { return actions.empty() ? *root : steps[actions.size() % 2]; }

    const Combat* root;
    std::array<Combat, 2> steps;
    core::FixedList<int, kMaxActions> actions;
    std::uint64_t key;
    bool closed;
  };

  int seats() const { return 1; }
  int width() const { return 2; }
  void sample(State& state, std::uint64_t) const;
  bool acts(const State&, int) const { return true; }
  std::uint64_t key(const State& state, int) const { return state.key; }
  bool may_stop(const State& state) const { return state.closed; }
  void play(State& state, std::span<const core::search::Move> moves,
            std::span<core::search::Paid> paid);

  const Combat* root = nullptr;
  std::uint64_t root_key = 0;
  Foresight foresight;
};

// Finds the best line from one position. The tree lists promising lines and plays each in a few
// worlds, to the start of the next turn. The best of them then race in more worlds, and further.
//
//   search.start(position, critic, effort);
//   while (search.ask(questions)) {
//     network(questions);
//     search.hear(questions);
//   }
class TurnSearch {
 public:
  // The fight must not be over. What follows depends only on what a player can see of it.
  void start(const Position& position, const Critic& critic, const Effort& effort);
  // Returns false once it is done, and then has asked nothing.
  bool ask(Questions& questions);
  void hear(const Questions& questions);

  // Once it is done, has it go on to play its best lines afresh, for so many turns in so many
  // worlds.
  void measure(int turns, int worlds);
  // Those lines, best first.
  std::vector<Line> lines() const;
  const Line& best() const { return playouts_.lines[ranking_[0]]; }
  // The position with all that is hidden drawn anew.
  const Combat& root() const { return root_.combat; }

 private:
  enum class Stage { Weighing, Growing, Racing, Reporting, Done };
  struct Opening {
    core::search::Leaf leaf;
    Questions::Pairs pairs;
  };
  struct Closing {
    core::search::Leaf leaf;
    int line;
  };

  int add_line(std::vector<int> actions, float cost);
  void settle_on(std::vector<int> actions);
  void list_moves(const Combat& combat, const Questions& questions, Questions::Pairs pairs);
  void weigh(const Questions& questions);
  bool grow(Questions& questions);
  void take_cheapest_paths(int node, float cost, std::vector<int>& path, std::vector<float>& least);
  void rank();
  void pick_finalists();
  void order_round(int more_worlds);
  bool race();

  Stage stage_ = Stage::Done;
  Position root_;
  Combat won_;
  Effort effort_{};
  core::Budget clock_{0};
  core::search::Search<Turn> tree_;
  LethalFinder lethal_;
  Playouts playouts_;

  std::vector<int> survival_;
  Questions::Pairs root_pairs_{};
  Appraiser::Worth now_{}, if_won_{};
  float cost_of_nat_ = 0;
  core::search::Moves moves_;
  std::vector<Opening> openings_;
  std::vector<Closing> closings_;
  std::vector<int> line_of_node_;
  int root_node_ = 0;

  int simulations_ = 0;  // that are left
  int turns_ = 1;        // of each playout in the race
  int worlds_ = 0;       // of each line that is still in the race
  std::vector<int> ranking_;
  std::size_t racing_ = 0;  // the first so many of the ranking
};

}  // namespace slay::search
