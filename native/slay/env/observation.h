#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "slay/combat/combat.h"
#include "slay/env/actions.h"
#include "slay/env/vocabulary.h"

// What the player sees of a fight, in slay/Combat-v2. Each character's layout is fixed: a change to
// it, or to the order of a content enum, is a new env version.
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
  FIELD(extra_damage, 15, "the damage or block that it has gained")                                \
  FIELD(copies, 3, "how many such cards there are to pick from")

// What the Silent, the Defect and the Watcher see as well.
#define SLAY_MORE_FIGHT_FIELDS(FIELD)                                                              \
  FIELD(calm, 1, "1 in Calm")                                                                      \
  FIELD(wrath, 1, "1 in Wrath")                                                                    \
  FIELD(divinity, 1, "1 in Divinity")                                                              \
  FIELD(orb_slots, 4, "0 to 10")                                                                   \
  FIELD(orb_count, 3, "orbs in them")                                                              \
  FIELD(end_damage, 8, "what the orbs deal when the turn ends")                                    \
  FIELD(end_block, 6, "the block that orbs and the stance give then")                              \
  FIELD(discards, 2, "cards discarded this turn")                                                  \
  FIELD(after_attack, 1, "1 if the card last played was an Attack")                                \
  FIELD(after_skill, 1, "1 if it was a Skill")                                                     \
  FIELD(echoes, 1, "cards that Echo Form has doubled this turn")                                   \
  FIELD(powers_played, 3, "in this fight")                                                         \
  FIELD(lightning_channeled, 6, "in this fight")                                                   \
  FIELD(frost_channeled, 6, "in this fight")                                                       \
  FIELD(mantra_gained, 10, "in this fight")                                                        \
  FIELD(deva_energy, 3, "what Deva Form gives next turn")                                          \
  FIELD(pick_least, 2, "the fewest cards that a selection takes")                                  \
  FIELD(picks_left, 2, "copies to make, or picks to come")                                         \
  FIELD(picks_candidates, 1, "1 in a scry, where a subset is of the candidates")                   \
  FIELD(known_count, 3, "cards on top of the draw pile that the player has seen")                  \
  FIELD(known_damage, 15, "their printed damage together")                                         \
  FIELD(known_block, 10, "their printed block together")

#define SLAY_MORE_MONSTER_FIELDS(FIELD)                                                            \
  FIELD(doomed, 1, "1 if poison kills it before it acts")

#define SLAY_MORE_CARD_FIELDS(FIELD)                                                               \
  FIELD(retained, 1, "1 if it stays in the hand when the turn ends")                               \
  FIELD(side_damage, 10, "of the orbs that it evokes and the Shivs that it makes")                 \
  FIELD(side_block, 6, "of the Frost that it evokes, Mental Fortress and After Image")             \
  FIELD(energy_gained, 2, "from its text, Plasma or a change of stance")                           \
  FIELD(poison, 6, "what it adds, at most")                                                        \
  FIELD(calm_after, 1, "1 if the player is in Calm once it is played")                             \
  FIELD(wrath_after, 1, "likewise for Wrath")                                                      \
  FIELD(divinity_after, 1, "likewise for Divinity")                                                \
  FIELD(unblocked_after, 10, "what gets through if the turn ends after it")

#define SLAY_ORB_FIELDS(FIELD)                                                                     \
  FIELD(lightning, 1, "1 for a Lightning orb")                                                     \
  FIELD(frost, 1, "1 for a Frost orb")                                                             \
  FIELD(dark, 20, "for a Dark orb, the damage that it holds")                                      \
  FIELD(plasma, 1, "1 for a Plasma orb")
// clang-format on

#define SLAY_DECLARE(name, typical, meaning) Feature name;

struct PileSummary {
  SLAY_PILE_FIELDS(SLAY_DECLARE)
};
struct Aim {
  SLAY_AIM_FIELDS(SLAY_DECLARE)
};
struct SeenCandidate {
  SLAY_CANDIDATE_FIELDS(SLAY_DECLARE)
};
struct SeenOrb {
  SLAY_ORB_FIELDS(SLAY_DECLARE)
};

// An observation is one of these two, and then the counts of the draw, discard and exhaust piles:
// for each row of the character's Vocabulary, the plain and the upgraded copies. Those come last,
// so that a network that does without them can leave them out of its rollouts.
struct IroncladView {
  static constexpr bool kWhole = false;
  static constexpr int kFirstMonsterPower = kIroncladPowerBegin;

  struct {
    SLAY_FIGHT_FIELDS(SLAY_DECLARE)
  } fight;
  PileSummary draw_summary, discard_summary;
  std::array<Feature, kIroncladPowerEnd - kPlayerPowerBegin> powers;
  std::array<Feature, kMaxPotionSlots> potions;
  std::array<Feature, kIroncladRelicCount> relics;  // 0 if not held, else 1 + its counter
  struct SeenMonster {
    SLAY_MONSTER_FIELDS(SLAY_DECLARE)
    std::array<Feature, kMonsterPowerEnd - kFirstMonsterPower> powers;
  } monsters[kMaxMonsters];
  struct SeenCard {
    SLAY_CARD_FIELDS(SLAY_DECLARE)
    std::array<Aim, kMaxMonsters> aims;
  } hand[kMaxHand];
  std::array<SeenCandidate, kMaxCandidates> candidates;
};

inline constexpr int kNightmaresShown = 4;

// The other three characters'. It has room for all that the game holds.
struct WholeView {
  static constexpr bool kWhole = true;
  static constexpr int kFirstMonsterPower = 0;

  struct {
    SLAY_FIGHT_FIELDS(SLAY_DECLARE)
    SLAY_MORE_FIGHT_FIELDS(SLAY_DECLARE)
  } fight;
  PileSummary draw_summary, discard_summary;
  std::array<Feature, kPowerCount - kPlayerPowerBegin> powers;
  std::array<Feature, kMaxPotionSlots> potions;
  std::array<Feature, kRelicCount> relics;
  std::array<SeenOrb, kMaxOrbs> orbs;  // the first is evoked next
  struct SeenMonster {
    SLAY_MONSTER_FIELDS(SLAY_DECLARE)
    SLAY_MORE_MONSTER_FIELDS(SLAY_DECLARE)
    std::array<Feature, kMonsterPowerEnd> powers;
  } monsters[kMaxMonsters];
  struct SeenCard {
    SLAY_CARD_FIELDS(SLAY_DECLARE)
    SLAY_MORE_CARD_FIELDS(SLAY_DECLARE)
    std::array<Aim, kMaxMonsters> aims;
  } hand[kMaxHand];
  std::array<SeenCandidate, kMaxCandidates> candidates;
  std::array<Feature, kMaxHand> known_cards;  // the next to be drawn comes first
  std::array<Feature, kNightmaresShown> nightmares;
};

#undef SLAY_DECLARE

// No two characters have the same number, so a policy's input says whose it is.
int feature_count(Character character);

// Fills `feature_count(combat.character)` features that are all zeros.
void observe(const Combat& combat, int act, int floor, Feature* features);

// The same features, laid out as the Watcher's are: see widest_vocabulary. What the Ironclad's own
// layout has no field for stays 0.
void observe_widest(const Combat& combat, int act, int floor, Feature* features);

// The same, in the layout of any character.
std::vector<Feature> observation(const Combat& combat, int act, int floor, Character layout);

// How many cards on top of the draw pile the player knows, in their order.
int known_on_top(const Combat& combat);

// Draws anew what the player cannot know: the order of the rest of the draw pile, and every stream.
void resample_hidden(Combat& combat, std::uint64_t seed);

}  // namespace slay::env
