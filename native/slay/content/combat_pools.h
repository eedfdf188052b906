#pragma once

#include <algorithm>
#include <array>

#include "slay/content/cards.h"

// The cards that can be made during a fight, in the game's order, which decides every roll.
// Cards that heal are left out.
namespace slay::combat_pools {

using enum CardId;

// clang-format off
inline constexpr std::array kRed = {
    SwordBoomerang, PerfectedStrike, HeavyBlade, WildStrike, Headbutt, Havoc, Armaments,
    Clothesline, TwinStrike, PommelStrike, Thunderclap, Clash, ShrugItOff, TrueGrit, BodySlam,
    IronWave, Flex, Warcry, Cleave, Anger, Evolve, Uppercut, GhostlyArmor, FireBreathing, Dropkick,
    Carnage, Bloodletting, Rupture, SecondWind, SearingBlow, BattleTrance, Sentinel, Entrench, Rage,
    FeelNoPain, Disarm, SeeingRed, DarkEmbrace, Combust, Whirlwind, SeverSoul, Rampage, Shockwave,
    Metallicize, BurningPact, Pummel, FlameBarrier, BloodForBlood, Intimidate, Hemokinesis,
    RecklessCharge, InfernalBlade, DualWield, PowerThrough, Inflame, SpotWeakness, DoubleTap,
    DemonForm, Bludgeon, LimitBreak, Corruption, Barricade, FiendFire, Berserk, Impervious,
    Juggernaut, Brutality, Exhume, Offering, Immolate,
};

inline constexpr std::array kColorless = {
    Madness, ThinkingAhead, MindBlast, Metamorphosis, JackOfAllTrades, SwiftStrike, GoodInstincts,
    MasterOfStrategy, Magnetism, Finesse, Discovery, Chrysalis, Transmutation, Panacea, Purity,
    Enlightenment, Forethought, FlashOfSteel, HandOfGreed, Mayhem, Apotheosis, SecretWeapon,
    Panache, Violence, DeepBreath, SecretTechnique, Blind, TheBomb, Impatience, DramaticEntrance,
    Trip, PanicButton, SadisticNature, DarkShackles,
};
// clang-format on

template <CardType type>
inline constexpr auto kRedOfType = [] {
  constexpr auto fits = [](CardId card) { return info(card).type == type; };
  std::array<CardId, static_cast<std::size_t>(std::ranges::count_if(kRed, fits))> cards{};
  std::ranges::copy_if(kRed, cards.begin(), fits);
  return cards;
}();

}  // namespace slay::combat_pools
