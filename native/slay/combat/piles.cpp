// Making cards, changing them and moving them between piles.

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kCardsPerTurn = 5;
constexpr int kSneckoEyeDraw = 2;
constexpr int kHighestRandomCost = 3;

// By id, and then by whether it is upgraded.
constexpr auto kPrintedCards = [] {
  std::array<std::array<Card, 2>, kCardCount> cards{};
  for (const CardInfo& printed : kCards) {
    for (const bool upgraded : {false, true}) {
      Card& card = cards[static_cast<std::size_t>(printed.card)][upgraded];
      card.id = printed.card;
      card.upgrades = upgraded;
      card.set_cost(printed.cost[upgraded]);
    }
  }
  return cards;
}();

Card deck_card(const Hero& hero, int index) {
  const DeckCard& kept = hero.deck[index];
  Card card = printed_card(kept.id, kept.upgrades);
  card.serial = static_cast<std::uint16_t>(index);
  if (kept.misc > 0 && starting_misc(kept.id) > 0)
    card.extra = narrow(kept.misc - starting_misc(kept.id));
  return card;
}

// Gives a card that has just been made its place in the fight.
Card admit(Combat& combat, Card card) {
  card.serial = new_serial(combat);
  if (combat.player.powers.has(Power::MasterReality)) upgrade(card);
  return card;
}

void enter_hand(Combat& combat, Card card) {
  if (combat.player.powers.has(Power::Corruption) && card.type() == CardType::Skill) {
    card.make_free_this_turn();
  }
  combat.hand.push(card);
}

bool draws_are_watched(const Combat& combat) {
  return any_card_waits(combat, CardTrigger::Drawn) ||
         any_power_waits(combat, Trigger::CardDrawn) || any_relic_waits(combat, Trigger::Shuffle);
}

// From the top of the draw pile, which has so many, to a hand that has room.
void take_cards(Combat& combat, int count) {
  Pile& pile = combat.draw_pile;
  std::reverse_copy(pile.end() - count, pile.end(), combat.hand.end());
  combat.hand.resize(combat.hand.size() + count);
  pile.resize(pile.size() - count);
  combat.known_top = std::max(0, combat.known_top - count);
}

void draw_one(Combat& combat) {
  take_cards(combat, 1);
  fire_card(combat, combat.hand.back(), CardTrigger::Drawn);
  fire_powers(combat, Trigger::CardDrawn);
}

// A long fight can exhaust any number of Shivs. One that the fight made, and that has a twin in the
// pile, can go: Exhume still has the same cards to choose from.
void forget_a_repeat(Pile& pile) {
  for (int index = 0; index < pile.size(); ++index) {
    const auto is_twin = [&](const Card& other) { return other.plays_like(pile[index]); };
    if (pile[index].serial >= kMaxDeck && std::any_of(&pile[index] + 1, pile.end(), is_twin)) {
      pile.take(index);
      return;
    }
  }
}

Card leave_hand_for_discard(Combat& combat, int index) {
  const Card card = combat.hand.take(index);
  move(combat, card, Place::InDiscard);
  return card;
}

void count_discard(Combat& combat) {
  ++combat.player.discards;
  fire_cards(combat, CardTrigger::AnyDiscarded);
  fire_relics(combat, Trigger::CardDiscarded);
}

}  // namespace

Card printed_card(CardId id, int upgrades) {
  Card card = kPrintedCards[static_cast<std::size_t>(id)][upgrades > 0];
  if (upgrades > 1) card.upgrades = std::min(upgrades, Card::kMaxUpgrades) & Card::kMaxUpgrades;
  return card;
}

int draw_per_turn(const Combat& combat) {
  const PlayerPowers& powers = combat.player.powers;
  return kCardsPerTurn + (combat.has(RelicId::SneckoEye) ? kSneckoEyeDraw : 0) +
         combat.has(RelicId::RingOfTheSerpent) + powers[Power::MachineLearning] -
         powers[Power::DrawReduction];
}

