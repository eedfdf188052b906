#pragma once

#include <array>
#include <initializer_list>

#include "slay/combat/rules.h"

// How cards_*.cpp describe what playing a card does, and the verbs that most cards are made of.
// What a card does at other moments is in card_hooks.cpp.
namespace slay::combat_rules {

struct CardRule {
  CardId card = CardId::None;
  // Queues the card's effects. A card played from the hand is still in it.
  void (*play)(Combat&, Play&) = nullptr;
  // The part that looks at the fight only when its turn in the queue comes, if there is one.
  void (*resolve)(Combat&, Play&, int amount) = nullptr;
};

// The rules of the cards from First to Last. It does not compile if a playable one has none.
template <CardId First, CardId Last>
class CardRules {
 public:
  static constexpr CardId kFirst = First;

  consteval CardRules(std::initializer_list<CardRule> rules) {
    for (const CardRule& rule : rules) rules_[at(rule.card)] = rule;
    for (std::size_t row = 0; row < rules_.size(); ++row) {
      const CardInfo& card = kCards[static_cast<std::size_t>(First) + row];
      const bool acts = card.type < CardType::Status && card.cost[false] != kUnplayable;
      if (acts != (rules_[row].card != CardId::None)) throw "a card's rule is missing or misplaced";
    }
  }

  const CardRule& operator[](CardId card) const { return rules_[at(card)]; }

 private:
  static constexpr std::size_t at(CardId card) {
    return static_cast<std::size_t>(card) - static_cast<std::size_t>(First);
  }

