#include "slay/combat/card_rules.h"

namespace slay::combat_rules {
namespace {

void aim_at_all(Combat& combat, const Play& play) {
  for (const Monster& monster : monsters(combat)) {
    combat.area_damage[static_cast<std::size_t>(monster.slot)] =
        narrow(combat.card_damage(play.card, monster.slot));
  }
}

void attack_all(Combat& combat, Play& play) {
  aim_at_all(combat, play);
  queue(combat, effect::attack_all(1));
}

template <CardId card, Place place>
void add(Combat& combat, Play&) {
  queue(combat, effect::create(card, place));
}

// Fixes the damage now, for a `resolve` that deals it.
void aim(Combat& combat, Play& play) {
  queue(combat, effect::resolve_card(combat.card_damage(play.card, play.target)));
}

// Attacks, and says whether that was Fatal: a minion's death or a passing one is not.
bool fatal(Combat& combat, const Play& play, int damage) {
  Monster& monster = monster_at(combat, play.target);
  if (!monster.alive()) return false;
  attack_monster(combat, monster, damage);
  return monster.life == Life::Dead && !monster.powers.has(Power::Minion);
}

// What a copy gains goes to the card that it was copied from too.
void grow(Combat& combat, Play& play) {
  const auto grow_if_same = [&, serial = play.card.serial](Card& card) {
    if (card.serial == serial) card.extra = narrow(card.extra + play.card.magic());
  };
  grow_if_same(play.card);
  if (play.origin != Play::Origin::Copy) return;
  for_each_card(combat, grow_if_same);
  for (Card& card : combat.exhaust_pile) grow_if_same(card);
}

void anger(Combat& combat, Play& play) {
  attack(combat, play);
  queue(combat, effect::create(CardId::Anger, Place::InDiscard, 1, play.card.upgraded()));
}

void bite(Combat& combat, Play& play) {
  attack(combat, play);
  queue(combat, effect::heal(play.card.magic()));
}

void resolve_dropkick(Combat& combat, Play& play, int damage) {
  const Monster& monster = monster_at(combat, play.target);
  if (monster.alive() && monster.powers.has(Power::Vulnerable)) {
    interrupt(combat, effect::draw(1));
    interrupt(combat, effect::gain_energy(1));
  }
  interrupt(combat, effect::attack(play.target, damage));
}

void resolve_feed(Combat& combat, Play& play, int damage) {
  if (fatal(combat, play, damage)) gain_max_hp(combat, play.card.magic());
}

void resolve_fiend_fire(Combat& combat, Play& play, int damage) {
  for (int hit = 0; hit < combat.hand.size(); ++hit)
    interrupt(combat, effect::attack(play.target, damage));
  for (int card = 0; card < combat.hand.size(); ++card) interrupt(combat, effect::exhaust_random());
}

void resolve_hand_of_greed(Combat& combat, Play& play, int damage) {
  if (fatal(combat, play, damage)) gain_gold(combat, play.card.magic());
}

void reaper(Combat& combat, Play& play) {
  aim_at_all(combat, play);
  in_its_turn(combat, play);
}

void resolve_reaper(Combat& combat, Play&, int) {
  int reaped = 0;
  for (Monster& monster : monsters(combat)) {
    const int hp = monster.hp;
    attack_monster(combat, monster, combat.area_damage[static_cast<std::size_t>(monster.slot)]);
    reaped += hp - monster.hp;
  }
  if (reaped > 0) queue(combat, effect::heal(reaped));
}

void resolve_ritual_dagger(Combat& combat, Play& play, int damage) {
  if (fatal(combat, play, damage)) grow(combat, play);
}

void resolve_sever_soul(Combat& combat, Play&, int) {
  for (int index = combat.hand.size() - 1; index >= 0; --index) {
    if (combat.hand[index].type() != CardType::Attack)
      queue(combat, effect::exhaust(combat.hand[index]));
  }
}

// Each hit is worked out when it lands, by which time Vigor has gone, so it is added here.
void sword_boomerang(Combat& combat, Play& play) {
  const int base = base_damage(combat, play.card) + combat.player.powers[Power::Vigor];
  for (int hit = 0; hit < combat.card_hits(play.card); ++hit)
    queue(combat, effect::resolve_card(base));
}

void resolve_sword_boomerang(Combat& combat, Play& play, int base) {
  const int target = random_target(combat, combat.streams.card_random);
  if (target == kNoTarget) return;
  attack_monster(combat, monster_at(combat, target),
                 modified_damage(combat, play.card, base, target));
}

void whirlwind(Combat& combat, Play& play) {
  aim_at_all(combat, play);
  queue(combat, effect::attack_all(x_effect(combat, play.x)));
}

}  // namespace

constexpr CardRules kAttackRules = card_rules(
    [](const CardInfo& card) { return card.type == CardType::Attack; },
    {
        {CardId::Strike, attack},
        {CardId::Bash, in_order<attack, apply<Power::Vulnerable>>},
        {CardId::Anger, anger},
        {CardId::BodySlam, attack},
        {CardId::Clash, attack},
        {CardId::Cleave, attack_all},
        {CardId::Clothesline, in_order<attack, apply<Power::Weak>>},
        {CardId::Headbutt, in_order<attack, choose<Task::Headbutt>>},
        {CardId::HeavyBlade, attack},
        {CardId::IronWave, in_order<defend, attack>},
        {CardId::PerfectedStrike, attack},
        {CardId::PommelStrike, in_order<attack, draw_cards>},
        {CardId::SwordBoomerang, sword_boomerang, resolve_sword_boomerang},
        {CardId::Thunderclap, in_order<attack_all, apply<Power::Vulnerable>>},
        {CardId::TwinStrike, attack},
        {CardId::WildStrike, in_order<attack, add<CardId::Wound, Place::InDraw>>},
        {CardId::BloodForBlood, attack},
        {CardId::Carnage, attack},
        {CardId::Dropkick, aim, resolve_dropkick},
        {CardId::Hemokinesis, in_order<pay_hp, attack>},
        {CardId::Pummel, attack},
        {CardId::Rampage, in_order<attack, grow>},
        {CardId::RecklessCharge, in_order<attack, add<CardId::Dazed, Place::InDraw>>},
        {CardId::SearingBlow, attack},
        {CardId::SeverSoul, in_order<in_its_turn, attack>, resolve_sever_soul},
        {CardId::Uppercut, in_order<attack, apply<Power::Weak>, apply<Power::Vulnerable>>},
        {CardId::Whirlwind, whirlwind},
        {CardId::Bludgeon, attack},
        {CardId::Feed, aim, resolve_feed},
        {CardId::FiendFire, aim, resolve_fiend_fire},
        {CardId::Immolate, in_order<attack_all, add<CardId::Burn, Place::InDiscard>>},
        {CardId::Reaper, reaper, resolve_reaper},
        {CardId::DramaticEntrance, attack_all},
        {CardId::FlashOfSteel, in_order<attack, draw_cards>},
        {CardId::MindBlast, attack},
        {CardId::SwiftStrike, attack},
        {CardId::HandOfGreed, aim, resolve_hand_of_greed},
        {CardId::Bite, bite},
        {CardId::RitualDagger, aim, resolve_ritual_dagger},
    });

}  // namespace slay::combat_rules
