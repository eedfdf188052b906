#include "slay/live/move_ids.h"

#include <algorithm>

#include "slay/content/table.h"

namespace slay::live {
namespace {

using enum MonsterMove;
using Id = MonsterId;
constexpr MonsterMove _ = None;

struct Row {
  MonsterId key;
  MovesById moves;
};

constexpr std::array<Row, kMonsterCount> kRows{{
    {Id::None, {}},
    {Id::AcidSlimeS, {_, AcidSTackle, AcidSLick}},
    {Id::AcidSlimeM, {_, AcidMCorrosiveSpit, AcidMTackle, _, AcidMLick}},
    {Id::AcidSlimeL, {_, AcidLCorrosiveSpit, AcidLTackle, SlimeSplit, AcidLLick}},
    {Id::SpikeSlimeS, {_, SpikeSTackle}},
    {Id::SpikeSlimeM, {_, SpikeMFlameTackle, _, _, SpikeMLick}},
    {Id::SpikeSlimeL, {_, SpikeLFlameTackle, _, SlimeSplit, SpikeLLick}},
    {Id::Cultist, {_, CultistDarkStrike, _, CultistIncantation}},
    {Id::JawWorm, {_, JawWormChomp, JawWormBellow, JawWormThrash}},
    {Id::RedLouse, {_, _, _, LouseBite, LouseGrow}},
    {Id::GreenLouse, {_, _, _, LouseBite, LouseSpitWeb}},
    {Id::FungiBeast, {_, FungiBite, FungiGrow}},
    {Id::BlueSlaver, {_, BlueSlaverStab, _, _, BlueSlaverRake}},
    {Id::RedSlaver, {_, RedSlaverStab, RedSlaverEntangle, RedSlaverScrape}},
    {Id::Looter, {_, ThiefMug, LooterSmokeBomb, ThiefEscape, LooterLunge}},
    {Id::FatGremlin, {_, _, FatGremlinSmash}},
    {Id::MadGremlin, {_, MadGremlinScratch}},
    {Id::ShieldGremlin, {_, ShieldGremlinProtect, ShieldGremlinShieldBash}},
    {Id::SneakyGremlin, {_, SneakyGremlinPuncture}},
    {Id::GremlinWizard, {_, WizardUltimateBlast, WizardCharging}},
    {Id::GremlinNob, {_, NobRush, NobSkullBash, NobBellow}},
    {Id::Lagavulin, {_, LagavulinSiphonSoul, _, LagavulinAttack, LagavulinStunned, LagavulinSleep}},
    {Id::Sentry, {_, _, _, SentryBolt, SentryBeam}},
    {Id::TheGuardian,
     {_, GuardianDefensiveMode, GuardianFierceBash, GuardianRollAttack, GuardianTwinSlam,
      GuardianWhirlwind, GuardianChargingUp, GuardianVentSteam}},
    {Id::Hexaghost,
     {_, HexaghostDivider, HexaghostTackle, HexaghostInflame, HexaghostSear, HexaghostActivate,
      HexaghostInferno}},
    {Id::SlimeBoss, {_, SlimeBossSlam, SlimeBossPreparing, SlimeSplit, SlimeBossGoopSpray}},
    {Id::SphericGuardian, {_, SphereSlam, SphereActivate, SphereHarden, SphereDebilitate}},
    {Id::Chosen, {_, ChosenZap, ChosenDrain, ChosenDebilitate, ChosenHex, ChosenPoke}},
    {Id::ShelledParasite, {_, ParasiteFell, ParasiteDoubleStrike, ParasiteSuck, ParasiteStunned}},
    {Id::Byrd, {_, ByrdPeck, ByrdFly, ByrdSwoop, ByrdStunned, ByrdHeadbutt, ByrdCaw}},
    {Id::Mugger, {_, ThiefMug, MuggerSmokeBomb, ThiefEscape, MuggerLunge}},
    {Id::SnakePlant, {_, SnakePlantChomp, SnakePlantEnfeeblingSpores}},
    {Id::Snecko, {_, SneckoPerplexingGlare, SneckoBite, SneckoTailWhip}},
    {Id::Centurion, {_, CenturionSlash, CenturionDefend, CenturionFury}},
    {Id::Mystic, {_, MysticAttack, MysticHeal, MysticBuff}},
    {Id::Pointy, {_, PointyAttack}},
    {Id::Romeo, {_, RomeoCrossSlash, RomeoMock, RomeoAgonizingSlash}},
    {Id::Bear, {_, BearMaul, BearHug, BearLunge}},
    {Id::GremlinLeader, {_, _, LeaderRally, LeaderEncourage, LeaderStab}},
    {Id::Taskmaster, {_, _, TaskmasterScouringWhip}},
    {Id::BookOfStabbing, {_, BookMultiStab, BookSingleStab}},
    {Id::BronzeAutomaton,
     {_, AutomatonFlail, AutomatonHyperBeam, AutomatonStunned, AutomatonSpawnOrbs, AutomatonBoost}},
    {Id::BronzeOrb, {_, BronzeOrbBeam, BronzeOrbSupportBeam, BronzeOrbStasis}},
    {Id::TheCollector,
     {_, CollectorSpawn, CollectorFireball, CollectorBuff, CollectorMegaDebuff, CollectorSpawn}},
    {Id::TorchHead, {_, TorchHeadTackle}},
    {Id::TheChamp,
     {_, ChampHeavySlash, ChampDefensiveStance, ChampExecute, ChampFaceSlap, ChampGloat, ChampTaunt,
      ChampAnger}},
    {Id::Darkling,
     {_, DarklingChomp, DarklingHarden, DarklingNip, DarklingRegrow, DarklingReincarnate}},
    {Id::OrbWalker, {_, OrbWalkerLaser, OrbWalkerClaw}},
    {Id::Exploder, {_, ExploderSlam, ExploderExplode}},
    {Id::Repulsor, {_, RepulsorRepulse, RepulsorBash}},
    {Id::Spiker, {_, SpikerCut, SpikerSpike}},
    {Id::SpireGrowth, {_, GrowthQuickTackle, GrowthConstrict, GrowthSmash}},
    {Id::Transient, {_, TransientAttack}},
    {Id::TheMaw, {_, _, MawRoar, MawSlam, MawDrool, MawNom}},
    {Id::WrithingMass, {MassStrongStrike, MassMultiStrike, MassFlail, MassWither, MassImplant}},
    {Id::GiantHead, {_, GiantHeadGlare, GiantHeadItIsTime, GiantHeadCount}},
    {Id::Nemesis, {_, _, NemesisAttack, NemesisScythe, NemesisBurns}},
    {Id::Reptomancer, {_, ReptomancerSnakeStrike, ReptomancerSummon, ReptomancerBigBite}},
    {Id::Dagger, {_, DaggerStab, DaggerExplode}},
    {Id::AwakenedOne,
     {_, AwakenedSlash, AwakenedSoulStrike, AwakenedRebirth, _, AwakenedDarkEcho, AwakenedSludge, _,
      AwakenedTackle}},
    {Id::TimeEater,
     {_, _, TimeEaterReverberate, TimeEaterRipple, TimeEaterHeadSlam, TimeEaterHaste}},
    {Id::Deca, {DecaBeam, _, DecaSquareOfProtection}},
    {Id::Donu, {DonuBeam, _, DonuCircleOfPower}},
    {Id::SpireShield, {_, ShieldBash, ShieldFortify, ShieldSmash}},
    {Id::SpireSpear, {_, SpearBurnStrike, SpearPiercer, SpearSkewer}},
    {Id::CorruptHeart, {_, HeartBloodShots, HeartEcho, HeartDebilitate, HeartBuff}},
}};
static_assert(in_key_order(kRows));

consteval bool every_move_has_an_id() {
  std::array<bool, kMonsterMoveCount> listed{};
  for (const Row& row : kRows) {
    for (const MonsterMove move : row.moves) listed[static_cast<std::size_t>(move)] = true;
  }
  return std::ranges::find(listed, false) == listed.end();
}
static_assert(every_move_has_an_id());

}  // namespace

const MovesById& moves_of(MonsterId monster) {
  return kRows[static_cast<std::size_t>(monster)].moves;
}

}  // namespace slay::live
