#include "tank/bots/sample_bot.h"

#include <algorithm>

#include "core/seeds.h"

namespace tank {
namespace {

// The API forgets an event that has waited for more turns than this.
constexpr int kLongestWait = 2;

}  // namespace

void SampleBot::begin(int sample, const Setup& setup, std::uint64_t seed, int id) {
  sample_ = sample;
  cockpit_ = {};
  cockpit_.arena_side = std::max(setup.width, setup.height);
  cockpit_.corner = 90 * core::Random(core::Random(~seed).next() + id).below(4);
  waiting_.clear();
  tasks_.clear();
  tasks_.push({});
}

Intent SampleBot::answer(const Tick& tick) {
  turn_ = tick.turn;
  cockpit_.follow(tick);
  queue(tick);
  if (tasks_.back().stage == Stage::BeforeSending) enter(tasks_.back(), Stage::AfterTick);
  while (true) {
    Task& task = tasks_.back();
    if (task.stage == Stage::Commanding) {
      task.wait = routine(task.cue.trigger)(cockpit_, task.cue, task.step++);
      if (task.wait == Wait::Finished) {
        tasks_.pop();
      } else if (task.wait != Wait::Nothing) {
        enter(task, Stage::BeforeSending);
      }
    } else if (interrupt(task)) {
      continue;
    } else if (task.stage == Stage::AfterTick) {
      enter(task, satisfied(task.wait) ? Stage::Commanding : Stage::BeforeSending);
    } else if (task.heard_until == turn_) {
      return cockpit_.take();
    } else {
      enter(task, Stage::AfterTick);  // An interruption has used up the turn.
    }
  }
}

void SampleBot::queue(const Tick& tick) {
  for (const Event* event : tick.events) {
    const Trigger trigger = event->kind == Event::Kind::Scanned   ? Trigger::Scan
                            : event->kind == Event::Kind::HitBot  ? Trigger::Crash
                            : event->kind == Event::Kind::HitWall ? Trigger::Wall
                                                                  : Trigger::Start;
    if (trigger == Trigger::Start || !routine(trigger) || waiting_.full()) continue;
    waiting_.push({trigger, tick.turn, event->place, event->energy, event->rammed});
  }
}

void SampleBot::enter(Task& task, Stage stage) {
  task.stage = stage;
  task.heard_until = turn_;
  while (!waiting_.empty() && waiting_[0].turn < turn_ - kLongestWait) waiting_.take(0);
}

bool SampleBot::interrupt(const Task& task) {
  if (waiting_.empty()) return false;
  const Cue& next = waiting_[0];
  if (next.turn > task.heard_until || next.trigger <= task.cue.trigger) return false;
  tasks_.push({.cue = waiting_.take(0)});
  return true;
}

bool SampleBot::satisfied(Wait wait) const {
  if (wait == Wait::Arrival) return cockpit_.arrived();
  if (wait == Wait::BodyTurn) return cockpit_.turned();
  return wait != Wait::GunTurn || cockpit_.gun_turned();
}

}  // namespace tank
