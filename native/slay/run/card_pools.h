#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "slay/content/cards.h"

// The lists from which cards are drawn between fights. Their order decides every result.
namespace slay::card_pools {

using enum CardId;

// clang-format off
inline constexpr std::array kCommon{
    Anger, Cleave, Warcry, Flex, IronWave, BodySlam, TrueGrit, ShrugItOff, Clash, Thunderclap,
    PommelStrike, TwinStrike, Clothesline, Armaments, Havoc, Headbutt, WildStrike, HeavyBlade,
    PerfectedStrike, SwordBoomerang};
inline constexpr std::array kUncommon{
    SpotWeakness, Inflame, PowerThrough, DualWield, InfernalBlade, RecklessCharge, Hemokinesis,
    Intimidate, BloodForBlood, FlameBarrier, Pummel, BurningPact, Metallicize, Shockwave, Rampage,
    SeverSoul, Whirlwind, Combust, DarkEmbrace, SeeingRed, Disarm, FeelNoPain, Rage, Entrench,
    Sentinel, BattleTrance, SearingBlow, SecondWind, Rupture, Bloodletting, Carnage, Dropkick,
    FireBreathing, GhostlyArmor, Uppercut, Evolve};
inline constexpr std::array kRare{
    Immolate, Offering, Exhume, Reaper, Brutality, Juggernaut, Impervious, Berserk, FiendFire,
    Barricade, Corruption, LimitBreak, Feed, Bludgeon, DemonForm, DoubleTap};
inline constexpr std::array kColorless{
    DarkShackles, SadisticNature, PanicButton, Trip, DramaticEntrance, Impatience, TheBomb, Blind,
    BandageUp, SecretTechnique, DeepBreath, Violence, Panache, SecretWeapon, Apotheosis, Mayhem,
    HandOfGreed, FlashOfSteel, Forethought, Enlightenment, Purity, Panacea, Transmutation,
    Chrysalis, Discovery, Finesse, Magnetism, MasterOfStrategy, GoodInstincts, SwiftStrike,
    JackOfAllTrades, Metamorphosis, MindBlast, ThinkingAhead, Madness};
inline constexpr std::array kCurses{
    Regret, Injury, Shame, Parasite, Normality, Doubt, Writhe, Pain, Decay, Clumsy};
// clang-format on

template <std::size_t Size>
constexpr auto reversed(std::array<CardId, Size> cards) {
  std::reverse(cards.begin(), cards.end());
  return cards;
}

template <std::size_t Size>
constexpr auto sorted_by_id(std::array<CardId, Size> cards) {
  std::sort(cards.begin(), cards.end(), [](CardId a, CardId b) { return info(a).id < info(b).id; });
  return cards;
}

template <std::size_t... Sizes>
constexpr auto joined(const std::array<CardId, Sizes>&... parts) {
  std::array<CardId, (Sizes + ...)> cards{};
  auto end = cards.begin();
  ((end = std::copy(parts.begin(), parts.end(), end)), ...);
  return cards;
}

inline constexpr auto kPandora = joined(reversed(kCommon), reversed(kUncommon), reversed(kRare));
inline constexpr auto kTransform = joined(kCommon, reversed(kUncommon), reversed(kRare));
inline constexpr auto kShop = sorted_by_id(kTransform);
inline constexpr auto kSortedColorless = sorted_by_id(kColorless);

}  // namespace slay::card_pools
