#pragma once

#include "royale/env/position.h"

namespace royale {

// A player that answers each push, spends a spell only where it pays, and otherwise saves its
// elixir for a push behind a tank. It reads only what its seat sees. Returns a legal action.
int heuristic_action(const Position& position, const HandTiles& legal, const Catalogue& catalogue,
                     int seat);

}  // namespace royale
