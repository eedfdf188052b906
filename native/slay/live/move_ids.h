#pragma once

#include <array>
#include <string_view>

#include "slay/content/monster_moves.h"
#include "slay/content/monsters.h"

// The names and numbers that the game gives to intents and moves.
namespace slay::live {

inline constexpr std::array<std::string_view, kIntentCount> kIntentIds = {
    "UNKNOWN",       "ATTACK", "ATTACK_BUFF", "ATTACK_DEBUFF", "ATTACK_DEFEND", "BUFF",  "DEBUFF",
    "STRONG_DEBUFF", "DEFEND", "DEFEND_BUFF", "DEFEND_DEBUFF", "ESCAPE",        "SLEEP", "STUN"};

inline constexpr int kMoveIds = 9;
// Every move of a monster, at its `move_id`.
using MovesById = std::array<MonsterMove, kMoveIds>;

const MovesById& moves_of(MonsterId monster);

}  // namespace slay::live
