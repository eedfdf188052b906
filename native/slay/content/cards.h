#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace slay {

// The order is part of the observation's layout.
// clang-format off
enum class CardId : std::uint8_t {
  None,
  // Ironclad
  Strike, Defend, Bash, Anger, Armaments, BodySlam, Clash, Cleave, Clothesline, Flex, Havoc,
  Headbutt, HeavyBlade, IronWave, PerfectedStrike, PommelStrike, ShrugItOff, SwordBoomerang,
  Thunderclap, TrueGrit, TwinStrike, Warcry, WildStrike, BattleTrance, BloodForBlood, Bloodletting,
  BurningPact, Carnage, Combust, DarkEmbrace, Disarm, Dropkick, DualWield, Entrench, Evolve,
  FeelNoPain, FireBreathing, FlameBarrier, GhostlyArmor, Hemokinesis, InfernalBlade, Inflame,
  Intimidate, Metallicize, PowerThrough, Pummel, Rage, Rampage, RecklessCharge, Rupture,
  SearingBlow, SecondWind, SeeingRed, Sentinel, SeverSoul, Shockwave, SpotWeakness, Uppercut,
  Whirlwind, Barricade, Berserk, Bludgeon, Brutality, Corruption, DemonForm, DoubleTap, Exhume,
  Feed, FiendFire, Immolate, Impervious, Juggernaut, LimitBreak, Offering, Reaper,
  // Colourless
  BandageUp, Blind, DarkShackles, DeepBreath, Discovery, DramaticEntrance, Enlightenment, Finesse,
  FlashOfSteel, Forethought, GoodInstincts, Impatience, JackOfAllTrades, Madness, MindBlast,
  Panacea, PanicButton, Purity, SwiftStrike, Trip, Apotheosis, Chrysalis, HandOfGreed, Magnetism,
  MasterOfStrategy, Mayhem, Metamorphosis, Panache, SadisticNature, SecretTechnique, SecretWeapon,
  TheBomb, ThinkingAhead, Transmutation, Violence, Apparition, Bite, Jax, RitualDagger,
  // Statuses
  Burn, Dazed, Slimed, Void, Wound,
  // Curses
  AscendersBane, Clumsy, CurseOfTheBell, Decay, Doubt, Injury, Necronomicurse, Normality, Pain,
  Parasite, Pride, Regret, Shame, Writhe,
};
// clang-format on
inline constexpr int kCardCount = static_cast<int>(CardId::Writhe) + 1;  // None included

enum class CardType : std::uint8_t { Attack, Skill, Power, Status, Curse };
enum class CardRarity : std::uint8_t { Basic, Common, Uncommon, Rare, Special, Curse };
enum class CardColor : std::uint8_t { Red, Colorless, Curse };

inline constexpr int kXCost = -1;
inline constexpr int kUnplayable = -2;

inline constexpr int kTargeted = 1;
inline constexpr int kHitsAll = 2;
inline constexpr int kExhausts = 4;
inline constexpr int kEthereal = 8;
inline constexpr int kInnate = 16;
inline constexpr int kStrike = 32;       // counts for Perfected Strike and Strike Dummy
inline constexpr int kConditional = 64;  // the hand or the draw pile decides if it can be played

// One number of a card, before and after its upgrade: `info.damage[upgraded]`.
class CardValue {
 public:
  constexpr CardValue(int both = 0) : CardValue(both, both) {}
  constexpr CardValue(int base, int upgraded)
      : values_{static_cast<std::int8_t>(base), static_cast<std::int8_t>(upgraded)} {}
  constexpr int operator[](bool upgraded) const { return values_[upgraded]; }

 private:
  std::int8_t values_[2];
};

struct CardNumbers {
  CardValue damage = 0;
  CardValue hits = damage[false] > 0 ? 1 : 0;
  CardValue block = 0;
  CardValue draw = 0;
  CardValue magic = 0;  // the game's word for a card's one other number
  CardValue hp_loss = 0;
};

struct CardInfo : CardNumbers {
  CardId card;
  CardType type;
  CardRarity rarity;
  CardColor color;
  CardValue cost;
  CardValue flags;
  std::string_view id;    // the game's, as in traces and run histories
  std::string_view name;  // as printed on the card

  constexpr bool is(int flag, bool upgraded) const { return (flags[upgraded] & flag) != 0; }
};

}  // namespace slay

#include "slay/content/card_table.h"

namespace slay {

constexpr const CardInfo& info(CardId card) { return kCards[static_cast<std::size_t>(card)]; }

// Whether a campfire, Armaments and the like can upgrade a card that has so many upgrades.
constexpr bool can_upgrade(CardId card, int upgrades) {
  const CardType type = info(card).type;
  if (type == CardType::Status || type == CardType::Curse) return false;
  return upgrades == 0 || card == CardId::SearingBlow;
}

}  // namespace slay
