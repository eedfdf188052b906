#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kMostCardsMade = info(CardId::Chrysalis).magic[true];

void resolve_apotheosis(Combat& combat, Play&, int) {
  for_each_card(combat, upgrade);
  for (Card& card : combat.exhaust_pile) upgrade(card);
}

void heal_some(Combat& combat, Play& play) { queue(combat, effect::heal(play.card.magic())); }

// Chrysalis and Metamorphosis roll every card before they shuffle any in.
template <Pool pool>
void resolve_shuffle_in_free(Combat& combat, Play& play, int) {
  core::FixedList<Card, kMostCardsMade> cards;
  while (cards.size() < play.card.magic()) cards.push(new_card(combat, random_card(combat, pool)));
  for (Card card : cards) {
    if (card.cost > 0) card.set_cost(0);
    put(combat, card, Place::InDraw);
  }
}

void deep_breath(Combat& combat, Play& play) {
  if (!combat.discard_pile.empty()) {
    fire_relics(combat, Trigger::Shuffle);
    in_its_turn(combat, play);
  }
  draw_cards(combat, play);
}

void resolve_deep_breath(Combat& combat, Play&, int) {
  reshuffle(combat);
  shuffle_draw_pile(combat);
}

void resolve_enlightenment(Combat& combat, Play& play, int) {
  for (Card& card : combat.hand) {
    if (card.turn_cost > 1) card.turn_cost = 1;
    if (play.card.upgraded() && card.cost > 1) card.cost = 1;
  }
}

void forethought(Combat& combat, Play& play) {
  queue(combat, play.card.upgraded() ? effect::select(Task::ForethoughtMany, kMaxHand)
                                     : effect::select(Task::Forethought));
}

void resolve_hand_of_greed(Combat& combat, Play& play, int damage) {
  if (fatal(combat, play, damage)) gain_gold(combat, play.card.magic());
}

void impatience(Combat& combat, Play& play) {
  if (count_type(combat.hand, CardType::Attack) == 0) draw_cards(combat, play);
}

void resolve_jack_of_all_trades(Combat& combat, Play& play, int) {
  for (int made = 0; made < play.card.magic(); ++made) {
    interrupt(combat, effect::create(random_card(combat, Pool::Colorless), Place::InHand));
  }
}

// A card that is free for this turn only is chosen when there is no other.
void resolve_madness(Combat& combat, Play&, int) {
  for (const bool this_turn : {true, false}) {
    const auto costly = [=](const Card& card) {
      return (this_turn ? card.turn_cost : card.cost) > 0;
    };
    if (std::ranges::none_of(combat.hand, costly)) continue;
    while (true) {
      Card& card = combat.hand[combat.streams.card_random.below(combat.hand.size())];
      if (costly(card)) return card.set_cost(0);
    }
  }
}

void panic_button(Combat& combat, Play& play) {
  defend(combat, play);
  queue(combat, effect::debuff(Power::NoBlock, play.card.magic()));
}

void resolve_ritual_dagger(Combat& combat, Play& play, int damage) {
  if (fatal(combat, play, damage)) grow(combat, play);
}

void the_bomb(Combat& combat, Play& play) {
  std::int32_t& due = combat.player.bombs.back();
  due = narrow(due + play.card.magic());
}

void resolve_transmutation(Combat& combat, Play& play, int x) {
  if (x < 0) {
    const Card card = new_card(combat, random_card(combat, Pool::Colorless), play.card.upgraded());
    return put(combat, card, Place::FreeInHand);
  }
  queue(combat, effect::resolve_card(-1), x);  // -1 stands for one card
}

// The game lists the attacks in a random order, and shuffles that list again for each card taken.
void resolve_violence(Combat& combat, Play& play, int) {
  Pile& pile = combat.draw_pile;
  core::FixedList<std::uint16_t, kMaxPile> attacks;
  for (const Card& card : pile) {
    if (card.type() != CardType::Attack) continue;
    attacks.insert(attacks.empty() ? 0 : combat.streams.card_random.below(attacks.size()),
                   card.serial);
  }
  for (int taken = 0; taken < play.card.magic() && !attacks.empty(); ++taken) {
    combat.streams.shuffle.shuffle(attacks);
    put(combat, take_from_draw_pile(combat, index_of(pile, attacks.take(0))), Place::InHand);
  }
}

}  // namespace

constinit const ColorlessRules kColorlessRules{
    {CardId::BandageUp, heal_some},
    {CardId::Blind, apply<Power::Weak>},
    {CardId::DarkShackles, shackle},
    {CardId::DeepBreath, deep_breath, resolve_deep_breath},
    {CardId::Discovery, choose<Task::Discovery>},
    {CardId::DramaticEntrance, attack_all},
    {CardId::Enlightenment, in_its_turn, resolve_enlightenment},
    {CardId::Finesse, in_order<defend, draw_cards>},
    {CardId::FlashOfSteel, in_order<attack, draw_cards>},
    {CardId::Forethought, forethought},
    {CardId::GoodInstincts, defend},
    {CardId::Impatience, impatience},
    {CardId::JackOfAllTrades, in_its_turn, resolve_jack_of_all_trades},
    {CardId::Madness, in_its_turn, resolve_madness},
    {CardId::MindBlast, attack},
    {CardId::Panacea, gain<Power::Artifact>},
    {CardId::PanicButton, panic_button},
    {CardId::Purity, choose_some<Task::ExhaustMany>},
    {CardId::SwiftStrike, attack},
    {CardId::Trip, apply<Power::Vulnerable>},

    {CardId::Apotheosis, in_its_turn, resolve_apotheosis},
    {CardId::Chrysalis, in_its_turn, resolve_shuffle_in_free<Pool::Skills>},
    {CardId::HandOfGreed, aim, resolve_hand_of_greed},
    {CardId::Magnetism, gain<Power::Magnetism>},
    {CardId::MasterOfStrategy, draw_cards},
    {CardId::Mayhem, gain<Power::Mayhem>},
    {CardId::Metamorphosis, in_its_turn, resolve_shuffle_in_free<Pool::Attacks>},
    {CardId::Panache, gain<Power::Panache>},
    {CardId::SadisticNature, gain<Power::SadisticNature>},
    {CardId::SecretTechnique, choose<Task::SecretTechnique>},
    {CardId::SecretWeapon, choose<Task::SecretWeapon>},
    {CardId::TheBomb, the_bomb},
    {CardId::ThinkingAhead, in_order<draw_cards, choose<Task::Warcry>>},
    {CardId::Transmutation, with_x, resolve_transmutation},
    {CardId::Violence, in_its_turn, resolve_violence},

    {CardId::Apparition, gain<Power::Intangible>},
    {CardId::Bite, in_order<attack, heal_some>},
    {CardId::Jax, in_order<pay_hp, gain<Power::Strength>>},
    {CardId::RitualDagger, aim, resolve_ritual_dagger},
};

}  // namespace slay::combat_rules
