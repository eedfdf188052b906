#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::watcher {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .curse = -148, .per_card_owned = 15, .attack_percent = 52, .per_attack_percent = 4,
    .low_hp = 137, .middle_hp = 67, .high_hp = 24, .max_hp = 17, .gold_percent = 24, .potion = 32,
    .random_relic = 142, .random_card = -15, .rest_below_percent = 72,
    .rest_before_boss_below_percent = 81, .lift = 60, .dig = 65, .shop_card_percent = 142,
    .shop_removal_percent = 123, .shop_price_percent = 52, .early_fight = -6, .late_fight = -19,
    .fight_when_hurt = -5, .early_elite = 95, .late_elite = -8, .elite_when_hurt = -32,
    .unknown_room = 26, .campfire = 110, .campfire_when_hurt = 16, .shop_room = -8,
    .shop_per_gold_percent = 33, .later_row_percent = 91,
};

inline constexpr ThemePriority kThemes[] = {
    {kWrath, 10}, {kCalm, 7}, {kScry, 3}, {kMantra, 14},
};

inline constexpr CardPriority kCards[] = {
    {StrikePurple, -19, -49, 8, 16},
    {DefendPurple, -2, -20, 1, -4},
    {Eruption, 31, 10, 26, 61, kWrath},
    {Vigilance, 28, 16, 25, 35, kCalm},
    {BowlingBash, 28, 8, 40, 49},
    {Consecrate, 45, 14, 27, 51},
    {Crescendo, 50, 19, 32, 8, kWrath, kCalm},
    {CrushJoints, 22, 25, 13, 46},
    {CutThroughFate, 74, 34, 29, 37, kScry},
    {EmptyBody, 23, 27, 24, 17, kCalm, kWrath},
    {EmptyFist, 92, 14, 27, 51, kCalm, kWrath},
    {Evaluate, -2, 19, 28, 36},
    {FlurryOfBlows, 66, 19, 49, 38, kNoTheme, kWrath},
    {FlyingSleeves, 3, -6, 30, 22},
    {FollowUp, 37, -3, 5, 29},
    {Halt, 13, 11, 32, 21, kNoTheme, kWrath},
    {JustLucky, 7, 9, 29, 22, kScry},
    {PressurePoints, -18, -34, 25, 32},
    {Prostrate, -12, 28, 26, 27, kMantra, kMantra},
    {Protect, 39, 52, 28, 5},
    {SashWhip, 48, 22, 21, 67},
    {ThirdEye, -1, 14, 12, 32, kScry},
    {Tranquility, 37, 39, 10, 18, kCalm, kWrath},
    {BattleHymn, 54, 18, 27, 17},
    {CarveReality, 77, 22, 30, 30},
    {Collect, 13, 3, 30, 28},
    {Conclude, 68, -13, 39, 34},
    {DeceiveReality, 97, 67, 20, 10},
    {EmptyMind, 51, 64, 32, 44, kCalm, kWrath},
    {Fasting, 8, 66, 33, 55},
    {FearNoEvil, 89, 61, 30, 25, kCalm, kWrath},
    {ForeignInfluence, 43, 16, 26, 67},
    {Foresight, 28, 47, 12, 23, kScry},
    {Indignation, 22, -12, 36, 17, kWrath, kCalm},
    {InnerPeace, 94, 70, 19, 30, kCalm, kWrath},
    {LikeWater, 7, -14, 27, 16, kNoTheme, kCalm},
    {Meditate, 78, 54, 27, 46, kCalm, kWrath},
    {MentalFortress, 62, 57, 28, 53, kNoTheme, kCalm},
    {Nirvana, -9, -20, 29, 44, kNoTheme, kScry},
    {Perseverance, 19, 34, 30, 21},
    {Pray, -6, 12, 23, 18, kMantra, kMantra},
    {ReachHeaven, 55, -2, 32, 24},
    {Rushdown, 52, 60, 43, 42, kNoTheme, kWrath},
    {Sanctity, 26, 22, 28, 29},
    {SandsOfTime, 51, 28, 20, 30},
    {SignatureMove, 16, 1, 26, 25},
    {SimmeringFury, 21, 5, 24, 18, kWrath, kCalm},
    {Study, 5, -5, 29, 32},
    {Swivel, 4, 11, 29, 15},
    {TalkToTheHand, 105, 64, 31, 64},
    {Tantrum, 109, 61, 31, 46, kWrath, kCalm},
    {Wallop, 102, 85, 22, 50},
    {WaveOfTheHand, -1, 34, 24, 16},
    {Weave, 19, 13, 21, 35, kNoTheme, kScry},
    {WheelKick, 74, 65, 31, 48},
    {WindmillStrike, 37, 14, 21, 43},
    {Worship, -2, 2, 24, 25, kMantra, kMantra},
    {WreathOfFlame, -16, -12, 24, 39},
    {Alpha, 2, 10, 26, 24},
    {Blasphemy, -14, -20, 27, 35},
    {Brilliance, 49, -3, 20, 20, kNoTheme, kMantra},
    {ConjureBlade, 11, 8, 25, 29},
    {DeusExMachina, 72, 20, 24, 10},
    {DevaForm, 42, 72, 27, 38},
    {Devotion, 54, 18, 23, 39, kMantra, kMantra},
    {Establishment, 24, 40, 32, 18},
    {Judgment, 9, -4, 27, 45},
    {LessonLearned, 104, 31, 30, 4},
    {MasterReality, 4, 14, 27, 41},
    {Omniscience, 19, 30, 32, 40},
    {Ragnarok, 50, 44, 32, 36},
    {Scrawl, 99, 97, 34, 56},
    {SpiritShield, 9, 43, 24, 27},
    {Vault, 108, 126, 18, 33},
    {Wish, 41, 21, 26, 42},
    {Apparition, 55, 55, 10, 40},
    {Bite, 10, -10, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 150, 174, 148, 62},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {PureWater, 295}, {Damaru, 180}, {Duality, 312}, {TeardropLocket, 196}, {CloakClasp, 272},
    {GoldenEye, 69}, {Melange, 19}, {HolyWater, 236}, {VioletLotus, 241}, {FusionHammer, 562},
    {VelvetChoker, 54}, {RunicDome, 110}, {SlaversCollar, 290}, {SneckoEye, 463},
    {PandorasBox, 344}, {CursedKey, 278}, {BustedCrown, 440}, {Ectoplasm, 439}, {TinyHouse, 202},
    {Sozu, 387}, {PhilosophersStone, 395}, {Astrolabe, 350}, {BlackStar, 114}, {SacredBark, 127},
    {EmptyCage, 141}, {RunicPyramid, 256}, {CallingBell, 256}, {CoffeeDripper, 164}, {TheBoot, 18},
    {BloodVial, 155}, {RegalPillow, 82}, {BagOfPreparation, 132}, {PreservedInsect, 106},
    {Omamori, 5}, {ArtOfWar, 20}, {CentennialPuzzle, 198}, {WarPaint, 79}, {DreamCatcher, 2},
    {TinyChest, 27}, {Orichalcum, 127}, {BagOfMarbles, 210}, {Kunai, 266}, {Pear, 79},
    {EternalFeather, 125}, {StrikeDummy, 168}, {Matryoshka, 46}, {FrozenEgg, 70},
    {OrnamentalFan, 228}, {ToxicEgg, 104}, {Shuriken, 298}, {MummifiedHand, 164},
    {MercuryHourglass, 208}, {BirdFacedUrn, 239}, {IceCream, 171}, {Girya, 109}, {DeadBranch, 256},
    {Pocketwatch, 202}, {FossilizedHelix, 231}, {TungstenRod, 263}, {SlingOfCourage, 146},
    {Toolbox, 171}, {DollysMirror, 33}, {ClockworkSouvenir, 181}, {TheAbacus, 80},
    {MembershipCard, 209},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::watcher
