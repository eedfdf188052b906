#pragma once

#include <array>
#include <cstdint>

#include "royale/env/legality.h"
#include "royale/env/observation.h"
#include "royale/env/prospect.h"
#include "royale/env/shortlist.h"

// What a seat of royale/Battle-v1 sees: `kFields`, and then tables of records. A record's figures
// come first, and say what a thing does. Its labels, such as a card's id, follow as plain numbers.
namespace royale {

// A figure's byte is this many times the square root of its share of the typical value.
inline constexpr int kFigureStep = 64;

inline constexpr std::array kBattleFigures{
    Figure{"elixir", 3},
    Figure{"elixir_over_5", 2},
    Figure{"elixir_over_9"},
    // As a player counts it, from the clock and the enemy's plays.
    Figure{"enemy_elixir", 3},
    Figure{"enemy_elixir_over_5", 2},
    Figure{"seconds_left", 90},
    Figure{"last_seconds", 15},
    Figure{"overtime"},
    Figure{"extra_elixir_rate"},
    Figure{"crowns_ahead"},
    Figure{"crowns_behind"},
    Figure{"king"},
    Figure{"enemy_king"},
    Figure{"king_awake"},
    Figure{"enemy_king_awake"},
    // Of the towers that stand, which decide a tie.
    Figure{"weakest_tower"},
    Figure{"enemy_weakest_tower"},
    // In elixir, on the field.
    Figure{"worth", 5},
    Figure{"enemy_worth", 5},
};

// For each lane, the seat's own and then the enemy's.
inline constexpr std::array kLaneFigures{
    Figure{"tower"},
    Figure{"tower_lost"},
    Figure{"worth_at_home", 4},
    Figure{"worth_abroad", 4},
    Figure{"worth_in_air", 4},
    Figure{"hitpoints", 3000},
    Figure{"damage_per_second", 400},
    Figure{"tower_damage_per_second", 200},
};

// After its profile.
inline constexpr std::array kCardFigures{
    Figure{"cost", 3},
    Figure{"elixir_short", 2},
    Figure{"elixir_after", 3},
    Figure{"all_hitpoints", 1500},
    Figure{"all_damage_per_second", 300},
    // It is in the hand or comes next. For the enemy's: it may be in the hand.
    Figure{"at_hand"},
    Figure{"evolved"},
    Figure{"hero"},
    Figure{"ability"},
};
// `card` is its id plus one, or 0 in an empty record. `plays` is how many it has in the table.
inline constexpr std::array kCardLabels{"card", "plays"};
// The hand, the abilities, the rest of the deck, and the cards that the enemy has played.
inline constexpr int kSources = kHandSize + kButtons;
inline constexpr int kFirstEnemyCard = kDeckSize + kButtons;
inline constexpr int kCardRecords = kFirstEnemyCard + kDeckSize;

// After its profile. A spell that is on its way or still at work is a unit too.
inline constexpr std::array kUnitFigures{
    Figure{"hitpoints_left", 1000},
    Figure{"worth", 2},
    // In tiles from the row of the tower that it marches on.
    Figure{"way_to_go", 8},
    Figure{"way_gone", 12},
    Figure{"from_middle", 4},
    Figure{"enemy"},
    Figure{"attacking"},
    Figure{"attacks_tower"},
    Figure{"held"},
    Figure{"evolved"},
    Figure{"hero"},
    Figure{"ability_active"},
};
// `group` is 0 in an empty record, and otherwise 1 + 4 * lane + 2 * is the enemy's + is across the
// river from the seat. `hitpoint_steps` are of `kHitpointStep`, whatever the level.
inline constexpr std::array kUnitLabels{"group", "card", "row", "column", "hitpoint_steps"};
// With more, those of least worth are left out.
inline constexpr int kUnitRecords = 48;

// After its prospect. `source` is its card's record plus one, or 0 in an empty record, and `enemy`
// is the nearest one's record plus one.
inline constexpr std::array kPlayLabels{"source", "row", "column", "enemy"};
inline constexpr int kPlayRecords = kHandSize * kMostPlaces + kButtons;

inline constexpr int kCardSize = kFigures.size() + kCardFigures.size() + kCardLabels.size();
inline constexpr int kUnitSize = kFigures.size() + kUnitFigures.size() + kUnitLabels.size();
inline constexpr int kPlaySize = kProspects.size() + kPlayLabels.size();
inline constexpr int kFirstLane = kNumberCount + kBattleFigures.size();
inline constexpr int kFirstCard = kFirstLane + kLanes * kSeats * kLaneFigures.size();
inline constexpr int kFirstUnit = kFirstCard + kCardRecords * kCardSize;
inline constexpr int kFirstPlay = kFirstUnit + kUnitRecords * kUnitSize;
inline constexpr int kRecordBytes = kFirstPlay + kPlayRecords * kPlaySize;

// Fills `kRecordBytes` zeroed bytes.
void write_records(const Position& position, const Memory& memory, const Legality& legality,
                   const Catalogue& catalogue, int seat, std::uint8_t* features);

}  // namespace royale
