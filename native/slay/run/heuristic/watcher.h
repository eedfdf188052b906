#pragma once

#include "slay/run/heuristic/priorities.h"

namespace slay::heuristic::watcher {

using enum CardId;

// clang-format off
inline constexpr Weights kWeights{
    .attack_percent = 50,
};

inline constexpr ThemePriority kThemes[] = {
    {kWrath, 8}, {kCalm, 8}, {kScry, 8}, {kMantra, 8},
};

inline constexpr CardPriority kCards[] = {
    {StrikePurple, -10, -40, 0, 8},
    {DefendPurple, -10, -30, 5, 8},
    {Eruption, 25, 10, 25, 62, kWrath},
    {Vigilance, 25, 10, 25, 26, kCalm},
    {BowlingBash, 35, 13, 25, 30},
    {Consecrate, 49, 11, 25, 45},
    {Crescendo, 28, 15, 25, 24, kWrath, kCalm},
    {CrushJoints, 36, 20, 25, 49},
    {CutThroughFate, 77, 53, 25, 40, kScry},
    {EmptyBody, 12, 2, 25, 21, kCalm, kWrath},
    {EmptyFist, 72, 12, 25, 47, kCalm, kWrath},
    {Evaluate, 9, 13, 25, 26},
    {FlurryOfBlows, 69, 26, 25, 35, kNoTheme, kWrath},
    {FlyingSleeves, 9, 8, 25, 32},
    {FollowUp, 35, 8, 25, 26},
    {Halt, 30, 25, 25, 29, kNoTheme, kWrath},
    {JustLucky, 16, 20, 25, 21, kScry},
    {PressurePoints, 9, 8, 25, 32},
    {Prostrate, 1, 13, 25, 39, kMantra, kMantra},
    {Protect, 25, 11, 25, 22},
    {SashWhip, 23, 15, 25, 38},
    {ThirdEye, 25, 16, 25, 20, kScry},
    {Tranquility, 25, 27, 25, 26, kCalm, kWrath},
    {BattleHymn, 23, 20, 25, 23},
    {CarveReality, 63, 11, 25, 20},
    {Collect, 13, 16, 25, 24},
    {Conclude, 59, 11, 25, 38},
    {DeceiveReality, 60, 41, 25, 19},
    {EmptyMind, 77, 72, 25, 52, kCalm, kWrath},
    {Fasting, 13, 15, 25, 35},
    {FearNoEvil, 84, 43, 25, 29, kCalm, kWrath},
    {ForeignInfluence, 41, 16, 25, 52},
    {Foresight, 57, 44, 25, 23, kScry},
    {Indignation, 39, 16, 25, 20, kWrath, kCalm},
    {InnerPeace, 88, 73, 25, 34, kCalm, kWrath},
    {LikeWater, 29, -4, 25, 22, kNoTheme, kCalm},
    {Meditate, 80, 53, 25, 47, kCalm, kWrath},
    {MentalFortress, 85, 64, 25, 53, kNoTheme, kCalm},
    {Nirvana, 13, -4, 25, 32, kNoTheme, kScry},
    {Perseverance, 13, 13, 25, 29},
    {Pray, 5, 12, 25, 22, kMantra, kMantra},
    {ReachHeaven, 62, 12, 25, 33},
    {Rushdown, 89, 72, 25, 52, kNoTheme, kWrath},
    {Sanctity, 38, 37, 25, 26},
    {SandsOfTime, 43, 11, 25, 42},
    {SignatureMove, 28, 11, 25, 29},
    {SimmeringFury, 25, 14, 25, 21, kWrath, kCalm},
    {Study, 40, 39, 25, 45},
    {Swivel, 13, 22, 25, 27},
    {TalkToTheHand, 93, 72, 25, 59},
    {Tantrum, 91, 52, 25, 42, kWrath, kCalm},
    {Wallop, 84, 50, 25, 37},
    {WaveOfTheHand, 19, 42, 25, 26},
    {Weave, 22, 10, 25, 32, kNoTheme, kScry},
    {WheelKick, 48, 42, 25, 31},
    {WindmillStrike, 42, 24, 25, 31},
    {Worship, 12, 13, 25, 34, kMantra, kMantra},
    {WreathOfFlame, 14, 11, 25, 32},
    {Alpha, 31, 23, 25, 32},
    {Blasphemy, 54, 15, 25, 57},
    {Brilliance, 29, -1, 25, 24, kNoTheme, kMantra},
    {ConjureBlade, 24, 17, 25, 41},
    {DeusExMachina, 54, 23, 25, 21},
    {DevaForm, 16, 43, 25, 30},
    {Devotion, 29, 30, 25, 44, kMantra, kMantra},
    {Establishment, 37, 48, 25, 33},
    {Judgment, 15, 15, 25, 29},
    {LessonLearned, 98, 53, 25, 18},
    {MasterReality, 14, 37, 25, 35},
    {Omniscience, 49, 61, 25, 41},
    {Ragnarok, 47, 38, 25, 42},
    {Scrawl, 95, 98, 25, 51},
    {SpiritShield, 15, 23, 25, 27},
    {Vault, 93, 103, 25, 46},
    {Wish, 25, 21, 25, 31},
    {Apparition, 55, 55, 10, 40},
    {Bite, 10, 0, 0, 10},
    {Jax, 10, 10, 15, 20},
    {RitualDagger, 45, 40, 35, 25},
    {Apotheosis, 140, 160, 145, 50},
};

namespace relics {
using enum RelicId;
inline constexpr RelicPriority kRows[] = {
    {PureWater, 280}, {Damaru, 160}, {Duality, 240}, {TeardropLocket, 220}, {CloakClasp, 280},
    {GoldenEye, 90}, {Melange, 70}, {HolyWater, 250}, {VioletLotus, 330}, {FusionHammer, 430},
    {VelvetChoker, 380}, {RunicDome, 100}, {SlaversCollar, 270}, {SneckoEye, 350},
    {PandorasBox, 260}, {CursedKey, 380}, {BustedCrown, 350}, {Ectoplasm, 370}, {TinyHouse, 150},
    {Sozu, 330}, {PhilosophersStone, 340}, {Astrolabe, 240}, {BlackStar, 180}, {SacredBark, 120},
    {EmptyCage, 170}, {RunicPyramid, 270}, {CallingBell, 230}, {CoffeeDripper, 280},
};
}  // namespace relics
// clang-format on

}  // namespace slay::heuristic::watcher
