#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::defect {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .curse = -140, .per_card_owned = 12, .attack_percent = 36, .per_attack_percent = 2,
    .low_hp = 155, .middle_hp = 81, .high_hp = 20, .max_hp = 17, .gold_percent = 34, .potion = 42,
    .random_relic = 142, .random_card = -12, .rest_below_percent = 76,
    .rest_before_boss_below_percent = 71, .lift = 60, .dig = 65, .shop_card_percent = 167,
    .shop_removal_percent = 137, .shop_price_percent = 59, .early_fight = 4, .late_fight = -20,
    .fight_when_hurt = -8, .early_elite = 138, .late_elite = -78, .elite_when_hurt = -29,
    .unknown_room = 25, .campfire = 89, .campfire_when_hurt = 16, .shop_room = -8,
    .shop_per_gold_percent = 42, .later_row_percent = 91,
};

inline constexpr ThemePriority kThemes[] = {
    {kOrbs, 2}, {kFrost, 7}, {kFocus, 25}, {kPowerCards, 6}, {kFreeCards, 6},
};

inline constexpr CardPriority kCards[] = {
    {StrikeBlue, -25, -45, 8, -10},
    {DefendBlue, 8, -27, 5, 10},
    {Zap, 28, 20, 26, 51, kOrbs},
    {Dualcast, 21, 10, 25, 22},
    {BallLightning, 84, 6, 24, 16, kOrbs, kFocus},
    {Barrage, 20, 7, 25, 38, kNoTheme, kOrbs},
    {BeamCell, 52, 35, 26, 49, kFreeCards},
    {ChargeBattery, 86, 58, 8, -10},
    {Claw, 0, -14, 29, 12, kFreeCards, kFreeCards},
    {ColdSnap, 109, 67, 1, 26, kFrost, kFocus},
    {CompileDriver, 70, 51, 12, 16, kNoTheme, kOrbs},
    {Coolheaded, 65, 78, 22, 59, kFrost, kFocus},
    {GoForTheEyes, 80, 87, 11, 42, kFreeCards},
    {Hologram, 32, 62, 28, 37},
    {Leap, 34, 32, 30, 6},
    {Rebound, 12, -11, 29, 33},
    {Recursion, -3, 5, 18, 27, kNoTheme, kOrbs},
    {Stack, 11, 41, 20, 21},
    {SteamBarrier, 43, 36, 30, 12, kFreeCards},
    {Streamline, 59, 28, 25, 43, kFreeCards},
    {SweepingBeam, 43, 20, 21, 16},
    {Turbo, 23, 24, 57, 30, kFreeCards},
    {Aggregate, 7, 42, 37, 66},
    {AutoShields, 55, 34, 18, 18},
    {Blizzard, 0, 22, 29, 31, kNoTheme, kFrost},
    {BootSequence, 91, 69, 37, -4},
    {Bullseye, 24, 5, 32, 40, kNoTheme, kOrbs},
    {Capacitor, 49, 76, 44, 46, kPowerCards, kFocus},
    {Chaos, 7, 39, 33, 54, kOrbs},
    {Chill, 130, 106, 1, 28, kFrost, kFocus},
    {Consume, 112, 80, 40, 70, kFocus, kFrost},
    {Darkness, 8, 15, 31, 21, kOrbs},
    {Defragment, 147, 110, 0, 92, kFocus, kFrost},
    {DoomAndGloom, 96, 62, 29, 47, kOrbs},
    {DoubleEnergy, 21, 44, 35, 34},
    {Equilibrium, 91, 68, 18, 30},
    {Ftl, 86, 60, 5, 15, kFreeCards},
    {ForceField, 28, 46, 22, 16, kNoTheme, kPowerCards},
    {Fusion, -3, 31, 30, 38, kOrbs},
    {GeneticAlgorithm, 82, 45, 19, 5},
    {Glacier, 113, 109, 16, 11, kFrost, kFocus},
    {Heatsinks, -9, 11, 19, 51, kPowerCards, kPowerCards},
    {HelloWorld, 97, 78, 14, 21, kPowerCards},
    {Loop, 51, 65, 22, 76, kPowerCards, kOrbs},
    {Melter, 12, 6, 25, 44},
    {Overclock, -5, 22, 23, 26},
    {Recycle, -16, -8, 28, 26},
    {ReinforcedBody, 72, 89, 3, 25},
    {Reprogram, -26, -22, 27, 36},
    {RipAndTear, 3, -12, 27, 23},
    {Scrape, 25, -23, 26, 11, kNoTheme, kFreeCards},
    {SelfRepair, 124, 90, 35, 32, kPowerCards},
    {Skim, 34, 71, 39, 2},
    {StaticDischarge, 64, 32, 21, 55, kOrbs},
    {Storm, -2, -3, 29, 21, kPowerCards, kPowerCards},
    {Sunder, 95, 41, 42, 55},
    {Tempest, 33, 13, 26, 52, kOrbs},
    {WhiteNoise, 46, 51, 32, 7, kPowerCards},
    {AllForOne, 67, 75, 29, 8, kNoTheme, kFreeCards},
    {Amplify, -5, 1, 25, 21, kNoTheme, kPowerCards},
    {BiasedCognition, 17, -3, 38, 69, kFocus, kFrost},
    {Buffer, 95, 82, 7, 68, kPowerCards},
    {CoreSurge, 85, 77, 15, 24, kNoTheme, kFocus},
    {CreativeAi, 17, 29, 27, 32, kPowerCards},
    {EchoForm, 65, 75, 33, 14, kPowerCards},
    {Electrodynamics, 129, 77, 30, 48, kOrbs},
    {Fission, 39, 14, 27, 66, kNoTheme, kOrbs},
    {Hyperbeam, 35, 14, 21, 43},
    {MachineLearning, 82, 67, 25, 25, kPowerCards},
    {MeteorStrike, 10, 27, 33, 40},
    {MultiCast, 19, 18, 26, 10, kNoTheme, kOrbs},
    {Rainbow, 105, 70, 12, 35, kOrbs},
    {Reboot, 65, 57, 24, 34},
    {Seek, 35, 78, 38, 46},
    {ThunderStrike, 18, 7, 27, 28, kNoTheme, kOrbs},
    {Apparition, 55, 48, 10, 40},
    {Bite, 10, -13, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 145, 167, 146, 76},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {CrackedCore, 350}, {DataDisk, 265}, {SymbioticVirus, 141}, {GoldPlatedCables, 266},
    {EmotionChip, 247}, {RunicCapacitor, 312}, {Inserter, 463}, {FrozenCore, 208},
    {NuclearBattery, 378}, {Kunai, 132}, {Shuriken, 63}, {Vajra, 126}, {MummifiedHand, 236},
    {BirdFacedUrn, 295}, {FusionHammer, 555}, {VelvetChoker, 172}, {RunicDome, 131},
    {SlaversCollar, 209}, {SneckoEye, 458}, {PandorasBox, 419}, {CursedKey, 315},
    {BustedCrown, 324}, {Ectoplasm, 385}, {TinyHouse, 132}, {Sozu, 323}, {PhilosophersStone, 306},
    {Astrolabe, 323}, {BlackStar, 12}, {SacredBark, 139}, {EmptyCage, 113}, {RunicPyramid, 118},
    {CallingBell, 384}, {CoffeeDripper, 127}, {Whetstone, 93}, {TheBoot, 108}, {Akabeko, 174},
    {BagOfPreparation, 259}, {PotionBelt, 26}, {PreservedInsect, 70}, {ArtOfWar, 44},
    {CentennialPuzzle, 58}, {HappyFlower, 146}, {OddlySmoothStone, 260}, {BronzeScales, 220},
    {Orichalcum, 127}, {Anchor, 245}, {BagOfMarbles, 139}, {BottledTornado, 149}, {Pear, 132},
    {Matryoshka, 132}, {FrozenEgg, 77}, {OrnamentalFan, 205}, {BottledLightning, 134},
    {HornCleat, 218}, {MoltenEgg, 227}, {Pantograph, 294}, {Torii, 171}, {IceCream, 71},
    {Pocketwatch, 171}, {GamblingChip, 113}, {CaptainsWheel, 218}, {FossilizedHelix, 198},
    {Toolbox, 194}, {ChemicalX, 27}, {LeesWaffle, 188}, {Orrery, 173}, {ClockworkSouvenir, 218},
    {MembershipCard, 224}, {CeramicFish, 107}, {EternalFeather, 253}, {MeatOnTheBone, 217},
    {OrangePellets, 131},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::defect
