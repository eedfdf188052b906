#pragma once

#include "orbit/env/choices.h"

namespace orbit::env {

// How much the heuristic likes a choice. It launches only above 0.
float heuristic_score(const State& state, const Outlook& outlook, int seat, const Choices& choices,
                      const Choice& choice);

// Takes the best choices first: one for each source, and one capture for each target. `choices`
// may come from `list_candidates`, since it checks the paths of those that it takes.
Action heuristic_action(const State& state, const Outlook& outlook, int seat,
                        const Choices& choices);

// The same play by the shortest way, which checks no other paths. `chosen` gets the action.
Launches heuristic_launches(const State& state, const Outlook& outlook, int seat,
                            Action* chosen = nullptr);

}  // namespace orbit::env
