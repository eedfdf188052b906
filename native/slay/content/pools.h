#pragma once

#include <array>
#include <span>

#include "slay/content/cards.h"
#include "slay/content/potions.h"
#include "slay/content/relics.h"
#include "slay/rng.h"

// The lists from which cards, relics and potions are drawn. Their order decides every roll, and is
// the game's: see docs/reference/slay-rules.md for the source.
namespace slay {
namespace pool_lists {

using enum CardId;

// clang-format off
inline constexpr std::array kRedCommon{
    Anger, Cleave, Warcry, Flex, IronWave, BodySlam, TrueGrit, ShrugItOff, Clash, Thunderclap,
    PommelStrike, TwinStrike, Clothesline, Armaments, Havoc, Headbutt, WildStrike, HeavyBlade,
    PerfectedStrike, SwordBoomerang,
};
inline constexpr std::array kRedUncommon{
    SpotWeakness, Inflame, PowerThrough, DualWield, InfernalBlade, RecklessCharge, Hemokinesis,
    Intimidate, BloodForBlood, FlameBarrier, Pummel, BurningPact, Metallicize, Shockwave, Rampage,
    SeverSoul, Whirlwind, Combust, DarkEmbrace, SeeingRed, Disarm, FeelNoPain, Rage, Entrench,
    Sentinel, BattleTrance, SearingBlow, SecondWind, Rupture, Bloodletting, Carnage, Dropkick,
    FireBreathing, GhostlyArmor, Uppercut, Evolve,
};
inline constexpr std::array kRedRare{
    Immolate, Offering, Exhume, Reaper, Brutality, Juggernaut, Impervious, Berserk, FiendFire,
    Barricade, Corruption, LimitBreak, Feed, Bludgeon, DemonForm, DoubleTap,
};

inline constexpr std::array kGreenCommon{
    CloakAndDagger, SneakyStrike, DeadlyPoison, DaggerSpray, Bane, BladeDance, Deflect, DaggerThrow,
    PoisonedStab, Acrobatics, QuickSlash, Slice, Backflip, Outmaneuver, Prepared, PiercingWail,
    SuckerPunch, DodgeAndRoll, FlyingKnee,
};
inline constexpr std::array kGreenUncommon{
    CripplingCloud, LegSweep, Catalyst, Tactician, Expertise, Choke, Caltrops, Blur, Setup,
    EndlessAgony, RiddleWithHoles, Skewer, CalculatedGamble, EscapePlan, Finisher, WellLaidPlans,
    Terror, HeelHook, NoxiousFumes, InfiniteBlades, Reflex, Eviscerate, Dash, Backstab,
    BouncingFlask, Concentrate, Flechettes, MasterfulStab, Accuracy, Footwork, Distraction,
    AllOutAttack, Predator,
};
inline constexpr std::array kGreenRare{
    GrandFinale, AThousandCuts, GlassKnife, StormOfSteel, BulletTime, AfterImage, Unload, Nightmare,
    ToolsOfTheTrade, WraithForm, Burst, Doppelganger, Envenom, Adrenaline, DieDieDie,
    PhantasmalKiller, Malaise, CorpseExplosion, Alchemize,
};

inline constexpr std::array kBlueCommon{
    GoForTheEyes, BallLightning, Streamline, Recursion, CompileDriver, Barrage, Stack, Rebound,
    Claw, Coolheaded, Turbo, SweepingBeam, ChargeBattery, Hologram, BeamCell, Leap, ColdSnap,
    SteamBarrier,
};
inline constexpr std::array kBlueUncommon{
    Storm, GeneticAlgorithm, Overclock, HelloWorld, Sunder, Glacier, Consume, Fusion, Aggregate,
    Blizzard, Chaos, Melter, SelfRepair, Loop, Chill, BootSequence, StaticDischarge, Heatsinks,
    Tempest, Equilibrium, ForceField, Ftl, RipAndTear, Darkness, DoubleEnergy, ReinforcedBody,
    AutoShields, Reprogram, Bullseye, Scrape, Recycle, Skim, WhiteNoise, Capacitor, Defragment,
    DoomAndGloom,
};
inline constexpr std::array kBlueRare{
    CoreSurge, Fission, CreativeAi, Amplify, Reboot, AllForOne, EchoForm, MeteorStrike, Seek,
    Rainbow, Buffer, Electrodynamics, MachineLearning, BiasedCognition, ThunderStrike, Hyperbeam,
    MultiCast,
};

inline constexpr std::array kPurpleCommon{
    Consecrate, BowlingBash, FlyingSleeves, Halt, JustLucky, FlurryOfBlows, Protect, ThirdEye,
    Crescendo, Tranquility, EmptyBody, SashWhip, CutThroughFate, FollowUp, PressurePoints,
    CrushJoints, Evaluate, Prostrate, EmptyFist,
};
inline constexpr std::array kPurpleUncommon{
    WheelKick, SimmeringFury, Foresight, Sanctity, TalkToTheHand, BattleHymn, Indignation,
    WindmillStrike, ForeignInfluence, LikeWater, Fasting, CarveReality, Wallop, WreathOfFlame,
    Collect, InnerPeace, Rushdown, DeceiveReality, MentalFortress, ReachHeaven, FearNoEvil,
    SandsOfTime, WaveOfTheHand, Study, Meditate, Perseverance, Swivel, Worship, Conclude, Tantrum,
    Nirvana, EmptyMind, Weave, SignatureMove, Pray,
};
inline constexpr std::array kPurpleRare{
    DeusExMachina, DevaForm, SpiritShield, Establishment, Omniscience, Wish, Alpha, Vault, Scrawl,
    LessonLearned, Ragnarok, Blasphemy, Devotion, Brilliance, MasterReality, ConjureBlade, Judgment,
};

inline constexpr std::array kColorlessPool{
    DarkShackles, SadisticNature, PanicButton, Trip, DramaticEntrance, Impatience, TheBomb, Blind,
    BandageUp, SecretTechnique, DeepBreath, Violence, Panache, SecretWeapon, Apotheosis, Mayhem,
    HandOfGreed, FlashOfSteel, Forethought, Enlightenment, Purity, Panacea, Transmutation,
    Chrysalis, Discovery, Finesse, Magnetism, MasterOfStrategy, GoodInstincts, SwiftStrike,
    JackOfAllTrades, Metamorphosis, MindBlast, ThinkingAhead, Madness,
};
inline constexpr std::array kCursePool{
    Regret, Injury, Shame, Parasite, Normality, Doubt, Writhe, Pain, Decay, Clumsy,
};
// clang-format on

using Cards = std::span<const CardId>;

inline constexpr std::array<std::array<Cards, 3>, kCharacterCount> kByRarity{{
    {kRedCommon, kRedUncommon, kRedRare},
    {kGreenCommon, kGreenUncommon, kGreenRare},
    {kBlueCommon, kBlueUncommon, kBlueRare},
    {kPurpleCommon, kPurpleUncommon, kPurpleRare},
}};

}  // namespace pool_lists

using pool_lists::kColorlessPool;
using pool_lists::kCursePool;

// As rewards index it. The rarity is Common, Uncommon or Rare.
constexpr std::span<const CardId> card_pool(Character character, CardRarity rarity) {
  const int rank = static_cast<int>(rarity) - static_cast<int>(CardRarity::Common);
  return pool_lists::kByRarity[static_cast<std::size_t>(character)][static_cast<std::size_t>(rank)];
}

// Common, uncommon and then rare, each reversed.
std::span<const CardId> any_card_pool(Character character);

// Every card of a rarity, colourless ones included, sorted by id. Prismatic Shard draws on it.
std::span<const CardId> any_color_pool(CardRarity rarity);
// Its attacks that do not heal, for Foreign Influence.
std::span<const CardId> any_color_attacks(CardRarity rarity);

// The cards that can be made at random in a fight. Those that heal are left out.
enum class Pool : std::uint8_t { Any, Attacks, Skills, Powers, Colorless };
std::span<const CardId> fight_pool(Character character, Pool pool);

// Before it is shuffled. The tier is one from Common to Boss.
std::span<const RelicId> relic_pool(Character character, RelicTier tier);

std::span<const PotionId> potion_pool(Character character);

template <class Id>
constexpr Id any_of_pool(std::span<const Id> pool, Rng& rng) {
  return pool[static_cast<std::size_t>(rng.below(static_cast<int>(pool.size())))];
}

// Any potion, all equally likely.
PotionId any_potion(Rng& rng, Character character);
// A drop or a shop's potion: a rarity, then draws from the whole pool until one has it.
PotionId random_potion(Rng& rng, Character character);
// What Entropic Brew and Alchemize give in a fight: the first draw is thrown away, and Fruit Juice
// never comes.
PotionId brewed_potion(Rng& rng, Character character);

}  // namespace slay
