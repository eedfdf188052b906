#pragma once

#include <cstdint>

#include "slay/run/run.h"

// Fights and runs that look the same to the player as the true ones.
namespace slay::env {

// Puts the cards of the draw pile that the player has not seen in an order that follows from its
// cards alone.
void forget_draw_order(Combat& combat);

// Draws anew all that the player cannot know: the draw pile's order, every stream, the damage that
// a Louse or a Darkling has not shown, and under Runic Dome each intent that was left to chance.
// After `forget_draw_order`, the result does not depend on any of those.
void imagine(Combat& combat, std::uint64_t seed);

// Both of those.
void resample(Combat& combat, std::uint64_t seed);

// The same for the fight that a run is in, if any, and for all of its future.
void resample(Run& run, std::uint64_t seed);

}  // namespace slay::env
