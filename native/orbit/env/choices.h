// The launches that a seat may choose between: its legal actions, and what they turn into.
#pragma once

#include <algorithm>
#include <cstdint>

#include "core/fixed_list.h"
#include "orbit/env/actions.h"
#include "orbit/env/outlook.h"

namespace orbit::env {

// Planets are served in order of garrison, so it is the smallest that go without.
inline constexpr int kMaxShortlisted = 160;
// The wide layout fills the rest of its list with the quickest of its other launches.
inline constexpr int kMaxChoices = 192;
// In place of a payback, where there is nothing to pay back.
inline constexpr float kNoPayback = 100;

enum class Purpose : std::uint8_t {
  Capture,    // Alone, it wins a planet, or saves one that would fall.
  Join,       // It needs other launches to do that.
  Reinforce,  // The target is the seat's own already.
};

struct Choice {
  std::uint8_t source, target;  // Planet ids.
  std::uint8_t row;             // This component of an action takes it...
  std::uint8_t order;           // ...with this value.
  Size size;
  Purpose purpose;
  std::int32_t ships;
  std::int32_t needed;  // To capture on the turn that it lands. 0 for a reinforcement.
  Aim aim;
};

// What a seat's planet could do, beside its choices.
struct Prospect {
  std::int32_t kept =
      0;  // The ships it needs against fleets in flight. More than it has: it falls.
  float payback_now = kNoPayback;    // Of the best capture that it can afford.
  float payback_later = kNoPayback;  // Of the best that it could save up for, the wait included.
  float wait = 0;
};

struct Choices {
  core::FixedList<Choice, kMaxChoices> list;
  // By source, in the wide layout: where its whole garrison may go, listed or not.
  ByPlanet<PlanetSet> open;
  ByPlanet<Prospect> prospects;
  ByPlanet<std::uint8_t> quickest;  // By target: the turns of the first capture listed, or kNever.

  // Skips the list's unused room.
  void copy_from(const Choices& other) {
    list.resize(other.list.size());
    std::ranges::copy(other.list, list.begin());
    open = other.open;
    prospects = other.prospects;
    quickest = other.quickest;
  }
};

// The legal choices of `seat`, given an Outlook that has looked at `state`.
void list_choices(const State& state, const Outlook& outlook, int seat, Layout layout,
                  Choices& choices);
// The shortlist's first half, which leaves in those whose path is blocked.
void list_candidates(const State& state, const Outlook& outlook, int seat, Choices& choices);
// Its second half. Given an action, it keeps only that action's choices, which is all that `decode`
// needs.
void keep_open(const Outlook& outlook, Choices& choices, const Action* chosen = nullptr);
inline bool is_open(const Outlook& outlook, Choice& choice) {
  return outlook.tracks.steer(choice.source, choice.target, choice.aim);
}

// Turns until a capture has earned its cost back, with a handicap for small planets. Low is good.
float payback(const Planet& target, int holder, int needed, int turns);

void allow(const State& state, int seat, const Choices& choices, Space::Mask& mask);

// The launches of an action, in order of planet. An order that is not among the choices holds. So
// does a `take` whose target another of these launches captures first.
Launches decode(const State& state, const Outlook& outlook, int seat, const Choices& choices,
                const Action& action);

// The action that sends each launch's ships at the planet that it will hit, or as near that number
// as a choice allows. A planet with no such choice holds.
Action nearest_action(const State& state, const Outlook& outlook, int seat, const Choices& choices,
                      const Launches& launches);

}  // namespace orbit::env
