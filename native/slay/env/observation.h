#pragma once

#include <array>
#include <cstdint>

#include "slay/combat/combat.h"
#include "slay/env/actions.h"

// What the player sees of a fight, in slay/Combat-v2. This layout is fixed: a change to it, or to
// the order of a content enum, is a new env version.
namespace slay::env {

using Feature = std::int16_t;

// Each list gives a record's fields, as FIELD(name, typical size, meaning). The struct, Python's
// decoder and the docs all come from it. A typical size of 0 marks an index into a list of names.
// clang-format off
#define SLAY_FIGHT_FIELDS(FIELD)                                                                   \
  FIELD(route, 0, "the kind of decision")                                                          \
  FIELD(task, 0, "what a selection is for")                                                        \
  FIELD(encounter, 0, "the group of monsters")                                                     \
  FIELD(pick_limit, 5, "the most cards that a selection takes")                                    \
  FIELD(ascension, 20, "0 to 20")                                                                  \
  FIELD(act, 2, "1 to 4")                                                                          \
  FIELD(floor, 30, "the run's floor")                                                              \
  FIELD(elite, 1, "1 in an elite fight")                                                           \
  FIELD(boss, 1, "1 in a boss fight")                                                              \
  FIELD(turn, 6, "from 1")                                                                         \
  FIELD(hp, 40, "the player's HP")                                                                 \
  FIELD(max_hp, 80, "the player's max HP")                                                         \
  FIELD(block, 15, "the player's block")                                                           \
  FIELD(energy, 2, "energy left")                                                                  \
  FIELD(energy_per_turn, 4, "with relics")                                                         \
  FIELD(gold, 400, "gold held")                                                                    \
  FIELD(potion_slots, 4, "2 to 5")                                                                 \
  FIELD(cards_played, 4, "this turn")                                                              \
  FIELD(attacks_played, 3, "this turn")                                                            \
  FIELD(skills_played, 3, "this turn")                                                             \
  FIELD(panache_countdown, 5, "cards until Panache strikes")                                       \
  FIELD(bomb_in_1, 40, "The Bomb's damage due at this turn's end")                                 \
  FIELD(bomb_in_2, 40, "and a turn later")                                                         \
  FIELD(bomb_in_3, 40, "and two turns later")                                                      \
  FIELD(incoming, 15, "the attacks shown, plus Burn and Decay in hand")                            \
  FIELD(unblocked, 10, "what of that gets through if the turn ends now")                           \
  FIELD(facing_death, 1, "1 if that is all of the player's HP")                                    \
  FIELD(best_block, 10, "the most block that the hand can be paid for")                            \
  FIELD(unblockable, 10, "what gets through even so")                                              \
  FIELD(monster_count, 2, "living monsters")                                                       \
  FIELD(monster_hp, 80, "their HP together")                                                       \
  FIELD(hand_size, 5, "cards in hand")                                                             \
  FIELD(playable_count, 4, "those that can be played now")                                         \
  FIELD(playable_energy, 4, "what all of those would cost")                                        \
  FIELD(exhaust_size, 8, "cards in the exhaust pile")

#define SLAY_PILE_FIELDS(FIELD)                                                                    \
  FIELD(size, 12, "cards in the pile")                                                             \
  FIELD(attacks, 6, "Attacks among them")                                                          \
  FIELD(powers, 2, "Powers among them")                                                            \
  FIELD(junk, 4, "Statuses and Curses among them")                                                 \
  FIELD(damage, 60, "their printed damage together")                                               \
  FIELD(block, 30, "their printed block together")

#define SLAY_MONSTER_FIELDS(FIELD)                                                                 \
  FIELD(monster, 0, "which one; 0 where none stands")                                              \
  FIELD(intent, 0, "its icon; Unknown under Runic Dome")                                           \
  FIELD(last_move, 0, "its move before this one; 0 under Runic Dome")                              \
  FIELD(half_dead, 1, "1 if it is down but will rise")                                             \
  FIELD(hp, 50, "its HP")                                                                          \
  FIELD(max_hp, 100, "its max HP")                                                                 \
  FIELD(hp_percent, 100, "its HP as a share of that")                                              \
  FIELD(block, 15, "its block")                                                                    \
  FIELD(damage, 15, "of each hit that it intends")                                                 \
  FIELD(hits, 3, "how many hits it intends")                                                       \
  FIELD(threat, 15, "those two multiplied")                                                        \
  FIELD(best_damage, 20, "the most HP that the hand can be paid to take from it")                  \
  FIELD(killable, 1, "1 if that is all of its HP")                                                 \
  FIELD(behind, 1, "1 if it stands behind a Surrounded player")

#define SLAY_CARD_FIELDS(FIELD)                                                                    \
  FIELD(card, 0, "which one; 0 where there is none")                                               \
  FIELD(upgrades, 1, "above 1 only for Searing Blow")                                              \
  FIELD(cost, 2, "energy now; -1 is X and -2 unplayable")                                          \
  FIELD(playable, 1, "1 if it can be played now")                                                  \
  FIELD(targeted, 1, "1 if it needs a target")                                                     \
  FIELD(energy_after, 2, "energy left once it is paid for")                                        \
  FIELD(damage, 12, "of each hit, before the target's powers")                                     \
  FIELD(hits, 3, "how many hits")                                                                  \
  FIELD(block, 10, "the block that it gives")                                                      \
  FIELD(useful_block, 6, "what of that stops damage this turn")                                    \
  FIELD(draw, 2, "cards that it draws")                                                            \
  FIELD(exhausts, 1, "1 if it says Exhaust")                                                       \
  FIELD(ethereal, 1, "1 if it says Ethereal")                                                      \
  FIELD(total_taken, 15, "HP taken from all monsters, or from the best single target")             \
  FIELD(total_kills, 1, "monsters killed, likewise")

#define SLAY_AIM_FIELDS(FIELD)                                                                     \
  FIELD(taken, 12, "HP that the card takes from this monster")                                     \
  FIELD(kills, 1, "1 if that is all of its HP")

#define SLAY_CANDIDATE_FIELDS(FIELD)                                                               \
  FIELD(card, 0, "which one; 0 where there is none")                                               \
  FIELD(upgrades, 1, "above 1 only for Searing Blow")                                              \
  FIELD(cost, 2, "energy this turn; -1 is X and -2 unplayable")                                    \
  FIELD(extra_damage, 15, "what Rampage or Ritual Dagger has gained")                              \
  FIELD(copies, 3, "how many such cards there are to pick from")
// clang-format on

#define SLAY_DECLARE(name, typical, meaning) Feature name;

struct Observation {
  struct Fight {
    SLAY_FIGHT_FIELDS(SLAY_DECLARE)
  };
  struct PileSummary {
    SLAY_PILE_FIELDS(SLAY_DECLARE)
  };
  struct SeenMonster {
    SLAY_MONSTER_FIELDS(SLAY_DECLARE)
    std::array<Feature, kMonsterPowerEnd - kIroncladPowerBegin> powers;
  };
  struct Aim {
    SLAY_AIM_FIELDS(SLAY_DECLARE)
  };
  struct SeenCard {
    SLAY_CARD_FIELDS(SLAY_DECLARE)
    std::array<Aim, kMaxMonsters> aims;
  };
  struct SeenCandidate {
    SLAY_CANDIDATE_FIELDS(SLAY_DECLARE)
  };
  using PileCounts =
      std::array<std::array<Feature, 2>, kIroncladCardCount>;  // plain, then upgraded

  Fight fight;
  PileSummary draw_summary, discard_summary;
  std::array<Feature, kIroncladPowerEnd - kPlayerPowerBegin> powers;
  std::array<Feature, kMaxPotionSlots> potions;
  std::array<Feature, kIroncladRelicCount> relics;  // 0 if not held, else 1 + its counter
  std::array<SeenMonster, kMaxMonsters> monsters;
  std::array<SeenCard, kMaxHand> hand;
  std::array<SeenCandidate, kMaxCandidates> candidates;
  // Last, so that a network that does without them can leave them out of its rollouts.
  PileCounts draw_pile, discard_pile, exhaust_pile;
};

#undef SLAY_DECLARE

inline constexpr int kFeatureCount = sizeof(Observation) / sizeof(Feature);

// Fills an observation that is all zeros.
void observe(const Combat& combat, int act, int floor, Observation& seen);

// Draws anew what the observation leaves out: the draw pile's order and every random stream.
void resample_hidden(Combat& combat, std::uint64_t seed);

}  // namespace slay::env
