#pragma once

#include <span>

#include "slay/combat/combat.h"
#include "slay/live/ids.h"

namespace slay::live {

// Sets what follows from the turn, the powers and the latest moves. These are the tallies of
// combat/monsters_*.cpp, as they stand once the move for `turn` is chosen.
void work_out_memory(const Combat& combat, Monster& monster, int turn);

// Gives a monster, which stands in `combat`, its move and its memory. The move is worked out from
// what a player sees: the icon, the numbers on it and the moves made so far. `move_id` is read only
// in place of an icon that the game has yet to draw (DEBUG).
//
// `outlooks` are ways that the fight may have gone since the last message, the likeliest first.
void read_intent(const Json& listed, Combat& combat, Monster& monster,
                 std::span<const Combat* const> outlooks, Notes& notes);

}  // namespace slay::live
