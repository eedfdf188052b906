#pragma once

#include "slay/combat/combat.h"

namespace slay::env {

// A rule-based player of fights, which uses only what the screen shows. It takes lethal, blocks
// what is coming, focuses the monster that hurts most for its HP, and drinks potions in hard
// fights or in danger. The fight must not be over.
Move heuristic_move(const Combat& combat);

}  // namespace slay::env
