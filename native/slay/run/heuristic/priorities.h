#pragma once

#include <cstdint>

#include "slay/content/cards.h"
#include "slay/content/relics.h"

// The heuristic player's numbers, in units of about one gold. They are its own estimates, fitted
// to the floors that it reaches with the heuristic combat player, and no facts of the game.
namespace slay::heuristic {

enum class Theme : std::uint8_t { None, Strength, Block, Exhaust, Strike };
inline constexpr int kThemeCount = static_cast<int>(Theme::Strike) + 1;

struct CardPriority {
  CardId card;
  int early;     // in Act 1
  int late;      // after it
  int per_copy;  // less, for each copy that the deck has
  int upgrade;
  Theme feeds = Theme::None;
  Theme wants = Theme::None;
};

inline constexpr CardPriority kOtherCard{CardId::None, -10, -10, 10, 10};
inline constexpr int kCurse = -116;

inline constexpr CardPriority kCardPriorities[] = {
    {CardId::Strike, -10, -50, 0, 5, Theme::Strike},
    {CardId::Defend, -10, -30, 5, 5},
    {CardId::Bash, 25, -5, 25, 35},
    {CardId::Anger, 85, 20, 55, 35},
    {CardId::Armaments, 20, 0, 40, 65},
    {CardId::BodySlam, -10, 20, 30, 50, Theme::None, Theme::Block},
    {CardId::Clash, 15, -20, 20, 30},
    {CardId::Cleave, 35, 0, 35, 40},
    {CardId::Clothesline, 60, 40, 45, 30},
    {CardId::Flex, 0, -20, 25, 35},
    {CardId::Havoc, -25, -15, 25, 40},
    {CardId::Headbutt, 50, 10, 30, 15},
    {CardId::HeavyBlade, 20, 10, 25, 15, Theme::None, Theme::Strength},
    {CardId::IronWave, 75, 45, 20, 45, Theme::Block},
    {CardId::PerfectedStrike, 65, 0, 0, 65, Theme::Strike, Theme::Strike},
    {CardId::PommelStrike, 65, 55, 20, 45, Theme::Strike},
    {CardId::ShrugItOff, 65, 85, 0, 35, Theme::Block},
    {CardId::SwordBoomerang, 25, -5, 20, 25, Theme::None, Theme::Strength},
    {CardId::Thunderclap, 40, 35, 40, 5},
    {CardId::TrueGrit, 5, 10, 20, 40, Theme::Exhaust},
    {CardId::TwinStrike, 75, 40, 20, 30, Theme::Strike, Theme::Strength},
    {CardId::Warcry, -10, -10, 20, 15},
    {CardId::WildStrike, 25, -20, 35, 10, Theme::Strike},
    {CardId::BattleTrance, 65, 70, 40, 30},
    {CardId::BloodForBlood, 90, 25, 35, 45},
    {CardId::Bloodletting, -10, 0, 35, 30},
    {CardId::BurningPact, -10, -5, 35, 30, Theme::Exhaust},
    {CardId::Carnage, 85, 35, 45, 45},
    {CardId::Combust, 30, 5, 35, 55},
    {CardId::DarkEmbrace, -10, 5, 25, 35, Theme::None, Theme::Exhaust},
    {CardId::Disarm, 50, 80, 25, 35},
    {CardId::Dropkick, 25, 20, 5, 15},
    {CardId::DualWield, -10, 0, 20, 20},
    {CardId::Entrench, -20, -5, 30, 45, Theme::None, Theme::Block},
    {CardId::Evolve, 15, 0, 45, 20},
    {CardId::FeelNoPain, -5, 25, 25, 35, Theme::None, Theme::Exhaust},
    {CardId::FireBreathing, 15, 10, 30, 25},
    {CardId::FlameBarrier, 55, 75, 20, 45, Theme::Block},
    {CardId::GhostlyArmor, 50, 45, 25, 15, Theme::Block},
    {CardId::Hemokinesis, 30, 0, 30, 40},
    {CardId::InfernalBlade, 40, 25, 25, 20},
    {CardId::Inflame, 95, 80, 5, 60, Theme::Strength},
    {CardId::Intimidate, 45, 35, 35, 15},
    {CardId::Metallicize, 100, 90, 25, 35},
    {CardId::PowerThrough, 60, 60, 40, 30, Theme::Block},
    {CardId::Pummel, 30, 15, 35, 40, Theme::None, Theme::Strength},
    {CardId::Rage, 55, 20, 20, 25},
    {CardId::Rampage, 35, 10, 40, 30},
    {CardId::RecklessCharge, 50, -15, 30, 15},
    {CardId::Rupture, -25, -10, 25, 5},
    {CardId::SearingBlow, 0, -20, 40, 20},
    {CardId::SecondWind, 5, 15, 30, 15, Theme::Exhaust},
    {CardId::SeeingRed, 10, 35, 35, 20},
    {CardId::Sentinel, -10, -15, 20, 25},
    {CardId::SeverSoul, 30, 25, 45, 25, Theme::Exhaust},
    {CardId::Shockwave, 100, 110, 45, 25},
    {CardId::SpotWeakness, 90, 85, 15, 50, Theme::Strength},
    {CardId::Uppercut, 95, 60, 35, 65},
    {CardId::Whirlwind, 70, 50, 45, 65, Theme::None, Theme::Strength},
    {CardId::Barricade, 15, 45, 80, 40, Theme::None, Theme::Block},
    {CardId::Berserk, -15, -20, 55, 20},
    {CardId::Bludgeon, 65, 40, 40, 45},
    {CardId::Brutality, 25, 15, 50, 20},
    {CardId::Corruption, 25, 70, 85, 40, Theme::Exhaust},
    {CardId::DemonForm, 95, 90, 65, 60, Theme::Strength},
    {CardId::DoubleTap, 15, 30, 20, 25},
    {CardId::Exhume, 20, 20, 30, 20},
    {CardId::Feed, 80, 45, 55, 35},
    {CardId::FiendFire, 75, 65, 40, 40, Theme::Exhaust},
    {CardId::Immolate, 120, 70, 30, 55},
    {CardId::Impervious, 105, 110, 20, 35, Theme::Block},
    {CardId::Juggernaut, 40, 35, 25, 20, Theme::None, Theme::Block},
    {CardId::LimitBreak, 15, 15, 40, 50, Theme::None, Theme::Strength},
    {CardId::Offering, 75, 90, 30, 40},
    {CardId::Reaper, 65, 75, 25, 25, Theme::None, Theme::Strength},
    {CardId::BandageUp, 25, 40, 0, 10},
    {CardId::Blind, 50, 25, 35, 35},
    {CardId::DarkShackles, 55, 60, 20, 25},
    {CardId::DeepBreath, 10, -10, 15, 15},
    {CardId::Discovery, 30, 35, 20, 20},
    {CardId::DramaticEntrance, 35, 5, 25, 20},
    {CardId::Finesse, 25, 50, 5, 15},
    {CardId::FlashOfSteel, 20, 40, 10, 5},
    {CardId::GoodInstincts, 5, 20, 15, 15},
    {CardId::Madness, 10, 10, 10, 25},
    {CardId::MindBlast, 20, 30, 20, 25},
    {CardId::Panacea, -10, 10, 10, 25},
    {CardId::PanicButton, 50, 25, 35, 5},
    {CardId::SwiftStrike, 40, 20, 20, 35, Theme::Strike},
    {CardId::Trip, 30, 55, 20, 10},
    {CardId::Apotheosis, 140, 160, 145, 50},
    {CardId::HandOfGreed, 65, 25, 30, 30},
    {CardId::MasterOfStrategy, 45, 75, 0, 15},
    {CardId::Mayhem, 20, 15, 30, 25},
    {CardId::Panache, 30, 0, 20, 15},
    {CardId::SecretTechnique, 40, -5, 5, 15},
    {CardId::SecretWeapon, 10, 30, 10, 20},
    {CardId::TheBomb, 50, 40, 25, 25},
    {CardId::Violence, 45, 25, 10, 10},
    {CardId::Apparition, 55, 55, 10, 40},
    {CardId::Bite, 10, 0, 0, 10},
    {CardId::Jax, 35, 35, 15, 20, Theme::Strength},
    {CardId::RitualDagger, 45, 40, 35, 25},
};

struct RelicPriority {
  RelicId relic;
  int worth;
};

inline constexpr int kOtherRelic = 120;

namespace relic_priorities {
using enum RelicId;
// clang-format off
inline constexpr RelicPriority kRows[] = {
    {Whetstone, 140}, {TheBoot, 70}, {BloodVial, 100}, {MealTicket, 100}, {PenNib, 160},
    {Akabeko, 150}, {Lantern, 170}, {RegalPillow, 140}, {BagOfPreparation, 170},
    {AncientTeaSet, 70}, {SmilingMask, 60}, {PotionBelt, 60}, {PreservedInsect, 160},
    {Omamori, 50}, {MawBank, 90}, {ArtOfWar, 110}, {ToyOrnithopter, 200}, {CeramicFish, 60},
    {Vajra, 200}, {CentennialPuzzle, 120}, {Strawberry, 110}, {HappyFlower, 160},
    {OddlySmoothStone, 230}, {WarPaint, 120}, {BronzeScales, 200}, {JuzuBracelet, 40},
    {DreamCatcher, 50}, {Nunchaku, 160}, {TinyChest, 110}, {Orichalcum, 200}, {Anchor, 240},
    {BagOfMarbles, 160}, {RedSkull, 160}, {Sundial, 130}, {Kunai, 200}, {Pear, 170},
    {BlueCandle, 10}, {EternalFeather, 210}, {StrikeDummy, 120}, {SingingBowl, 180},
    {Matryoshka, 90}, {InkBottle, 140}, {TheCourier, 90}, {FrozenEgg, 120}, {OrnamentalFan, 180},
    {GremlinHorn, 160}, {HornCleat, 250}, {ToxicEgg, 150}, {LetterOpener, 130}, {QuestionCard, 80},
    {Shuriken, 240}, {MoltenEgg, 180}, {MeatOnTheBone, 260}, {DarkstonePeriapt, 10},
    {MummifiedHand, 200}, {Pantograph, 210}, {WhiteBeastStatue, 150}, {MercuryHourglass, 260},
    {SelfFormingClay, 280}, {PaperPhrog, 180}, {Ginger, 90}, {BirdFacedUrn, 200},
    {UnceasingTop, 90}, {Torii, 280}, {StoneCalendar, 120}, {Shovel, 50}, {WingBoots, 70},
    {ThreadAndNeedle, 300}, {Turnip, 90}, {IceCream, 130}, {Calipers, 90}, {LizardTail, 280},
    {PrayerWheel, 120}, {Girya, 150}, {DeadBranch, 210}, {DuVuDoll, 40}, {Pocketwatch, 270},
    {Mango, 220}, {IncenseBurner, 280}, {GamblingChip, 180}, {PeacePipe, 90}, {CaptainsWheel, 250},
    {FossilizedHelix, 280}, {TungstenRod, 300}, {MagicFlower, 270}, {CharonsAshes, 130},
    {ChampionBelt, 170}, {SlingOfCourage, 100}, {HandDrill, 50}, {Toolbox, 130}, {ChemicalX, 80},
    {LeesWaffle, 210}, {Orrery, 130}, {DollysMirror, 70}, {OrangePellets, 70},
    {PrismaticShard, -1}, {ClockworkSouvenir, 130}, {FrozenEye, -1}, {TheAbacus, 120},
    {MedicalKit, 30}, {Cauldron, 10}, {StrangeSpoon, 10}, {MembershipCard, 150}, {Brimstone, 140},
    {FusionHammer, 430}, {VelvetChoker, 440}, {RunicDome, 100}, {SlaversCollar, 270},
    {SneckoEye, 460}, {PandorasBox, 240}, {CursedKey, 380}, {BustedCrown, 370}, {Ectoplasm, 390},
    {TinyHouse, 150}, {Sozu, 330}, {PhilosophersStone, 340}, {Astrolabe, 240}, {BlackStar, 180},
    {SacredBark, 120}, {EmptyCage, 170}, {RunicPyramid, 250}, {CallingBell, 230},
    {CoffeeDripper, 300}, {BlackBlood, 250}, {MarkOfPain, 330}, {RunicCube, 170},
    {BurningBlood, 390}, {GoldenIdol, 20}, {MarkOfTheBloom, -900}, {MutagenicStrength, 140},
    {NeowsLament, 150}, {NlothsGift, 60}, {NlothsHungryFace, -60}, {GremlinVisage, -60},
    {CultistHeadpiece, 0}, {SpiritPoop, 0}, {Circlet, 0}, {RedCirclet, 0}, {RedMask, 140},
    {WarpedTongs, 200}, {Necronomicon, 270}, {Enchiridion, 200},
};
// clang-format on
}  // namespace relic_priorities

// Cards
inline constexpr int kPerStrengthSource = 12;
inline constexpr int kPerBlockCard = 5;
inline constexpr int kPerExhauster = 10;
inline constexpr int kPerStrike = 9;
inline constexpr int kPerCardOwned = 13;     // in tenths: a big deck is choosier
inline constexpr int kPerAttackPercent = 4;  // in tenths, for each point off an even mix

// The hero
inline constexpr int kLowHp = 137;  // in tenths, for a point of the last third
inline constexpr int kMiddleHp = 72;
inline constexpr int kHighHp = 23;
inline constexpr int kMaxHp = 13;
inline constexpr int kGoldPercent = 37;
inline constexpr int kPotion = 39;
inline constexpr int kRandomRelic = 130;
inline constexpr int kRandomCard = 10;

// Campfires and shops
inline constexpr int kRestBelowPercent = 76;
inline constexpr int kRestBeforeBossBelowPercent = 83;
inline constexpr int kLift = 60;
inline constexpr int kDig = 65;
inline constexpr int kShopCardPercent = 147;
inline constexpr int kShopRemovalPercent = 92;
inline constexpr int kShopPricePercent = 55;

// Rooms on a path, and what each percent of HP now missing adds to them, in tenths
inline constexpr int kEarlyFight = 2;
inline constexpr int kLateFight = -5;
inline constexpr int kFightWhenHurt = -5;
inline constexpr int kEarlyElite = 64;
inline constexpr int kLateElite = -41;
inline constexpr int kEliteWhenHurt = -34;
inline constexpr int kUnknownRoom = 29;
inline constexpr int kCampfire = 103;
inline constexpr int kCampfireWhenHurt = 16;
inline constexpr int kShopRoom = 0;
inline constexpr int kShopPerGoldPercent = 38;
inline constexpr int kLaterRowPercent = 91;

}  // namespace slay::heuristic
