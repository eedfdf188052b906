#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace slay {

// The icon over a monster.
// clang-format off
enum class Intent : std::uint8_t {
  Unknown, Attack, AttackBuff, AttackDebuff, AttackDefend, Buff, Debuff, StrongDebuff, Defend,
  DefendBuff, DefendDebuff, Escape, Sleep, Stun,
};

enum class MonsterMove : std::uint8_t {
  None,
  // Act 1
  AcidSTackle, AcidSLick, AcidMCorrosiveSpit, AcidMTackle, AcidMLick, AcidLCorrosiveSpit,
  AcidLTackle, AcidLLick, SpikeSTackle, SpikeMFlameTackle, SpikeMLick, SpikeLFlameTackle,
  SpikeLLick, SlimeSplit, CultistIncantation, CultistDarkStrike, JawWormChomp, JawWormThrash,
  JawWormBellow, LouseBite, LouseGrow, LouseSpitWeb, FungiBite, FungiGrow, BlueSlaverStab,
  BlueSlaverRake, RedSlaverStab, RedSlaverScrape, RedSlaverEntangle, ThiefMug, LooterLunge,
  LooterSmokeBomb, ThiefEscape, FatGremlinSmash, MadGremlinScratch, ShieldGremlinProtect,
  ShieldGremlinShieldBash, SneakyGremlinPuncture, WizardCharging, WizardUltimateBlast, NobBellow,
  NobRush, NobSkullBash, LagavulinSleep, LagavulinStunned, LagavulinAttack, LagavulinSiphonSoul,
  SentryBeam, SentryBolt, GuardianChargingUp, GuardianFierceBash, GuardianVentSteam,
  GuardianWhirlwind, GuardianDefensiveMode, GuardianRollAttack, GuardianTwinSlam, HexaghostActivate,
  HexaghostDivider, HexaghostSear, HexaghostTackle, HexaghostInflame, HexaghostInferno,
  SlimeBossGoopSpray, SlimeBossPreparing, SlimeBossSlam,
  // Act 2
  SphereActivate, SphereDebilitate, SphereSlam, SphereHarden, ChosenPoke, ChosenZap,
  ChosenDebilitate, ChosenDrain, ChosenHex, ParasiteFell, ParasiteDoubleStrike, ParasiteSuck,
  ParasiteStunned, ByrdPeck, ByrdSwoop, ByrdCaw, ByrdStunned, ByrdHeadbutt, ByrdFly, MuggerLunge,
  MuggerSmokeBomb, SnakePlantChomp, SnakePlantEnfeeblingSpores, SneckoPerplexingGlare, SneckoBite,
  SneckoTailWhip, CenturionSlash, CenturionFury, CenturionDefend, MysticAttack, MysticBuff,
  MysticHeal, PointyAttack, RomeoMock, RomeoAgonizingSlash, RomeoCrossSlash, BearHug, BearLunge,
  BearMaul, LeaderRally, LeaderEncourage, LeaderStab, TaskmasterScouringWhip, BookMultiStab,
  BookSingleStab, AutomatonSpawnOrbs, AutomatonFlail, AutomatonBoost, AutomatonHyperBeam,
  AutomatonStunned, BronzeOrbBeam, BronzeOrbSupportBeam, BronzeOrbStasis, CollectorSpawn,
  CollectorFireball, CollectorBuff, CollectorMegaDebuff, TorchHeadTackle, ChampHeavySlash,
  ChampFaceSlap, ChampDefensiveStance, ChampGloat, ChampTaunt, ChampAnger, ChampExecute,
  // Act 3
  DarklingNip, DarklingChomp, DarklingHarden, DarklingRegrow, DarklingReincarnate, OrbWalkerLaser,
  OrbWalkerClaw, ExploderSlam, ExploderExplode, RepulsorBash, RepulsorRepulse, SpikerCut,
  SpikerSpike, GrowthQuickTackle, GrowthSmash, GrowthConstrict, TransientAttack, MawRoar, MawSlam,
  MawNom, MawDrool, MassStrongStrike, MassMultiStrike, MassFlail, MassWither, MassImplant,
  GiantHeadCount, GiantHeadGlare, GiantHeadItIsTime, NemesisAttack, NemesisScythe, NemesisBurns,
  ReptomancerSummon, ReptomancerSnakeStrike, ReptomancerBigBite, DaggerStab, DaggerExplode,
  AwakenedSlash, AwakenedSoulStrike, AwakenedRebirth, AwakenedDarkEcho, AwakenedSludge,
  AwakenedTackle, TimeEaterReverberate, TimeEaterHeadSlam, TimeEaterRipple, TimeEaterHaste,
  DecaBeam, DecaSquareOfProtection, DonuBeam, DonuCircleOfPower,
  // Act 4
  ShieldBash, ShieldFortify, ShieldSmash, SpearBurnStrike, SpearPiercer, SpearSkewer,
  HeartDebilitate, HeartBloodShots, HeartEcho, HeartBuff,
};
// clang-format on
inline constexpr int kIntentCount = static_cast<int>(Intent::Stun) + 1;
inline constexpr int kMonsterMoveCount = static_cast<int>(MonsterMove::HeartBuff) + 1;

