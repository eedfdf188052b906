// What a choice risks and gains, for the heuristic and for the observation.
#pragma once

#include <algorithm>
#include <limits>

#include "orbit/env/choices.h"

namespace orbit::env {

// The turns after a landing in which an answer to it counts as immediate.
inline constexpr int kAnswerTurns = 3;
// A planet's safety is its worst at these turns.
inline constexpr std::array kSafetyTurns{4, 8, 12};

// The ships by which a planet of the seat's would hold, less `sent`, if a rival threw all at it.
// Help must leave a turn after the attack does.
inline int safety(const Outlook& outlook, int seat, int planet, int sent, bool helped) {
  const Future& future = outlook.forecast[planet];
  int worst = std::numeric_limits<int>::max();
  for (const int turn : kSafetyTurns) {
    const int garrison = future.held(seat, turn);
    const int help = helped ? outlook.support(seat, planet, turn - 1) : 0;
    worst = std::min(worst, garrison + help - sent - outlook.threat(seat, planet, turn));
  }
  return worst;
}

struct Assessment {
  int holder;         // The target's owner on the turn of landing, without this launch.
  int surplus;        // The ships beyond those needed. For a reinforcement, the new garrison.
  int keep_margin;    // What is left of that once a rival has answered with all in reach.
  int joint_margin;   // The same if all the seat's planets in reach join in.
  int source_safety;  // Once the ships have gone, with help from the seat's other planets.
  bool source_falls;  // To fleets in flight, and only because of this launch.
  int lateness;       // Turns behind the seat's quickest capture of this target.
  float advance;      // How much nearer to a rival the target is than the source.
  float payback;
};

inline Assessment assess(const State& state, const Outlook& outlook, int seat,
                         const Choices& choices, const Choice& choice) {
  const int source = choice.source, target = choice.target, turns = choice.aim.turns;
  const Future& future = outlook.forecast[target];
  const Planet& planet = state.planets[target];
  const bool reinforces = choice.purpose == Purpose::Reinforce;
  const int garrison = state.planets[source].ships, kept = choices.prospects[source].kept;
  const int holder = future.owner[turns];
  const int surplus = choice.ships + (reinforces ? future.ships[turns] : -choice.needed);
  const int answer = outlook.threat(seat, target, turns + kAnswerTurns);
  const int keep_margin = surplus + kAnswerTurns * planet.production - answer;
  return {
      .holder = holder,
      .surplus = surplus,
      .keep_margin = keep_margin,
      .joint_margin =
          keep_margin + outlook.support(seat, target, turns + kAnswerTurns) - choice.ships,
      .source_safety = safety(outlook, seat, source, choice.ships, true),
      .source_falls = kept <= garrison && garrison - choice.ships < kept,
      .lateness = std::max(0, turns - choices.quickest[target]),
      .advance = outlook.to_rival(seat, source) - outlook.to_rival(seat, target),
      .payback = reinforces ? kNoPayback : payback(planet, holder, choice.needed, turns),
  };
}

}  // namespace orbit::env
