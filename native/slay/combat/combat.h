#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <type_traits>

#include "core/fixed_list.h"
#include "slay/combat/card.h"
#include "slay/combat/creature.h"
#include "slay/combat/effect_queue.h"
#include "slay/combat/move.h"
#include "slay/content/encounters.h"
#include "slay/hero.h"
#include "slay/rng.h"

namespace slay {

// The random streams that a fight draws on. The first five start each floor from seed + floor.
struct FightStreams {
  Rng ai, monster_hp, shuffle, card_random, misc, potion;
  Rng card{};  // the stream of card rewards, which Foreign Influence shares
};

// A burning elite's buff, numbered as the map rolls it.
enum class Burning : std::int8_t { None = -1, Strength, MaxHp, Metallicize, Regenerate };

// The kind of room is not needed: the encounter says whether this is an elite or a boss fight.
struct FightSetup {
  EncounterId encounter = EncounterId::None;
  int ascension = 0;
  int act = 1;
  bool after_rest = false;  // for Ancient Tea Set
  Burning burning = Burning::None;
  FightStreams streams;
};

enum class Outcome : std::uint8_t { Undecided, Win, Loss, Escape };

// A card on its way through being played.
struct Play {
  enum class Origin : std::uint8_t {
    Hand,
    DrawPile,  // Havoc, Mayhem, Distilled Chaos, Omniscience
    Copy,      // the second play, by Double Tap, Echo Form and the like: it goes to no pile
    TurnEnd,   // Burn and the curses that act from the hand
  };
  static constexpr int kRandomTarget = kNoTarget - 1;  // drawn when the card's turn comes

  Card card;
  Origin origin;
  std::int8_t target;
  bool exhausts;
  std::int16_t x;  // the energy behind an X cost; for TurnEnd, the size of the hand
  bool rebounds = false;
};

// One fight. It holds no pointer, so it may be copied or saved as bytes.
// Any call that changes it may throw core::Overflow, after which only `start` is valid.
struct Combat {
  // Plays up to the first decision. The fight may already be over by then.
  void start(const Hero& hero, const FightSetup& fight);

  // The move must be legal. Plays on to the next decision or the end.
  void apply(Move move);

  // After the end: writes back HP, gold, potions, relic counters and changes to the deck, with
  // the end-of-fight relics applied. `hero` is the one that the fight started from.
  void finish(Hero& hero);

  // What the thieves that were killed had taken.
  int stolen_gold() const;
  // Whether every monster ran away, which forfeits the gold and the potion.
  bool monsters_fled() const;

  bool over() const { return outcome != Outcome::Undecided; }
  bool selecting() const { return selection.task != Task::None; }
  bool has(RelicId relic) const { return relics.has(relic); }

  // Only while the fight is on and no selection is pending.
  Options options() const;
  // Replaces the list's contents. It is empty only once the fight is over.
  void legal_moves(MoveList& moves) const;
  // Safe for any Move. Written apart from the two above, as a check on them.
  bool is_legal(Move move) const;

  // The whole list that a selection picks from, and which of it may be picked. For Source::Draw
  // this is the true order, which the player does not know.
  std::span<const Card> choices() const;
  bool can_pick(const Card& card) const;

  // Previews, for a card in the hand. `energy_cost` may be kXCost or kUnplayable.
  int energy_cost(const Card& card) const;
  int card_damage(const Card& card, int target = kNoTarget) const;  // of one hit
  int card_hits(const Card& card, int target = kNoTarget) const;
  int card_block(const Card& card) const;

  // What an orb gives each turn and when evoked, with Focus.
  int orb_passive(Orb orb) const;
  int orb_evoke(Orb orb) const;

  // Whether a card in the hand stays there when the turn ends.
  bool retains(const Card& card) const;

  // These tell the truth even under Runic Dome.
  Intent intent(const Monster& monster) const { return intent_of(monster.move, ascension); }
  int intent_damage(const Monster& monster) const;  // of one hit; 0 if it is not attacking
  int intent_hits(const Monster& monster) const;

  Outcome outcome;
  Character character;
  EncounterId encounter;
  std::int32_t ascension;
  std::int32_t turn;         // from 1
  std::int32_t extra_turns;  // those that Vault gave, in which the monsters had no round
  Player player;
  Selection selection;
  std::array<PotionId, kMaxPotionSlots> potions;
  std::int32_t potion_slots;
  FightStreams streams;

  // Left to right. A monster keeps its slot, so there may be gaps. From monster_slots on, only
  // `life` (Empty) means anything.
  std::array<Monster, kMaxMonsters> monsters;
  std::int32_t monster_slots;

  core::FixedList<Card, kMaxHand> hand;
  Relics relics;
  Pile draw_pile;          // the last card is drawn next
  std::int32_t known_top;  // how many cards on top of it the player has seen or put there
  Pile discard_pile;
  Pile exhaust_pile;

  // The rest is the rules' own work in progress.
  enum class Phase : std::uint8_t { Player, TurnEnding, Discarding, Monsters };
  Phase phase;
  std::uint8_t yet_to_act;  // a bit for each monster's slot
  bool after_rest;
  bool discounts_in_piles;  // a full hand has sent a card to the discard pile, with its discount
  bool vaulting;            // the monsters will miss their turn
  std::uint16_t next_serial;
  // The moments that any relic, or any card that has been in the fight, waits for: see triggers.h.
  std::uint32_t relic_triggers, card_triggers;
  core::FixedList<std::uint16_t, 2 * kMaxHand> drawn;  // serials, for Escape Plan and Scrape
  Play current;
  std::array<std::int16_t, kMaxMonsters> area_damage;  // of the current card, fixed when played
  core::FixedList<Play, 32> plays;                     // next first
  EffectQueue effects;
};
static_assert(std::is_trivially_copyable_v<Combat>);

}  // namespace slay
