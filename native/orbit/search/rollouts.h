// What an action leads to, if a model plays every seat for some turns after it.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "core/search/budget.h"
#include "orbit/env/agents.h"
#include "orbit/search/adviser.h"

namespace orbit::search {

// Who plays a seat in a rollout: an `env::Agent`, or the policy.
inline constexpr int kPolicy = -1;

struct Rollout {
  int depth;  // Turns played, the first included.
  int own_model;
  int opponent_model;
  float hesitation;  // The chance that a model's launch is put off.
  float learned;     // The critic's share in a position's value.
};

// A position that a player can see, and what it may do there.
struct Root {
  const State& state;
  const env::Outlook& outlook;
  const env::Choices& choices;
  int seat;
};

// From -1 to 1: how far a seat is ahead, counting what its planets have yet to produce.
float standing_value(const State& state, const env::Outlook& outlook, int seat);

class Rollouts {
 public:
  Rollouts(const Root& root, const Rollout& settings, Adviser& adviser, const core::Budget& budget)
      : root_(root), settings_(settings), adviser_(adviser), clock_(budget) {}

  // Writes each action's value. The models hesitate in all samples but 0, and on the same planets
  // and turns whatever the action. Returns how many it wrote before the time ran out.
  std::size_t play(std::span<const env::Action> actions, int sample, std::span<double> values);

 private:
  struct Line {
    State state;
    env::Outlook outlook;
    std::array<env::Choices, kMaxSeats> choices;
    std::array<Launches, kMaxSeats> moves;
  };
  using Lines = std::span<const std::unique_ptr<Line>>;

  int model(int seat) const {
    return seat == root_.seat ? settings_.own_model : settings_.opponent_model;
  }
  bool play_together(std::span<const env::Action> actions, int sample, std::span<double> values);
  void choose(Lines lines, bool first_turn);
  void hesitate(Line& line, int sample, bool first_turn) const;
  void judge(Lines lines, std::span<double> values);

  const Root root_;
  const Rollout settings_;
  Adviser& adviser_;
  const core::Budget clock_;  // Nothing is taken from this copy, so only time spends it.
  std::vector<std::unique_ptr<Line>> lines_;
  PythonRandom random_{0};
};

}  // namespace orbit::search
