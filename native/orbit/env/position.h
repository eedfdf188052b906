// A game of the env, with what has been worked out about its position.
//
// An Outlook for each game of a batch would outgrow the caches, so each thread has one, and a game
// borrows it. All that is asked of a Position has the same answer in any order and on any thread.
#pragma once

#include <array>
#include <cstdint>

#include "orbit/env/choices.h"

namespace orbit::env {

class Position {
 public:
  // Call it before a new game's first look.
  void forget() { memory_.is_blank = true; }
  // Call it after each change to `game`.
  void look();
  // Skips the unused room, and keeps no trace of which seats the heuristic plays.
  void copy_from(const Position& other);
  // Becomes a position that an Outlook has just looked at with this memory.
  void take(const State& state, const Memory& memory);

  // It is good until this thread next asks anything of another Position.
  const Outlook& outlook() const;
  const Standings& standings() const { return standings_; }
  const Choices& choices(int seat) const;
  Action heuristic_action(int seat) const;
  Launches launches(int seat, const Action& action) const;

 private:
  struct Seat {
    bool has_choices = false, has_plan = false;
    // Whether the heuristic has been asked for this position, and so will be for the next.
    bool is_scripted = false;
    Action plan{};
    Launches planned{};
    Choices choices{};
  };

  void plan(int seat) const;

  std::uint64_t look_ = 0;  // Tells this look from every other.
  Standings standings_{};
  Memory memory_;
  mutable std::array<Seat, kMaxSeats> seats_;

 public:
  Layout layout = Layout::Shortlist;  // Set it before a look.
  State game;
};

}  // namespace orbit::env
