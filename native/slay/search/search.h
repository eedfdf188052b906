#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "slay/search/network.h"
#include "slay/search/turn_search.h"

// A fair player of fights, which plans each turn with a policy's help.
namespace slay::search {

inline constexpr int kDefaultBudget = 1500;

// The line that a search chose for one fight. It is followed for as long as the fight goes as
// foreseen, so a turn that draws no card is searched once.
class Plan {
 public:
  static constexpr int kUnforeseen = -1;

  void set(const TurnSearch& done, const Position& position);
  int action_in(const Position& position) const;
  // The line from this position on, or nothing if that was not foreseen.
  std::vector<int> actions_from(const Position& position) const;

 private:
  struct Step {
    std::uint64_t key;
    int action;
  };
  std::vector<Step> steps_;
};

struct Decision {
  const Position* position;
  Plan* plan;
  int action = Plan::kUnforeseen;
};

class Planner {
 public:
  // Gives each decision a legal action, which depends on none of the others. The fights must be one
  // character's. One that is over gets the end of the turn.
  void choose(std::span<Decision> decisions, const Critic& critic, const Effort& effort,
              const Network& network);
  // The best lines, best first, each measured after so many turns. The fight must not be over.
  std::vector<Line> lines(const Position& position, int turns, const Critic& critic,
                          const Effort& effort, const Network& network);

 private:
  static constexpr std::size_t kSideBySide = 6;

  TurnSearch& search(std::size_t index);

  // They share a batch. More would fill it no better, and would not stay in the cache.
  std::array<std::unique_ptr<TurnSearch>, kSideBySide> searches_;
  Questions questions_;
};

}  // namespace slay::search
