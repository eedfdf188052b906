#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "slay/content/character.h"

namespace slay {

// The order is part of the observation's layout.
// clang-format off
enum class CardId : std::uint16_t {
  None,
  // Ironclad
  Strike, Defend, Bash, Anger, Armaments, BodySlam, Clash, Cleave, Clothesline, Flex, Havoc,
  Headbutt, HeavyBlade, IronWave, PerfectedStrike, PommelStrike, ShrugItOff, SwordBoomerang,
  Thunderclap, TrueGrit, TwinStrike, Warcry, WildStrike, BattleTrance, BloodForBlood, Bloodletting,
  BurningPact, Carnage, Combust, DarkEmbrace, Disarm, Dropkick, DualWield, Entrench, Evolve,
  FeelNoPain, FireBreathing, FlameBarrier, GhostlyArmor, Hemokinesis, InfernalBlade, Inflame,
  Intimidate, Metallicize, PowerThrough, Pummel, Rage, Rampage, RecklessCharge, Rupture,
  SearingBlow, SecondWind, SeeingRed, Sentinel, SeverSoul, Shockwave, SpotWeakness, Uppercut,
  Whirlwind, Barricade, Berserk, Bludgeon, Brutality, Corruption, DemonForm, DoubleTap, Exhume,
  Feed, FiendFire, Immolate, Impervious, Juggernaut, LimitBreak, Offering, Reaper,
  // Colourless
  BandageUp, Blind, DarkShackles, DeepBreath, Discovery, DramaticEntrance, Enlightenment, Finesse,
  FlashOfSteel, Forethought, GoodInstincts, Impatience, JackOfAllTrades, Madness, MindBlast,
  Panacea, PanicButton, Purity, SwiftStrike, Trip, Apotheosis, Chrysalis, HandOfGreed, Magnetism,
  MasterOfStrategy, Mayhem, Metamorphosis, Panache, SadisticNature, SecretTechnique, SecretWeapon,
  TheBomb, ThinkingAhead, Transmutation, Violence, Apparition, Bite, Jax, RitualDagger,
  // Statuses
  Burn, Dazed, Slimed, Void, Wound,
  // Curses
  AscendersBane, Clumsy, CurseOfTheBell, Decay, Doubt, Injury, Necronomicurse, Normality, Pain,
  Parasite, Pride, Regret, Shame, Writhe,
  // Silent
  StrikeGreen, DefendGreen, Neutralize, Survivor, Acrobatics, Backflip, Bane, BladeDance,
  CloakAndDagger, DaggerSpray, DaggerThrow, DeadlyPoison, Deflect, DodgeAndRoll, FlyingKnee,
  Outmaneuver, PiercingWail, PoisonedStab, Prepared, QuickSlash, Slice, SneakyStrike, SuckerPunch,
  Accuracy, AllOutAttack, Backstab, Blur, BouncingFlask, CalculatedGamble, Caltrops, Catalyst,
  Choke, Concentrate, CripplingCloud, Dash, Distraction, EndlessAgony, EscapePlan, Eviscerate,
  Expertise, Finisher, Flechettes, Footwork, HeelHook, InfiniteBlades, LegSweep, MasterfulStab,
  NoxiousFumes, Predator, Reflex, RiddleWithHoles, Setup, Skewer, Tactician, Terror, WellLaidPlans,
  AThousandCuts, Adrenaline, AfterImage, Alchemize, BulletTime, Burst, CorpseExplosion, DieDieDie,
  Doppelganger, Envenom, GlassKnife, GrandFinale, Malaise, Nightmare, PhantasmalKiller,
  StormOfSteel, ToolsOfTheTrade, Unload, WraithForm, Shiv,
  // Defect
  StrikeBlue, DefendBlue, Zap, Dualcast, BallLightning, Barrage, BeamCell, ChargeBattery, Claw,
  ColdSnap, CompileDriver, Coolheaded, GoForTheEyes, Hologram, Leap, Rebound, Recursion, Stack,
  SteamBarrier, Streamline, SweepingBeam, Turbo, Aggregate, AutoShields, Blizzard, BootSequence,
  Bullseye, Capacitor, Chaos, Chill, Consume, Darkness, Defragment, DoomAndGloom, DoubleEnergy,
  Equilibrium, Ftl, ForceField, Fusion, GeneticAlgorithm, Glacier, Heatsinks, HelloWorld, Loop,
  Melter, Overclock, Recycle, ReinforcedBody, Reprogram, RipAndTear, Scrape, SelfRepair, Skim,
  StaticDischarge, Storm, Sunder, Tempest, WhiteNoise, AllForOne, Amplify, BiasedCognition, Buffer,
  CoreSurge, CreativeAi, EchoForm, Electrodynamics, Fission, Hyperbeam, MachineLearning,
  MeteorStrike, MultiCast, Rainbow, Reboot, Seek, ThunderStrike,
  // Watcher
  StrikePurple, DefendPurple, Eruption, Vigilance, BowlingBash, Consecrate, Crescendo, CrushJoints,
  CutThroughFate, EmptyBody, EmptyFist, Evaluate, FlurryOfBlows, FlyingSleeves, FollowUp, Halt,
  JustLucky, PressurePoints, Prostrate, Protect, SashWhip, ThirdEye, Tranquility, BattleHymn,
  CarveReality, Collect, Conclude, DeceiveReality, EmptyMind, Fasting, FearNoEvil, ForeignInfluence,
  Foresight, Indignation, InnerPeace, LikeWater, Meditate, MentalFortress, Nirvana, Perseverance,
  Pray, ReachHeaven, Rushdown, Sanctity, SandsOfTime, SignatureMove, SimmeringFury, Study, Swivel,
  TalkToTheHand, Tantrum, Wallop, WaveOfTheHand, Weave, WheelKick, WindmillStrike, Worship,
  WreathOfFlame, Alpha, Blasphemy, Brilliance, ConjureBlade, DeusExMachina, DevaForm, Devotion,
  Establishment, Judgment, LessonLearned, MasterReality, Omniscience, Ragnarok, Scrawl,
  SpiritShield, Vault, Wish, Miracle, Smite, Safety, Insight, ThroughViolence, Expunger, Beta,
  Omega, BecomeAlmighty, FameAndFortune, LiveForever, ChooseWrath, ChooseCalm,
};
// clang-format on
inline constexpr int kCardCount = static_cast<int>(CardId::ChooseCalm) + 1;  // None included
// The Ironclad's observation has room for the ids below this.
inline constexpr int kIroncladCardCount = static_cast<int>(CardId::Writhe) + 1;

enum class CardType : std::uint8_t { Attack, Skill, Power, Status, Curse };
enum class CardRarity : std::uint8_t { Basic, Common, Uncommon, Rare, Special, Curse };
enum class CardColor : std::uint8_t { Red, Colorless, Curse, Green, Blue, Purple };

inline constexpr int kXCost = -1;
inline constexpr int kUnplayable = -2;

inline constexpr int kTargeted = 1;
inline constexpr int kHitsAll = 2;
inline constexpr int kExhausts = 4;
inline constexpr int kEthereal = 8;
inline constexpr int kInnate = 16;
inline constexpr int kStrike = 32;       // counts for Perfected Strike and Strike Dummy
inline constexpr int kConditional = 64;  // the hand or the draw pile decides if it can be played
inline constexpr int kRetain = 128;
inline constexpr int kHitsRandom = 256;
inline constexpr int kHealing = 512;  // it gives something lasting, so no fight makes it at random
inline constexpr int kVaries = 1024;  // combat/numbers.cpp works out its damage, hits or block

// One number of a card, before and after its upgrade: `info.damage[upgraded]`.
template <class Stored>
class ByUpgrade {
 public:
  constexpr ByUpgrade(int both = 0) : ByUpgrade(both, both) {}
  constexpr ByUpgrade(int base, int upgraded)
      : values_{static_cast<Stored>(base), static_cast<Stored>(upgraded)} {}
  constexpr int operator[](bool upgraded) const { return values_[upgraded]; }

