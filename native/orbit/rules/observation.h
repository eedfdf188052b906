#pragma once

#include <span>

#include "orbit/rules/state.h"

namespace orbit {

// Throws std::invalid_argument for settings that the engine cannot play.
void check_settings(const Settings& settings);

// The state that a Kaggle observation shows, which has no seed and so no future comets. `numbers`
// is laid out by envs/orbit/deployed/observations.py. Throws std::invalid_argument for any that no
// game could hold, and leaves `state` unusable.
void read_observation(State& state, std::span<const double> numbers);

}  // namespace orbit
