#pragma once

#include <cstdint>

#include "slay/combat/combat.h"

// Fights that look the same to the player as the true one.
namespace slay::search {

// Puts the cards of the draw pile that the player has not seen in an order that follows from its
// cards alone.
void forget_draw_order(Combat& combat);

// Draws anew all that the player cannot know: the draw pile's order, every stream, the damage that
// a Louse or a Darkling has not shown, and under Runic Dome each intent that was left to chance.
// After `forget_draw_order`, the result does not depend on any of those.
void imagine(Combat& combat, std::uint64_t seed);

}  // namespace slay::search
