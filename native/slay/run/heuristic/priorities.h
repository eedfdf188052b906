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
inline constexpr int kCurse = -130;

inline constexpr CardPriority kCardPriorities[] = {
    {CardId::Strike, -45, -70, 0, 12, Theme::Strike},
    {CardId::Defend, -35, -50, 0, 14},
    {CardId::Bash, 20, 0, 30, 45},
    {CardId::Anger, 45, 0, 40, 20},
    {CardId::Armaments, 40, 25, 40, 55},
    {CardId::BodySlam, 5, 10, 25, 45, Theme::None, Theme::Block},
    {CardId::Clash, 5, -20, 20, 20},
    {CardId::Cleave, 50, 10, 35, 25},
    {CardId::Clothesline, 55, 25, 30, 30},
    {CardId::Flex, 5, 0, 15, 20},
    {CardId::Havoc, -20, -20, 20, 20},
    {CardId::Headbutt, 45, 15, 25, 20},
    {CardId::HeavyBlade, 35, 10, 25, 20, Theme::None, Theme::Strength},
    {CardId::IronWave, 40, 15, 20, 25, Theme::Block},
    {CardId::PerfectedStrike, 50, 10, 10, 35, Theme::Strike, Theme::Strike},
    {CardId::PommelStrike, 55, 35, 20, 35, Theme::Strike},
    {CardId::ShrugItOff, 60, 65, 12, 30, Theme::Block},
    {CardId::SwordBoomerang, 30, 5, 25, 30, Theme::None, Theme::Strength},
    {CardId::Thunderclap, 40, 20, 35, 15},
    {CardId::TrueGrit, 25, 25, 25, 45, Theme::Exhaust},
    {CardId::TwinStrike, 45, 10, 25, 25, Theme::Strike, Theme::Strength},
    {CardId::Warcry, -5, -5, 20, 15},
    {CardId::WildStrike, 20, -20, 30, 20, Theme::Strike},
    {CardId::BattleTrance, 65, 70, 40, 30},
    {CardId::BloodForBlood, 45, 20, 35, 40},
    {CardId::Bloodletting, 0, 5, 30, 20},
    {CardId::BurningPact, 10, 20, 30, 25, Theme::Exhaust},
    {CardId::Carnage, 75, 30, 40, 45},
    {CardId::Combust, 35, 15, 30, 35},
    {CardId::DarkEmbrace, 5, 15, 30, 40, Theme::None, Theme::Exhaust},
    {CardId::Disarm, 65, 80, 30, 35},
    {CardId::Dropkick, 25, 15, 20, 15},
    {CardId::DualWield, -5, 0, 30, 20},
    {CardId::Entrench, -10, -5, 30, 30, Theme::None, Theme::Block},
    {CardId::Evolve, 10, 15, 40, 20},
    {CardId::FeelNoPain, 25, 35, 15, 35, Theme::None, Theme::Exhaust},
    {CardId::FireBreathing, 10, 5, 30, 25},
    {CardId::FlameBarrier, 70, 70, 25, 40, Theme::Block},
    {CardId::GhostlyArmor, 45, 45, 20, 25, Theme::Block},
    {CardId::Hemokinesis, 55, 15, 35, 30},
    {CardId::InfernalBlade, 30, 15, 25, 35},
    {CardId::Inflame, 75, 65, 15, 45, Theme::Strength},
    {CardId::Intimidate, 20, 25, 30, 20},
    {CardId::Metallicize, 60, 55, 15, 35},
    {CardId::PowerThrough, 40, 45, 30, 30, Theme::Block},
    {CardId::Pummel, 35, 15, 25, 30, Theme::None, Theme::Strength},
    {CardId::Rage, 20, 20, 25, 25},
    {CardId::Rampage, 30, 5, 40, 25},
    {CardId::RecklessCharge, 15, -10, 25, 15},
    {CardId::Rupture, -20, -20, 30, 15},
    {CardId::SearingBlow, 10, -20, 50, 25},
    {CardId::SecondWind, 15, 25, 30, 25, Theme::Exhaust},
    {CardId::SeeingRed, 10, 20, 25, 25},
    {CardId::Sentinel, 5, 5, 20, 15},
    {CardId::SeverSoul, 40, 15, 35, 30, Theme::Exhaust},
    {CardId::Shockwave, 85, 90, 40, 40},
    {CardId::SpotWeakness, 60, 55, 20, 35, Theme::Strength},
    {CardId::Uppercut, 75, 55, 35, 50},
    {CardId::Whirlwind, 70, 50, 40, 60, Theme::None, Theme::Strength},
    {CardId::Barricade, 15, 30, 80, 35, Theme::None, Theme::Block},
    {CardId::Berserk, 0, 0, 50, 20},
    {CardId::Bludgeon, 75, 40, 40, 45},
    {CardId::Brutality, 25, 25, 50, 10},
    {CardId::Corruption, 40, 55, 90, 30, Theme::Exhaust},
    {CardId::DemonForm, 95, 100, 60, 50, Theme::Strength},
    {CardId::DoubleTap, 35, 30, 30, 30},
    {CardId::Exhume, 15, 20, 30, 25},
    {CardId::Feed, 85, 50, 50, 40},
    {CardId::FiendFire, 85, 70, 40, 45, Theme::Exhaust},
    {CardId::Immolate, 120, 85, 35, 55},
    {CardId::Impervious, 95, 110, 20, 40, Theme::Block},
    {CardId::Juggernaut, 30, 30, 30, 25, Theme::None, Theme::Block},
    {CardId::LimitBreak, 15, 20, 40, 55, Theme::None, Theme::Strength},
    {CardId::Offering, 85, 95, 35, 35},
    {CardId::Reaper, 75, 85, 35, 30, Theme::None, Theme::Strength},
    {CardId::BandageUp, 35, 35, 10, 20},
    {CardId::Blind, 35, 35, 25, 20},
    {CardId::DarkShackles, 50, 60, 15, 25},
    {CardId::DeepBreath, 5, 5, 10, 10},
    {CardId::Discovery, 30, 30, 15, 20},
    {CardId::DramaticEntrance, 45, 15, 20, 20},
    {CardId::Finesse, 35, 35, 5, 15},
    {CardId::FlashOfSteel, 45, 35, 5, 15},
    {CardId::GoodInstincts, 30, 25, 10, 15},
    {CardId::Madness, 5, 5, 10, 20},
    {CardId::MindBlast, 30, 20, 30, 30},
    {CardId::Panacea, 10, 15, 20, 10},
    {CardId::PanicButton, 35, 40, 30, 20},
    {CardId::SwiftStrike, 30, 10, 10, 15, Theme::Strike},
    {CardId::Trip, 35, 35, 25, 15},
    {CardId::Apotheosis, 140, 130, 140, 45},
    {CardId::HandOfGreed, 80, 40, 35, 35},
    {CardId::MasterOfStrategy, 65, 70, 10, 20},
    {CardId::Mayhem, 25, 25, 25, 30},
    {CardId::Panache, 30, 25, 25, 20},
    {CardId::SecretTechnique, 25, 30, 10, 10},
    {CardId::SecretWeapon, 25, 25, 10, 10},
    {CardId::TheBomb, 45, 35, 25, 25},
    {CardId::Violence, 30, 30, 15, 15},
    {CardId::Apparition, 45, 45, 0, 45},
    {CardId::Bite, 10, 0, 0, 20},
    {CardId::Jax, 25, 25, 25, 20, Theme::Strength},
    {CardId::RitualDagger, 60, 40, 30, 30},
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
    {Whetstone, 110}, {TheBoot, 50}, {BloodVial, 130}, {MealTicket, 110}, {PenNib, 170},
    {Akabeko, 140}, {Lantern, 160}, {RegalPillow, 120}, {BagOfPreparation, 170},
    {AncientTeaSet, 110}, {SmilingMask, 60}, {PotionBelt, 70}, {PreservedInsect, 170},
    {Omamori, 50}, {MawBank, 60}, {ArtOfWar, 90}, {ToyOrnithopter, 150}, {CeramicFish, 40},
    {Vajra, 200}, {CentennialPuzzle, 140}, {Strawberry, 120}, {HappyFlower, 160},
    {OddlySmoothStone, 190}, {WarPaint, 110}, {BronzeScales, 180}, {JuzuBracelet, 40},
    {DreamCatcher, 50}, {Nunchaku, 120}, {TinyChest, 60}, {Orichalcum, 200}, {Anchor, 210},
    {BagOfMarbles, 160}, {RedSkull, 160}, {Sundial, 100}, {Kunai, 200}, {Pear, 160},
    {BlueCandle, 20}, {EternalFeather, 220}, {StrikeDummy, 170}, {SingingBowl, 130},
    {Matryoshka, 80}, {InkBottle, 110}, {TheCourier, 70}, {FrozenEgg, 130}, {OrnamentalFan, 180},
    {GremlinHorn, 160}, {HornCleat, 240}, {ToxicEgg, 180}, {LetterOpener, 120}, {QuestionCard, 80},
    {Shuriken, 210}, {MoltenEgg, 170}, {MeatOnTheBone, 300}, {DarkstonePeriapt, 20},
    {MummifiedHand, 160}, {Pantograph, 260}, {WhiteBeastStatue, 170}, {MercuryHourglass, 230},
    {SelfFormingClay, 240}, {PaperPhrog, 200}, {Ginger, 110}, {BirdFacedUrn, 160},
    {UnceasingTop, 60}, {Torii, 280}, {StoneCalendar, 160}, {Shovel, 80}, {WingBoots, 60},
    {ThreadAndNeedle, 300}, {Turnip, 110}, {IceCream, 160}, {Calipers, 100}, {LizardTail, 300},
    {PrayerWheel, 120}, {Girya, 130}, {DeadBranch, 170}, {DuVuDoll, 60}, {Pocketwatch, 260},
    {Mango, 220}, {IncenseBurner, 320}, {GamblingChip, 130}, {PeacePipe, 70}, {CaptainsWheel, 250},
    {FossilizedHelix, 300}, {TungstenRod, 320}, {MagicFlower, 250}, {CharonsAshes, 130},
    {ChampionBelt, 190}, {SlingOfCourage, 130}, {HandDrill, 20}, {Toolbox, 120}, {ChemicalX, 30},
    {LeesWaffle, 220}, {Orrery, 120}, {DollysMirror, 100}, {OrangePellets, 90},
    {PrismaticShard, -1}, {ClockworkSouvenir, 120}, {FrozenEye, 0}, {TheAbacus, 110},
    {MedicalKit, 60}, {Cauldron, 40}, {StrangeSpoon, 20}, {MembershipCard, 140}, {Brimstone, 120},
    {FusionHammer, 380}, {VelvetChoker, 380}, {RunicDome, 100}, {SlaversCollar, 340},
    {SneckoEye, 330}, {PandorasBox, 280}, {CursedKey, 390}, {BustedCrown, 280}, {Ectoplasm, 340},
    {TinyHouse, 170}, {Sozu, 350}, {PhilosophersStone, 350}, {Astrolabe, 260}, {BlackStar, 170},
    {SacredBark, 150}, {EmptyCage, 170}, {RunicPyramid, 280}, {CallingBell, 250},
    {CoffeeDripper, 300}, {BlackBlood, 330}, {MarkOfPain, 330}, {RunicCube, 220},
    {BurningBlood, 400}, {GoldenIdol, 110}, {MarkOfTheBloom, -900}, {MutagenicStrength, 150},
    {NeowsLament, 130}, {NlothsGift, 60}, {NlothsHungryFace, -60}, {GremlinVisage, -60},
    {CultistHeadpiece, 0}, {SpiritPoop, 0}, {Circlet, 0}, {RedCirclet, 0}, {RedMask, 140},
    {WarpedTongs, 130}, {Necronomicon, 280}, {Enchiridion, 220},
};
// clang-format on
}  // namespace relic_priorities

