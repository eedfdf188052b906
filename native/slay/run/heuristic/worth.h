#pragma once

#include <array>
#include <cstdint>

#include "slay/run/events.h"
#include "slay/run/heuristic/priorities.h"
#include "slay/run/run.h"

// What things are worth to the heuristic player. One unit is about one gold.
namespace slay::heuristic {

inline const Priorities& priorities(const Run& run) { return priorities(run.hero.character); }

// What a deck holds, counted once so that many cards can be judged against it.
class DeckJudge {
 public:
  explicit DeckJudge(const Run& run);

  // Of adding the card. Below zero, the deck is better without it.
  int gain(DeckCard card) const;
  // Of having a card that is in the deck.
  int keep(DeckCard card) const;
  int upgrade(DeckCard card) const;

  // Of the best upgrade, and of the best removal, that the deck offers; 0 if there is none.
  int best_upgrade() const;
  int best_removal() const;

 private:
  int worth(DeckCard card, int other_copies) const;
  const CardPriority& priority(DeckCard card) const {
    return likes_.cards[static_cast<unsigned>(card.id)];
  }

  const Run& run_;
  const Priorities& likes_;
  std::array<std::uint8_t, kCardCount> copies_{};
  std::array<int, kThemeCount> themes_{};
  int attacks_ = 0;
};

int relic_worth(const Run& run, RelicId relic);
int potion_worth(const Run& run, PotionId potion);

// Of HP going up or down by so much. It counts for more the less there is.
int hp_worth(const Run& run, int change);

int option_worth(const Run& run, const DeckJudge& deck, const EventOption& option, int index);

// The column of the next room on the best path to the boss.
int best_column(const Run& run, Columns open);

inline bool wants(const Run& run, Key key) {
  return run.setup.final_act == kLastAct && run.can_take(key);
}

inline int hp_percent(const Run& run) { return 100 * run.hero.hp / run.hero.max_hp; }

}  // namespace slay::heuristic
