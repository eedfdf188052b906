#pragma once

#include "slay/combat/combat.h"

// The small parts of a fight's worth that are set by hand. They are in the units of the learnt
// stakes, in which 1 is the hero at full HP with no potions, and 0 is death.
namespace slay::env {

// Max HP, gold and changes to the deck, less the rewards that fleeing gives up. It is a running
// total, so only its changes within a fight mean anything.
float lasting_gains(const Combat& combat);

// The share of the monsters' HP that has been taken, less that of minions.
float share_dealt(const Combat& combat);

// What a lost fight is worth: a little for the monsters' HP that it took, so that a hopeless fight
// still teaches something. It is always less than a win.
float near_miss(const Combat& combat);

}  // namespace slay::env
