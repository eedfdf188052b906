#pragma once

#include <cstdint>

#include "core/fixed_list.h"
#include "slay/combat/card.h"

namespace slay {

inline constexpr int kNoTarget = -1;

// One decision of the player's in a fight.
struct Move {
  enum class Kind : std::uint8_t { Play, Potion, DiscardPotion, EndTurn, Pick, Skip, PickMany };

  Kind kind;
  std::int8_t target;  // a slot of Combat::monsters; kNoTarget unless the card or potion needs one
  std::uint16_t
      index;  // in the hand, the potions or Combat::choices(); for PickMany, a bit for each choice

  static constexpr Move play(int card, int target = kNoTarget) {
    return of(Kind::Play, card, target);
  }
  static constexpr Move potion(int slot, int target = kNoTarget) {
    return of(Kind::Potion, slot, target);
  }
  static constexpr Move discard_potion(int slot) { return of(Kind::DiscardPotion, slot); }
  static constexpr Move end_turn() { return of(Kind::EndTurn, 0); }
  static constexpr Move pick(int choice) { return of(Kind::Pick, choice); }
  static constexpr Move skip() { return of(Kind::Skip, 0); }
  static constexpr Move pick_many(int hand_mask) { return of(Kind::PickMany, hand_mask); }

  constexpr bool operator==(const Move&) const = default;

 private:
  static constexpr Move of(Kind kind, int index, int target = kNoTarget) {
    return {kind, static_cast<std::int8_t>(target), static_cast<std::uint16_t>(index)};
  }
};

// The longest list is every subset of a full hand.
using MoveList = core::FixedList<Move, 1 << kMaxHand>;

// What the player may do when no selection is pending, besides ending the turn. A bit an index.
struct Options {
  std::uint16_t cards;            // playable
  std::uint16_t targeted_cards;   // those of them that need a target
  std::uint8_t potions;           // drinkable
  std::uint8_t targeted_potions;  // those of them that need a target
  std::uint8_t held_potions;      // discardable
  std::uint8_t targets;           // living monsters
};

// clang-format off
enum class Task : std::uint8_t {
  None, Armaments, Codex, Discovery, DualWield, ExhaustOne, ExhaustMany, Exhume, Forethought,
  ForethoughtMany, Gamble, Headbutt, LiquidMemories, SecretTechnique, SecretWeapon, Toolbox, Warcry,
  Discard, Retain, Setup, Nightmare, Hologram, Seek, Recycle, Meditate, Omniscience, Scry,
  ForeignInfluence, Wish, Stance,
};
// clang-format on
inline constexpr int kTaskCount = static_cast<int>(Task::Stance) + 1;
// The Ironclad's observation names the tasks below this.
inline constexpr int kIroncladTaskCount = static_cast<int>(Task::Warcry) + 1;

// Scry is the top of the draw pile, top card first.
enum class Source : std::uint8_t { Hand, Draw, Discard, Exhaust, Offer, Scry };

// A choice of cards that has paused the fight. A sole candidate is taken without one.
struct Selection {
  Task task;
  Source source;
  bool many;  // answered by PickMany, not Pick
  // How many cards the answer holds. With min 0, a Pick may be a Skip.
  std::uint8_t min, max;
  std::uint8_t amount;  // copies to make, or picks still to come, this one included
  std::uint8_t kept;    // cards that a scry of more than ten has already left on top
  core::FixedList<Card, kMaxHand> offer;  // for Source::Offer and Source::Scry
};

}  // namespace slay
