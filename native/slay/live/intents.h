#pragma once

#include <span>

#include "slay/combat/combat.h"
#include "slay/live/ids.h"

namespace slay::live {

// Gives a monster, which stands in `combat`, its move and its memory. The move is worked out from
// what a player sees: the icon, the numbers on it and the moves made so far. `move_id` is read only
// in place of an icon that the game has yet to draw (DEBUG).
//
// `outlooks` are ways that the fight may have gone since the last message, the likeliest first.
void read_intent(const Json& listed, Combat& combat, Monster& monster,
                 std::span<const Combat* const> outlooks, Notes& notes);

}  // namespace slay::live
