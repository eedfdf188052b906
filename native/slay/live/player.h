#pragma once

#include <span>

#include "slay/combat/combat.h"
#include "slay/live/ids.h"

// The player in a fight: what the mod reports, and what it leaves to be remembered or inferred.
namespace slay::live {

// `fight` is the message's `combat_state`. `combat` has been started, which sets its energy a turn.
void read_player(const Json& fight, Combat& combat, Notes& notes);

// Takes what the mod leaves out from the way that the fight was expected to go.
void recall_player(const Combat& expected, Combat& combat);

// For a fight that was not followed from its start: the least that must have happened in it.
void infer_history(const Hero& hero, Combat& combat);

// Some relics show what has been played this turn, outright or in threes.
void read_play_counts(const Json& relics, Player& player);

// The mod names no stance, but Wrath doubles the damage on an intent. Corrects the remembered
// stance by that. `places` says where `monsters` lists each slot.
void check_stance(const Json& monsters, std::span<const int> places,
                  std::span<const Combat* const> outlooks, Combat& combat);

}  // namespace slay::live
