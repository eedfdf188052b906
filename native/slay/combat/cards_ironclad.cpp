#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

void anger(Combat& combat, Play& play) {
  attack(combat, play);
  queue(combat, effect::create_copy(play.card, Place::InDiscard));
}

void armaments(Combat& combat, Play& play) {
  defend(combat, play);
  queue(combat, play.card.upgraded() ? effect::upgrade_hand() : effect::select(Task::Armaments));
}

void berserk(Combat& combat, Play& play) {
  queue(combat, effect::debuff(Power::Vulnerable, play.card.magic(), Tick::Prompt));
  queue(combat, effect::buff(Power::Berserk));
}

// The costs fall at once, before Mummified Hand looks at them.
void corruption(Combat& combat, Play&) {
  if (combat.player.powers.has(Power::Corruption)) return;
  const auto corrupt = [](Card& card) {
    if (card.type() == CardType::Skill && card.cost > 0) card.set_cost(0);
  };
  for_each_card(combat, corrupt);
  for (Card& card : combat.exhaust_pile) corrupt(card);
  queue(combat, effect::buff(Power::Corruption));
}

void disarm(Combat& combat, Play& play) {
  queue(combat, effect::inflict(play.target, Power::Strength, -play.card.magic()));
}

void resolve_entrench(Combat& combat, Play&, int) { gain_block(combat, combat.player.block); }

void resolve_feed(Combat& combat, Play& play, int damage) {
  if (fatal(combat, play, damage)) gain_max_hp(combat, play.card.magic());
}

void resolve_fiend_fire(Combat& combat, Play& play, int damage) {
  interrupt(combat, effect::attack(play.target, damage), combat.hand.size());
  interrupt(combat, effect::exhaust_random(), combat.hand.size());
}

void flex(Combat& combat, Play& play) {
  gain<Power::Strength>(combat, play);
  queue(combat, effect::debuff(Power::StrengthDown, play.card.magic()));
}

void havoc(Combat& combat, Play&) { queue_play_top(combat, true); }

void resolve_limit_break(Combat& combat, Play&, int) {
  const int strength = combat.player.powers[Power::Strength];
  strength < 0 ? debuff(combat, Power::Strength, strength)
               : buff(combat, Power::Strength, strength);
}

void power_through(Combat& combat, Play& play) {
  queue(combat, effect::create(CardId::Wound, Place::InHand, play.card.magic()));
  defend(combat, play);
}

void resolve_reaper(Combat& combat, Play&, int) {
  int reaped = 0;
  for (Monster& monster : monsters(combat)) {
    reaped +=
        attack_monster(combat, monster, combat.area_damage[static_cast<std::size_t>(monster.slot)]);
  }
  if (reaped > 0) queue(combat, effect::heal(reaped));
}

void resolve_exhaust_non_attacks(Combat& combat, Play&, int) {
  for (const Card& card : combat.hand) {
    if (card.type() != CardType::Attack) interrupt(combat, effect::exhaust(card));
  }
}

void second_wind(Combat& combat, Play& play) {
  queue(combat, effect::resolve_card(combat.card_block(play.card)));
}

void resolve_second_wind(Combat& combat, Play& play, int block) {
  const int cards = combat.hand.size() - count_type(combat.hand, CardType::Attack);
  interrupt(combat, effect::gain_block(block), cards);
  resolve_exhaust_non_attacks(combat, play, 0);
}

void resolve_spot_weakness(Combat& combat, Play& play, int) {
  if (target_attacks(combat, play)) gain<Power::Strength>(combat, play);
}

void true_grit(Combat& combat, Play& play) {
  defend(combat, play);
  queue(combat, play.card.upgraded() ? effect::select(Task::ExhaustOne) : effect::exhaust_random());
}

void resolve_whirlwind(Combat& combat, Play&, int x) { queue(combat, effect::attack_all(), x); }

}  // namespace

