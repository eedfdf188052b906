#pragma once

#include <span>

#include "slay/content/cards.h"
#include "slay/run/run.h"

// What the files of slay/run/ call in one another. Users of a run need only run.h.
namespace slay::rules {

template <class List>
auto pick(const List& list, Rng& rng) {
  return *(list.begin() + rng.below(static_cast<int>(list.size())));
}

inline bool from_ascension(const Run& run, int level) { return run.setup.ascension >= level; }

// floors.cpp
void begin_act(Run& run, int act);
void list_map_choices(const Run& run, Choices& choices);
void walk_to(Run& run, int x);
void walk_to_boss(Run& run);
void begin_floor(Run& run, Room room);
void leave_room(Run& run);
void end_run(Run& run, RunOutcome outcome);

// streams.cpp
void seed_run_streams(Run& run);
void seed_floor_streams(Run& run);
Rng event_choice_stream(const Run& run);  // a copy: choosing an event moves no stream

// encounter_lists.cpp
void roll_encounters(Run& run);
void redraw_encounters(Run& run);  // those of this act that are still to come
std::array<EncounterId, 3> shuffled_bosses(int act, Rng& rng);
EncounterId next_hallway(Run& run);
EncounterId next_elite(Run& run);

// fights.cpp
struct FightResult {
  bool smoke_bomb = false;
  bool all_fled = false;  // every monster ran away
  int stolen_gold = 0;    // what the thieves who died had taken
};
void begin_fight(Run& run, EncounterId encounter);
int with_idol(const Run& run, int gold);  // a reward of gold, as Golden Idol raises it
void add_gold_reward(Run& run, int gold);
void after_fight(Run& run, const FightResult& result);

// hero_effects.cpp
enum class Rounding { Down, Nearest, Up };
int share_of_max_hp(const Hero& hero, float share, Rounding rounding = Rounding::Down);
int rounded(float value);
void lose_hp(Run& run, int amount);
void gain_potion(Hero& hero, PotionId potion);
void list_potion_choices(const Run& run, Choices& choices);
void drink_potion(Run& run, int slot);

// card_rolls.cpp
CardRarity roll_rarity(Run& run);  // at the odds of the current room
CardId random_card(const Run& run, Rng& rng, CardRarity rarity);
CardId random_card(const Run& run, Rng& rng, CardRarity rarity, CardType type);
CardId random_colorless(Rng& rng, CardRarity rarity);
CardRarity roll_colorless_rarity(Rng& rng);
CardId shuffled_colorless(Run& run);
CardId random_curse(Run& run);
CardId transformed(const Run& run, CardId card, Rng& rng);
CardOffer roll_card_reward(Run& run);
// Some screens of rewards roll a card reward that they never show.
inline void waste_card_reward(Run& run) { roll_card_reward(run); }
CardOffer roll_colorless_reward(Run& run);

// Adds a card to an offer, drawing again for as long as the offer already has it.
template <class Offer, class Draw>
void add_distinct(Offer& offer, Draw draw) {
  DeckCard card;
  do card.id = draw();
  while (offer.contains(card));
  offer.push(card);
}

// relic_pools.cpp
void shuffle_relic_pools(Run& run);
RelicId replaced_by(RelicId relic);  // the starter relic that it improves on, or None
RelicTier tier_of(int roll, int common, int uncommon);  // the odds in percent
RelicTier roll_relic_tier(Run& run);
RelicId draw_relic(Run& run, RelicTier tier);
RelicId draw_shop_relic(Run& run, RelicTier tier);
RelicId draw_gift_relic(Run& run, RelicTier tier);  // never a bottle or Whetstone
RelicId draw_black_star_relic(Run& run, RelicTier tier);

// relic_pickups.cpp. Picking a relic up may open a grid or rewards.
void gain_relic(Run& run, RelicId relic);
void lose_relic(Run& run, RelicId relic);

// grids.cpp
using DeckIndexes = core::FixedList<std::uint8_t, kMaxDeck>;
template <class Test>
DeckIndexes cards_where(const Hero& hero, Test test) {
  DeckIndexes indexes;
  for (int index = 0; index < hero.deck.size(); ++index) {
    if (test(hero.deck[index])) indexes.push(static_cast<std::uint8_t>(index));
  }
  return indexes;
}
template <class Test>
bool any_card(const Hero& hero, Test test) {
  return std::any_of(hero.deck.begin(), hero.deck.end(), test);
}
template <class Test>
int remove_cards_where(Run& run, Test test) {
  DeckIndexes indexes = cards_where(run.hero, test);
  const int count = indexes.size();
  while (!indexes.empty()) run.hero.remove_card(indexes.pop());
  return count;
}
bool is_upgradable(DeckCard card);
bool is_purgeable(DeckCard card);  // all but the three curses that never leave
bool is_removable(DeckCard card);  // purgeable, and not in a bottle
bool is_strike_or_defend(const Hero& hero, DeckCard card);
void upgrade(DeckCard& card);
void upgrade_random(Run& run, DeckIndexes candidates, int count);
void open_grid(Run& run, GridKind kind, int count, const DeckIndexes& candidates);
void open_grid(Run& run, GridKind kind, int count = 1);
void pick_from_grid(Run& run, int index);

// rewards.cpp
void open_rewards(Run& run, const Rewards& rewards);
void offer_potions(Run& run, int count);
void list_reward_choices(const Run& run, Choices& choices);
void take_reward(Run& run, Choice choice);
void close_screen(Run& run);  // a grid or rewards: back to the shop, or on from the room

// shop.cpp
void enter_shop(Run& run);
void list_shop_choices(const Run& run, Choices& choices);
void buy(Run& run, Choice choice);

// campfire.cpp
int rest_heal(const Hero& hero);
void list_campfire_choices(const Run& run, Choices& choices);
void use_campfire(Run& run, ChoiceKind kind);

// chests.cpp
void find_chest(Run& run);
void open_chest(Run& run);
void find_boss_chest(Run& run);
void take_boss_relic(Run& run, int index);

// events.cpp
void meet_random_event(Run& run);
void begin_event(Run& run, EventId event);
void list_event_choices(const Run& run, Choices& choices);
void choose_event_option(Run& run, int index);

// events/neow.cpp
void give_neows_curse(Run& run);  // if one is owed

// events/shrines.cpp
void match_cards(Run& run, int first, int second);

}  // namespace slay::rules
