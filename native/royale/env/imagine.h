#pragma once

#include "core/seeds.h"
#include "royale/env/decks.h"
#include "royale/env/engine.h"
#include "royale/env/observation.h"

namespace royale {

// A scene that fits what a seat has seen. The enemy's elixir is counted, and its unplayed cards and
// the order of both decks are drawn afresh.
//
// The engine seals its snapshots with a checksum, so a hand cannot be changed in an exact copy. A
// scene has only towers and units, each with its place and hitpoints. It has no spells or shots in
// flight, and no unit is stunned, charging or part of the way through a blow. A Mirror has no card
// to copy, an evolution's count starts again, and an ability is unspent. A unit that no card brings
// by itself, such as a Golemite, becomes the likest that one does.
Scene imagine(const Position& position, const Memory& memory, const DeckSource& enemy_decks,
              const Catalogue& catalogue, int seat, core::Random& random);

// Makes the report of such a scene show all that the seat sees of the real battle, and no more. The
// scene's roughness then shows only from the next step.
void keep_in_view(const Position& real, int seat, Position& imagined);

}  // namespace royale
