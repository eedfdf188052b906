#pragma once

#include "orbit/env/outlook.h"

namespace orbit::env {

// A plain script to measure others by. Each planet that can leave without falling sends its whole
// garrison at the planet that it captures with the most production for its garrison and distance.
Launches greedy_launches(const State& state, const Outlook& outlook, int seat);

}  // namespace orbit::env
