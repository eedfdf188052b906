#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::silent {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .attack_percent = 42,
};

inline constexpr ThemePriority kThemes[] = {
    {kPoison, 8}, {kShivs, 8}, {kDiscard, 8}, {kBlock, 8},
};

inline constexpr CardPriority kCards[] = {
    {StrikeGreen, -10, -40, 0, 8},
    {DefendGreen, -10, -30, 5, 8},
    {Neutralize, 25, 10, 25, 26},
    {Survivor, 25, 10, 25, 18, kDiscard},
    {Acrobatics, 74, 87, 25, 29, kDiscard},
    {Backflip, 76, 84, 25, 19, kBlock},
    {Bane, 20, 5, 25, 30, kNoTheme, kPoison},
    {BladeDance, 90, 51, 25, 40, kShivs},
    {CloakAndDagger, 33, 30, 25, 35, kShivs},
    {DaggerSpray, 64, 23, 25, 50},
    {DaggerThrow, 62, 29, 25, 25, kDiscard},
    {DeadlyPoison, 56, 34, 25, 47, kPoison},
    {Deflect, 45, 54, 25, 20, kBlock},
    {DodgeAndRoll, 26, 44, 25, 17, kBlock},
    {FlyingKnee, 50, 18, 25, 17},
    {Outmaneuver, 17, 49, 25, 24},
    {PiercingWail, 66, 80, 25, 22},
    {PoisonedStab, 61, 24, 25, 34, kPoison},
    {Prepared, 39, 54, 25, 44, kDiscard},
    {QuickSlash, 40, 13, 25, 31},
    {Slice, 42, 18, 25, 17},
    {SneakyStrike, 43, 14, 25, 33, kNoTheme, kDiscard},
    {SuckerPunch, 43, 24, 25, 28},
    {Accuracy, 30, 21, 25, 42, kNoTheme, kShivs},
    {AllOutAttack, 53, 22, 25, 61, kDiscard},
    {Backstab, 88, 38, 25, 17},
    {Blur, 43, 62, 25, 17, kBlock},
    {BouncingFlask, 65, 51, 25, 32, kPoison},
    {CalculatedGamble, 89, 93, 25, 39, kDiscard},
    {Caltrops, 31, 22, 25, 30},
    {Catalyst, 43, 59, 25, 48, kNoTheme, kPoison},
    {Choke, 30, 2, 25, 39, kNoTheme, kShivs},
    {Concentrate, 28, 44, 25, 37, kDiscard},
    {CripplingCloud, 65, 53, 25, 45, kPoison},
    {Dash, 66, 36, 25, 31, kBlock},
    {Distraction, 11, 14, 25, 24},
    {EndlessAgony, 57, 36, 25, 18},
    {EscapePlan, 47, 66, 25, 17, kBlock},
    {Eviscerate, 49, 31, 25, 39, kNoTheme, kDiscard},
    {Expertise, 10, 31, 25, 41},
    {Finisher, 20, 23, 25, 39, kNoTheme, kShivs},
    {Flechettes, 24, 26, 25, 21},
    {Footwork, 70, 61, 25, 45, kNoTheme, kBlock},
    {HeelHook, 22, 16, 25, 21},
    {InfiniteBlades, 53, 20, 25, 23, kShivs},
    {LegSweep, 85, 69, 25, 24, kBlock},
    {MasterfulStab, 61, 24, 25, 31},
    {NoxiousFumes, 84, 58, 25, 47, kPoison},
    {Predator, 69, 47, 25, 45},
    {Reflex, 29, 47, 25, 26, kNoTheme, kDiscard},
    {RiddleWithHoles, 25, 17, 25, 34},
    {Setup, 16, 30, 25, 45},
    {Skewer, 41, 20, 25, 48},
    {Tactician, 40, 55, 25, 44, kNoTheme, kDiscard},
    {Terror, 78, 46, 25, 34, kNoTheme, kShivs},
    {WellLaidPlans, 75, 70, 25, 54},
    {AThousandCuts, 51, 7, 25, 62, kNoTheme, kShivs},
    {Adrenaline, 86, 92, 25, 37},
    {AfterImage, 83, 84, 25, 37, kNoTheme, kShivs},
    {Alchemize, 95, 76, 25, 34},
    {BulletTime, 60, 50, 25, 48},
    {Burst, 52, 65, 25, 41, kNoTheme, kPoison},
    {CorpseExplosion, 79, 63, 25, 36, kPoison},
    {DieDieDie, 55, 47, 25, 32},
    {Doppelganger, 57, 46, 25, 37},
    {Envenom, 42, 21, 25, 43, kPoison, kShivs},
    {GlassKnife, 63, 18, 25, 58},
    {GrandFinale, 27, 44, 25, 20},
    {Malaise, 78, 86, 25, 40},
    {Nightmare, 58, 91, 25, 52},
    {PhantasmalKiller, 66, 41, 25, 51, kNoTheme, kShivs},
    {StormOfSteel, 45, 24, 25, 34, kShivs},
    {ToolsOfTheTrade, 70, 62, 25, 50, kDiscard},
    {Unload, 36, 19, 25, 40, kDiscard},
    {WraithForm, 96, 90, 25, 61},
    {Apparition, 55, 55, 10, 40},
    {Bite, 10, 0, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 140, 160, 145, 50},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {RingOfTheSnake, 300}, {SneckoSkull, 130}, {NinjaScroll, 180}, {PaperKrane, 220},
    {ToughBandages, 250}, {TheSpecimen, 120}, {Tingsha, 170}, {TwistedFunnel, 160},
    {WristBlade, 220}, {HoveringKite, 280}, {RingOfTheSerpent, 200}, {Kunai, 280}, {Shuriken, 280},
    {OrnamentalFan, 230}, {FusionHammer, 430}, {VelvetChoker, 380}, {RunicDome, 100},
    {SlaversCollar, 270}, {SneckoEye, 350}, {PandorasBox, 260}, {CursedKey, 380},
    {BustedCrown, 350}, {Ectoplasm, 370}, {TinyHouse, 150}, {Sozu, 330}, {PhilosophersStone, 340},
    {Astrolabe, 240}, {BlackStar, 180}, {SacredBark, 120}, {EmptyCage, 170}, {RunicPyramid, 270},
    {CallingBell, 230}, {CoffeeDripper, 280},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::silent
