#pragma once

#include <cstdint>

#include "core/action_space.h"
#include "core/fixed_list.h"
#include "slay/combat/combat.h"

// The numbering of a fight's moves in slay/Combat-v2.
namespace slay::env {

inline constexpr int kMaxCandidates = 64;

inline constexpr int kFirstPotion = kMaxHand * kMaxMonsters;
inline constexpr int kFirstDiscard = kFirstPotion + kMaxPotionSlots * kMaxMonsters;
inline constexpr int kEndTurn = kFirstDiscard + kMaxPotionSlots;
inline constexpr int kFirstPick = kEndTurn + 1;
inline constexpr int kFirstSubset = kFirstPick + kMaxCandidates;
// Only an offer of three cards can be declined, so the last pick is free for it.
inline constexpr int kSkip = kFirstSubset - 1;
inline constexpr int kActionCount = kFirstSubset + (1 << kMaxHand);

using Space = core::ActionSpace<core::Component{kActionCount}>;

enum class Route : std::uint8_t { Normal, SingleSelect, MultiSelect };

// Cards that play alike, as one entry of a single selection.
struct Candidate {
  Card card;
  std::int16_t index;  // of one of them, in Combat::choices()
  std::int16_t copies;
};
using Candidates = core::FixedList<Candidate, kMaxCandidates>;

Route route(const Combat& combat);

// Sorted, so that their order says nothing of the pile's.
Candidates candidates(const Combat& combat);

void allow_legal(const Combat& combat, Space::Mask& mask);

// For any action below kActionCount. One that means nothing here gives an illegal move.
Move decode(const Combat& combat, int action);

// For a legal move.
int encode(const Combat& combat, Move move);

}  // namespace slay::env
