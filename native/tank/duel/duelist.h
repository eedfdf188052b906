#pragma once

#include "core/action_space.h"
#include "tank/duel/aims.h"
#include "tank/duel/moves.h"

namespace tank {

// A seat of tank/Duel-v1: it says when a decision is due, and carries each out turn by turn. The
// env, `expert` and the live bot all use it.
class Duelist {
 public:
  static constexpr int kTurnsPerStep = 8;
  // 0 holds fire.
  static constexpr std::array kPowers{0.0, 0.1, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0};
  using Space = core::ActionSpace<core::Component{kMoves}, core::Component{kAims},
                                  core::Component{kPowers.size()}>;
  // If both are due, the move comes first.
  enum class Decision { Move, Shot, None };
  static constexpr std::array kDecisionNames{"move", "shot"};

  // A move lasts, and fire is held, for at most `turns_per_step` turns.
  void begin_battle(int turns_per_step);
  void begin_round(const Setup& setup);
  // Call it for every tick, with the same pages.
  void see(const Tick& tick, Pages pages);

  Decision due() const {
    return move_due_ ? Decision::Move : shot_due_ ? Decision::Shot : Decision::None;
  }
  // The parts that are not being decided are 0.
  void allow_legal(Space::Mask& mask) const;
  void order(const Space::Action& action);
  // Nothing is due for so many turns, while something else steers the bot.
  void stand_by(int turns);
  // Call it once a turn, when nothing is due.
  Intent intent();
  // Becomes the enemy, with a move due now or after the next turn: see Scout::change_sides.
  void change_sides(const Tracker& tracker, bool decides, core::Random& random);

  const Scout& scout() const { return scout_; }
  int round() const { return round_; }  // from 1
  Point refuge() const { return course_.end(scout_); }
  // What a shot would be aimed at, while one is due.
  Point aim_of(const Space::Action& action) const;

 private:
  // Tells the next waves apart from those of the last move.
  int threat_key() const;

  int turns_per_step_ = kTurnsPerStep;
  int round_ = 0;
  bool move_due_ = false, shot_due_ = false;
  int next_move_on_ = 0, next_shot_on_ = 0, wakes_on_ = 0;
  int surfed_ = 0;
  Course course_;
  Point aim_{};
  double power_ = 0;  // of the shot that is ordered
  bool lined_up_ = false;
  Scout scout_;
};

}  // namespace tank
