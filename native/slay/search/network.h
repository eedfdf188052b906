#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "slay/env/combat_game.h"
#include "slay/search/position.h"
#include "slay/tower/fight_tower.h"

// How a search asks a policy about its leaves.
namespace slay::search {

class Questions;
// Writes the answers. It may throw. If it is empty, the heuristic stands in for it.
using Network = std::function<void(Questions&)>;

// One batch, for any number of searches of one character.
class Questions {
 public:
  // Where a position's legal actions are in `actions` and `scores`.
  struct Pairs {
    int first, count;
  };

  Pairs ask_scores(const Combat& combat, const Position& root);
  int ask_value(const Combat& combat, const Position& root);  // returns its place in `values`
  // From bytes that hold the scores and then the values. Returns false if they are not so many.
  bool take_answers(const void* bytes, std::size_t size);
  // Throws std::invalid_argument for an answer that is not finite.
  void answer_with(const Network& network);
  bool empty() const { return scores.empty() && values.empty(); }
  void clear();

  // For a bot that cannot run a network: each question is answered as it is asked, by the
  // heuristic.
  bool by_rules = false;
  // Observations, row after row.
  std::vector<env::Feature> to_score, to_value;
  // Each legal action of each row of `to_score`.
  std::vector<std::int64_t> rows, actions;
  // The answers, by pair and by row of `to_value`. They have their sizes already.
  std::vector<float> scores, values;
};

// What a fight that has ended is worth, by rules of thumb.
float rough_worth(const Combat& ended);

// The tower must outlive it. Throws std::invalid_argument if the tower is another character's.
Network network_of(tower::FightTower& tower, Character character);

// What a critic's values mean. The search's unit is the gap between dying and winning at full HP.
struct Critic {
  using Weights = std::array<float, env::CombatGame::kTerms.size()>;

  // Those of the fight's reward, whose sum from here on the critic predicts. With none, it predicts
  // what the hero will be worth to the run after the fight: see slay/env/worth.h.
  std::optional<Weights> weights;
};

// The worth of a position that follows from a root: a part that is known, and the critic's.
class Appraiser {
 public:
  static constexpr int kNoRow = -1;
  struct Worth {
    float known;
    int row;  // among the values, or kNoRow
  };

  Appraiser() = default;
  Appraiser(const Critic& critic, const Position& root);

  Worth ask(Combat& combat, Questions& questions) const;
  // Of a fight that has reached a cap or overflowed.
  float of_lost() const;

 private:
  float counted(const Combat& combat) const;

  Critic critic_;
  const Position* root_ = nullptr;
  int monster_hp_ = 1;  // at the fight's start
  float at_root_ = 0;
};

}  // namespace slay::search
