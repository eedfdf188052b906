#pragma once

#include <array>
#include <initializer_list>

#include "slay/combat/rules.h"

// How cards_*.cpp describe a card, and the verbs that most cards are made of.
namespace slay::combat_rules {

struct CardRule {
  CardId card = CardId::None;
  // Queues the card's effects. A card played from the hand is still in it.
  void (*play)(Combat&, Play&) = nullptr;
  // The part that looks at the fight only when its turn in the queue comes, if there is one.
  void (*resolve)(Combat&, Play&, int amount) = nullptr;
};

using CardRules = std::array<CardRule, kCardCount>;

// Indexes the rules by card. It does not compile if a card that `belongs` has none.
template <class Belongs>
consteval CardRules card_rules(Belongs belongs, std::initializer_list<CardRule> rules) {
  CardRules table{};
  for (const CardRule& rule : rules) table[static_cast<std::size_t>(rule.card)] = rule;
  for (std::size_t row = 0; row < kIroncladCardCount; ++row) {
    if (belongs(kCards[row]) != (table[row].card != CardId::None))
      throw "a card's rule is missing or misplaced";
  }
  return table;
}

extern const CardRules kAttackRules, kRedSkillRules, kColorlessSkillRules, kPowerRules;

// Damage is fixed when the card is played, so all its hits are equal.
inline void attack(Combat& combat, Play& play) {
  const Effect hit = effect::attack(play.target, combat.card_damage(play.card, play.target));
  for (int hits = info(play.card.id).hits[play.card.upgraded()]; hits > 0; --hits)
    queue(combat, hit);
}

inline void defend(Combat& combat, Play& play) {
  queue(combat, effect::gain_block(combat.card_block(play.card)));
}

inline void draw_cards(Combat& combat, Play& play) {
  queue(combat, effect::draw(info(play.card.id).draw[play.card.upgraded()]));
}

inline void pay_hp(Combat& combat, Play& play) {
  queue(combat, effect::lose_hp(info(play.card.id).hp_loss[play.card.upgraded()], Cause::Card));
}

// The card's magic number of a power, to the player.
template <Power power>
void gain(Combat& combat, Play& play) {
  queue(combat, effect::buff(power, play.card.magic()));
}

// The card's magic number of a debuff, to its target or to all.
template <Power power>
void apply(Combat& combat, Play& play) {
  const int amount = play.card.magic();
  queue(combat, play.card.is(kHitsAll) ? effect::inflict_all(power, amount)
                                       : effect::inflict(play.target, power, amount));
}

template <Task task>
void choose(Combat& combat, Play&) {
  queue(combat, effect::select(task));
}

// For a card that does everything in `resolve`.
inline void in_its_turn(Combat& combat, Play&) { queue(combat, effect::resolve_card()); }

// A card that is only some verbs in a row: `in_order<attack, apply<Power::Vulnerable>>`.
template <auto... verbs>
void in_order(Combat& combat, Play& play) {
  (verbs(combat, play), ...);
}

}  // namespace slay::combat_rules
