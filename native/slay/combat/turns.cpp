// The round: the end of the player's turn, the monsters' turns and the start of the next.

#include <bit>
#include <utility>

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {
namespace {

using Phase = Combat::Phase;

constexpr int kCalipersLoss = 15;

void begin_ending_turn(Combat& combat) {
  fire_relics(combat, Trigger::TurnEnding);
  fire_powers(combat, Trigger::TurnEnding);
  if (!combat.player.orbs.empty()) queue(combat, effect::trigger_orbs(Orbs::AtTurnEnd));
  fire_cards(combat, CardTrigger::TurnEnding);
}

void end_turn(Combat& combat) {
  Player& player = combat.player;
  if (player.bombs[0] > 0) queue(combat, effect::damage_all(player.bombs[0]));
  player.bombs = {player.bombs[1], player.bombs[2], 0};
  fire_powers(combat, Trigger::TurnEnd);
  if (combat.discounts_in_piles || any_card_waits(combat, CardTrigger::AnyDiscarded))
    for_each_card(combat, [](Card& card) { card.end_discount(); });
  int flags = 0;
  for (Card& card : combat.hand) {
    if (card.turn_cost != card.cost) card.end_discount();
    flags |= info(card.id).flags[card.upgraded()] | (card.retained ? kRetain : 0);
  }
  if (!combat.effects.empty() || (flags & kEthereal) != 0) {
    queue(combat, effect::exhaust_ethereal());
    return queue(combat, effect::pass_turn());
  }

  // Nothing can come between these, so they need not go through the queue.
  if ((flags & kRetain) != 0 || keeps_hand(combat)) {
    discard_hand(combat);
  } else {
    Pile& pile = combat.discard_pile;
    pile.resize(pile.size() + combat.hand.size());
    std::ranges::reverse_copy(combat.hand, pile.end() - combat.hand.size());
    combat.hand.clear();
  }
  combat.phase = Phase::Monsters;
  ready_monsters(combat);
}

void start_turn(Combat& combat) {
  Player& player = combat.player;
  ++combat.turn;
  player.discards = player.echoes = 0;
  if (player.stance == Stance::Divinity) queue(combat, effect::enter(Stance::Neutral));
  fire_relics(combat, Trigger::TurnStart);
  fire_powers(combat, Trigger::TurnStart);
  if (!player.orbs.empty()) trigger_orbs(combat, Orbs::AtTurnStart);
  if (!player.powers.has(Power::Barricade) && !player.powers.has(Power::Blur)) {
    player.block = combat.has(RelicId::Calipers) ? std::max(0, player.block - kCalipersLoss) : 0;
  }
  if (!combat.has(RelicId::IceCream)) player.energy = 0;
  gain_energy(combat, player.energy_per_turn);
  fire_powers(combat, Trigger::EnergyRefill);
  if (combat.effects.empty() && !any_relic_waits(combat, Trigger::AfterTurnDraw) &&
      !any_power_waits(combat, Trigger::AfterTurnDraw)) {
    draw(combat, draw_per_turn(combat));  // it would be alone in the queue
  } else {
    queue(combat, effect::draw(draw_per_turn(combat)));
    fire_relics(combat, Trigger::AfterTurnDraw);
    fire_powers(combat, Trigger::AfterTurnDraw);
  }

  player.cards_played = player.attacks_played = player.skills_played = 0;
  player.necronomicon_used = false;
  player.pellet_types = 0;
}

void next_monster(Combat& combat) {
  Monster& monster = monster_at(combat, std::countr_zero(combat.yet_to_act));
  combat.yet_to_act &= static_cast<std::uint8_t>(combat.yet_to_act - 1);
  if (monster.present()) take_turn(combat, monster);
}

void end_round(Combat& combat) {
  // After Vault the round does not end, so nothing wears off.
  if (std::exchange(combat.vaulting, false)) {
    ++combat.extra_turns;
  } else {
    for (Monster& monster : monsters(combat)) {
      if (monster.alive()) fire_monster(combat, monster, Trigger::RoundEnd);
    }
    fire_powers(combat, Trigger::RoundEnd);
  }
  combat.phase = Phase::Player;
  start_turn(combat);
}

}  // namespace

void open_fight(Combat& combat, int innate_cards) {
  fire_relics(combat, Trigger::BeforeFight);
  const int hand_size = draw_per_turn(combat);
  if (innate_cards > hand_size) queue(combat, effect::draw(innate_cards - hand_size));
  gain_energy(combat, combat.player.energy_per_turn);
  fire_relics(combat, Trigger::BeforeFirstDraw);
  queue(combat, effect::draw(hand_size));
  fire_relics(combat, Trigger::FightStart);
  fire_relics(combat, Trigger::TurnStart);
  fire_relics(combat, Trigger::AfterTurnDraw);
  trigger_orbs(combat, Orbs::AtTurnStart);
}

void advance_phase(Combat& combat) {
  switch (combat.phase) {
    case Phase::Player: return;
    case Phase::TurnEnding:
      combat.phase = Phase::Discarding;
      begin_ending_turn(combat);
      if (!combat.effects.empty() || !combat.plays.empty()) return;
      [[fallthrough]];
    case Phase::Discarding:
      end_turn(combat);
      if (!combat.effects.empty()) return;
      [[fallthrough]];
    case Phase::Monsters: return combat.yet_to_act != 0 ? next_monster(combat) : end_round(combat);
  }
}

void exhaust_ethereal(Combat& combat) {
  interrupt(combat, effect::discard_hand());
  for (const Card& card : combat.hand) {
    if (card.is(kEthereal) && !card.retained) interrupt(combat, effect::exhaust(card));
  }
}

// Retained cards leave the hand, and come back on the right of any that stay for another reason.
void discard_hand(Combat& combat) {
  core::FixedList<Card, kMaxHand> retained;
  for (int index = combat.hand.size() - 1; index >= 0; --index) {
    if (combat.hand[index].retained || combat.hand[index].is(kRetain)) {
      retained.push(combat.hand.take(index));
    } else if (!keeps_hand(combat)) {
      combat.discard_pile.push(combat.hand.take(index));
    }
  }
  while (!retained.empty()) {
    Card card = retained.pop();
    card.retained = false;
    fire_card(combat, card, CardTrigger::Retained);
    combat.hand.push(card);
  }
}

// The monsters lose their block after what the discard sets off, such as Feel No Pain, but before
// what that sets off in turn, such as Juggernaut.
void pass_turn(Combat& combat) {
  combat.phase = Phase::Monsters;
  queue(combat, effect::ready_monsters());
}

void ready_monsters(Combat& combat) {
  if (combat.vaulting) return;
  for (Monster& monster : monsters(combat)) {
    if (monster.present()) combat.yet_to_act |= static_cast<std::uint8_t>(1 << monster.slot);
    if (!monster.alive()) continue;
    if (!monster.powers.has(Power::Barricade)) monster.block = 0;
    // Invincible is no hook, since it must come back from 0.
    if (monster.id == MonsterId::CorruptHeart)
      monster.powers.set(Power::Invincible, kInvincible.at(combat.ascension));
    fire_monster(combat, monster, Trigger::TurnStart);
  }
}

}  // namespace slay::combat_rules
