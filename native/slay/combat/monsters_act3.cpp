// How the monsters of the Beyond choose their moves. The odds are content, like a table's.

#include "slay/combat/monster_rules.h"

namespace slay::combat_rules {
namespace {

using enum MonsterMove;

MonsterMove darkling(Actor actor, int roll) {
  const Monster& self = actor.self;
  if (self.first_move()) return roll < 50 ? DarklingHarden : DarklingNip;
  if (self.life == Life::HalfDead) return DarklingReincarnate;
  if (roll < 40) {
    // The middle one never chomps.
    const bool chomps = !self.just(DarklingChomp) && self.slot != 1;
    return chomps ? DarklingChomp : darkling(actor, actor.ai().between(40, 99));
  }
  if (roll < 70) return self.just(DarklingHarden) ? DarklingNip : DarklingHarden;
  return self.twice(DarklingNip) ? darkling(actor, actor.ai().percent()) : DarklingNip;
}

void darkling_reincarnates(Actor actor, MonsterMove, int) {
  Monster& self = actor.self;
  self.life = Life::Alive;
  self.hp = self.max_hp / 2;
  self.block = 0;
  self.powers = {};
  self.fresh = {};
  bring_in(actor.combat, Monster(self), self.slot);
}

MonsterMove orb_walker(Actor walker, int roll) {
  if (roll < 40) return walker.self.twice(OrbWalkerClaw) ? OrbWalkerLaser : OrbWalkerClaw;
  return walker.self.twice(OrbWalkerLaser) ? OrbWalkerClaw : OrbWalkerLaser;
}

void orb_walker_enters(Actor walker) { walker.gain(Power::StrengthUp, {3, A17(5)}); }

MonsterMove exploder(Actor actor, int) {
  return actor.self.twice(ExploderSlam) ? ExploderExplode : ExploderSlam;
}

MonsterMove repulsor(Actor actor, int roll) {
  return roll < 20 && !actor.self.just(RepulsorBash) ? RepulsorBash : RepulsorRepulse;
}

// Its count is how often it has grown spikes.
MonsterMove spiker(Actor actor, int roll) {
  Monster& self = actor.self;
  if (self.count > 5 || (roll < 50 && !self.just(SpikerCut))) return SpikerCut;
  ++self.count;
  return SpikerSpike;
}

void spiker_enters(Actor actor) { actor.gain(Power::Thorns, {3, A2(4), A17(7)}); }

MonsterMove spire_growth(Actor growth, int roll) {
  const Monster& self = growth.self;
  const bool loose =
      !growth.combat.player.powers.has(Power::Constricted) && !self.just(GrowthConstrict);
  if (loose && growth.from(17)) return GrowthConstrict;
  if (roll < 50 && !self.twice(GrowthQuickTackle)) return GrowthQuickTackle;
  if (loose) return GrowthConstrict;
  return self.twice(GrowthSmash) ? GrowthQuickTackle : GrowthSmash;
}

void transient_enters(Actor actor) {
  actor.self.own = actor.scaled({30, A2(40)});
  actor.gain(Power::Shifting);
  actor.gain(Power::Fading, {5, A17(6)});
}

void transient_fades(Actor actor, MonsterMove, int harder_by) {
  actor.self.own += harder_by;
  actor.self.powers.spend(Power::Fading);
  if (actor.self.alive() && !actor.self.powers.has(Power::Fading)) kill(actor.combat, actor.self);
}

MonsterMove maw(Actor actor, int roll) {
  Monster& self = actor.self;
  if (self.first_move()) return MawRoar;
  if (self.just(MawNom)) return MawDrool;
  self.own = actor.round() / 2 + 1;
  if (roll < 50) return MawNom;
  return self.just(MawSlam) ? MawDrool : MawSlam;
}

MonsterMove writhing_mass(Actor mass, int roll) {
  const Monster& self = mass.self;
  const auto again = [&](int low, int high) {
    return writhing_mass(mass, mass.ai().between(low, high));
  };
  if (self.first_move()) return roll < 33 ? MassMultiStrike : roll < 66 ? MassFlail : MassWither;
  if (roll < 10) return self.just(MassStrongStrike) ? again(10, 99) : MassStrongStrike;
  if (roll < 20) {
    if (!self.used_once && !self.just(MassImplant)) return MassImplant;
    return mass.ai().chance(0.1f) ? MassStrongStrike : again(20, 99);
  }
  if (roll < 40) {
    if (!self.just(MassWither)) return MassWither;
    return mass.ai().chance(0.4f) ? again(0, 19) : again(40, 99);
  }
  if (roll < 70) {
    if (!self.just(MassMultiStrike)) return MassMultiStrike;
    return mass.ai().chance(0.3f) ? MassFlail : again(0, 39);
  }
  return self.just(MassFlail) ? again(0, 69) : MassFlail;
}

void writhing_mass_enters(Actor mass) {
  mass.gain(Power::Reactive);
  mass.gain(Power::Malleable, kMalleable);
}

// The curse joins the deck, not the fight, and the relics that watch the deck answer at once.
void writhing_mass_implants(Actor mass, MonsterMove, int) {
  constexpr int kDarkstoneMaxHp = 6, kCeramicFishGold = 9;
  Combat& combat = mass.combat;
  mass.self.used_once = true;
  if (combat.relics.spend(RelicId::Omamori)) return;
  combat.player.implanted = true;
  if (combat.has(RelicId::DarkstonePeriapt)) gain_max_hp(combat, kDarkstoneMaxHp);
  if (combat.has(RelicId::CeramicFish)) {
    gain_gold(combat, kCeramicFishGold);
  }
}

MonsterMove giant_head(Actor head, int roll) {
  Monster& self = head.self;
  if (head.round() >= head.scaled({4, A18(3)})) {
    self.own = head.scaled({30, A3(40)}) + 5 * std::min(self.count++, 6);
    return GiantHeadItIsTime;
  }
  if (roll < 50) return self.twice(GiantHeadGlare) ? GiantHeadCount : GiantHeadGlare;
  return self.twice(GiantHeadCount) ? GiantHeadGlare : GiantHeadCount;
}

MonsterMove nemesis(Actor actor, int roll) {
  const Monster& self = actor.self;
  if (self.first_move()) return roll < 50 ? NemesisAttack : NemesisBurns;
  const bool scythe_ready = !self.just(NemesisScythe);
  if (roll < 30) {
    if (scythe_ready) return NemesisScythe;
    if (actor.ai().coin()) return self.twice(NemesisAttack) ? NemesisBurns : NemesisAttack;
    return self.just(NemesisBurns) ? NemesisAttack : NemesisBurns;
  }
  if (roll < 65) {
    if (!self.twice(NemesisAttack)) return NemesisAttack;
    return actor.ai().coin() && scythe_ready ? NemesisScythe : NemesisBurns;
  }
  if (!self.just(NemesisBurns)) return NemesisBurns;
  return actor.ai().coin() && scythe_ready ? NemesisScythe : NemesisAttack;
}

// One of the two goes at the end of this very round.
void nemesis_fades(Actor actor, MonsterMove, int) {
  if (!actor.self.powers.has(Power::MonsterIntangible)) actor.gain(Power::MonsterIntangible, 2);
}

MonsterMove reptomancer(Actor actor, int roll) {
  const Monster& self = actor.self;
  if (self.first_move()) return ReptomancerSummon;
  if (roll < 33) {
    return self.just(ReptomancerSnakeStrike) ? reptomancer(actor, actor.ai().between(33, 99))
                                             : ReptomancerSnakeStrike;
  }
  if (roll < 66) {
    const bool summons = !self.twice(ReptomancerSummon) && living_monsters(actor.combat) < 5;
    return summons ? ReptomancerSummon : ReptomancerSnakeStrike;
  }
  return self.just(ReptomancerBigBite) ? reptomancer(actor, actor.ai().between(0, 65))
                                       : ReptomancerBigBite;
}

void reptomancer_summons(Actor actor, MonsterMove, int daggers) {
  Combat& combat = actor.combat;
  for (const int slot : {4, 1, 3, 0}) {
    if (monster_at(combat, slot).alive() || daggers-- <= 0) continue;
    roll_move(combat, summon_minion(combat, MonsterId::Dagger, slot));
  }
}

MonsterMove dagger(Actor actor, int) {
  return actor.self.first_move() ? DaggerStab : DaggerExplode;
}

MonsterMove awakened_one(Actor actor, int roll) {
  const Monster& self = actor.self;
  if (self.life == Life::HalfDead) return AwakenedRebirth;
  if (self.just(AwakenedRebirth)) return AwakenedDarkEcho;
  if (self.used_once) {
    if (roll < 50) return self.twice(AwakenedSludge) ? AwakenedTackle : AwakenedSludge;
    return self.twice(AwakenedTackle) ? AwakenedSludge : AwakenedTackle;
  }
  if (self.first_move()) return AwakenedSlash;
  if (roll < 25) return self.just(AwakenedSoulStrike) ? AwakenedSlash : AwakenedSoulStrike;
  return self.twice(AwakenedSlash) ? AwakenedSoulStrike : AwakenedSlash;
}

void awakened_one_enters(Actor actor) {
  actor.gain(Power::Strength, {0, A4(2)});
  actor.gain(Power::Curiosity, {1, A19(2)});
  actor.gain(Power::Regenerate, {10, A19(15)});
}

void awakened_one_is_reborn(Actor actor, MonsterMove, int) {
  Monster& self = actor.self;
  self.life = Life::Alive;
  self.used_once = true;
  self.hp = self.max_hp = actor.scaled({300, A9(320)});
}

MonsterMove time_eater(Actor eater, int roll) {
  const Monster& self = eater.self;
  if (self.hp < self.max_hp / 2 && eater.once()) return TimeEaterHaste;
  if (roll < 45) {
    if (!self.twice(TimeEaterReverberate)) return TimeEaterReverberate;
    roll = eater.ai().between(50, 99);
  }
  if (roll < 80) {
    if (!self.just(TimeEaterHeadSlam)) return TimeEaterHeadSlam;
    return eater.either(0.66f, TimeEaterReverberate, TimeEaterRipple);
  }
  if (!self.just(TimeEaterRipple)) return TimeEaterRipple;
  return eater.ai().between(0, 74) < 45 ? TimeEaterReverberate : TimeEaterHeadSlam;
}

void time_eater_hastes(Actor eater, MonsterMove, int) {
  eater.self.hp = eater.self.max_hp / 2;
  eater.self.powers.remove_debuffs();
}

template <MonsterMove first, MonsterMove second>
MonsterMove by_turns(Actor twin, int) {
  return twin.self.just(first) ? second : first;
}

void twin_enters(Actor twin) { twin.gain(Power::Artifact, {2, A19(3)}); }

}  // namespace

constexpr MonsterRules kAct3Rules = monster_rules(
    MonsterId::Darkling, MonsterId::Donu,
    {
        {MonsterId::Darkling, darkling, starts_with<Power::LifeLink>, darkling_reincarnates},
        {MonsterId::OrbWalker, orb_walker, orb_walker_enters},
        {MonsterId::Exploder, exploder},
        {MonsterId::Repulsor, repulsor},
        {MonsterId::Spiker, spiker, spiker_enters},
        {MonsterId::SpireGrowth, spire_growth},
        {MonsterId::Transient, always<TransientAttack>, transient_enters, transient_fades},
        {MonsterId::TheMaw, maw},
        {MonsterId::WrithingMass, writhing_mass, writhing_mass_enters, writhing_mass_implants},
        {MonsterId::GiantHead, giant_head},
        {MonsterId::Nemesis, nemesis, nullptr, nemesis_fades},
        {MonsterId::Reptomancer, reptomancer, nullptr, reptomancer_summons},
        {MonsterId::Dagger, dagger, starts_with<Power::Minion>},
        {MonsterId::AwakenedOne, awakened_one, awakened_one_enters, awakened_one_is_reborn},
        {MonsterId::TimeEater, time_eater, nullptr, time_eater_hastes},
        {MonsterId::Deca, by_turns<DecaBeam, DecaSquareOfProtection>, twin_enters},
        {MonsterId::Donu, by_turns<DonuCircleOfPower, DonuBeam>, twin_enters},
    });

}  // namespace slay::combat_rules
