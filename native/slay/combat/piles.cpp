// Making cards, changing them and moving them between piles.

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kCardsPerTurn = 5;
constexpr int kSneckoEyeDraw = 2;
constexpr int kHighestRandomCost = 3;
constexpr int kCharonsAshesDamage = 3;

Card deck_card(const Hero& hero, int index) {
  const DeckCard& kept = hero.deck[index];
  Card card = printed_card(kept.id, kept.upgrades);
  card.serial = static_cast<std::uint16_t>(index);
  if (kept.id == CardId::RitualDagger && kept.misc > 0) {
    card.extra = narrow(kept.misc - info(kept.id).damage[false]);
  }
  return card;
}

void enter_hand(Combat& combat, Card card) {
  if (combat.player.powers.has(Power::Corruption) && card.type() == CardType::Skill) {
    card.make_free_this_turn();
  }
  combat.hand.push(card);
}

int random_cost(Combat& combat) {
  return combat.streams.card_random.between(0, kHighestRandomCost);
}

void draw_one(Combat& combat) {
  const auto& powers = combat.player.powers;
  Card card = combat.draw_pile.pop();
  if (powers.has(Power::Confusion) && card.cost >= 0) {
    if (const int cost = random_cost(combat); cost != card.cost) card.set_cost(cost);
    card.free_once = false;
  }
  const CardType type = card.type();
  if (type == CardType::Status || type == CardType::Curse) {
    if (type == CardType::Status && powers.has(Power::Evolve))
      queue(combat, effect::draw(powers[Power::Evolve]));
    if (const int damage = powers[Power::FireBreathing]) queue(combat, effect::damage_all(damage));
    if (card.id == CardId::Void) gain_energy(combat, -1);
  }
  enter_hand(combat, card);
}

}  // namespace

Card printed_card(CardId id, int upgrades) {
  Card card{};
  card.id = id;
  card.upgrades =
      static_cast<std::uint8_t>(std::min(upgrades, Card::kMaxUpgrades)) & Card::kMaxUpgrades;
  card.set_cost(info(card.id).cost[card.upgraded()]);
  return card;
}

int draw_per_turn(const Combat& combat) {
  return kCardsPerTurn + (combat.has(RelicId::SneckoEye) ? kSneckoEyeDraw : 0) -
         combat.player.powers[Power::DrawReduction];
}

void deal_deck(Combat& combat, const Hero& hero) {
  Pile& pile = combat.draw_pile;
  combat.hand.clear();
  pile.clear();
  combat.discard_pile.clear();
  combat.exhaust_pile.clear();
  combat.next_serial = kMaxDeck;
  for (int index = 0; index < hero.deck.size(); ++index) pile.push(deck_card(hero, index));
  combat.streams.shuffle.shuffle(pile.begin(), pile.end());

  // Innate and bottled cards rise to the top, in their shuffled order.
  int innate = 0;
  for (int index = pile.size() - 1; index >= 0; --index) {
    if (!pile[index].is(kInnate) && !hero.deck[pile[index].serial].bottled) continue;
    std::rotate(&pile[index], &pile[index] + 1, pile.end() - innate++);
  }
  if (innate > draw_per_turn(combat)) queue(combat, effect::draw(innate - draw_per_turn(combat)));
}

std::uint16_t new_serial(Combat& combat) {
  // After a wrap it must still stay clear of the deck's indexes.
  if (combat.next_serial < kMaxDeck) combat.next_serial = kMaxDeck;
  return combat.next_serial++;
}

Card new_card(Combat& combat, CardId id, bool upgraded) {
  Card card = printed_card(id, upgraded);
  card.serial = new_serial(combat);
  if (id == CardId::BloodForBlood && combat.player.times_hurt > 0) {
    card.set_cost(std::max(0, card.cost - combat.player.times_hurt));
  }
  return card;
}

CardId random_card(Combat& combat, Pool pool) {
  return any_of_pool(fight_pool(combat.character, pool), combat.streams.card_random);
}

void put(Combat& combat, Card card, Place place) {
  Pile& pile = combat.draw_pile;
  switch (place) {
    case Place::FreeInHand: card.make_free_this_turn(); [[fallthrough]];
    case Place::InHand:
      return combat.hand.full() ? combat.discard_pile.push(card) : enter_hand(combat, card);
    case Place::InDiscard: return combat.discard_pile.push(card);
    // The game never shuffles a card in at the very top.
    case Place::InDraw:
      return pile.insert(pile.empty() ? 0 : combat.streams.card_random.below(pile.size()), card);
    case Place::OnDraw: return pile.push(card);
  }
}

void draw(Combat& combat, int count) {
  if (combat.player.powers.has(Power::NoDraw)) return;
  if (combat.draw_pile.empty() && combat.discard_pile.empty()) return;
  count = std::min(count, kMaxHand - combat.hand.size());
  if (const int short_by = count - combat.draw_pile.size(); short_by > 0) {
    interrupt(combat, effect::draw(short_by));
    interrupt(combat, effect::reshuffle());
    relics_on_shuffle(combat);
    count -= short_by;
  }
  for (; count > 0; --count) draw_one(combat);
}

void reshuffle(Combat& combat) {
  combat.streams.shuffle.shuffle(combat.discard_pile.begin(), combat.discard_pile.end());
  for (const Card& card : combat.discard_pile) combat.draw_pile.push(card);
  combat.discard_pile.clear();
}

void exhaust(Combat& combat, Card card) {
  const auto& powers = combat.player.powers;
  if (combat.has(RelicId::CharonsAshes)) interrupt(combat, effect::damage_all(kCharonsAshesDamage));
  if (combat.has(RelicId::DeadBranch))
    queue(combat, effect::create(random_card(combat, Pool::Any), Place::InHand));
  if (const int cards = powers[Power::DarkEmbrace]) queue(combat, effect::draw(cards));
  if (const int block = powers[Power::FeelNoPain]) queue(combat, effect::gain_block(block));
  if (card.id == CardId::Necronomicurse) queue(combat, effect::create(card.id, Place::InHand));
  if (card.id == CardId::Sentinel) gain_energy(combat, card.magic());
  combat.exhaust_pile.push(card);
}

void exhaust_from_hand(Combat& combat, std::uint16_t serial) {
  for (int index = 0; index < combat.hand.size(); ++index) {
    if (combat.hand[index].serial == serial) return exhaust(combat, combat.hand.take(index));
  }
}

void exhaust_random(Combat& combat) {
  if (combat.hand.empty()) return;
  exhaust(combat, combat.hand.take(combat.streams.card_random.below(combat.hand.size())));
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
