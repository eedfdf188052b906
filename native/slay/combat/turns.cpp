// The round: the end of the player's turn, the monsters' turns and the start of the next.

#include <bit>

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {
namespace {

using Phase = Combat::Phase;

constexpr int kCalipersLoss = 15;

template <class Creature>
void tick(Creature& creature, Power duration) {
  if (creature.powers.has(duration) && !creature.fresh.take(duration))
    creature.powers.spend(duration);
}

void begin_ending_turn(Combat& combat) {
  const auto& powers = combat.player.powers;
  relics_at_turn_end(combat);
  for (const Power armor : {Power::Metallicize, Power::PlatedArmor}) {
    if (powers.has(armor)) queue(combat, effect::gain_block(powers[armor]));
  }
  for (const Card& card : combat.hand) {
    switch (card.id) {
      case CardId::Burn:
      case CardId::Decay:
      case CardId::Doubt:
      case CardId::Regret:
      case CardId::Shame:
        combat.plays.push(
            {card, Play::Origin::TurnEnd, kNoTarget, false, narrow(combat.hand.size())});
        break;
      case CardId::Pride: queue(combat, effect::create(card.id, Place::OnDraw)); break;
      default: break;
    }
  }
}

void take_back(Combat& combat, Power loan, Power lent) {
  if (!combat.player.powers.has(loan)) return;
  queue(combat, effect::debuff(lent, -combat.player.powers[loan]));
  queue(combat, effect::remove_power(loan));
}

void player_powers_at_turn_end(Combat& combat) {
  Player& player = combat.player;
  auto& powers = player.powers;
  if (player.bombs[0] > 0) queue(combat, effect::damage_all(player.bombs[0]));
  player.bombs = {player.bombs[1], player.bombs[2], 0};
  if (powers.has(Power::Constricted)) queue(combat, effect::hurt(powers[Power::Constricted]));
  take_back(combat, Power::DexterityDown, Power::Dexterity);
  take_back(combat, Power::StrengthDown, Power::Strength);
  if (powers.has(Power::NoDraw)) queue(combat, effect::remove_power(Power::NoDraw));
  if (powers.has(Power::Combust) && living_monsters(combat) > 0) {
    queue(combat, effect::lose_hp(player.combust_hp_loss, Cause::Card));
    queue(combat, effect::damage_all(powers[Power::Combust]));
  }
  if (powers.has(Power::Regeneration)) {
    interrupt(combat, effect::heal(powers[Power::Regeneration]));
    powers.spend(Power::Regeneration);
  }
  if (powers.has(Power::Ritual))
    queue(combat, effect::buff(Power::Strength, powers[Power::Ritual]));
  for (const Power spent : {Power::Entangled, Power::DoubleTap, Power::Rage}) powers.remove(spent);
}

void end_turn(Combat& combat) {
  player_powers_at_turn_end(combat);
  for_each_card(combat, [](Card& card) { card.turn_cost = card.cost; });
  queue(combat, effect::exhaust_ethereal());
  queue(combat, effect::pass_turn());
}

void end_round(Monster& monster) {
  auto& powers = monster.powers;
  monster.gain_block(powers[Power::Metallicize] + powers[Power::PlatedArmor]);
  monster.heal(powers[Power::Regenerate]);
  if (powers.has(Power::Malleable)) powers.set(Power::Malleable, kMalleable);
  const int ritual = monster.fresh.take(Power::Ritual) ? 0 : powers[Power::Ritual];
  powers.add(Power::Strength, ritual + powers[Power::Shackled] + powers[Power::StrengthUp]);
  powers.remove(Power::Shackled);
  powers.remove(Power::Slow);
  powers.spend(Power::MonsterIntangible);
  tick(monster, Power::Weak);
  tick(monster, Power::Vulnerable);
}

void end_round(Player& player) {
  tick(player, Power::Frail);
  tick(player, Power::Vulnerable);
  tick(player, Power::Weak);
  player.powers.spend(Power::Duplication);
  player.powers.spend(Power::Intangible);
  player.powers.spend(Power::NoBlock);
}

void player_powers_at_turn_start(Combat& combat) {
  auto& powers = combat.player.powers;
  for (int card = 0; card < powers[Power::Magnetism]; ++card) {
    queue(combat, effect::create(random_card(combat, Pool::Colorless), Place::InHand));
  }
  if (powers.has(Power::NextTurnBlock))
    queue(combat, effect::gain_block(powers[Power::NextTurnBlock]));
  powers.remove(Power::NextTurnBlock);
  powers.remove(Power::FlameBarrier);
  combat.player.panache_countdown = kPanacheCards;
}

void player_powers_after_turn_draw(Combat& combat) {
  const auto& powers = combat.player.powers;
  if (const int brutality = powers[Power::Brutality]) {
    queue(combat, effect::lose_hp(brutality, Cause::Card));
    queue(combat, effect::draw(brutality));
  }
  if (powers.has(Power::DemonForm))
    queue(combat, effect::buff(Power::Strength, powers[Power::DemonForm]));
  for (int card = 0; card < powers[Power::Mayhem]; ++card) queue_play_top(combat, false);
}

void start_turn(Combat& combat) {
  Player& player = combat.player;
  ++combat.turn;
  relics_at_turn_start(combat);
  player_powers_at_turn_start(combat);
  if (!player.powers.has(Power::Barricade)) {
    player.block = combat.has(RelicId::Calipers) ? std::max(0, player.block - kCalipersLoss) : 0;
  }
  queue(combat, effect::draw(draw_per_turn(combat)));
  tick(player, Power::DrawReduction);
  relics_after_turn_draw(combat);
  player_powers_after_turn_draw(combat);
  player.cards_played = player.attacks_played = player.skills_played = 0;
  if (!combat.has(RelicId::IceCream)) player.energy = 0;
  gain_energy(combat, player.energy_per_turn + player.powers[Power::Berserk]);
}

void next_monster_or_turn(Combat& combat) {
  if (combat.yet_to_act != 0) {
    Monster& monster = monster_at(combat, std::countr_zero(combat.yet_to_act));
    combat.yet_to_act &= static_cast<std::uint8_t>(combat.yet_to_act - 1);
    if (monster.present()) take_turn(combat, monster);
    return;
  }
  for (Monster& monster : monsters(combat)) {
    if (monster.alive()) end_round(monster);
  }
  end_round(combat.player);
  combat.phase = Phase::Player;
  start_turn(combat);
}

}  // namespace

void advance_phase(Combat& combat) {
  switch (combat.phase) {
    case Phase::Player: return;
    case Phase::TurnEnding: combat.phase = Phase::Discarding; return begin_ending_turn(combat);
    case Phase::Discarding: return end_turn(combat);
    case Phase::Monsters: return next_monster_or_turn(combat);
  }
}

void exhaust_ethereal(Combat& combat) {
  if (!combat.has(RelicId::RunicPyramid)) interrupt(combat, effect::discard_hand());
  for (const Card& card : combat.hand) {
    if (card.is(kEthereal)) interrupt(combat, effect::exhaust(card));
  }
}

void discard_hand(Combat& combat) {
  while (!combat.hand.empty()) combat.discard_pile.push(combat.hand.pop());
}

// The monsters lose their block after what the discard sets off, such as Feel No Pain, but before
// what that sets off in turn, such as Juggernaut.
void pass_turn(Combat& combat) {
  combat.phase = Phase::Monsters;
  queue(combat, effect::ready_monsters());
}

void ready_monsters(Combat& combat) {
  for (Monster& monster : monsters(combat)) {
    if (monster.present()) combat.yet_to_act |= static_cast<std::uint8_t>(1 << monster.slot);
    if (!monster.alive()) continue;
    auto& powers = monster.powers;
    if (!powers.has(Power::Barricade)) monster.block = 0;
    if (powers.has(Power::Flight)) powers.set(Power::Flight, kFlight.at(combat.ascension));
    if (monster.id == MonsterId::CorruptHeart)
      powers.set(Power::Invincible, kInvincible.at(combat.ascension));
  }
}

}  // namespace slay::combat_rules