// Cards
inline constexpr int kPerStrengthSource = 12;
inline constexpr int kPerBlockCard = 4;
inline constexpr int kPerExhauster = 10;
inline constexpr int kPerStrike = 3;
inline constexpr int kPerCardOwned = 10;     // in tenths: a big deck is choosier
inline constexpr int kPerAttackPercent = 8;  // in tenths, for each point off an even mix

// The hero
inline constexpr int kLowHp = 120;  // in tenths, for a point of the last third
inline constexpr int kMiddleHp = 55;
inline constexpr int kHighHp = 25;
inline constexpr int kMaxHp = 10;
inline constexpr int kGoldPercent = 60;
inline constexpr int kPotion = 35;
inline constexpr int kRandomRelic = 140;
inline constexpr int kRandomCard = 20;

// Campfires and shops
inline constexpr int kRestBelowPercent = 60;
inline constexpr int kRestBeforeBossBelowPercent = 80;
inline constexpr int kLift = 55;
inline constexpr int kDig = 70;
inline constexpr int kShopCardPercent = 120;
inline constexpr int kShopRemovalPercent = 130;
inline constexpr int kShopPricePercent = 50;

// Rooms on a path, and what each percent of HP now missing adds to them, in tenths
inline constexpr int kEarlyFight = 30;
inline constexpr int kLateFight = -10;
inline constexpr int kFightWhenHurt = -8;
inline constexpr int kEarlyElite = 40;
inline constexpr int kLateElite = -30;
inline constexpr int kEliteWhenHurt = -30;
inline constexpr int kUnknownRoom = 30;
inline constexpr int kCampfire = 80;
inline constexpr int kCampfireWhenHurt = 15;
inline constexpr int kShopRoom = -10;
inline constexpr int kShopPerGoldPercent = 30;
inline constexpr int kLaterRowPercent = 90;

}  // namespace slay::heuristic
