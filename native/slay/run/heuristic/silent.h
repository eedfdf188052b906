#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::silent {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .curse = -162, .per_card_owned = 13, .attack_percent = 42, .per_attack_percent = 3,
    .low_hp = 158, .middle_hp = 68, .high_hp = 24, .max_hp = 15, .gold_percent = 36, .potion = 43,
    .random_relic = 123, .random_card = -3, .rest_below_percent = 72,
    .rest_before_boss_below_percent = 77, .lift = 60, .dig = 65, .shop_card_percent = 164,
    .shop_removal_percent = 124, .shop_price_percent = 60, .early_fight = -2, .late_fight = -26,
    .fight_when_hurt = -6, .early_elite = 96, .late_elite = -2, .elite_when_hurt = -25,
    .unknown_room = 34, .campfire = 101, .campfire_when_hurt = 17, .shop_room = -6,
    .shop_per_gold_percent = 39, .later_row_percent = 91,
};

inline constexpr ThemePriority kThemes[] = {
    {kPoison, 3}, {kShivs, 11}, {kDiscard, 0}, {kBlock, 15},
};

inline constexpr CardPriority kCards[] = {
    {StrikeGreen, 8, -54, 5, 6},
    {DefendGreen, -27, -17, 5, 10},
    {Neutralize, 26, 16, 23, 30},
    {Survivor, 28, 5, 25, 2, kDiscard},
    {Acrobatics, 16, 73, 40, 12, kDiscard},
    {Backflip, 92, 107, 11, 2, kBlock},
    {Bane, 9, 6, 25, 20, kNoTheme, kPoison},
    {BladeDance, 92, 43, 29, 25, kShivs},
    {CloakAndDagger, 69, 56, 21, 41, kShivs},
    {DaggerSpray, 45, 0, 38, 49},
    {DaggerThrow, 60, 46, 21, 24, kDiscard},
    {DeadlyPoison, 55, 10, 42, 51, kPoison},
    {Deflect, 51, 62, 36, 15, kBlock},
    {DodgeAndRoll, 40, 63, 11, 26, kBlock},
    {FlyingKnee, 64, 13, 33, 7},
    {Outmaneuver, -17, 9, 18, 16},
    {PiercingWail, 54, 83, 18, -2},
    {PoisonedStab, 52, 21, 42, 33, kPoison},
    {Prepared, 22, 50, 28, 52, kDiscard},
    {QuickSlash, 42, -3, 11, 36},
    {Slice, 44, 6, 29, 29},
    {SneakyStrike, 14, -10, 9, 22, kNoTheme, kDiscard},
    {SuckerPunch, 66, 36, 9, 33},
    {Accuracy, 7, 14, 16, 50, kNoTheme, kShivs},
    {AllOutAttack, 63, 26, 28, 45, kDiscard},
    {Backstab, 113, 65, 4, 6},
    {Blur, 70, 72, 38, 4, kBlock},
    {BouncingFlask, 87, 24, 39, 46, kPoison},
    {CalculatedGamble, 20, 67, 33, 11, kDiscard},
    {Caltrops, 47, 26, 17, 53},
    {Catalyst, 12, 55, 33, 52, kNoTheme, kPoison},
    {Choke, 19, -17, 32, 33, kNoTheme, kShivs},
    {Concentrate, 3, 9, 18, 32, kDiscard},
    {CripplingCloud, 114, 89, 6, 56, kPoison},
    {Dash, 104, 70, 3, 33, kBlock},
    {Distraction, 5, 10, 21, 26},
    {EndlessAgony, 63, 44, 9, 18},
    {EscapePlan, 57, 88, 23, 14, kBlock},
    {Eviscerate, 33, 13, 29, 40, kNoTheme, kDiscard},
    {Expertise, 2, 24, 26, 32},
    {Finisher, 15, 11, 24, 36, kNoTheme, kShivs},
    {Flechettes, 19, 17, 25, 18},
    {Footwork, 89, 83, 9, 59, kNoTheme, kBlock},
    {HeelHook, 12, 4, 27, 12},
    {InfiniteBlades, 70, 33, 26, 10, kShivs},
    {LegSweep, 108, 101, 14, 16, kBlock},
    {MasterfulStab, 76, 10, 24, 5},
    {NoxiousFumes, 116, 85, 15, 47, kPoison},
    {Predator, 73, 44, 36, 54},
    {Reflex, 11, 31, 35, 31, kNoTheme, kDiscard},
    {RiddleWithHoles, 8, -8, 27, 35},
    {Setup, -10, -9, 26, 46},
    {Skewer, 22, 4, 26, 31},
    {Tactician, 2, 52, 23, 60, kNoTheme, kDiscard},
    {Terror, 77, 24, 44, 46, kNoTheme, kShivs},
    {WellLaidPlans, 84, 88, 68, 55},
    {AThousandCuts, 74, 17, 27, 83, kNoTheme, kShivs},
    {Adrenaline, 124, 104, 8, 51},
    {AfterImage, 133, 124, 0, 49, kNoTheme, kShivs},
    {Alchemize, 83, 96, 24, 28},
    {BulletTime, 13, 18, 24, 29},
    {Burst, 18, 38, 28, 44, kNoTheme, kPoison},
    {CorpseExplosion, 58, 67, 35, 51, kPoison},
    {DieDieDie, 72, 65, 29, 25},
    {Doppelganger, 64, 67, 24, 49},
    {Envenom, 77, 19, 29, 34, kPoison, kShivs},
    {GlassKnife, 67, 17, 26, 44},
    {GrandFinale, 19, 30, 26, 12},
    {Malaise, 108, 105, 19, 65},
    {Nightmare, 13, 49, 24, 56},
    {PhantasmalKiller, 72, 32, 27, 65, kNoTheme, kShivs},
    {StormOfSteel, 28, 25, 25, 41, kShivs},
    {ToolsOfTheTrade, 87, 79, 22, 50, kDiscard},
    {Unload, 49, 12, 26, 33, kDiscard},
    {WraithForm, 20, 43, 26, 79},
    {Apparition, 55, 46, 10, 40},
    {Bite, 10, -12, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 172, 189, 142, 65},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {RingOfTheSnake, 290}, {SneckoSkull, 132}, {NinjaScroll, 173}, {PaperKrane, 265},
    {ToughBandages, 256}, {TheSpecimen, 127}, {Tingsha, 181}, {TwistedFunnel, 249},
    {WristBlade, 298}, {HoveringKite, 258}, {RingOfTheSerpent, 129}, {Kunai, 352}, {Shuriken, 327},
    {OrnamentalFan, 290}, {FusionHammer, 584}, {VelvetChoker, 71}, {RunicDome, 182},
    {SlaversCollar, 257}, {SneckoEye, 113}, {PandorasBox, 342}, {CursedKey, 456},
    {BustedCrown, 462}, {Ectoplasm, 483}, {TinyHouse, 132}, {Sozu, 346}, {PhilosophersStone, 439},
    {Astrolabe, 197}, {BlackStar, 53}, {SacredBark, 141}, {EmptyCage, 86}, {RunicPyramid, 335},
    {CallingBell, 298}, {CoffeeDripper, 261}, {Whetstone, 56}, {TheBoot, 113}, {MealTicket, 59},
    {PenNib, 94}, {AncientTeaSet, 11}, {PotionBelt, 24}, {Omamori, 107}, {HappyFlower, 212},
    {OddlySmoothStone, 184}, {WarPaint, 173}, {Nunchaku, 116}, {BagOfMarbles, 123},
    {BottledTornado, 62}, {Sundial, 87}, {Pear, 80}, {EternalFeather, 127}, {SingingBowl, 136},
    {Matryoshka, 154}, {InkBottle, 104}, {FrozenEgg, 158}, {HornCleat, 189}, {MeatOnTheBone, 215},
    {MercuryHourglass, 209}, {BirdFacedUrn, 153}, {ThreadAndNeedle, 342}, {LizardTail, 326},
    {IncenseBurner, 337}, {GamblingChip, 144}, {SlingOfCourage, 41}, {HandDrill, 137},
    {Toolbox, 174}, {ChemicalX, 41}, {ClockworkSouvenir, 168}, {TheAbacus, 191},
    {MembershipCard, 197},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::silent
