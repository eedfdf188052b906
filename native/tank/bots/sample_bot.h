#pragma once

#include <cstdint>

#include "core/fixed_list.h"
#include "tank/bots/scripts.h"

namespace tank {

// Runs a script as the official Python API runs a bot: a command blocks its routine, and an event
// starts a routine of its own, unless one as urgent is under way. The event then waits its turn.
class SampleBot {
 public:
  // `sample` indexes kSampleNames. `seed` and `id` pick the corner of `corners`.
  void begin(int sample, const Setup& setup, std::uint64_t seed, int id);
  // Call it for every tick.
  Intent answer(const Tick& tick);

 private:
  // Events are taken up both before a routine's intent is sent and after the next tick.
  enum class Stage : std::uint8_t { Commanding, BeforeSending, AfterTick };

  struct Task {
    Cue cue;
    int step = 0;
    int heard_until = 0;  // the last turn whose events may interrupt it at this stage
    Stage stage = Stage::Commanding;
    Wait wait = Wait::Nothing;
  };

  void queue(const Tick& tick);
  void enter(Task& task, Stage stage);
  bool interrupt(const Task& task);
  bool satisfied(Wait wait) const;
  Routine routine(Trigger trigger) const { return kScripts[sample_][static_cast<int>(trigger)]; }

  int sample_ = 0;
  int turn_ = 0;
  Cockpit cockpit_;
  core::FixedList<Task, std::tuple_size_v<Script>> tasks_;
  core::FixedList<Cue, 32> waiting_;  // oldest first, and within a turn the most urgent
};

}  // namespace tank
