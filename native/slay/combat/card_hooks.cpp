// What cards do when they are not being played.

#include "slay/combat/rules.h"

namespace slay::combat_rules {
namespace {

using enum CardId;
using enum CardTrigger;

template <int energy>
void change_cost(Combat&, Card& card) {
  card.change_cost(energy);
}

// A card that is made in a fight counts what has happened before it.
template <std::int32_t Player::* count>
void cheaper_by(Combat& combat, Card& card) {
  card.change_cost(-(combat.player.*count));
}

void grow(Combat&, Card& card) { card.extra = narrow(card.extra + card.magic()); }

void come_back(Combat& combat, Card& card) { queue(combat, effect::recall(card)); }

void act_from_hand(Combat& combat, Card& card) {
  combat.plays.push({card, Play::Origin::TurnEnd, kNoTarget, false, narrow(combat.hand.size())});
}

void deus_ex_machina(Combat& combat, Card& card) {
  interrupt(combat, effect::create(Miracle, Place::InHand, card.magic()));
  interrupt(combat, effect::exhaust(card));
}

void endless_agony(Combat& combat, Card& card) {
  interrupt(combat, effect::create_copy(card, Place::InHand));
}

void count_discards(Combat& combat, Card& card) {
  card.turn_cost = static_cast<std::int8_t>(std::max(0, card.cost - combat.player.discards));
}

void count_discard(Combat&, Card& card) {
  if (card.turn_cost > 0) --card.turn_cost;
}

void necronomicurse(Combat& combat, Card& card) {
  queue(combat, effect::create(card.id, Place::InHand));
}

void pain(Combat& combat, Card& card) {
  interrupt(combat, effect::lose_hp(card.magic(), Cause::Card));
}

void pride(Combat& combat, Card& card) { queue(combat, effect::create(card.id, Place::OnDraw)); }

void reflex(Combat& combat, Card& card) { queue(combat, effect::draw(card.magic())); }

void refund(Combat& combat, Card& card) { interrupt(combat, effect::gain_energy(card.magic())); }

}  // namespace

constinit const CardHooks kCardHooks{
    // Statuses and curses
    {Burn, TurnEnding, act_from_hand},
    {Decay, TurnEnding, act_from_hand},
    {Doubt, TurnEnding, act_from_hand},
    {Necronomicurse, Exhausted, necronomicurse},
    {Normality, LimitsPlays, nullptr},
    {Pain, OtherPlayed, pain},
    {Pride, TurnEnding, pride},
    {Regret, TurnEnding, act_from_hand},
    {Shame, TurnEnding, act_from_hand},
    {Void, Drawn, [](Combat& combat, Card&) { queue(combat, effect::gain_energy(-1)); }},
    // Ironclad
    {BloodForBlood, Made, cheaper_by<&Player::times_hurt>},
    {BloodForBlood, HpLost, change_cost<-1>},
    {Sentinel, Exhausted, refund},
    // Silent
    {EndlessAgony, Drawn, endless_agony},
    {Eviscerate, Made, count_discards},
    {Eviscerate, Drawn, count_discards},
    {Eviscerate, AnyDiscarded, count_discard},
    {MasterfulStab, HpLost, change_cost<1>},
    {Reflex, Discarded, reflex},
    {Tactician, Discarded, refund},
    // Defect
    {ForceField, Made, cheaper_by<&Player::powers_played>},
    {ForceField, PowerPlayed, change_cost<-1>},
    // Watcher
    {DeusExMachina, Drawn, deus_ex_machina},
    {FlurryOfBlows, StanceChange, come_back},
    {Perseverance, Retained, grow},
    {SandsOfTime, Retained, [](Combat&, Card& card) { card.cheapen(1); }},
    {Weave, Scry, come_back},
    {WindmillStrike, Retained, grow},
};

void run_card_hooks(Combat& combat, CardTrigger trigger) {
  const auto fire = [&](Card& card) { fire_card(combat, card, trigger); };
  if (trigger == OtherPlayed || trigger == TurnEnding) {
    for (Card& card : combat.hand) fire(card);
  } else if (trigger == StanceChange || trigger == Scry) {
    for (Card& card : combat.discard_pile) fire(card);
  } else {
    for_each_card(combat, fire);
  }
}

}  // namespace slay::combat_rules
