#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::silent {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .curse = -157, .per_card_owned = 14, .attack_percent = 44, .per_attack_percent = 3,
    .low_hp = 161, .middle_hp = 69, .high_hp = 21, .max_hp = 16, .gold_percent = 32, .potion = 40,
    .random_relic = 140, .random_card = -3, .rest_below_percent = 72,
    .rest_before_boss_below_percent = 78, .lift = 60, .dig = 65, .shop_card_percent = 161,
    .shop_removal_percent = 122, .shop_price_percent = 61, .early_fight = -3, .late_fight = -22,
    .fight_when_hurt = -7, .early_elite = 102, .late_elite = 8, .elite_when_hurt = -21,
    .unknown_room = 29, .campfire = 106, .campfire_when_hurt = 20, .shop_room = -4,
    .shop_per_gold_percent = 41, .later_row_percent = 91,
};

inline constexpr ThemePriority kThemes[] = {
    {kPoison, -1}, {kShivs, 10}, {kDiscard, -4}, {kBlock, 21},
};

inline constexpr CardPriority kCards[] = {
    {StrikeGreen, -4, -56, 9, -6},
    {DefendGreen, -14, -13, 2, 8},
    {Neutralize, 27, 16, 23, 35},
    {Survivor, 27, 6, 25, -5, kDiscard},
    {Acrobatics, 5, 66, 48, 9, kDiscard},
    {Backflip, 89, 115, 8, 4, kBlock},
    {Bane, 18, -8, 26, 35, kNoTheme, kPoison},
    {BladeDance, 92, 47, 36, 23, kShivs},
    {CloakAndDagger, 72, 58, 20, 50, kShivs},
    {DaggerSpray, 42, -5, 32, 46},
    {DaggerThrow, 73, 37, 23, 15, kDiscard},
    {DeadlyPoison, 70, 18, 39, 42, kPoison},
    {Deflect, 43, 74, 28, -2, kBlock},
    {DodgeAndRoll, 46, 61, 25, 27, kBlock},
    {FlyingKnee, 68, 20, 30, 8},
    {Outmaneuver, -26, -6, 20, 13},
    {PiercingWail, 50, 81, 25, -5},
    {PoisonedStab, 73, 18, 37, 31, kPoison},
    {Prepared, 18, 54, 30, 39, kDiscard},
    {QuickSlash, 56, -10, 3, 21},
    {Slice, 56, 3, 26, 27},
    {SneakyStrike, 3, -10, 10, 27, kNoTheme, kDiscard},
    {SuckerPunch, 68, 31, 7, 32},
    {Accuracy, -8, 7, 22, 48, kNoTheme, kShivs},
    {AllOutAttack, 67, 19, 22, 42, kDiscard},
    {Backstab, 103, 76, 1, -5},
    {Blur, 53, 85, 21, 11, kBlock},
    {BouncingFlask, 86, 28, 41, 48, kPoison},
    {CalculatedGamble, 13, 58, 30, 18, kDiscard},
    {Caltrops, 33, 23, 23, 56},
    {Catalyst, 6, 51, 35, 60, kNoTheme, kPoison},
    {Choke, 17, -16, 32, 28, kNoTheme, kShivs},
    {Concentrate, -6, -7, 19, 26, kDiscard},
    {CripplingCloud, 115, 85, 11, 49, kPoison},
    {Dash, 120, 82, 0, 29, kBlock},
    {Distraction, -6, 10, 20, 24},
    {EndlessAgony, 63, 48, 2, 12},
    {EscapePlan, 63, 85, 14, 16, kBlock},
    {Eviscerate, 14, -1, 26, 47, kNoTheme, kDiscard},
    {Expertise, 4, 18, 26, 25},
    {Finisher, 9, 4, 23, 28, kNoTheme, kShivs},
    {Flechettes, 12, 3, 24, 23},
    {Footwork, 107, 89, 5, 67, kNoTheme, kBlock},
    {HeelHook, 1, -3, 27, 12},
    {InfiniteBlades, 79, 27, 31, 9, kShivs},
    {LegSweep, 111, 105, 14, 14, kBlock},
    {MasterfulStab, 88, 6, 26, -4},
    {NoxiousFumes, 138, 95, 18, 51, kPoison},
    {Predator, 78, 37, 38, 59},
    {Reflex, 2, 34, 36, 32, kNoTheme, kDiscard},
    {RiddleWithHoles, -1, -10, 27, 29},
    {Setup, -16, -15, 26, 37},
    {Skewer, 11, 0, 22, 32},
    {Tactician, -6, 41, 24, 61, kNoTheme, kDiscard},
    {Terror, 55, 26, 50, 56, kNoTheme, kShivs},
    {WellLaidPlans, 76, 90, 60, 58},
    {AThousandCuts, 85, 7, 30, 90, kNoTheme, kShivs},
    {Adrenaline, 132, 117, 8, 47},
    {AfterImage, 149, 130, 1, 59, kNoTheme, kShivs},
    {Alchemize, 84, 94, 32, 33},
    {BulletTime, 6, 12, 24, 24},
    {Burst, 15, 24, 28, 45, kNoTheme, kPoison},
    {CorpseExplosion, 56, 61, 36, 49, kPoison},
    {DieDieDie, 74, 59, 33, 22},
    {Doppelganger, 61, 61, 26, 56},
    {Envenom, 74, 14, 34, 32, kPoison, kShivs},
    {GlassKnife, 71, 22, 23, 50},
    {GrandFinale, 11, 17, 26, 12},
    {Malaise, 116, 111, 15, 56},
    {Nightmare, 5, 34, 25, 44},
    {PhantasmalKiller, 75, 23, 29, 75, kNoTheme, kShivs},
    {StormOfSteel, 25, 22, 25, 40, kShivs},
    {ToolsOfTheTrade, 92, 85, 30, 54, kDiscard},
    {Unload, 47, 9, 26, 31, kDiscard},
    {WraithForm, 14, 49, 24, 75},
    {Apparition, 55, 44, 10, 40},
    {Bite, 10, -16, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 179, 201, 142, 72},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {RingOfTheSnake, 311}, {SneckoSkull, 96}, {NinjaScroll, 140}, {PaperKrane, 270},
    {ToughBandages, 242}, {TheSpecimen, 115}, {Tingsha, 164}, {TwistedFunnel, 302},
    {WristBlade, 280}, {HoveringKite, 268}, {RingOfTheSerpent, 165}, {Kunai, 326}, {Shuriken, 328},
    {OrnamentalFan, 288}, {FusionHammer, 612}, {VelvetChoker, 71}, {RunicDome, 142},
    {SlaversCollar, 276}, {SneckoEye, 59}, {PandorasBox, 308}, {CursedKey, 505}, {BustedCrown, 414},
    {Ectoplasm, 534}, {TinyHouse, 139}, {Sozu, 374}, {PhilosophersStone, 429}, {Astrolabe, 272},
    {BlackStar, 17}, {SacredBark, 127}, {EmptyCage, 92}, {RunicPyramid, 353}, {CallingBell, 286},
    {CoffeeDripper, 228}, {Whetstone, 58}, {TheBoot, 104}, {MealTicket, 104}, {PenNib, 68},
    {AncientTeaSet, 16}, {PotionBelt, 5}, {Omamori, 78}, {HappyFlower, 201},
    {OddlySmoothStone, 145}, {WarPaint, 173}, {Nunchaku, 88}, {BagOfMarbles, 127},
    {BottledTornado, 47}, {Sundial, 76}, {Pear, 84}, {EternalFeather, 144}, {SingingBowl, 98},
    {Matryoshka, 153}, {InkBottle, 97}, {FrozenEgg, 159}, {HornCleat, 226}, {MeatOnTheBone, 218},
    {MercuryHourglass, 211}, {BirdFacedUrn, 179}, {ThreadAndNeedle, 320}, {LizardTail, 351},
    {IncenseBurner, 346}, {GamblingChip, 159}, {SlingOfCourage, 60}, {HandDrill, 127},
    {Toolbox, 160}, {ChemicalX, 30}, {ClockworkSouvenir, 186}, {TheAbacus, 184},
    {MembershipCard, 177}, {BloodVial, 136}, {ArtOfWar, 68}, {Vajra, 260}, {TinyChest, 152},
    {DollysMirror, 106},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::silent
