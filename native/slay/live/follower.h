#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "slay/live/fight.h"
#include "slay/live/screens.h"

namespace slay::live {

// A run of the real game that a person plays. Unlike Mirror it is told no move: it works out what
// was done from the message that follows.
//
// `read` may throw Unreadable or core::Overflow. The next is valid all the same.
class Follower {
 public:
  // The act may be kUsualFinalAct.
  explicit Follower(int final_act) : final_act_(final_act) {}

  // Whether the person has something to decide. Then `run` is at that decision.
  bool read(std::string_view message);

  const Run& run() const { return run_; }
  // Between fights, whether the game offers this choice.
  bool offers(Choice choice) const { return floor_.takes(choice); }
  // What the engine lacks of the latest message.
  std::string take_notes() { return notes_.take(); }

 private:
  bool read_fight(const Json& message);
  void remember_step(const Json& state);
  void remember_keys(const Json& state);

  int final_act_;
  Run run_{};
  Notes notes_;
  RunMemory memory_;
  Floor floor_{-1};
  std::optional<Fight> fight_;

  std::vector<EncounterId> met_;  // in this act
  int act_ = 0;
  Json last_;  // the latest state that offered a choice between fights
  bool recall_offered_ = false;
};

}  // namespace slay::live
