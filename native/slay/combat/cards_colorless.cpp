// The colourless skills.

#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kMostCardsMade = info(CardId::Chrysalis).magic[true];

void resolve_apotheosis(Combat& combat, Play&, int) {
  for_each_card(combat, upgrade);
  for (Card& card : combat.exhaust_pile) upgrade(card);
}

void bandage_up(Combat& combat, Play& play) { queue(combat, effect::heal(play.card.magic())); }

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

void dark_shackles(Combat& combat, Play& play) {
  auto& powers = monster_at(combat, play.target).powers;
  if (!powers.has(Power::Artifact)) powers.add(Power::Shackled, play.card.magic());
  queue(combat, effect::inflict(play.target, Power::Strength, -play.card.magic()));
}

void deep_breath(Combat& combat, Play& play) {
  if (!combat.discard_pile.empty()) {
    relics_on_shuffle(combat);
    in_its_turn(combat, play);
  }
  draw_cards(combat, play);
}

void resolve_deep_breath(Combat& combat, Play&, int) {
  reshuffle(combat);
  combat.streams.shuffle.shuffle(combat.draw_pile.begin(), combat.draw_pile.end());
}

void resolve_enlightenment(Combat& combat, Play& play, int) {
  for (Card& card : combat.hand) {
    if (card.turn_cost > 1) card.turn_cost = 1;
    if (play.card.upgraded() && card.cost > 1) card.set_cost(1);
  }
}

void forethought(Combat& combat, Play& play) {
  queue(combat, play.card.upgraded() ? effect::select(Task::ForethoughtMany, kMaxHand)
                                     : effect::select(Task::Forethought));
}

void impatience(Combat& combat, Play& play) {
  const auto is_attack = [](const Card& card) { return card.type() == CardType::Attack; };
  if (std::ranges::none_of(combat.hand, is_attack)) draw_cards(combat, play);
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

void purity(Combat& combat, Play& play) {
  queue(combat, effect::select(Task::ExhaustMany, play.card.magic()));
}

void the_bomb(Combat& combat, Play& play) {
  std::int32_t& due = combat.player.bombs.back();
  due = narrow(due + play.card.magic());
}

// It first goes to the back of the queue, and makes its cards from there.
void resolve_transmutation(Combat& combat, Play& play, int cards) {
  if (cards == 0) {
    if (const int x = x_effect(combat, play.x)) queue(combat, effect::resolve_card(x));
  }
  for (; cards > 0; --cards) {
    put(combat, new_card(combat, random_card(combat, Pool::Colorless), play.card.upgraded()),
        Place::FreeInHand);
  }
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
    const Card* card = std::ranges::find(pile, attacks.take(0), &Card::serial);
    put(combat, pile.take(static_cast<int>(card - pile.begin())), Place::InHand);
  }
}

}  // namespace

constexpr CardRules kColorlessSkillRules = card_rules(
    [](const CardInfo& card) {
      return card.type == CardType::Skill && card.color == CardColor::Colorless;
    },
    {
        {CardId::BandageUp, bandage_up},
        {CardId::Blind, apply<Power::Weak>},
        {CardId::DarkShackles, dark_shackles},
        {CardId::DeepBreath, deep_breath, resolve_deep_breath},
        {CardId::Discovery, choose<Task::Discovery>},
        {CardId::Enlightenment, in_its_turn, resolve_enlightenment},
        {CardId::Finesse, in_order<defend, draw_cards>},
        {CardId::Forethought, forethought},
        {CardId::GoodInstincts, defend},
        {CardId::Impatience, impatience},
        {CardId::JackOfAllTrades, in_its_turn, resolve_jack_of_all_trades},
        {CardId::Madness, in_its_turn, resolve_madness},
        {CardId::Panacea, gain<Power::Artifact>},
        {CardId::PanicButton, panic_button},
        {CardId::Purity, purity},
        {CardId::Trip, apply<Power::Vulnerable>},
        {CardId::Apotheosis, in_its_turn, resolve_apotheosis},
        {CardId::Chrysalis, in_its_turn, resolve_shuffle_in_free<Pool::Skills>},
        {CardId::MasterOfStrategy, draw_cards},
        {CardId::Metamorphosis, in_its_turn, resolve_shuffle_in_free<Pool::Attacks>},
        {CardId::SecretTechnique, choose<Task::SecretTechnique>},
        {CardId::SecretWeapon, choose<Task::SecretWeapon>},
        {CardId::TheBomb, the_bomb},
        {CardId::ThinkingAhead, in_order<draw_cards, choose<Task::Warcry>>},
        {CardId::Transmutation, in_its_turn, resolve_transmutation},
        {CardId::Violence, in_its_turn, resolve_violence},
        {CardId::Apparition, gain<Power::Intangible>},
        {CardId::Jax, in_order<pay_hp, gain<Power::Strength>>},
    });

}  // namespace slay::combat_rules
