#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "slay/env/vocabulary.h"
#include "slay/macro/menu.h"
#include "slay/macro/paths.h"

// What the player sees between fights, in slay/Run-v4. This layout is fixed: a change to it, or to
// the order of a content enum, is a new env version.
namespace slay::macro {

using Feature = std::int16_t;

// As in slay/env/observation.h: FIELD(name, typical size, meaning), and a size of 0 for an index.
// clang-format off
#define SLAY_RUN_FIELDS(FIELD)                                                                     \
  FIELD(screen, 0, "where the choice is made")                                                     \
  FIELD(boss, 0, "this act's boss")                                                                \
  FIELD(act, 2, "1 to 4")                                                                          \
  FIELD(floor, 25, "the run's floor")                                                              \
  FIELD(rows_left, 8, "the rooms before this act's boss")                                          \
  FIELD(boss_next, 1, "1 if there is none")                                                        \
  FIELD(ascension, 10, "0 to 20")                                                                  \
  FIELD(acts_left, 2, "the acts after this one, up to `final_act`")                                \
  FIELD(needs_ruby, 1, "1 if the run is bound for the Heart and lacks this key")                   \
  FIELD(needs_emerald, 1, "likewise")                                                              \
  FIELD(needs_sapphire, 1, "likewise")                                                             \
  FIELD(hp, 30, "the player's HP")                                                                 \
  FIELD(max_hp, 50, "the player's max HP")                                                         \
  FIELD(missing_percent, 25, "the share of it that is lost")                                       \
  FIELD(gold, 200, "gold held")                                                                    \
  FIELD(potion_count, 2, "potions held")                                                           \
  FIELD(free_slots, 2, "empty potion slots")                                                       \
  FIELD(relic_count, 8, "relics held")                                                             \
  FIELD(picks_left, 2, "cards still to pick from a grid")                                          \
  FIELD(deck_size, 15, "cards in the deck")                                                        \
  FIELD(attacks, 8, "Attacks among them")                                                          \
  FIELD(skills, 8, "Skills among them")                                                            \
  FIELD(powers, 3, "Powers among them")                                                            \
  FIELD(curses, 2, "Curses among them")                                                            \
  FIELD(upgraded, 6, "upgraded cards among them")                                                  \
  FIELD(attack_percent, 30, "the share of Attacks")                                                \
  FIELD(damage, 50, "printed damage in ten average cards")                                         \
  FIELD(block, 25, "printed block in ten average cards")                                           \
  FIELD(draw, 2, "cards drawn by ten average cards")                                               \
  FIELD(cost, 8, "the cost of ten average cards")

#define SLAY_CHOICE_FIELDS(FIELD)                                                                  \
  FIELD(kind, 0, "what sort of choice; 0 where there is none")                                     \
  FIELD(use, 0, "what it does with its card, relic or potion")                                     \
  FIELD(card, 0, "the card that it concerns")                                                      \
  FIELD(relic, 0, "the relic that it concerns")                                                    \
  FIELD(potion, 0, "the potion that it concerns")                                                  \
  FIELD(option, 0, "an event's option, or Neow's gift")                                            \
  FIELD(perk, 0, "what an option gives beyond its numbers")                                        \
  FIELD(column, 0, "for a room of the map, 1 + its column")                                        \
  FIELD(upgrades, 1, "the card's upgrades")                                                        \
  FIELD(copies, 2, "how many of the card the deck has")                                            \
  FIELD(gold, 100, "gold gained, or paid if negative")                                             \
  FIELD(hp, 15, "HP healed, or lost if negative")                                                  \
  FIELD(max_hp, 8, "max HP gained, or lost if negative")                                           \
  FIELD(fatal, 1, "1 if it costs all of the player's HP")                                          \
  FIELD(cursed, 1, "1 if it brings a random curse")                                                \
  FIELD(face_down, 1, "in Match and Keep, how many of the two cards are unseen")
// clang-format on

enum class Use : std::uint8_t { None, Gain, Lose, Upgrade, Transform, Bottle, Sacrifice };
inline constexpr std::array kUseNames{"",          "gain",   "lose",     "upgrade",
                                      "transform", "bottle", "sacrifice"};

// An event has this many values of `option`: four for its first page, and four for later ones.
inline constexpr int kOptionsOnPage = 4, kOptionsPerEvent = 2 * kOptionsOnPage;
inline constexpr int kFirstGift = kEventCount * kOptionsPerEvent;
inline constexpr int kOptionCount = kFirstGift + static_cast<int>(NeowBonus::BossSwap) + 1;

#define SLAY_DECLARE(name, typical, meaning) Feature name;

struct SeenRun {
  SLAY_RUN_FIELDS(SLAY_DECLARE)
};

struct Candidate {
  SLAY_CHOICE_FIELDS(SLAY_DECLARE)
};

#undef SLAY_DECLARE

struct Path {
  // As in Outlook.
  std::array<std::array<Feature, kCountedRooms.size()>, kRouteNames.size()> routes;
  std::array<Feature, kCountedRooms.size()> nearest;
  Feature burning;  // 1 if it can pass the burning elite, and the emerald key is needed
  Feature flies;    // 1 if it takes a use of Wing Boots
};

// An observation is these blocks in order, sized by the character's env::Vocabulary:
//
//   SeenRun
//   deck        for each counted card, its plain and its upgraded copies
//   relics      1 if held, and not used up
//   potions     how many are held
//   Path        from the hero's own room, and then from each column of the next row
//   Candidate   kMaxCandidates of them
int feature_count(Character character);

// Fills features that are all zeros. Candidate `a` describes `choices[a]`, and `ahead` is of the
// run's map.
//
// It reads only what CommunicationMod reports: no stream, pool or odds, and no `bottled`. The
// burning elite, which the mod leaves out, counts only in a run bound for the Heart.
void observe(const Run& run, const Menu& choices, const Outlooks& ahead, Feature* features);
// The same, with blocks of the sizes that `words` gives.
void observe(const Run& run, const Menu& choices, const Outlooks& ahead,
             const env::Vocabulary& words, Feature* features);

std::vector<Feature> observation(const Run& run, const Menu& choices);

}  // namespace slay::macro
