// Who stands where at the start of each encounter.

#include "slay/combat/monster_rules.h"
#include "slay/content/table.h"

namespace slay::combat_rules {
namespace {

using enum MonsterId;

void add(Combat& combat, const Monster& monster) {
  place_monster(combat, monster, combat.monster_slots);
}

// None keeps a slot free for a summon.
void add(Combat& combat, MonsterId id) {
  add(combat, id == None ? Monster{} : build_monster(combat, id));
}

template <MonsterId... ids>
void row(Combat& combat) {
  (add(combat, ids), ...);
}

MonsterId either(Combat& combat, MonsterId heads, MonsterId tails) {
  return combat.streams.misc.coin() ? heads : tails;
}

// Draws without putting back.
void add_from(Combat& combat, std::span<const MonsterId> ids, int count) {
  core::FixedList<MonsterId, kGremlins.size()> pool;
  for (const MonsterId id : ids) pool.push(id);
  for (; count > 0; --count) add(combat, pool.take(combat.streams.misc.below(pool.size())));
}

// Every candidate is built, and rolls its HP, before one is chosen.
void add_one_of(Combat& combat, std::initializer_list<MonsterId> ids) {
  core::FixedList<Monster, 3> built;
  for (const MonsterId id : ids) built.push(build_monster(combat, id));
  add(combat, built[combat.streams.misc.below(built.size())]);
}

template <int count>
void lice(Combat& combat) {
  for (int louse = 0; louse < count; ++louse) add(combat, either(combat, RedLouse, GreenLouse));
}

void small_slimes(Combat& combat) {
  combat.streams.misc.coin() ? row<SpikeSlimeS, AcidSlimeM>(combat)
                             : row<AcidSlimeS, SpikeSlimeM>(combat);
}

void large_slime(Combat& combat) { add(combat, either(combat, AcidSlimeL, SpikeSlimeL)); }

void lots_of_slimes(Combat& combat) {
  add_from(combat, std::array{SpikeSlimeS, SpikeSlimeS, SpikeSlimeS, AcidSlimeS, AcidSlimeS}, 5);
}

void gremlin_gang(Combat& combat) { add_from(combat, kGremlins, 4); }

void weak_wildlife(Combat& combat) {
  add_one_of(combat, {either(combat, RedLouse, GreenLouse), SpikeSlimeM, AcidSlimeM});
}

void exordium_thugs(Combat& combat) {
  weak_wildlife(combat);
  add_one_of(combat, {Cultist, either(combat, RedSlaver, BlueSlaver), Looter});
}

void exordium_wildlife(Combat& combat) {
  add_one_of(combat, {FungiBeast, JawWorm});
  weak_wildlife(combat);
}

void gremlin_leader(Combat& combat) {
  add(combat, None);
  add(combat, one_of(kGremlins, combat.streams.misc));
  add(combat, one_of(kGremlins, combat.streams.misc));
  add(combat, GremlinLeader);
}

template <int count>
void shapes(Combat& combat) {
  add_from(combat, std::array{Repulsor, Repulsor, Exploder, Exploder, Spiker, Spiker}, count);
}

void sphere_and_shapes(Combat& combat) {
  constexpr std::array kShapes = {Spiker, Repulsor, Exploder};
  add(combat, one_of(kShapes, combat.streams.misc));
  add(combat, one_of(kShapes, combat.streams.misc));
  add(combat, SphericGuardian);
}

struct Lineup {
  EncounterId key;
  void (*build)(Combat&);
};

constexpr std::array<Lineup, kEncounterCount> kLineups{{
    {EncounterId::None, nullptr},
    {EncounterId::Cultist, row<Cultist>},
    {EncounterId::JawWorm, row<JawWorm>},
    {EncounterId::TwoLouse, lice<2>},
    {EncounterId::SmallSlimes, small_slimes},
    {EncounterId::BlueSlaver, row<BlueSlaver>},
    {EncounterId::GremlinGang, gremlin_gang},
    {EncounterId::Looter, row<Looter>},
    {EncounterId::LargeSlime, large_slime},
    {EncounterId::LotsOfSlimes, lots_of_slimes},
    {EncounterId::ExordiumThugs, exordium_thugs},
    {EncounterId::ExordiumWildlife, exordium_wildlife},
    {EncounterId::RedSlaver, row<RedSlaver>},
    {EncounterId::ThreeLouse, lice<3>},
    {EncounterId::TwoFungiBeasts, row<FungiBeast, FungiBeast>},
    {EncounterId::GremlinNob, row<GremlinNob>},
    {EncounterId::Lagavulin, row<Lagavulin>},
    {EncounterId::ThreeSentries, row<Sentry, Sentry, Sentry>},
    {EncounterId::TheGuardian, row<TheGuardian>},
    {EncounterId::Hexaghost, row<Hexaghost>},
    {EncounterId::SlimeBoss, row<SlimeBoss>},
    {EncounterId::SphericGuardian, row<SphericGuardian>},
    {EncounterId::Chosen, row<Chosen>},
    {EncounterId::ShelledParasite, row<ShelledParasite>},
    {EncounterId::ThreeByrds, row<Byrd, Byrd, Byrd>},
    {EncounterId::TwoThieves, row<Looter, Mugger>},
    {EncounterId::ChosenAndByrds, row<Byrd, Chosen>},
    {EncounterId::SentryAndSphere, row<Sentry, SphericGuardian>},
    {EncounterId::SnakePlant, row<SnakePlant>},
    {EncounterId::Snecko, row<Snecko>},
    {EncounterId::CenturionAndMystic, row<Centurion, Mystic>},
    {EncounterId::CultistAndChosen, row<Cultist, Chosen>},
    {EncounterId::ThreeCultists, row<Cultist, Cultist, Cultist>},
    {EncounterId::ShelledParasiteAndFungi, row<ShelledParasite, FungiBeast>},
    {EncounterId::GremlinLeader, gremlin_leader},
    {EncounterId::Slavers, row<BlueSlaver, Taskmaster, RedSlaver>},
    {EncounterId::BookOfStabbing, row<BookOfStabbing>},
    {EncounterId::BronzeAutomaton, row<None, BronzeAutomaton, None>},
    {EncounterId::TheCollector, row<None, None, TheCollector>},
    {EncounterId::TheChamp, row<TheChamp>},
    {EncounterId::ThreeDarklings, row<Darkling, Darkling, Darkling>},
    {EncounterId::OrbWalker, row<OrbWalker>},
    {EncounterId::ThreeShapes, shapes<3>},
    {EncounterId::SpireGrowth, row<SpireGrowth>},
    {EncounterId::Transient, row<Transient>},
    {EncounterId::FourShapes, shapes<4>},
    {EncounterId::TheMaw, row<TheMaw>},
    {EncounterId::SphereAndTwoShapes, sphere_and_shapes},
    {EncounterId::JawWormHorde, row<JawWorm, JawWorm, JawWorm>},
    {EncounterId::WrithingMass, row<WrithingMass>},
    {EncounterId::GiantHead, row<GiantHead>},
    {EncounterId::Nemesis, row<Nemesis>},
    {EncounterId::Reptomancer, row<None, Dagger, Reptomancer, None, Dagger>},
    {EncounterId::AwakenedOne, row<Cultist, Cultist, AwakenedOne>},
    {EncounterId::TimeEater, row<TimeEater>},
    {EncounterId::DonuAndDeca, row<Deca, Donu>},
    {EncounterId::ShieldAndSpear, row<SpireShield, SpireSpear>},
    {EncounterId::TheHeart, row<CorruptHeart>},
    {EncounterId::LagavulinEvent, row<Lagavulin>},
    {EncounterId::MushroomLair, row<FungiBeast, FungiBeast, FungiBeast>},
    {EncounterId::MaskedBandits, row<Pointy, Romeo, Bear>},
    {EncounterId::ColosseumSlavers, row<BlueSlaver, RedSlaver>},
    {EncounterId::ColosseumNobs, row<Taskmaster, GremlinNob>},
    {EncounterId::TwoOrbWalkers, row<OrbWalker, OrbWalker>},
}};
static_assert(in_key_order(kLineups));

void ignite(Monster& monster, Burning buff, int act) {
  switch (buff) {
    case Burning::None: return;
    case Burning::Strength: return monster.powers.add(Power::Strength, act + 1);
    case Burning::MaxHp: monster.hp = monster.max_hp += (monster.max_hp + 2) / 4; return;
    case Burning::Metallicize: return monster.powers.add(Power::Metallicize, 2 * act + 2);
    case Burning::Regenerate: return monster.powers.add(Power::Regenerate, 2 * act + 1);
  }
}

}  // namespace

// Three passes, each over every monster, since the order of the draws matters.
void set_up_monsters(Combat& combat, const FightSetup& fight) {
  combat.monster_slots = 0;
  for (Monster& monster : combat.monsters) monster.life = Life::Empty;
  kLineups[static_cast<std::size_t>(fight.encounter)].build(combat);
  for (Monster& monster : monsters(combat)) {
    if (monster.alive()) roll_move(combat, monster);
  }
  for (Monster& monster : monsters(combat)) {
    if (!monster.alive()) continue;
    give_starting_powers(combat, monster);
    ignite(monster, fight.burning, fight.act);
  }
}

}  // namespace slay::combat_rules