int deal_deck(Combat& combat, const Hero& hero) {
  Pile& pile = combat.draw_pile;
  combat.hand.clear();
  combat.discard_pile.clear();
  combat.exhaust_pile.clear();
  combat.next_serial = kMaxDeck;
  combat.known_top = 0;
  combat.card_triggers = 0;
  combat.discounts_in_piles = false;
  bool any_innate = false;
  pile.resize(hero.deck.size());
  for (int index = 0; index < hero.deck.size(); ++index) {
    const DeckCard& kept = hero.deck[index];
    pile[index] = deck_card(hero, index);
    any_innate |= kept.bottled | info(kept.id).is(kInnate, kept.upgrades > 0);
    combat.card_triggers |= kCardHooks.waits_for(kept.id);
  }
  combat.streams.shuffle.shuffle(pile.begin(), pile.end());

  // Innate and bottled cards rise to the top, in their shuffled order.
  int innate = 0;
  for (int index = pile.size() - 1; any_innate && index >= 0; --index) {
    if (!pile[index].is(kInnate) && !hero.deck[pile[index].serial].bottled) continue;
    std::rotate(&pile[index], &pile[index] + 1, pile.end() - innate++);
  }
  return innate;
}

std::uint16_t new_serial(Combat& combat) {
  // After a wrap it must still stay clear of the deck's indexes.
  if (combat.next_serial < kMaxDeck) combat.next_serial = kMaxDeck;
  return combat.next_serial++;
}

Card new_card(Combat& combat, CardId id, bool upgraded) {
  Card card = printed_card(id, upgraded);
  combat.card_triggers |= kCardHooks.waits_for(id);
  fire_card(combat, card, CardTrigger::Made);
  return admit(combat, card);
}

Card copy_of(Combat& combat, Card card) {
  card.retained = false;
  return admit(combat, card);
}

CardId random_card(Combat& combat, Pool pool) {
  return any_of_pool(fight_pool(combat.character, pool), combat.streams.card_random);
}

int random_cost(Combat& combat) {
  return combat.streams.card_random.between(0, kHighestRandomCost);
}

void put(Combat& combat, Card card, Place place) {
  Pile& pile = combat.draw_pile;
  switch (place) {
    case Place::FreeInHand: card.make_free_this_turn(); [[fallthrough]];
    case Place::InHand:
      if (!combat.hand.full()) return enter_hand(combat, card);
      combat.discounts_in_piles = true;
      [[fallthrough]];
    case Place::InDiscard: return combat.discard_pile.push(card);
    // The game never shuffles a card in at the very top.
    case Place::InDraw:
      combat.known_top = std::min(combat.known_top, 1);
      return pile.insert(pile.empty() ? 0 : combat.streams.card_random.below(pile.size()), card);
    case Place::OnDraw: ++combat.known_top; return pile.push(card);
  }
}

void move(Combat& combat, Card card, Place place) {
  card.end_discount();
  card.retained = false;
  put(combat, card, place);
}

Card take_from_draw_pile(Combat& combat, int index) {
  if (index >= combat.draw_pile.size() - combat.known_top) --combat.known_top;
  return combat.draw_pile.take(index);
}