constinit const IroncladRules kIroncladRules{
    {CardId::Strike, attack},
    {CardId::Defend, defend},
    {CardId::Bash, in_order<attack, apply<Power::Vulnerable>>},

    {CardId::Anger, anger},
    {CardId::Armaments, armaments},
    {CardId::BodySlam, attack},
    {CardId::Clash, attack},
    {CardId::Cleave, attack_all},
    {CardId::Clothesline, in_order<attack, apply<Power::Weak>>},
    {CardId::Flex, flex},
    {CardId::Havoc, havoc},
    {CardId::Headbutt, in_order<attack, choose<Task::Headbutt>>},
    {CardId::HeavyBlade, attack},
    {CardId::IronWave, in_order<defend, attack>},
    {CardId::PerfectedStrike, attack},
    {CardId::PommelStrike, in_order<attack, draw_cards>},
    {CardId::ShrugItOff, in_order<defend, draw_cards>},
    {CardId::SwordBoomerang, attack_random},
    {CardId::Thunderclap, in_order<attack_all, apply<Power::Vulnerable>>},
    {CardId::TrueGrit, true_grit},
    {CardId::TwinStrike, attack},
    {CardId::Warcry, in_order<draw_cards, choose<Task::Warcry>>},
    {CardId::WildStrike, in_order<attack, add<CardId::Wound, Place::InDraw>>},

    {CardId::BattleTrance, in_order<draw_cards, then<effect::debuff(Power::NoDraw)>>},
    {CardId::BloodForBlood, attack},
    {CardId::Bloodletting, in_order<pay_hp, gain_card_energy>},
    {CardId::BurningPact, in_order<choose<Task::ExhaustOne>, draw_cards>},
    {CardId::Carnage, attack},
    {CardId::Combust, gain<Power::Combust>},
    {CardId::DarkEmbrace, gain<Power::DarkEmbrace>},
    {CardId::Disarm, disarm},
    {CardId::Dropkick, aim, resolve_refund_against<Power::Vulnerable>},
    {CardId::DualWield, choose_some<Task::DualWield>},
    {CardId::Entrench, in_its_turn, resolve_entrench},
    {CardId::Evolve, gain<Power::Evolve>},
    {CardId::FeelNoPain, gain<Power::FeelNoPain>},
    {CardId::FireBreathing, gain<Power::FireBreathing>},
    {CardId::FlameBarrier, in_order<defend, gain<Power::FlameBarrier>>},
    {CardId::GhostlyArmor, defend},
    {CardId::Hemokinesis, in_order<pay_hp, attack>},
    {CardId::InfernalBlade, add_free<Pool::Attacks>},
    {CardId::Inflame, gain<Power::Strength>},
    {CardId::Intimidate, apply<Power::Weak>},
    {CardId::Metallicize, gain<Power::Metallicize>},
    {CardId::PowerThrough, power_through},
    {CardId::Pummel, attack},
    {CardId::Rage, gain<Power::Rage>},
    {CardId::Rampage, in_order<attack, grow>},
    {CardId::RecklessCharge, in_order<attack, add<CardId::Dazed, Place::InDraw>>},
    {CardId::Rupture, gain<Power::Rupture>},
    {CardId::SearingBlow, attack},
    {CardId::SecondWind, second_wind, resolve_second_wind},
    {CardId::SeeingRed, gain_card_energy},
    {CardId::Sentinel, defend},
    {CardId::SeverSoul, in_order<in_its_turn, attack>, resolve_exhaust_non_attacks},
    {CardId::Shockwave, in_order<apply<Power::Weak>, apply<Power::Vulnerable>>},
    {CardId::SpotWeakness, in_its_turn, resolve_spot_weakness},
    {CardId::Uppercut, in_order<attack, apply<Power::Weak>, apply<Power::Vulnerable>>},
    {CardId::Whirlwind, in_order<aim_at_all, with_x>, resolve_whirlwind},

    {CardId::Barricade, gain<Power::Barricade>},
    {CardId::Berserk, berserk},
    {CardId::Bludgeon, attack},
    {CardId::Brutality, gain<Power::Brutality>},
    {CardId::Corruption, corruption},
    {CardId::DemonForm, gain<Power::DemonForm>},
    {CardId::DoubleTap, gain<Power::DoubleTap>},
    {CardId::Exhume, choose<Task::Exhume>},
    {CardId::Feed, aim, resolve_feed},
    {CardId::FiendFire, aim, resolve_fiend_fire},
    {CardId::Immolate, in_order<attack_all, add<CardId::Burn, Place::InDiscard>>},
    {CardId::Impervious, defend},
    {CardId::Juggernaut, gain<Power::Juggernaut>},
    {CardId::LimitBreak, in_its_turn, resolve_limit_break},
    {CardId::Offering, in_order<pay_hp, gain_card_energy, draw_cards>},
    {CardId::Reaper, in_order<aim_at_all, in_its_turn>, resolve_reaper},
};

}  // namespace slay::combat_rules