 private:
  Stored values_[2];
};

using CardValue = ByUpgrade<std::int8_t>;
using CardFlags = ByUpgrade<std::int16_t>;

struct CardNumbers {
  CardValue damage = 0;
  CardValue hits = damage[false] > 0 ? 1 : 0;
  CardValue block = 0;
  CardValue draw = 0;
  CardValue magic = 0;  // the game's word for a card's one other number
  CardValue hp_loss = 0;
};

struct CardInfo : CardNumbers {
  CardId card;
  CardType type;
  CardRarity rarity;
  CardColor color;
  std::optional<Character> owner;  // none for a card that every character meets
  CardValue cost;
  CardFlags flags;
  std::string_view id;    // the game's, as in traces and run histories
  std::string_view name;  // as printed on the card

  constexpr bool is(int flag, bool upgraded) const { return (flags[upgraded] & flag) != 0; }
};

}  // namespace slay

#include "slay/content/card_table.h"

namespace slay {

constexpr const CardInfo& info(CardId card) { return kCards[static_cast<std::size_t>(card)]; }

// Whether a campfire, Armaments and the like can upgrade a card that has so many upgrades.
constexpr bool can_upgrade(CardId card, int upgrades) {
  const CardType type = info(card).type;
  if (type == CardType::Status || type == CardType::Curse) return false;
  return upgrades == 0 || card == CardId::SearingBlow;
}

}  // namespace slay
