#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

using enum Stance;

template <Stance stance>
void enter(Combat& combat, Play&) {
  queue(combat, effect::enter(stance));
}

void scry(Combat& combat, Play& play) { queue(combat, effect::scry(play.card.magic())); }

void end_turn(Combat& combat, Play&) { queue(combat, effect::end_turn()); }

template <CardType type, auto verb>
void after_a(Combat& combat, Play& play) {
  if (combat.player.last_type == type) verb(combat, play);
}

void draw_magic(Combat& combat, Play& play) { queue(combat, effect::draw(play.card.magic())); }

void resolve_collect(Combat& combat, Play&, int x) {
  queue(combat, effect::buff(Power::Collect, x));
}

// Even an X of 0 makes a blade, and that comes after the card is put away.
void resolve_conjure_blade(Combat& combat, Play& play, int step) {
  if (step == 0) return queue(combat, effect::resolve_card(1));
  Card blade = new_card(combat, CardId::Expunger);
  blade.extra = narrow(x_effect(combat, play.x) + play.card.magic());
  put(combat, blade, Place::InDraw);
}

void fear_no_evil(Combat& combat, Play& play) {
  attack(combat, play);
  if (target_attacks(combat, play)) enter<Calm>(combat, play);
}

void resolve_indignation(Combat& combat, Play& play, int) {
  queue(combat, combat.player.stance == Wrath
                    ? effect::inflict_all(Power::Vulnerable, play.card.magic())
                    : effect::enter(Wrath));
}

void inner_peace(Combat& combat, Play& play) {
  combat.player.stance == Calm ? draw_magic(combat, play) : enter<Calm>(combat, play);
}

void resolve_judgment(Combat& combat, Play& play, int) {
  Monster& monster = monster_at(combat, play.target);
  if (monster.alive() && monster.hp <= play.card.magic()) kill(combat, monster);
}

void resolve_lesson_learned(Combat& combat, Play& play, int damage) {
  combat.player.lessons += fatal(combat, play, damage);
}

void resolve_pressure_points(Combat& combat, Play&, int) {
  for (const Monster& monster : monsters(combat)) {
    if (const int mark = monster.powers[Power::Mark])
      queue(combat, effect::drain(monster.slot, mark));
  }
}

void vault(Combat& combat, Play& play) {
  combat.vaulting = true;
  end_turn(combat, play);
}

void resolve_wallop(Combat& combat, Play& play, int damage) {
  const int dealt = attack_monster(combat, monster_at(combat, play.target), damage);
  interrupt(combat, effect::gain_block(dealt));
}

}  // namespace

