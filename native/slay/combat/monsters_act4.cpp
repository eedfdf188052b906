// How the monsters of the Ending choose their moves. Each has a cycle of three.

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {
namespace {

using enum MonsterMove;

// Two moves in an order that a coin decides, and then the third. `step` is the place in the cycle.
MonsterMove cycle(Actor actor, int step, MonsterMove heads, MonsterMove tails, MonsterMove third) {
  if (step % 3 == 0) return actor.ai().coin() ? heads : tails;
  if (step % 3 == 1) return actor.self.just(heads) ? tails : heads;
  return third;
}

MonsterMove spire_shield(Actor shield, int) {
  return cycle(shield, shield.self.count++, ShieldFortify, ShieldBash, ShieldSmash);
}

void spire_guard_enters(Actor guard) {
  guard.gain(Power::Artifact, {1, A18(2)});
  guard.combat.player.powers.add(Power::Surrounded, 1);
  guard.combat.player.facing = guard.self.slot;  // the Spear enters last
}

void shield_acts(Actor shield, MonsterMove move, int amount) {
  if (move == ShieldBash) {
    const bool saps_focus = shield.combat.player.orb_slots > 0 && shield.ai().coin();
    return debuff(shield.combat, saps_focus ? Power::Focus : Power::Strength, amount);
  }
  // Below Ascension 18 the block is the damage that the Smash was to deal.
  shield.self.gain_block(amount > 0 ? amount : shield.combat.intent_damage(shield.self));
}

MonsterMove spire_spear(Actor spear, int) {
  if (spear.self.first_move()) return SpearBurnStrike;
  return cycle(spear, 2 + spear.self.count++, SpearPiercer, SpearBurnStrike, SpearSkewer);
}

void spear_burns(Actor spear, MonsterMove, int burns) {
  interrupt(spear.combat,
            effect::create(CardId::Burn, spear.from(18) ? Place::OnDraw : Place::InDiscard, burns));
}

MonsterMove heart(Actor actor, int) {
  if (actor.self.first_move()) return HeartDebilitate;
  return cycle(actor, actor.self.count++, HeartBloodShots, HeartEcho, HeartBuff);
}

void heart_enters(Actor actor) {
  actor.gain(Power::BeatOfDeath, {1, A19(2)});
  actor.gain(Power::Invincible, kInvincible);
}

void heart_acts(Actor actor, MonsterMove move, int strength) {
  if (move == HeartDebilitate) {
    for (const CardId status :
         {CardId::Dazed, CardId::Slimed, CardId::Wound, CardId::Burn, CardId::Void}) {
      put(actor.combat, new_card(actor.combat, status), Place::InDraw);
    }
    return;
  }
  auto& powers = actor.self.powers;
  powers.set(Power::Strength, std::max(0, powers[Power::Strength]) + strength);
  switch (actor.self.count / 3) {
    case 1: return actor.gain(Power::Artifact, 2);
    case 2: return actor.gain(Power::BeatOfDeath, 1);
    case 3: return actor.gain(Power::PainfulStabs);
    case 4: return actor.gain(Power::Strength, 10);
    default: return actor.gain(Power::Strength, 50);
  }
}

}  // namespace

constexpr MonsterRules kAct4Rules =
    monster_rules(MonsterId::SpireShield, MonsterId::CorruptHeart,
                  {
                      {MonsterId::SpireShield, spire_shield, spire_guard_enters, shield_acts},
                      {MonsterId::SpireSpear, spire_spear, spire_guard_enters, spear_burns},
                      {MonsterId::CorruptHeart, heart, heart_enters, heart_acts},
                  });

}  // namespace slay::combat_rules
