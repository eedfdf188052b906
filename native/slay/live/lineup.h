#pragma once

#include <span>
#include <vector>

#include "slay/combat/combat.h"
#include "slay/run/map.h"

// Which encounter a list of monsters is, and where each stands. The mod reports neither.
namespace slay::live {

// `listed` holds the dead too.
EncounterId encounter_of(std::span<const MonsterId> listed, Room room, int act);

// A slot for each listed monster, or -1 for a dead one that needs none. Throws Unreadable if the
// living do not fit.
std::vector<int> slots_for(std::span<const Monster> listed);

// The slots that the monsters have in `expected`, or nothing if it has others.
std::vector<int> slots_as_in(const Combat& expected, std::span<const Monster> listed);

}  // namespace slay::live