constinit const WatcherRules kWatcherRules{
    {CardId::StrikePurple, attack},
    {CardId::DefendPurple, defend},
    {CardId::Eruption, in_order<attack, enter<Wrath>>},
    {CardId::Vigilance, in_order<defend, enter<Calm>>},

    {CardId::BowlingBash, attack},
    {CardId::Consecrate, attack_all},
    {CardId::Crescendo, enter<Wrath>},
    {CardId::CrushJoints, in_order<attack, after_a<CardType::Skill, apply<Power::Vulnerable>>>},
    {CardId::CutThroughFate, in_order<attack, scry, draw_cards>},
    {CardId::EmptyBody, in_order<defend, enter<Neutral>>},
    {CardId::EmptyFist, in_order<attack, enter<Neutral>>},
    {CardId::Evaluate, in_order<defend, add<CardId::Insight, Place::InDraw>>},
    {CardId::FlurryOfBlows, attack},
    {CardId::FlyingSleeves, attack},
    {CardId::FollowUp, in_order<attack, after_a<CardType::Attack, gain_card_energy>>},
    {CardId::Halt, defend},
    {CardId::JustLucky, in_order<scry, defend, attack>},
    {CardId::PressurePoints, in_order<apply<Power::Mark>, in_its_turn>, resolve_pressure_points},
    {CardId::Prostrate, in_order<gain<Power::Mantra>, defend>},
    {CardId::Protect, defend},
    {CardId::SashWhip, in_order<attack, after_a<CardType::Attack, apply<Power::Weak>>>},
    {CardId::ThirdEye, in_order<defend, scry>},
    {CardId::Tranquility, enter<Calm>},

    {CardId::BattleHymn, gain<Power::BattleHymn>},
    {CardId::CarveReality, in_order<attack, add<CardId::Smite, Place::InHand>>},
    {CardId::Collect, with_x, resolve_collect},
    {CardId::Conclude, in_order<attack_all, end_turn>},
    {CardId::DeceiveReality, in_order<defend, add<CardId::Safety, Place::InHand>>},
    {CardId::EmptyMind, in_order<draw_cards, enter<Neutral>>},
    {CardId::Fasting,
     in_order<gain<Power::Strength>, gain<Power::Dexterity>, then<effect::debuff(Power::Fasting)>>},
    {CardId::FearNoEvil, fear_no_evil},
    {CardId::ForeignInfluence, choose<Task::ForeignInfluence>},
    {CardId::Foresight, gain<Power::Foresight>},
    {CardId::Indignation, in_its_turn, resolve_indignation},
    {CardId::InnerPeace, inner_peace},
    {CardId::LikeWater, gain<Power::LikeWater>},
    {CardId::Meditate, in_order<choose_some<Task::Meditate>, enter<Calm>, end_turn>},
    {CardId::MentalFortress, gain<Power::MentalFortress>},
    {CardId::Nirvana, gain<Power::Nirvana>},
    {CardId::Perseverance, defend},
    {CardId::Pray, in_order<gain<Power::Mantra>, add<CardId::Insight, Place::InDraw>>},
    {CardId::ReachHeaven, in_order<attack, add<CardId::ThroughViolence, Place::InDraw>>},
    {CardId::Rushdown, gain<Power::Rushdown>},
    {CardId::Sanctity, in_order<defend, after_a<CardType::Skill, draw_magic>>},
    {CardId::SandsOfTime, attack},
    {CardId::SignatureMove, attack},
    {CardId::SimmeringFury, in_order<gain<Power::SimmeringRage>, gain<Power::DrawNextTurn>>},
    {CardId::Study, gain<Power::Study>},
    {CardId::Swivel, in_order<defend, gain<Power::FreeAttack>>},
    {CardId::TalkToTheHand, in_order<attack, apply<Power::BlockReturn>>},
    {CardId::Tantrum, in_order<attack, enter<Wrath>>},
    {CardId::Wallop, aim, resolve_wallop},
    {CardId::WaveOfTheHand, gain<Power::WaveOfTheHand>},
    {CardId::Weave, attack},
    {CardId::WheelKick, in_order<attack, draw_cards>},
    {CardId::WindmillStrike, attack},
    {CardId::Worship, gain<Power::Mantra>},
    {CardId::WreathOfFlame, gain<Power::Vigor>},

    {CardId::Alpha, add<CardId::Beta, Place::InDraw>},
    {CardId::Blasphemy, in_order<enter<Divinity>, gain<Power::Blasphemer>>},
    {CardId::Brilliance, attack},
    {CardId::ConjureBlade, in_its_turn, resolve_conjure_blade},
    {CardId::DevaForm, gain<Power::Deva>},
    {CardId::Devotion, gain<Power::Devotion>},
    {CardId::Establishment, gain<Power::Establishment>},
    {CardId::Judgment, in_its_turn, resolve_judgment},
    {CardId::LessonLearned, aim, resolve_lesson_learned},
    {CardId::MasterReality, gain<Power::MasterReality>},
    {CardId::Omniscience, choose_some<Task::Omniscience>},
    {CardId::Ragnarok, attack_random},
    {CardId::Scrawl, in_its_turn, resolve_draw_up_to},
    {CardId::SpiritShield, defend},
    {CardId::Vault, vault},
    {CardId::Wish, choose<Task::Wish>},

    {CardId::Miracle, gain_card_energy},
    {CardId::Smite, attack},
    {CardId::Safety, defend},
    {CardId::Insight, draw_cards},
    {CardId::ThroughViolence, attack},
    {CardId::Expunger, attack},
    {CardId::Beta, add<CardId::Omega, Place::InDraw>},
    {CardId::Omega, gain<Power::Omega>},
};

}  // namespace slay::combat_rules