inline constexpr std::array<std::string_view, kIntentCount> kIntentNames = {"Unknown",
                                                                            "Attack",
                                                                            "Attack and buff",
                                                                            "Attack and debuff",
                                                                            "Attack and defend",
                                                                            "Buff",
                                                                            "Debuff",
                                                                            "Strong debuff",
                                                                            "Defend",
                                                                            "Defend and buff",
                                                                            "Defend and debuff",
                                                                            "Escape",
                                                                            "Sleep",
                                                                            "Stun"};

// A number that changes with the ascension: `{3, A2(4), A17(5)}`.
class Scaled {
 public:
  struct Raise {
    std::int16_t ascension, value;
  };

  constexpr Scaled(int base = 0, Raise first = kNever, Raise second = kNever)
      : base_(static_cast<std::int16_t>(base)), first_(first), second_(second) {}

  constexpr int at(int ascension) const {
    if (ascension >= second_.ascension) return second_.value;
    return ascension >= first_.ascension ? first_.value : base_;
  }

 private:
  static constexpr Raise kNever{INT16_MAX, 0};
  std::int16_t base_;
  Raise first_, second_;
};

struct FromAscension {
  std::int16_t ascension;
  constexpr Scaled::Raise operator()(std::int16_t value) const { return {ascension, value}; }
};
inline constexpr FromAscension A2{2}, A3{3}, A4{4}, A7{7}, A9{9}, A17{17}, A18{18}, A19{19};

inline constexpr Scaled kFlight{3, A17(4)};

// One thing that a move does besides attacking. An amount of 0 leaves it out, Special apart.
struct MoveStep {
  enum class Kind : std::uint8_t {
    None,
    Inflict,
    Gain,
    AllGain,
    Block,
    OthersBlock,
    ToDiscard,
    ToDraw,
    Blast,
    Die,
    Special,  // the monster's own function, in combat/monsters_*.cpp
  };
  Kind kind = Kind::None;
  std::uint8_t what = 0;  // a Power or a CardId
  Scaled amount = 0;
  bool before_attack = false;
};

// In place of a number that the monster keeps itself, as Monster::own.
inline constexpr int kOwn = -1;

struct MoveAttack {
  Scaled damage = 0;
  Scaled hits = 0;
};

struct MonsterMoveInfo {
  MonsterMove key;
  std::string_view name;
  Intent intent;
  MoveAttack attack = {};
  std::array<MoveStep, 4> steps = {};
  // None: the next move is rolled, which spends a draw even if the choice is forced.
  MonsterMove then = MonsterMove::None;
};

// As `then`: no roll, and the move's Special step sets the next one.
inline constexpr auto kScripted = static_cast<MonsterMove>(kMonsterMoveCount);

extern const std::array<MonsterMoveInfo, kMonsterMoveCount> kMonsterMoves;

inline const MonsterMoveInfo& info(MonsterMove move) {
  return kMonsterMoves[static_cast<std::size_t>(move)];
}

// The icon that a move shows at an ascension.
Intent intent_of(MonsterMove move, int ascension);

}  // namespace slay
