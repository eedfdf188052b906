#pragma once

#include <span>

#include "slay/run/run.h"

// What lies ahead of a run that was rebuilt from what its player sees.
namespace slay::live {

// In place of a final act: the Heart's, for a hero who has a key and can still get the others.
inline constexpr int kUsualFinalAct = 0;

// Takes the relics that are held or on offer out of the pools, so that none is dealt twice.
void remove_seen_relics(Run& run);

// Gives a run that is on its screen the pools and odds of any run at that place, so that it can be
// played to its end. A map or a boss that is missing becomes a usual one. `met` holds the fights
// of this act that are known, earliest first. Throws Unreadable if the run is as good as over.
void plan_future(Run& run, int final_act, std::span<const EncounterId> met = {});

// Takes the hero as they are to the door of a fight. They keep their place if it suits the fight,
// and otherwise go to `floor`.
void approach(Run& run, EncounterId encounter, int floor);

// The room in which a fight is usually met.
Room room_of(EncounterId encounter);

}  // namespace slay::live
