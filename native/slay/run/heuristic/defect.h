#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::defect {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .curse = -145, .per_card_owned = 12, .attack_percent = 38, .per_attack_percent = 2,
    .low_hp = 142, .middle_hp = 76, .high_hp = 22, .max_hp = 18, .gold_percent = 32, .potion = 50,
    .random_relic = 161, .random_card = -4, .rest_below_percent = 76,
    .rest_before_boss_below_percent = 72, .lift = 60, .dig = 65, .shop_card_percent = 158,
    .shop_removal_percent = 125, .shop_price_percent = 57, .early_fight = 2, .late_fight = -19,
    .fight_when_hurt = -8, .early_elite = 125, .late_elite = -74, .elite_when_hurt = -33,
    .unknown_room = 25, .campfire = 93, .campfire_when_hurt = 16, .shop_room = -20,
    .shop_per_gold_percent = 43, .later_row_percent = 91,
};

inline constexpr ThemePriority kThemes[] = {
    {kOrbs, 2}, {kFrost, 8}, {kFocus, 25}, {kPowerCards, 5}, {kFreeCards, 5},
};

inline constexpr CardPriority kCards[] = {
    {StrikeBlue, -27, -44, 8, 5},
    {DefendBlue, 7, -25, 4, 18},
    {Zap, 28, 20, 26, 53, kOrbs},
    {Dualcast, 20, 8, 25, 26},
    {BallLightning, 72, 15, 22, 9, kOrbs, kFocus},
    {Barrage, 16, 0, 23, 35, kNoTheme, kOrbs},
    {BeamCell, 51, 34, 31, 60, kFreeCards},
    {ChargeBattery, 86, 49, 15, -6},
    {Claw, 10, -10, 26, 13, kFreeCards, kFreeCards},
    {ColdSnap, 101, 62, 2, 23, kFrost, kFocus},
    {CompileDriver, 54, 49, 21, 6, kNoTheme, kOrbs},
    {Coolheaded, 71, 79, 19, 54, kFrost, kFocus},
    {GoForTheEyes, 65, 83, 8, 34, kFreeCards},
    {Hologram, 50, 67, 22, 37},
    {Leap, 23, 25, 30, 17},
    {Rebound, 23, -4, 27, 31},
    {Recursion, 10, 13, 16, 28, kNoTheme, kOrbs},
    {Stack, 17, 42, 30, 33},
    {SteamBarrier, 45, 41, 37, 13, kFreeCards},
    {Streamline, 69, 34, 9, 38, kFreeCards},
    {SweepingBeam, 32, 25, 26, 32},
    {Turbo, 30, 23, 55, 29, kFreeCards},
    {Aggregate, 18, 42, 30, 64},
    {AutoShields, 48, 27, 18, 15},
    {Blizzard, 5, 20, 32, 26, kNoTheme, kFrost},
    {BootSequence, 84, 64, 34, 1},
    {Bullseye, 24, 13, 34, 30, kNoTheme, kOrbs},
    {Capacitor, 36, 78, 46, 48, kPowerCards, kFocus},
    {Chaos, 17, 35, 33, 44, kOrbs},
    {Chill, 128, 96, 6, 29, kFrost, kFocus},
    {Consume, 93, 62, 37, 71, kFocus, kFrost},
    {Darkness, 11, 12, 32, 20, kOrbs},
    {Defragment, 128, 111, 5, 82, kFocus, kFrost},
    {DoomAndGloom, 89, 68, 22, 46, kOrbs},
    {DoubleEnergy, 26, 36, 38, 26},
    {Equilibrium, 90, 67, 18, 29},
    {Ftl, 84, 55, 9, 5, kFreeCards},
    {ForceField, 17, 36, 19, 22, kNoTheme, kPowerCards},
    {Fusion, 1, 42, 29, 32, kOrbs},
    {GeneticAlgorithm, 81, 45, 28, 10},
    {Glacier, 113, 102, 19, 3, kFrost, kFocus},
    {Heatsinks, -1, 12, 18, 42, kPowerCards, kPowerCards},
    {HelloWorld, 106, 66, 26, 26, kPowerCards},
    {Loop, 54, 56, 28, 63, kPowerCards, kOrbs},
    {Melter, 19, 8, 25, 44},
    {Overclock, -1, 26, 23, 20},
    {Recycle, -8, 1, 29, 27},
    {ReinforcedBody, 61, 83, 9, 28},
    {Reprogram, -18, -14, 26, 36},
    {RipAndTear, 8, -12, 28, 29},
    {Scrape, 28, -16, 24, 18, kNoTheme, kFreeCards},
    {SelfRepair, 120, 89, 26, 30, kPowerCards},
    {Skim, 41, 74, 40, 8},
    {StaticDischarge, 64, 50, 16, 54, kOrbs},
    {Storm, 2, 0, 29, 25, kPowerCards, kPowerCards},
    {Sunder, 93, 40, 43, 42},
    {Tempest, 29, 20, 27, 54, kOrbs},
    {WhiteNoise, 48, 44, 31, 5, kPowerCards},
    {AllForOne, 57, 57, 30, 11, kNoTheme, kFreeCards},
    {Amplify, 1, 0, 25, 22, kNoTheme, kPowerCards},
    {BiasedCognition, 54, 22, 37, 62, kFocus, kFrost},
    {Buffer, 98, 76, 12, 72, kPowerCards},
    {CoreSurge, 85, 76, 21, 38, kNoTheme, kFocus},
    {CreativeAi, 17, 40, 27, 44, kPowerCards},
    {EchoForm, 73, 85, 32, 15, kPowerCards},
    {Electrodynamics, 126, 72, 25, 45, kOrbs},
    {Fission, 27, 25, 28, 63, kNoTheme, kOrbs},
    {Hyperbeam, 40, 23, 21, 49},
    {MachineLearning, 68, 74, 25, 24, kPowerCards},
    {MeteorStrike, 16, 43, 33, 36},
    {MultiCast, 22, 20, 25, 14, kNoTheme, kOrbs},
    {Rainbow, 103, 57, 12, 42, kOrbs},
    {Reboot, 59, 50, 21, 36},
    {Seek, 35, 88, 37, 54},
    {ThunderStrike, 12, 14, 25, 24, kNoTheme, kOrbs},
    {Apparition, 55, 61, 10, 40},
    {Bite, 10, -5, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 149, 168, 146, 69},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {CrackedCore, 360}, {DataDisk, 236}, {SymbioticVirus, 134}, {GoldPlatedCables, 280},
    {EmotionChip, 215}, {RunicCapacitor, 306}, {Inserter, 392}, {FrozenCore, 213},
    {NuclearBattery, 346}, {Kunai, 99}, {Shuriken, 62}, {Vajra, 139}, {MummifiedHand, 232},
    {BirdFacedUrn, 316}, {FusionHammer, 542}, {VelvetChoker, 155}, {RunicDome, 124},
    {SlaversCollar, 236}, {SneckoEye, 458}, {PandorasBox, 417}, {CursedKey, 349},
    {BustedCrown, 362}, {Ectoplasm, 394}, {TinyHouse, 169}, {Sozu, 274}, {PhilosophersStone, 320},
    {Astrolabe, 335}, {BlackStar, 66}, {SacredBark, 86}, {EmptyCage, 124}, {RunicPyramid, 167},
    {CallingBell, 344}, {CoffeeDripper, 138}, {Whetstone, 93}, {TheBoot, 133}, {Akabeko, 202},
    {BagOfPreparation, 247}, {PotionBelt, 24}, {PreservedInsect, 104}, {ArtOfWar, 54},
    {CentennialPuzzle, 61}, {HappyFlower, 124}, {OddlySmoothStone, 274}, {BronzeScales, 259},
    {Orichalcum, 120}, {Anchor, 277}, {BagOfMarbles, 122}, {BottledTornado, 162}, {Pear, 105},
    {Matryoshka, 128}, {FrozenEgg, 76}, {OrnamentalFan, 217}, {BottledLightning, 165},
    {HornCleat, 209}, {MoltenEgg, 218}, {Pantograph, 259}, {Torii, 174}, {IceCream, 95},
    {Pocketwatch, 167}, {GamblingChip, 120}, {CaptainsWheel, 207}, {FossilizedHelix, 197},
    {Toolbox, 183}, {ChemicalX, 38}, {LeesWaffle, 163}, {Orrery, 181}, {ClockworkSouvenir, 204},
    {MembershipCard, 213},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::defect
