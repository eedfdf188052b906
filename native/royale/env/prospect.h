#pragma once

#include "royale/env/sight.h"

// What a card would meet if it were played on a spot. These are rough sums over the units in sight,
// and nothing is simulated. None tells left from right.
namespace royale {

inline constexpr std::array kProspects{
    // The place, in tiles, and how near it is to things, from 0 to 1.
    Figure{"depth", 12},
    Figure{"from_middle", 4},
    Figure{"across_river"},
    Figure{"own_towers_in_range"},
    Figure{"near_own_tower"},
    Figure{"near_enemy_tower"},
    Figure{"reaches_enemy_tower"},
    // The nearest enemy.
    Figure{"near_enemy"},
    Figure{"enemy_ahead", 4},
    Figure{"enemy_behind", 4},
    Figure{"enemy_aside", 4},
    // In elixir: the enemies that it can hit, and how much of them it would destroy each second.
    Figure{"prey_in_range", 3},
    Figure{"prey_in_sight", 3},
    Figure{"prey_per_second", 0.7f},
    // The share of its hitpoints that enemies would take each second.
    Figure{"danger_in_range", 0.3f},
    Figure{"danger_in_sight", 0.3f},
    // In elixir: the enemies that would turn to it, and how much it would destroy before it fell.
    Figure{"lured", 3},
    Figure{"trade", 3},
    // The hitpoints of friends in front of it, and the elixir of those behind it and around it.
    Figure{"cover", 2000},
    Figure{"support", 3},
    Figure{"crowd", 3},
    // In elixir: what its blast would take off enemies, kill outright, and touch on each side.
    Figure{"blast_destroys", 2},
    Figure{"blast_kills", 2},
    Figure{"blast_touches", 3},
    Figure{"blast_touches_friends", 3},
    // The share of a tower's hitpoints that it would take, and whether it would wake the king.
    Figure{"blast_on_tower", 0.1f},
    Figure{"blast_fells_tower"},
    Figure{"blast_wakes_king"},
    // How near a spell of ours is to land.
    Figure{"near_own_spell"},
    // For an ability: the share of its hitpoints that the unit has, and whether it is attacking.
    Figure{"health"},
    Figure{"attacking"},
};

struct Prospect : Figures<kProspects> {
  // The place in `Sight::enemies` of the nearest one, or -1 if none is near.
  int enemy = -1;
};

// `own` is the unit that stands there already, for its ability.
Prospect prospect_of(const Sight& sight, Fighting card, Spot spot, const Body* own = nullptr);

// Only the figures of its blast.
void add_blast(const Sight& sight, Fighting card, Spot spot, Prospect& prospect);

// Seconds from playing a card near a spot until it does anything there.
float delay_of(Fighting card, Spot spot);

}  // namespace royale
