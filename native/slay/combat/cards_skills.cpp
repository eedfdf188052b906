// The Ironclad's skills.

#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

void gain_card_energy(Combat& combat, Play& play) {
  queue(combat, effect::gain_energy(play.card.magic()));
}

void armaments(Combat& combat, Play& play) {
  defend(combat, play);
  queue(combat, play.card.upgraded() ? effect::upgrade_hand() : effect::select(Task::Armaments));
}

void battle_trance(Combat& combat, Play& play) {
  draw_cards(combat, play);
  queue(combat, effect::debuff(Power::NoDraw));
}

void disarm(Combat& combat, Play& play) {
  queue(combat, effect::inflict(play.target, Power::Strength, -play.card.magic()));
}

void dual_wield(Combat& combat, Play& play) {
  queue(combat, effect::select(Task::DualWield, play.card.magic()));
}

void resolve_entrench(Combat& combat, Play&, int) { gain_block(combat, combat.player.block); }

void flex(Combat& combat, Play& play) {
  gain<Power::Strength>(combat, play);
  queue(combat, effect::debuff(Power::StrengthDown, play.card.magic()));
}

void havoc(Combat& combat, Play&) { queue_play_top(combat, true); }

void resolve_infernal_blade(Combat& combat, Play&, int) {
  put(combat, new_card(combat, random_card(combat, Pool::Attacks)), Place::FreeInHand);
}

void resolve_limit_break(Combat& combat, Play&, int) {
  buff(combat, Power::Strength, combat.player.powers[Power::Strength]);
}

void power_through(Combat& combat, Play& play) {
  queue(combat, effect::create(CardId::Wound, Place::InHand, play.card.magic()));
  defend(combat, play);
}

void second_wind(Combat& combat, Play& play) {
  queue(combat, effect::resolve_card(combat.card_block(play.card)));
}

void resolve_second_wind(Combat& combat, Play&, int block) {
  for (const Card& card : combat.hand) {
    if (card.type() != CardType::Attack) interrupt(combat, effect::gain_block(block));
  }
  for (const Card& card : combat.hand) {
    if (card.type() != CardType::Attack) interrupt(combat, effect::exhaust(card));
  }
}

void resolve_spot_weakness(Combat& combat, Play& play, int) {
  const Monster& monster = monster_at(combat, play.target);
  if (combat.intent_hits(monster) > 0) buff(combat, Power::Strength, play.card.magic());
}

void true_grit(Combat& combat, Play& play) {
  defend(combat, play);
  queue(combat, play.card.upgraded() ? effect::select(Task::ExhaustOne) : effect::exhaust_random());
}

}  // namespace

constexpr CardRules kRedSkillRules = card_rules(
    [](const CardInfo& card) {
      return card.type == CardType::Skill && card.color == CardColor::Red;
    },
    {
        {CardId::Defend, defend},
        {CardId::Armaments, armaments},
        {CardId::Flex, flex},
        {CardId::Havoc, havoc},
        {CardId::ShrugItOff, in_order<defend, draw_cards>},
        {CardId::TrueGrit, true_grit},
        {CardId::Warcry, in_order<draw_cards, choose<Task::Warcry>>},
        {CardId::BattleTrance, battle_trance},
        {CardId::Bloodletting, in_order<pay_hp, gain_card_energy>},
        {CardId::BurningPact, in_order<choose<Task::ExhaustOne>, draw_cards>},
        {CardId::Disarm, disarm},
        {CardId::DualWield, dual_wield},
        {CardId::Entrench, in_its_turn, resolve_entrench},
        {CardId::FlameBarrier, in_order<defend, gain<Power::FlameBarrier>>},
        {CardId::GhostlyArmor, defend},
        {CardId::InfernalBlade, in_its_turn, resolve_infernal_blade},
        {CardId::Intimidate, apply<Power::Weak>},
        {CardId::PowerThrough, power_through},
        {CardId::Rage, gain<Power::Rage>},
        {CardId::SecondWind, second_wind, resolve_second_wind},
        {CardId::SeeingRed, gain_card_energy},
        {CardId::Sentinel, defend},
        {CardId::Shockwave, in_order<apply<Power::Weak>, apply<Power::Vulnerable>>},
        {CardId::SpotWeakness, in_its_turn, resolve_spot_weakness},
        {CardId::DoubleTap, gain<Power::DoubleTap>},
        {CardId::Exhume, choose<Task::Exhume>},
        {CardId::Impervious, defend},
        {CardId::LimitBreak, in_its_turn, resolve_limit_break},
        {CardId::Offering, in_order<pay_hp, gain_card_energy, draw_cards>},
    });

}  // namespace slay::combat_rules
