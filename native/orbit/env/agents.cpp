#include "orbit/env/agents.h"

#include <algorithm>

#include "orbit/env/greedy.h"
#include "orbit/env/heuristic.h"
#include "orbit/rules/official_agents.h"

namespace orbit::env {

Launches launches_of(Agent agent, const State& state, const Outlook& outlook, int seat,
                     PythonRandom& random) {
  switch (agent) {
    case Agent::Random: return random_launches(state, seat, random);
    case Agent::Starter: return starter_launches(state, seat);
    case Agent::Greedy: return greedy_launches(state, outlook, seat);
    case Agent::Heuristic: return heuristic_launches(state, outlook, seat);
    case Agent::Noop: break;
  }
  return noop_launches(state, seat);
}

void play_turn(State& state, Outlook& outlook, std::span<const Agent> agents,
               PythonRandom& random) {
  if (std::ranges::any_of(agents, looks_ahead)) outlook.look(state);
  std::array<Launches, kMaxSeats> moves;
  for (int seat = 0; seat < state.seats; ++seat) {
    moves[seat] = launches_of(agents[seat], state, outlook, seat, random);
  }
  step(state, moves);
}

}  // namespace orbit::env
