#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

constexpr int kFlaskPoison = 3;
constexpr int kCloudWeak = 2;

void add_shivs(Combat& combat, Play& play) {
  queue(combat, effect::create(CardId::Shiv, Place::InHand, play.card.magic()));
}

void discard_all(Combat& combat) {
  while (!combat.hand.empty()) discard(combat, combat.hand.size() - 1);
}

void alchemize(Combat& combat, Play&) {
  queue(combat, effect::gain_potion(brewed_potion(combat.streams.potion, combat.character)));
}

// A sole card is taken without a roll.
void resolve_all_out_attack(Combat& combat, Play&, int) {
  const int cards = combat.hand.size();
  if (cards > 0) discard(combat, cards == 1 ? 0 : combat.streams.card_random.below(cards));
}

// The first hit can bring the poison itself, by Envenom.
void resolve_bane(Combat& combat, Play& play, int damage) {
  Monster& monster = monster_at(combat, play.target);
  if (monster.powers.has(Power::Poison)) attack_monster(combat, monster, damage);
}

void bouncing_flask(Combat& combat, Play& play) {
  for (int bounce = 0; bounce < play.card.magic(); ++bounce) {
    const int target = random_target(combat, combat.streams.card_random);
    if (target != kNoTarget) queue(combat, effect::inflict(target, Power::Poison, kFlaskPoison));
  }
}

void resolve_bullet_time(Combat& combat, Play&, int) {
  for (Card& card : combat.hand) card.make_free_this_turn();
}

void resolve_calculated_gamble(Combat& combat, Play&, int) {
  if (combat.hand.empty()) return;
  interrupt(combat, effect::draw(combat.hand.size()));
  discard_all(combat);
}

void catalyst(Combat& combat, Play& play) {
  if (const int poison = monster_at(combat, play.target).powers[Power::Poison])
    queue(combat, effect::inflict(play.target, Power::Poison, poison * (play.card.magic() - 1)));
}

void corpse_explosion(Combat& combat, Play& play) {
  apply<Power::Poison>(combat, play);
  queue(combat, effect::inflict(play.target, Power::CorpseExplosion, 1));
}

void crippling_cloud(Combat& combat, Play& play) {
  for (const Monster& monster : monsters(combat)) {
    queue(combat, effect::inflict(monster.slot, Power::Poison, play.card.magic()));
    queue(combat, effect::inflict(monster.slot, Power::Weak, kCloudWeak));
  }
}

void dodge_and_roll(Combat& combat, Play& play) {
  defend(combat, play);
  queue(combat, effect::buff(Power::NextTurnBlock, combat.card_block(play.card)));
}

void resolve_doppelganger(Combat& combat, Play&, int x) {
  queue(combat, effect::buff(Power::Energized, x));
  queue(combat, effect::buff(Power::DrawNextTurn, x));
}

void resolve_escape_plan(Combat& combat, Play& play, int) {
  for (const std::uint16_t serial : combat.drawn) {
    const int index = index_of(combat.hand, serial);
    if (index >= 0 && combat.hand[index].type() == CardType::Skill)
      return gain_block(combat, combat.card_block(play.card));
  }
}

void resolve_malaise(Combat& combat, Play& play, int x) {
  queue(combat, effect::inflict(play.target, Power::Strength, -x));
  queue(combat, effect::inflict(play.target, Power::Weak, x));
}

void resolve_skewer(Combat& combat, Play& play, int x) {
  const int damage = combat.area_damage[static_cast<std::size_t>(play.target)];
  queue(combat, effect::attack(play.target, damage), x);
}

void sneaky_strike(Combat& combat, Play& play) {
  attack(combat, play);
  if (combat.player.discards > 0) gain_card_energy(combat, play);
}

void resolve_storm_of_steel(Combat& combat, Play& play, int) {
  interrupt(combat, effect::create(CardId::Shiv, Place::InHand, 1, play.card.upgraded()),
            combat.hand.size());
  discard_all(combat);
}

void resolve_unload(Combat& combat, Play&, int) {
  for (const Card& card : combat.hand) {
    if (card.type() != CardType::Attack) interrupt(combat, effect::discard(card));
  }
}

}  // namespace

