#pragma once

#include "core/fixed_list.h"
#include "royale/env/sight.h"

namespace royale {

inline constexpr int kMostPlaces = 32;
using Places = core::FixedList<int, kMostPlaces>;

// The legal tiles on which a player would think of playing a card: the usual places in each lane,
// and others that follow the units. There is at least one if any tile is legal.
Places shortlist(const Sight& sight, Fighting card, const Tiles& legal);

}  // namespace royale
