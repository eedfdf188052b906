#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::defect {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .attack_percent = 40,
};

inline constexpr ThemePriority kThemes[] = {
    {kOrbs, 8}, {kFrost, 8}, {kFocus, 8}, {kPowerCards, 8}, {kFreeCards, 8},
};

inline constexpr CardPriority kCards[] = {
    {StrikeBlue, -10, -40, 0, 8},
    {DefendBlue, -10, -30, 5, 8},
    {Zap, 25, 10, 25, 41, kOrbs},
    {Dualcast, 25, 10, 25, 26},
    {BallLightning, 63, 2, 25, 17, kOrbs, kFocus},
    {Barrage, 20, 10, 25, 42, kNoTheme, kOrbs},
    {BeamCell, 53, 31, 25, 51, kFreeCards},
    {ChargeBattery, 62, 40, 25, 18},
    {Claw, 18, 1, 25, 21, kFreeCards, kFreeCards},
    {ColdSnap, 72, 33, 25, 16, kFrost, kFocus},
    {CompileDriver, 52, 53, 25, 16, kNoTheme, kOrbs},
    {Coolheaded, 77, 64, 25, 54, kFrost, kFocus},
    {GoForTheEyes, 42, 48, 25, 38, kFreeCards},
    {Hologram, 68, 80, 25, 47},
    {Leap, 25, 16, 25, 20},
    {Rebound, 43, 22, 25, 21},
    {Recursion, 26, 34, 25, 41, kNoTheme, kOrbs},
    {Stack, 8, 29, 25, 23},
    {SteamBarrier, 39, 29, 25, 18, kFreeCards},
    {Streamline, 45, 17, 25, 55, kFreeCards},
    {SweepingBeam, 58, 29, 25, 44},
    {Turbo, 42, 56, 25, 38, kFreeCards},
    {Aggregate, 33, 66, 25, 50},
    {AutoShields, 44, 26, 25, 26},
    {Blizzard, 11, 17, 25, 28, kNoTheme, kFrost},
    {BootSequence, 76, 60, 25, 17},
    {Bullseye, 61, 12, 25, 30, kNoTheme, kOrbs},
    {Capacitor, 53, 55, 25, 44, kPowerCards, kFocus},
    {Chaos, 25, 33, 25, 42, kOrbs},
    {Chill, 82, 54, 25, 17, kFrost, kFocus},
    {Consume, 36, 30, 25, 54, kFocus, kFrost},
    {Darkness, 63, 50, 25, 43, kOrbs},
    {Defragment, 96, 81, 25, 63, kFocus, kFrost},
    {DoomAndGloom, 90, 57, 25, 43, kOrbs},
    {DoubleEnergy, 46, 58, 25, 43},
    {Equilibrium, 76, 66, 25, 19},
    {Ftl, 76, 29, 25, 17, kFreeCards},
    {ForceField, 9, 20, 25, 21, kNoTheme, kPowerCards},
    {Fusion, 28, 51, 25, 40, kOrbs},
    {GeneticAlgorithm, 79, 61, 25, 22},
    {Glacier, 87, 80, 25, 20, kFrost, kFocus},
    {Heatsinks, 18, 34, 25, 53, kPowerCards, kPowerCards},
    {HelloWorld, 55, 24, 25, 23, kPowerCards},
    {Loop, 67, 55, 25, 51, kPowerCards, kOrbs},
    {Melter, 31, 15, 25, 32},
    {Overclock, 35, 41, 25, 31},
    {Recycle, 38, 65, 25, 45},
    {ReinforcedBody, 55, 56, 25, 29},
    {Reprogram, 12, 22, 25, 42},
    {RipAndTear, 37, 10, 25, 30},
    {Scrape, 17, 0, 25, 24, kNoTheme, kFreeCards},
    {SelfRepair, 97, 60, 25, 24, kPowerCards},
    {Skim, 83, 97, 25, 31},
    {StaticDischarge, 59, 32, 25, 45, kOrbs},
    {Storm, 4, 9, 25, 29, kPowerCards, kPowerCards},
    {Sunder, 80, 44, 25, 62},
    {Tempest, 38, 18, 25, 19, kOrbs},
    {WhiteNoise, 47, 41, 25, 26, kPowerCards},
    {AllForOne, 50, 41, 25, 18, kNoTheme, kFreeCards},
    {Amplify, 6, 32, 25, 24, kNoTheme, kPowerCards},
    {BiasedCognition, 91, 66, 25, 51, kFocus, kFrost},
    {Buffer, 71, 65, 25, 45, kPowerCards},
    {CoreSurge, 67, 64, 25, 17, kNoTheme, kFocus},
    {CreativeAi, 37, 42, 25, 41, kPowerCards},
    {EchoForm, 104, 103, 25, 21, kPowerCards},
    {Electrodynamics, 84, 54, 25, 35, kOrbs},
    {Fission, 59, 51, 25, 50, kNoTheme, kOrbs},
    {Hyperbeam, 54, 24, 25, 42},
    {MachineLearning, 43, 50, 25, 19, kPowerCards},
    {MeteorStrike, 60, 74, 25, 20},
    {MultiCast, 30, 21, 25, 19, kNoTheme, kOrbs},
    {Rainbow, 61, 46, 25, 34, kOrbs},
    {Reboot, 47, 61, 25, 43},
    {Seek, 88, 100, 25, 60},
    {ThunderStrike, 5, 6, 25, 24, kNoTheme, kOrbs},
    {Apparition, 55, 55, 10, 40},
    {Bite, 10, 0, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 140, 160, 145, 50},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {CrackedCore, 300}, {DataDisk, 280}, {SymbioticVirus, 180}, {GoldPlatedCables, 220},
    {EmotionChip, 220}, {RunicCapacitor, 220}, {Inserter, 300}, {FrozenCore, 220},
    {NuclearBattery, 300}, {Kunai, 140}, {Shuriken, 130}, {Vajra, 130}, {MummifiedHand, 260},
    {BirdFacedUrn, 260}, {FusionHammer, 430}, {VelvetChoker, 380}, {RunicDome, 100},
    {SlaversCollar, 270}, {SneckoEye, 350}, {PandorasBox, 260}, {CursedKey, 380},
    {BustedCrown, 350}, {Ectoplasm, 370}, {TinyHouse, 150}, {Sozu, 330}, {PhilosophersStone, 340},
    {Astrolabe, 240}, {BlackStar, 180}, {SacredBark, 120}, {EmptyCage, 170}, {RunicPyramid, 270},
    {CallingBell, 230}, {CoffeeDripper, 280},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::defect
