#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::watcher {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .curse = -136, .per_card_owned = 15, .attack_percent = 53, .per_attack_percent = 5,
    .low_hp = 128, .middle_hp = 61, .high_hp = 24, .max_hp = 16, .gold_percent = 22, .potion = 33,
    .random_relic = 133, .random_card = -9, .rest_below_percent = 71,
    .rest_before_boss_below_percent = 82, .lift = 60, .dig = 65, .shop_card_percent = 139,
    .shop_removal_percent = 145, .shop_price_percent = 53, .early_fight = -5, .late_fight = -22,
    .fight_when_hurt = -6, .early_elite = 126, .late_elite = -6, .elite_when_hurt = -31,
    .unknown_room = 27, .campfire = 112, .campfire_when_hurt = 19, .shop_room = -4,
    .shop_per_gold_percent = 36, .later_row_percent = 91,
};

inline constexpr ThemePriority kThemes[] = {
    {kWrath, 10}, {kCalm, 8}, {kScry, 5}, {kMantra, 19},
};

inline constexpr CardPriority kCards[] = {
    {StrikePurple, -20, -48, 10, 5},
    {DefendPurple, -2, -19, 1, -4},
    {Eruption, 32, 7, 27, 62, kWrath},
    {Vigilance, 28, 18, 25, 37, kCalm},
    {BowlingBash, 26, -1, 41, 42},
    {Consecrate, 51, 7, 26, 50},
    {Crescendo, 56, 24, 40, 18, kWrath, kCalm},
    {CrushJoints, 16, 18, 17, 54},
    {CutThroughFate, 74, 34, 24, 33, kScry},
    {EmptyBody, 35, 26, 33, 2, kCalm, kWrath},
    {EmptyFist, 92, 16, 30, 52, kCalm, kWrath},
    {Evaluate, -11, 17, 25, 32},
    {FlurryOfBlows, 60, 27, 49, 33, kNoTheme, kWrath},
    {FlyingSleeves, 7, -12, 29, 25},
    {FollowUp, 33, 3, 1, 37},
    {Halt, 8, 5, 39, 18, kNoTheme, kWrath},
    {JustLucky, 29, 4, 26, 25, kScry},
    {PressurePoints, -24, -40, 25, 39},
    {Prostrate, -7, 30, 16, 21, kMantra, kMantra},
    {Protect, 45, 66, 22, 5},
    {SashWhip, 59, 27, 29, 74},
    {ThirdEye, -9, 9, 15, 40, kScry},
    {Tranquility, 39, 42, 13, 16, kCalm, kWrath},
    {BattleHymn, 50, 22, 29, 16},
    {CarveReality, 68, 18, 28, 28},
    {Collect, 3, 7, 31, 22},
    {Conclude, 70, -25, 36, 32},
    {DeceiveReality, 100, 68, 22, 29},
    {EmptyMind, 47, 71, 26, 42, kCalm, kWrath},
    {Fasting, 20, 70, 47, 61},
    {FearNoEvil, 91, 60, 34, 21, kCalm, kWrath},
    {ForeignInfluence, 38, 6, 24, 66},
    {Foresight, 17, 38, 19, 21, kScry},
    {Indignation, 7, -20, 37, 20, kWrath, kCalm},
    {InnerPeace, 84, 72, 25, 24, kCalm, kWrath},
    {LikeWater, 10, 0, 24, 23, kNoTheme, kCalm},
    {Meditate, 77, 61, 25, 47, kCalm, kWrath},
    {MentalFortress, 65, 64, 37, 53, kNoTheme, kCalm},
    {Nirvana, -10, -27, 29, 44, kNoTheme, kScry},
    {Perseverance, 12, 46, 33, 18},
    {Pray, -11, 7, 24, 18, kMantra, kMantra},
    {ReachHeaven, 55, -2, 30, 24},
    {Rushdown, 31, 55, 49, 41, kNoTheme, kWrath},
    {Sanctity, 18, 25, 28, 27},
    {SandsOfTime, 61, 27, 20, 27},
    {SignatureMove, 13, -10, 26, 26},
    {SimmeringFury, 12, -3, 22, 20, kWrath, kCalm},
    {Study, -9, -8, 29, 28},
    {Swivel, -3, 10, 29, 14},
    {TalkToTheHand, 107, 67, 24, 65},
    {Tantrum, 113, 66, 35, 47, kWrath, kCalm},
    {Wallop, 109, 94, 22, 51},
    {WaveOfTheHand, -3, 28, 24, 15},
    {Weave, 19, 9, 18, 29, kNoTheme, kScry},
    {WheelKick, 82, 72, 21, 50},
    {WindmillStrike, 39, 16, 20, 34},
    {Worship, -3, 4, 24, 24, kMantra, kMantra},
    {WreathOfFlame, -16, -16, 24, 42},
    {Alpha, 0, 2, 26, 23},
    {Blasphemy, -20, -22, 27, 28},
    {Brilliance, 46, -4, 23, 31, kNoTheme, kMantra},
    {ConjureBlade, 8, 3, 26, 30},
    {DeusExMachina, 65, 18, 25, 17},
    {DevaForm, 61, 79, 29, 32},
    {Devotion, 62, 19, 28, 37, kMantra, kMantra},
    {Establishment, 18, 36, 32, 18},
    {Judgment, 5, -4, 26, 43},
    {LessonLearned, 97, 23, 32, 5},
    {MasterReality, 3, 7, 28, 48},
    {Omniscience, 9, 29, 32, 34},
    {Ragnarok, 39, 40, 33, 41},
    {Scrawl, 100, 96, 32, 56},
    {SpiritShield, 5, 47, 23, 33},
    {Vault, 116, 132, 19, 35},
    {Wish, 49, 26, 26, 36},
    {Apparition, 55, 61, 10, 40},
    {Bite, 10, -4, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 151, 182, 147, 68},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {PureWater, 299}, {Damaru, 157}, {Duality, 300}, {TeardropLocket, 200}, {CloakClasp, 286},
    {GoldenEye, 70}, {Melange, 22}, {HolyWater, 198}, {VioletLotus, 214}, {FusionHammer, 575},
    {VelvetChoker, 60}, {RunicDome, 168}, {SlaversCollar, 314}, {SneckoEye, 503},
    {PandorasBox, 374}, {CursedKey, 264}, {BustedCrown, 438}, {Ectoplasm, 471}, {TinyHouse, 216},
    {Sozu, 429}, {PhilosophersStone, 385}, {Astrolabe, 314}, {BlackStar, 64}, {SacredBark, 92},
    {EmptyCage, 136}, {RunicPyramid, 229}, {CallingBell, 263}, {CoffeeDripper, 133}, {TheBoot, 5},
    {BloodVial, 152}, {RegalPillow, 100}, {BagOfPreparation, 131}, {PreservedInsect, 106},
    {Omamori, 6}, {ArtOfWar, 18}, {CentennialPuzzle, 166}, {WarPaint, 49}, {DreamCatcher, 8},
    {TinyChest, 22}, {Orichalcum, 129}, {BagOfMarbles, 197}, {Kunai, 266}, {Pear, 80},
    {EternalFeather, 118}, {StrikeDummy, 175}, {Matryoshka, 51}, {FrozenEgg, 67},
    {OrnamentalFan, 201}, {ToxicEgg, 92}, {Shuriken, 298}, {MummifiedHand, 128},
    {MercuryHourglass, 181}, {BirdFacedUrn, 227}, {IceCream, 172}, {Girya, 107}, {DeadBranch, 258},
    {Pocketwatch, 218}, {FossilizedHelix, 278}, {TungstenRod, 254}, {SlingOfCourage, 134},
    {Toolbox, 178}, {DollysMirror, 35}, {ClockworkSouvenir, 220}, {TheAbacus, 78},
    {MembershipCard, 192}, {PotionBelt, 8}, {Nunchaku, 201}, {BottledTornado, 156},
    {HornCleat, 210}, {MeatOnTheBone, 222}, {GamblingChip, 141}, {OrangePellets, 124},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::watcher
