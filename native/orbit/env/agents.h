// The built-in agents, as the launches that each makes.
#pragma once

#include <array>
#include <span>

#include "orbit/env/outlook.h"
#include "orbit/rules/python_random.h"

namespace orbit::env {

enum class Agent : std::int8_t { Random, Noop, Starter, Greedy, Heuristic };
inline constexpr std::array kAgentNames{"random", "noop", "starter", "greedy", "heuristic"};

// The official agents do not read the Outlook.
constexpr bool looks_ahead(Agent agent) {
  return agent == Agent::Greedy || agent == Agent::Heuristic;
}

// `random` is one generator for the whole game, as Python's global one is.
Launches launches_of(Agent agent, const State& state, const Outlook& outlook, int seat,
                     PythonRandom& random);

// Plays a turn with an agent in every seat. It works out no more than they read.
void play_turn(State& state, Outlook& outlook, std::span<const Agent> agents, PythonRandom& random);

}  // namespace orbit::env