  std::array<CardRule, static_cast<std::size_t>(Last) - static_cast<std::size_t>(First) + 1>
      rules_{};
};

using IroncladRules = CardRules<CardId::None, CardId::Reaper>;
using ColorlessRules = CardRules<CardId::BandageUp, CardId::Writhe>;
using SilentRules = CardRules<CardId::StrikeGreen, CardId::Shiv>;
using DefectRules = CardRules<CardId::StrikeBlue, CardId::ThunderStrike>;
using WatcherRules = CardRules<CardId::StrikePurple, CardId::ChooseCalm>;

extern const IroncladRules kIroncladRules;
extern const ColorlessRules kColorlessRules;
extern const SilentRules kSilentRules;
extern const DefectRules kDefectRules;
extern const WatcherRules kWatcherRules;

// A card that is only some verbs in a row: `in_order<attack, apply<Power::Vulnerable>>`.
template <auto... verbs>
void in_order(Combat& combat, Play& play) {
  (verbs(combat, play), ...);
}

// For a card that does the rest in `resolve`.
inline void in_its_turn(Combat& combat, Play&) { queue(combat, effect::resolve_card()); }

// The same for an X cost. `resolve` gets X, and what it queues comes after the card is put away.
inline void with_x(Combat& combat, Play& play) {
  const int x = x_effect(combat, play.x) + play.card.magic();
  if (x > 0) queue(combat, effect::resolve_card(x));
}

template <Effect effect>
void then(Combat& combat, Play&) {
  queue(combat, effect);
}

// Attacking

// Damage is fixed when the card is played, so all its hits are equal.
inline void attack(Combat& combat, Play& play) {
  queue(combat, effect::attack(play.target, combat.card_damage(play.card, play.target)),
        combat.card_hits(play.card));
}

inline void aim_at_all(Combat& combat, Play& play) {
  for (const Monster& monster : monsters(combat)) {
    combat.area_damage[static_cast<std::size_t>(monster.slot)] =
        narrow(combat.card_damage(play.card, monster.slot));
  }
}

inline void attack_all(Combat& combat, Play& play) {
  aim_at_all(combat, play);
  queue(combat, effect::attack_all(), combat.card_hits(play.card));
}

inline void attack_random(Combat& combat, Play& play) {
  queue(combat, effect::attack_random(), combat.card_hits(play.card));
}

// Fixes the damage now, for a `resolve` that deals it.
inline void aim(Combat& combat, Play& play) {
  queue(combat, effect::resolve_card(combat.card_damage(play.card, play.target)));
}

// Attacks, and says whether that was Fatal: a minion's death or a passing one is not.
inline bool fatal(Combat& combat, const Play& play, int damage) {
  Monster& monster = monster_at(combat, play.target);
  if (!monster.alive()) return false;
  attack_monster(combat, monster, damage);
  return monster.life == Life::Dead && !monster.powers.has(Power::Minion);
}

// Dropkick and Heel Hook.
template <Power power>
void resolve_refund_against(Combat& combat, Play& play, int damage) {
  const Monster& monster = monster_at(combat, play.target);
  if (monster.alive() && monster.powers.has(power)) {
    interrupt(combat, effect::draw(1));
    interrupt(combat, effect::gain_energy(1));
  }
  interrupt(combat, effect::attack(play.target, damage));
}

inline bool target_attacks(const Combat& combat, const Play& play) {
  return combat.intent_hits(monster_at(combat, play.target)) > 0;
}

// The card's own numbers

inline void defend(Combat& combat, Play& play) {
  queue(combat, effect::gain_block(combat.card_block(play.card)));
}

inline void draw_cards(Combat& combat, Play& play) {
  queue(combat, effect::draw(info(play.card.id).draw[play.card.upgraded()]));
}

inline void pay_hp(Combat& combat, Play& play) {
  queue(combat, effect::lose_hp(info(play.card.id).hp_loss[play.card.upgraded()], Cause::Card));
}

// For a card that looks at what it drew, in Combat::drawn.
inline void draw_and_resolve(Combat& combat, Play& play) {
  combat.drawn.clear();
  queue(combat, effect::draw_and_resolve(info(play.card.id).draw[play.card.upgraded()]));
}

// Its magic number

inline void gain_card_energy(Combat& combat, Play& play) {
  queue(combat, effect::gain_energy(play.card.magic()));
}

template <Power power>
void gain(Combat& combat, Play& play) {
  queue(combat, effect::buff(power, play.card.magic()));
}

// A debuff, to its target or to all.
template <Power power>
void apply(Combat& combat, Play& play) {
  const int amount = play.card.magic();
  queue(combat, play.card.is(kHitsAll) ? effect::inflict_all(power, amount)
                                       : effect::inflict(play.target, power, amount));
}

// Takes Strength until the end of the round, from its target or from all.
inline void shackle(Combat& combat, Play& play) {
  for (Monster& monster : monsters(combat)) {
    if (!monster.alive() || (!play.card.is(kHitsAll) && monster.slot != play.target)) continue;
    if (!monster.powers.has(Power::Artifact))
      monster.powers.add(Power::Shackled, play.card.magic());
    queue(combat, effect::inflict(monster.slot, Power::Strength, -play.card.magic()));
  }
}

template <Task task>
void choose_some(Combat& combat, Play& play) {
  queue(combat, effect::select(task, play.card.magic()));
}

inline void resolve_draw_up_to(Combat& combat, Play& play, int) {
  if (const int cards = play.card.magic() - combat.hand.size(); cards > 0)
    interrupt(combat, effect::draw(cards));
}

// Other cards

template <Task task>
void choose(Combat& combat, Play&) {
  queue(combat, effect::select(task));
}

template <CardId card, Place place>
void add(Combat& combat, Play&) {
  queue(combat, effect::create(card, place));
}

template <Pool pool>
void add_free(Combat& combat, Play&) {
  queue(combat, effect::create(random_card(combat, pool), Place::FreeInHand));
}

// A card and its copies that are played twice share what any of them gains or loses.
template <class Change>
void change_all_instances(Combat& combat, Play& play, Change change) {
  const auto if_same = [&, serial = play.card.serial](Card& card) {
    if (card.serial == serial) change(card);
  };
  change(play.card);
  for (Play& waiting : combat.plays) if_same(waiting.card);
  if (play.origin != Play::Origin::Copy) return;
  for_each_card(combat, if_same);
  for (Card& card : combat.exhaust_pile) if_same(card);
}

inline void grow(Combat& combat, Play& play) {
  change_all_instances(combat, play, [amount = play.card.magic()](Card& card) {
    card.extra = narrow(card.extra + amount);
  });
}

// The card's damage or block goes down, but not below 0.
template <CardValue CardNumbers::* number>
void wear(Combat& combat, Play& play) {
  change_all_instances(combat, play, [](Card& card) {
    const int printed = (info(card.id).*number)[card.upgraded()];
    card.extra = narrow(std::max(card.extra - card.magic(), -printed));
  });
}

}  // namespace slay::combat_rules
