// How the monsters of the Exordium choose their moves. The odds are content, like a table's.

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {
namespace {

using enum MonsterMove;

constexpr int kSleepingMetallicize = 8;

MonsterMove acid_slime_s(Actor slime, int) {
  return !slime.from(17) && slime.ai().coin() ? AcidSTackle : AcidSLick;
}

MonsterMove acid_slime_m(Actor slime, int roll) {
  const Monster& self = slime.self;
  const bool hard = slime.from(17);
  if (roll < (hard ? 40 : 30)) {
    if (!self.twice(AcidMCorrosiveSpit)) return AcidMCorrosiveSpit;
    return slime.ai().coin() ? AcidMTackle : AcidMLick;
  }
  if (roll < (hard ? 80 : 70)) {
    if (!(hard ? self.twice(AcidMTackle) : self.just(AcidMTackle))) return AcidMTackle;
    return slime.either(hard ? 0.5f : 0.4f, AcidMCorrosiveSpit, AcidMLick);
  }
  if (!(hard ? self.just(AcidMLick) : self.twice(AcidMLick))) return AcidMLick;
  return slime.either(0.4f, AcidMCorrosiveSpit, AcidMTackle);
}

MonsterMove acid_slime_l(Actor slime, int roll) {
  const Monster& self = slime.self;
  const bool hard = slime.from(17);
  if (roll < (hard ? 40 : 30)) {
    if (!self.twice(AcidLCorrosiveSpit)) return AcidLCorrosiveSpit;
    return (hard ? slime.ai().chance(0.6f) : slime.ai().coin()) ? AcidLTackle : AcidLLick;
  }
  if (roll < 70) {
    if (!(hard ? self.twice(AcidLTackle) : self.just(AcidLTackle))) return AcidLTackle;
    return slime.either(hard ? 0.6f : 0.4f, AcidLCorrosiveSpit, AcidLLick);
  }
  if (!(hard ? self.just(AcidLLick) : self.twice(AcidLLick))) return AcidLLick;
  return slime.either(0.4f, AcidLCorrosiveSpit, AcidLTackle);
}

// Whether it has made a move as often in a row as it may: twice, or once from Ascension 17.
bool had_enough(Actor actor, MonsterMove move) {
  return actor.from(17) ? actor.self.just(move) : actor.self.twice(move);
}

template <MonsterMove tackle, MonsterMove lick>
MonsterMove spike_slime(Actor slime, int roll) {
  if (roll < 30) return slime.self.twice(tackle) ? lick : tackle;
  return had_enough(slime, lick) ? tackle : lick;
}

void bring_in_half(Combat& combat, MonsterId id, int hp, int slot) {
  Monster half{};
  half.id = id;
  half.life = Life::Alive;
  half.hp = half.max_hp = hp;
  roll_move(combat, bring_in(combat, half, slot));
}

template <MonsterId half>
void large_slime_splits(Actor slime, MonsterMove, int) {
  const int hp = slime.self.hp;
  const int slot = slime.self.slot;
  bring_in_half(slime.combat, half, hp, slot);
  bring_in_half(slime.combat, half, hp, slot + 1);
  // A Spike Slime still rolls a move that it will never make.
  if (half == MonsterId::SpikeSlimeM) slime.ai().percent();
}

// Each half keeps the slot on its right free for its own split.
void slime_boss_splits(Actor boss, MonsterMove, int) {
  const int hp = boss.self.hp;
  bring_in_half(boss.combat, MonsterId::SpikeSlimeL, hp, 0);
  bring_in_half(boss.combat, MonsterId::AcidSlimeL, hp, 2);
}

MonsterMove cultist(Actor actor, int) {
  return actor.self.first_move() ? CultistIncantation : CultistDarkStrike;
}

// In a horde they have bellowed already, and do not all open with Chomp.
MonsterMove jaw_worm(Actor worm, int roll) {
  const Monster& self = worm.self;
  if (self.first_move() && worm.combat.encounter != EncounterId::JawWormHorde) return JawWormChomp;
  if (roll < 25)
    return self.just(JawWormChomp) ? worm.either(0.5625f, JawWormBellow, JawWormThrash)
                                   : JawWormChomp;
  if (roll < 55)
    return self.twice(JawWormThrash) ? worm.either(0.357f, JawWormChomp, JawWormBellow)
                                     : JawWormThrash;
  return self.just(JawWormBellow) ? worm.either(0.416f, JawWormChomp, JawWormThrash)
                                  : JawWormBellow;
}

void jaw_worm_enters(Actor worm) {
  if (worm.combat.encounter != EncounterId::JawWormHorde) return;
  worm.gain(Power::Strength, {3, A2(4), A17(5)});
  worm.self.gain_block(worm.scaled({6, A17(9)}));
}

template <MonsterMove trick>
MonsterMove louse(Actor actor, int roll) {
  if (roll < 25) return had_enough(actor, trick) ? LouseBite : trick;
  return actor.self.twice(LouseBite) ? trick : LouseBite;
}

void louse_enters(Actor actor) {
  const int low = actor.scaled({3, A7(4), A17(9)});
  const int high = actor.scaled({7, A7(8), A17(12)});
  actor.gain(Power::CurlUp, actor.combat.streams.monster_hp.between(low, high));
}

MonsterMove fungi_beast(Actor beast, int roll) {
  if (roll < 60) return beast.self.twice(FungiBite) ? FungiGrow : FungiBite;
  return beast.self.just(FungiGrow) ? FungiBite : FungiGrow;
}

MonsterMove blue_slaver(Actor slaver, int roll) {
  if (roll >= 40 && !slaver.self.twice(BlueSlaverStab)) return BlueSlaverStab;
  return had_enough(slaver, BlueSlaverRake) ? BlueSlaverStab : BlueSlaverRake;
}

MonsterMove red_slaver(Actor slaver, int roll) {
  const Monster& self = slaver.self;
  if (self.first_move()) return RedSlaverStab;
  if (roll >= 75 && slaver.once()) return RedSlaverEntangle;
  if (roll >= 55 && self.used_once && !self.twice(RedSlaverStab)) return RedSlaverStab;
  return had_enough(slaver, RedSlaverScrape) ? RedSlaverStab : RedSlaverScrape;
}

void mad_gremlin_enters(Actor gremlin) { gremlin.gain(Power::Angry, {1, A17(2)}); }

void shield_gremlin_protects(Actor gremlin, MonsterMove, int block) {
  if (!protect_ally(gremlin, block)) gremlin.self.intend(ShieldGremlinShieldBash);
}

// It charges for two turns before its first blast, and for three before a later one.
void wizard_acts(Actor wizard, MonsterMove move, int) {
  Monster& self = wizard.self;
  if (move == WizardCharging) {
    if (++self.count == 2) self.intend(WizardUltimateBlast);
  } else if (!wizard.from(17)) {
    self.count = -1;
    self.intend(WizardCharging);
  }
}

MonsterMove gremlin_nob(Actor nob, int roll) {
  const Monster& self = nob.self;
  if (self.first_move()) return NobBellow;
  if (nob.from(18)) return self.lately(NobSkullBash) ? NobRush : NobSkullBash;
  return roll < 33 || self.twice(NobRush) ? NobSkullBash : NobRush;
}

MonsterMove lagavulin(Actor actor, int) {
  const Monster& self = actor.self;
  if (self.first_move()) {
    return actor.combat.encounter == EncounterId::LagavulinEvent ? LagavulinSiphonSoul
                                                                 : LagavulinSleep;
  }
  if (self.just(LagavulinSleep)) return LagavulinSleep;
  return self.twice(LagavulinAttack) ? LagavulinSiphonSoul : LagavulinAttack;
}

void lagavulin_enters(Actor actor) {
  if (actor.self.move != LagavulinSleep) return;
  actor.gain(Power::Metallicize, kSleepingMetallicize);
  actor.self.gain_block(kSleepingMetallicize);
}

void lagavulin_sleeps(Actor actor, MonsterMove, int) {
  if (actor.round() < 3) return roll_move(actor.combat, actor.self);
  wake_lagavulin(actor.self);
  actor.self.intend(LagavulinAttack);
}

MonsterMove sentry(Actor actor, int) {
  const Monster& self = actor.self;
  return (self.first_move() ? self.slot % 2 == 0 : self.just(SentryBeam)) ? SentryBolt : SentryBeam;
}

// Its count is the damage that the next Mode Shift takes.
void guardian_enters(Actor guardian) {
  guardian.self.count = guardian.scaled({30, A9(35), A19(40)});
  guardian.gain(Power::ModeShift, guardian.self.count);
}

void guardian_opens(Actor guardian, MonsterMove, int tougher_by) {
  Monster& self = guardian.self;
  self.count += tougher_by;
  self.powers.remove(Power::SharpHide);
  self.powers.set(Power::ModeShift, self.count);
}

MonsterMove hexaghost(Actor ghost, int) {
  constexpr std::array kCycle = {HexaghostSear,    HexaghostTackle, HexaghostSear,
                                 HexaghostInflame, HexaghostTackle, HexaghostSear,
                                 HexaghostInferno};
  Monster& self = ghost.self;
  if (self.first_move()) return HexaghostActivate;
  return kCycle[static_cast<std::size_t>(self.count++) % kCycle.size()];
}

// From the first Inferno on, its Burns are upgraded.
void hexaghost_acts(Actor ghost, MonsterMove move, int burns) {
  Combat& combat = ghost.combat;
  if (move == HexaghostActivate) {
    ghost.self.own = combat.player.hp / 12 + 1;
    return;
  }
  if (move == HexaghostInferno) {
    ghost.self.used_once = true;
    for_each_card(combat, [](Card& card) {
      if (card.id == CardId::Burn) card.upgrades = 1;
    });
  }
  interrupt(combat, effect::create(CardId::Burn, Place::InDiscard, burns, ghost.self.used_once));
}

}  // namespace

void wake_lagavulin(Monster& monster) {
  monster.powers.add(Power::Metallicize, -kSleepingMetallicize);
}

void thief_enters(Actor thief) { thief.gain(Power::Thievery, {15, A17(20)}); }

// Its count is the gold that it has stolen. The draws that go unused choose what it says.
void thief_acts(Actor thief, MonsterMove move, int) {
  Combat& combat = thief.combat;
  Monster& self = thief.self;
  if (move == ThiefEscape) {
    self.life = Life::Fled;
    if (living_monsters(combat) == 0) combat.outcome = Outcome::Win;
    return;
  }
  const int loot = std::min<int>(combat.player.gold, self.powers[Power::Thievery]);
  combat.player.gold -= loot;
  self.count += loot;

  const bool mugger = self.id == MonsterId::Mugger;
  if (mugger) thief.ai().below(3);
  if (move != ThiefMug) return;
  if (thief.round() == (mugger ? 2 : 1)) thief.ai().fraction();
  if (thief.round() == 1) return;
  self.intend(mugger ? thief.either(0.5f, MuggerSmokeBomb, MuggerLunge)
                     : thief.either(0.5f, LooterSmokeBomb, LooterLunge));
}

constexpr MonsterRules kAct1Rules = monster_rules(
    MonsterId::AcidSlimeS, MonsterId::SlimeBoss,
    {
        {MonsterId::AcidSlimeS, acid_slime_s},
        {MonsterId::AcidSlimeM, acid_slime_m},
        {MonsterId::AcidSlimeL, acid_slime_l, nullptr, large_slime_splits<MonsterId::AcidSlimeM>},
        {MonsterId::SpikeSlimeS, always<SpikeSTackle>},
        {MonsterId::SpikeSlimeM, spike_slime<SpikeMFlameTackle, SpikeMLick>},
        {MonsterId::SpikeSlimeL, spike_slime<SpikeLFlameTackle, SpikeLLick>, nullptr,
         large_slime_splits<MonsterId::SpikeSlimeM>},
        {MonsterId::Cultist, cultist},
        {MonsterId::JawWorm, jaw_worm, jaw_worm_enters},
        {MonsterId::RedLouse, louse<LouseGrow>, louse_enters},
        {MonsterId::GreenLouse, louse<LouseSpitWeb>, louse_enters},
        {MonsterId::FungiBeast, fungi_beast, starts_with<Power::SporeCloud, 2>},
        {MonsterId::BlueSlaver, blue_slaver},
        {MonsterId::RedSlaver, red_slaver},
        {MonsterId::Looter, always<ThiefMug>, thief_enters, thief_acts},
        {MonsterId::FatGremlin, always<FatGremlinSmash>},
        {MonsterId::MadGremlin, always<MadGremlinScratch>, mad_gremlin_enters},
        {MonsterId::ShieldGremlin, always<ShieldGremlinProtect>, nullptr, shield_gremlin_protects},
        {MonsterId::SneakyGremlin, always<SneakyGremlinPuncture>},
        {MonsterId::GremlinWizard, always<WizardCharging>, nullptr, wizard_acts},
        {MonsterId::GremlinNob, gremlin_nob},
        {MonsterId::Lagavulin, lagavulin, lagavulin_enters, lagavulin_sleeps},
        {MonsterId::Sentry, sentry, starts_with<Power::Artifact>},
        {MonsterId::TheGuardian, always<GuardianChargingUp>, guardian_enters, guardian_opens},
        {MonsterId::Hexaghost, hexaghost, nullptr, hexaghost_acts},
        {MonsterId::SlimeBoss, always<SlimeBossGoopSpray>, nullptr, slime_boss_splits},
    });

}  // namespace slay::combat_rules
