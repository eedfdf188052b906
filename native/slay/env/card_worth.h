#pragma once

#include "slay/combat/combat.h"
#include "slay/env/forecast.h"

// What the heuristic player thinks of each card, in HP saved, apart from its damage and block.
namespace slay::env {

// Of what it does to a monster that survives it. `threat` is the monster's attack this turn.
float debuff_worth(const Card& card, const Monster& monster, int threat);

// Of killing with it.
float kill_worth(const Card& card);

// Of what it does for the player, against monsters with so much HP left.
float effect_worth(const Combat& combat, const Forecast& forecast, const Card& card,
                   int monster_hp);

// Among cards that will all be played this turn, the lowest goes first.
int play_order(const Card& card);

// How much it is wanted in the hand or the deck: 0 or less for a card that is better gone.
int keep_worth(const Card& card);

}  // namespace slay::env