void draw(Combat& combat, int count, bool then_resolve) {
  const bool barred = combat.player.powers.has(Power::NoDraw) ||
                      (combat.draw_pile.empty() && combat.discard_pile.empty());
  count = barred ? 0 : std::min(count, kMaxHand - combat.hand.size());
  const int short_by = count - combat.draw_pile.size();
  // A shuffle need not wait its turn in the queue if nothing can come between.
  if (short_by > 0 && !then_resolve && !draws_are_watched(combat)) {
    take_cards(combat, count - short_by);
    reshuffle(combat);
    return combat.draw_pile.size() < short_by ? draw(combat, short_by)
                                              : take_cards(combat, short_by);
  }
  if (short_by > 0) {
    interrupt(combat, then_resolve ? effect::draw_and_resolve(short_by) : effect::draw(short_by));
    interrupt(combat, effect::reshuffle());
    fire_relics(combat, Trigger::Shuffle);
    count -= short_by;
  }
  if (draws_are_watched(combat)) {
    for (int drawn = 0; drawn < count; ++drawn) draw_one(combat);
  } else {
    take_cards(combat, count);
  }
  if (!then_resolve) return;
  for (const Card& card : std::span(combat.hand).last(static_cast<std::size_t>(count)))
    combat.drawn.push(card.serial);
  if (short_by <= 0) interrupt(combat, effect::resolve_card());
}

void reshuffle(Combat& combat) {
  combat.streams.shuffle.shuffle(combat.discard_pile.begin(), combat.discard_pile.end());
  combat.draw_pile.resize(combat.draw_pile.size() + combat.discard_pile.size());
  std::ranges::copy_backward(combat.discard_pile, combat.draw_pile.end());
  combat.discard_pile.clear();
  combat.known_top = 0;
}

void shuffle_draw_pile(Combat& combat) {
  combat.streams.shuffle.shuffle(combat.draw_pile.begin(), combat.draw_pile.end());
  combat.known_top = 0;
}

void discard(Combat& combat, int index) {
  Card card = leave_hand_for_discard(combat, index);
  fire_card(combat, card, CardTrigger::Discarded);
  count_discard(combat);
}

void discard_named(Combat& combat, int index) {
  Card card = leave_hand_for_discard(combat, index);
  count_discard(combat);
  fire_card(combat, card, CardTrigger::Discarded);
}

void recall(Combat& combat, int index) {
  if (!combat.hand.full()) enter_hand(combat, combat.discard_pile.take(index));
}

void exhaust(Combat& combat, Card card) {
  card.end_discount();
  card.retained = false;
  fire_relics(combat, Trigger::CardExhausted);
  fire_powers(combat, Trigger::CardExhausted);
  fire_card(combat, card, CardTrigger::Exhausted);
  if (combat.exhaust_pile.full()) forget_a_repeat(combat.exhaust_pile);
  combat.exhaust_pile.push(card);
}

void exhaust_from_hand(Combat& combat, int index) { exhaust(combat, combat.hand.take(index)); }

void exhaust_random(Combat& combat) {
  if (combat.hand.empty()) return;
  exhaust_from_hand(combat, combat.streams.card_random.below(combat.hand.size()));
}

void upgrade(Card& card) {
  if (!card.upgradable() || card.upgrades == Card::kMaxUpgrades) return;
  const int printed_before = info(card.id).cost[card.upgraded()];
  ++card.upgrades;
  const int printed = info(card.id).cost[card.upgraded()];
  if (printed == printed_before) return;

  // Discounts outlast the upgrade.
  const int discount = card.cost - card.turn_cost;
  const int cost = card.id == CardId::BloodForBlood ? std::max(0, card.cost - 1) : printed;
  card.cost = static_cast<std::int8_t>(cost);
  if (card.turn_cost > 0) card.turn_cost = static_cast<std::int8_t>(std::max(0, cost - discount));
}

void upgrade_hand(Combat& combat) {
  for (Card& card : combat.hand) upgrade(card);
}

void upgrade_random(Combat& combat) {
  core::FixedList<Card*, kMaxHand> candidates;
  for (Card& card : combat.hand) {
    if (card.upgradable()) candidates.push(&card);
  }
  if (candidates.empty()) return;
  combat.streams.shuffle.shuffle(candidates);
  upgrade(*candidates[0]);
}

void randomize_costs(Combat& combat) {
  for (Card& card : combat.hand) {
    if (card.cost >= 0) card.set_cost(random_cost(combat));
  }
}

}  // namespace slay::combat_rules
