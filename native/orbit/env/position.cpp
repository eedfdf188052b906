#include "orbit/env/position.h"

#include <atomic>
#include <memory>
#include <utility>

#include "orbit/env/heuristic.h"

namespace orbit::env {
namespace {

std::atomic<std::uint64_t> looks = 1;

struct Borrowed {
  Outlook outlook;
  std::uint64_t look = 0;  // The one that it holds.
};

Borrowed& borrowed() {
  thread_local const auto own = std::make_unique<Borrowed>();
  return *own;
}

}  // namespace

void Position::look() {
  Borrowed& own = borrowed();
  own.outlook.look(game, memory_);
  own.look = look_ = looks.fetch_add(1, std::memory_order_relaxed);
  standings_ = own.outlook.standings;
  for (int at = 0; at < game.seats; ++at) {
    Seat& seat = seats_[at];
    seat.has_choices = seat.has_plan = false;
    // Now, while the Outlook is at hand.
    if (std::exchange(seat.is_scripted, false)) plan(at);
  }
}

void Position::copy_from(const Position& other) {
  game.copy_from(other.game);
  layout = other.layout;
  look_ = other.look_;
  standings_ = other.standings_;
  memory_.copy_from(other.memory_, game.fleets.size());
  for (int at = 0; at < game.seats; ++at) {
    Seat& seat = seats_[at];
    seat.has_plan = seat.is_scripted = false;
    if ((seat.has_choices = other.seats_[at].has_choices))
      seat.choices.copy_from(other.seats_[at].choices);
  }
}

void Position::take(const State& state, const Memory& memory) {
  game.copy_from(state);
  memory_.copy_from(memory, game.fleets.size());
  look();
}

const Outlook& Position::outlook() const {
  Borrowed& own = borrowed();
  if (std::exchange(own.look, look_) != look_) own.outlook.look_again(game, memory_);
  return own.outlook;
}

const Choices& Position::choices(int at) const {
  Seat& seat = seats_[at];
  if (!std::exchange(seat.has_choices, true)) {
    list_choices(game, outlook(), at, layout, seat.choices);
  }
  return seat.choices;
}

void Position::plan(int at) const {
  Seat& seat = seats_[at];
  seat.planned = heuristic_launches(game, outlook(), at, &seat.plan);
  seat.has_plan = true;
}

Action Position::heuristic_action(int at) const {
  Seat& seat = seats_[at];
  if (!seat.has_plan) plan(at);
  seat.is_scripted = true;
  return seat.plan;
}

Launches Position::launches(int at, const Action& action) const {
  const Seat& seat = seats_[at];
  if (seat.has_plan && action == seat.plan) return seat.planned;
  if (action == Action{}) return {};
  // The Outlook may be another game's by now, and only a launch that is not listed reads it.
  const Choices& offered = choices(at);
  return decode(game, offered.list.full() ? outlook() : borrowed().outlook, at, offered, action);
}

}  // namespace orbit::env
