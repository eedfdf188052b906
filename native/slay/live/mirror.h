#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "slay/live/fight.h"
#include "slay/live/screens.h"
#include "slay/macro/menu.h"
#include "slay/search/choices.h"
#include "slay/search/search.h"

namespace slay::live {

// A run of the real game, rebuilt from each message that CommunicationMod sends. A decision is put
// as training puts it: in a fight as slay/Combat-v2 does, and otherwise as slay/Run-v4 does.
//
// Any call may throw Unreadable or core::Overflow. The next `read` is valid all the same.
class Mirror {
 public:
  enum class Need { Command, FightAction, MacroAction };

  // With the last act, the bot goes for the keys and the Heart.
  explicit Mirror(int final_act = 3) : final_act_(final_act) {}

  // For a message from inside a run that is not over.
  Need read(std::string_view message);

  // These are for the decision that `read` has asked for.
  std::vector<std::int16_t> observation() const;
  std::vector<int> legal_actions() const;
  int heuristic_action() const;
  int search_action(const search::Critic& critic, const search::Effort& effort,
                    const search::Network& network);
  int look_ahead_action(int budget, const search::ChoiceSearch::Networks& networks);
  void act(int action);

  // What to send, after Need::Command or `act`.
  const std::string& command() const { return command_; }
  std::string take_notes() { return notes_.take(); }
  const Run& run() const { return run_; }

 private:
  std::optional<std::string> read_fight(const Json& message);
  std::optional<std::string> read_between_fights(const Json& message);
  bool fighting() const;

  int final_act_;
  Need need_ = Need::Command;
  std::string command_;
  Run run_{};
  macro::Menu menu_{};  // less what the game does not offer

  Notes notes_;
  RunMemory memory_;
  Floor floor_{-1};
  std::optional<Fight> fight_;
  search::Planner planner_;
  search::Plan plan_;
  search::ChoiceSearch choices_;
};

}  // namespace slay::live