constinit const SilentRules kSilentRules{
    {CardId::StrikeGreen, attack},
    {CardId::DefendGreen, defend},
    {CardId::Neutralize, in_order<attack, apply<Power::Weak>>},
    {CardId::Survivor, in_order<defend, choose<Task::Discard>>},

    {CardId::Acrobatics, in_order<draw_cards, choose<Task::Discard>>},
    {CardId::Backflip, in_order<defend, draw_cards>},
    {CardId::Bane, in_order<attack, aim>, resolve_bane},
    {CardId::BladeDance, add_shivs},
    {CardId::CloakAndDagger, in_order<defend, add_shivs>},
    {CardId::DaggerSpray, attack_all},
    {CardId::DaggerThrow, in_order<attack, draw_cards, choose<Task::Discard>>},
    {CardId::DeadlyPoison, apply<Power::Poison>},
    {CardId::Deflect, defend},
    {CardId::DodgeAndRoll, dodge_and_roll},
    {CardId::FlyingKnee, in_order<attack, gain<Power::Energized>>},
    {CardId::Outmaneuver, gain<Power::Energized>},
    {CardId::PiercingWail, shackle},
    {CardId::PoisonedStab, in_order<attack, apply<Power::Poison>>},
    {CardId::Prepared, in_order<draw_cards, choose_some<Task::Discard>>},
    {CardId::QuickSlash, in_order<attack, draw_cards>},
    {CardId::Slice, attack},
    {CardId::SneakyStrike, sneaky_strike},
    {CardId::SuckerPunch, in_order<attack, apply<Power::Weak>>},

    {CardId::Accuracy, gain<Power::Accuracy>},
    {CardId::AllOutAttack, in_order<attack_all, in_its_turn>, resolve_all_out_attack},
    {CardId::Backstab, attack},
    {CardId::Blur, in_order<defend, gain<Power::Blur>>},
    {CardId::BouncingFlask, bouncing_flask},
    {CardId::CalculatedGamble, in_its_turn, resolve_calculated_gamble},
    {CardId::Caltrops, gain<Power::Thorns>},
    {CardId::Catalyst, catalyst},
    {CardId::Choke, in_order<attack, apply<Power::Choked>>},
    {CardId::Concentrate, in_order<choose_some<Task::Discard>, then<effect::gain_energy(2)>>},
    {CardId::CripplingCloud, crippling_cloud},
    {CardId::Dash, in_order<defend, attack>},
    {CardId::Distraction, add_free<Pool::Skills>},
    {CardId::EndlessAgony, attack},
    {CardId::EscapePlan, draw_and_resolve, resolve_escape_plan},
    {CardId::Eviscerate, attack},
    {CardId::Expertise, in_its_turn, resolve_draw_up_to},
    {CardId::Finisher, attack},
    {CardId::Flechettes, attack},
    {CardId::Footwork, gain<Power::Dexterity>},
    {CardId::HeelHook, aim, resolve_refund_against<Power::Weak>},
    {CardId::InfiniteBlades, gain<Power::InfiniteBlades>},
    {CardId::LegSweep, in_order<apply<Power::Weak>, defend>},
    {CardId::MasterfulStab, attack},
    {CardId::NoxiousFumes, gain<Power::NoxiousFumes>},
    {CardId::Predator, in_order<attack, gain<Power::DrawNextTurn>>},
    {CardId::RiddleWithHoles, attack},
    {CardId::Setup, choose<Task::Setup>},
    {CardId::Skewer, in_order<aim_at_all, with_x>, resolve_skewer},
    {CardId::Terror, apply<Power::Vulnerable>},
    {CardId::WellLaidPlans, gain<Power::WellLaidPlans>},

    {CardId::AThousandCuts, gain<Power::ThousandCuts>},
    {CardId::Adrenaline, in_order<gain_card_energy, draw_cards>},
    {CardId::AfterImage, gain<Power::AfterImage>},
    {CardId::Alchemize, alchemize},
    {CardId::BulletTime, in_order<then<effect::debuff(Power::NoDraw)>, in_its_turn>,
     resolve_bullet_time},
    {CardId::Burst, gain<Power::Burst>},
    {CardId::CorpseExplosion, corpse_explosion},
    {CardId::DieDieDie, attack_all},
    {CardId::Doppelganger, with_x, resolve_doppelganger},
    {CardId::Envenom, gain<Power::Envenom>},
    {CardId::GlassKnife, in_order<attack, wear<&CardNumbers::damage>>},
    {CardId::GrandFinale, attack_all},
    {CardId::Malaise, with_x, resolve_malaise},
    {CardId::Nightmare, choose_some<Task::Nightmare>},
    {CardId::PhantasmalKiller, gain<Power::Phantasmal>},
    {CardId::StormOfSteel, in_its_turn, resolve_storm_of_steel},
    {CardId::ToolsOfTheTrade, gain<Power::ToolsOfTheTrade>},
    {CardId::Unload, in_order<attack, in_its_turn>, resolve_unload},
    {CardId::WraithForm,
     in_order<gain<Power::Intangible>, then<effect::debuff(Power::WraithForm)>>},

    {CardId::Shiv, attack},
};

}  // namespace slay::combat_rules
