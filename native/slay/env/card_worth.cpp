#include "slay/env/card_worth.h"

#include <algorithm>
#include <array>

#include "core/bits.h"

namespace slay::env {
namespace {

using enum CardId;

enum class Order : std::uint8_t { Prepare, Draw, Debuff, Plain, AfterBlock, Last };

struct Opinion {
  CardId card = None;
  float now = 0;      // worth in this turn
  float lasting = 0;  // worth over a long fight; less when it is nearly won
  Order order = Order::Plain;
  std::uint8_t vulnerable = 0, weak = 0;  // 1 if it gives its magic number of these
};

// clang-format off
constexpr Opinion kListed[] = {
    {Bash, 0, 0, Order::Debuff, 1, 0},      {Clothesline, 0, 0, Order::Debuff, 0, 1},
    {Thunderclap, 0, 0, Order::Debuff, 1, 0}, {Uppercut, 0, 0, Order::Debuff, 1, 1},
    {Shockwave, 0, 0, Order::Debuff, 1, 1}, {Intimidate, 0, 0, Order::Debuff, 0, 1},
    {Blind, 0, 0, Order::Debuff, 0, 1},     {Trip, 0, 0, Order::Debuff, 1, 0},
    {Armaments, 2, 1, Order::Prepare},      {BodySlam, 0, 0, Order::AfterBlock},
    {Flex, 2, 0, Order::Prepare},           {Havoc, 3},
    {Headbutt, 1, 0, Order::AfterBlock},    {Warcry, 1, 0, Order::Draw},
    {WildStrike, 0, -2},                    {RecklessCharge, 0, -1},
    {PowerThrough, 0, -3},                  {Immolate, 0, -2},
    {Combust, 0, 12, Order::Prepare},       {DarkEmbrace, 0, 10, Order::Prepare},
    {Disarm, 0, 20, Order::Debuff},         {DualWield, 2},
    {Entrench, 0, 0, Order::AfterBlock},    {Evolve, 0, 6, Order::Prepare},
    {FeelNoPain, 0, 12, Order::Prepare},    {FireBreathing, 0, 6, Order::Prepare},
    {FlameBarrier, 2},                      {InfernalBlade, 6, 0, Order::Draw},
    {Inflame, 2, 20, Order::Prepare},       {Metallicize, 2, 16, Order::Prepare},
    {Rage, 3, 0, Order::Prepare},           {Rampage, 0, 3},
    {Rupture, 0, 2, Order::Prepare},        {SecondWind, 0, 0, Order::Last},
    {SeverSoul, 0, 0, Order::Last},         {FiendFire, 0, -6, Order::Last},
    {TrueGrit, 0, 0, Order::Last},          {SpotWeakness, 0, 0, Order::Prepare},
    {Barricade, 0, 22, Order::Prepare},     {Berserk, -2, 10, Order::Prepare},
    {Brutality, -2, 8, Order::Prepare},     {Corruption, 0, 30, Order::Prepare},
    {DemonForm, 0, 50, Order::Prepare},     {DoubleTap, 7, 0, Order::Debuff},
    {Exhume, 3},                            {Juggernaut, 0, 18, Order::Prepare},
    {LimitBreak, 0, 0, Order::Debuff},      {Reaper, 5, 0, Order::AfterBlock},
    {BandageUp, 4},                         {DarkShackles, 0, 0, Order::Debuff},
    {Discovery, 6, 0, Order::Draw},         {Enlightenment, 1, 0, Order::Prepare},
    {JackOfAllTrades, 3, 0, Order::Draw},   {Madness, 4, 4, Order::Prepare},
    {Panacea, 2},                           {PanicButton, -10},
    {Purity, 1, 0, Order::Last},            {Apotheosis, 4, 36, Order::Prepare},
    {Chrysalis, 0, 12},                     {Magnetism, 0, 12},
    {Mayhem, 0, 20},                        {Metamorphosis, 0, 14},
    {Panache, 1, 5, Order::Prepare},        {SadisticNature, 1, 3, Order::Prepare},
    {SecretTechnique, 3, 0, Order::Draw},   {SecretWeapon, 3, 0, Order::Draw},
    {TheBomb, 0, 24},                       {Violence, 5, 0, Order::Draw},
    {Bite, 2},                              {Jax, 0, 16, Order::Prepare},
    {Slimed, 0.1f, 1, Order::Last},         {Pride, 1, 2, Order::Last},
    {Offering, 0, 0, Order::Prepare},       {SeeingRed, 0, 0, Order::Prepare},
    {Bloodletting, 0, 0, Order::Prepare},
};
// clang-format on

// Every row is written out: GCC 12 loses the members' defaults in a constant array's other rows.
constexpr auto kOpinions = [] {
  std::array<Opinion, kCardCount> table{};
  for (const CardInfo& card : kCards) {
    const Order unlisted = card.draw[false] > 0 ? Order::Draw : Order::Plain;
    table[static_cast<std::size_t>(card.card)] = {.card = card.card, .order = unlisted};
  }
  for (const Opinion& opinion : kListed) table[static_cast<std::size_t>(opinion.card)] = opinion;
  return table;
}();

constexpr int kLongFightHp = 110;
constexpr float kDrawWorth = 2.5f, kEnergyWorth = 5, kVulnerableWorth = 2.8f, kWeakWorth = 1.5f;
constexpr float kStrengthWorth = 7, kPermanentGain = 12;
constexpr int kMostUsefulTurns = 3;

const Opinion& opinion(const Card& card) { return kOpinions[static_cast<std::size_t>(card.id)]; }

// The turns of a debuff that are likely to count, on top of those that a monster already has.
float turns_gained(int given, int held) {
  return static_cast<float>(std::clamp(kMostUsefulTurns - held, 0, given));
}

// Energy is worth only as much as the hand could spend.
float energy_worth(const Combat& combat, const Forecast& forecast, int gained) {
  int wanted = -forecast.energy;
  for (int index = 0; index < combat.hand.size(); ++index) wanted += forecast.cards[index].energy;
  return kEnergyWorth * static_cast<float>(std::clamp(wanted, 0, gained));
}

}  // namespace

float debuff_worth(const Card& card, const Monster& monster, int threat) {
  if (card.id == SpotWeakness) return threat > 0 ? kStrengthWorth * card.magic() : 0;
  if (card.id == DarkShackles) return static_cast<float>(std::min(threat, card.magic()));
  const Opinion& known = opinion(card);
  if (known.vulnerable + known.weak == 0) return 0;
  if (monster.powers.has(Power::Artifact)) return 1;
  const int weak = monster.powers[Power::Weak];
  const float left = std::min(1.0f, static_cast<float>(2 * monster.hp) / kLongFightHp);
  const float later = kVulnerableWorth * turns_gained(known.vulnerable * card.magic(),
                                                      monster.powers[Power::Vulnerable]) +
                      kWeakWorth * turns_gained(known.weak * card.magic(), weak);
  return later * left + (known.weak && weak == 0 ? static_cast<float>(threat) / 4 : 0);
}

float kill_worth(const Card& card) {
  return card.id == Feed || card.id == RitualDagger || card.id == HandOfGreed ? kPermanentGain : 0;
}

float effect_worth(const Combat& combat, const Forecast& forecast, const Card& card,
                   int monster_hp) {
  const Player& player = combat.player;
  const CardInfo& printed = info(card.id);
  const int hp_loss = printed.hp_loss[card.upgraded()];
  if (hp_loss >= player.hp) return -1000;
  const float left = std::min(1.0f, static_cast<float>(monster_hp) / kLongFightHp);
  float worth = opinion(card).now + opinion(card).lasting * left - static_cast<float>(hp_loss);
  if (player.energy > std::max(card.turn_cost, std::int8_t{0}) || card.id == Offering) {
    const int drawn = player.powers.has(Power::NoDraw) ? 0 : printed.draw[card.upgraded()];
    worth += kDrawWorth * static_cast<float>(drawn);
  }
  switch (card.id) {
    case Offering: return worth + kEnergyWorth * static_cast<float>(card.magic()) * left;
    case SeeingRed:
    case Bloodletting: return worth + energy_worth(combat, forecast, card.magic());
    case LimitBreak:
      return kStrengthWorth * left * static_cast<float>(player.powers[Power::Strength]);
    case Apparition:
      return player.powers.has(Power::Intangible) ? 0 : 1 + static_cast<float>(forecast.unblocked);
    case Flex:
    case Rage:
    case DoubleTap: return forecast.attacks != 0 ? worth : 0;
    default: return worth;
  }
}

int play_order(const Card& card) { return static_cast<int>(opinion(card).order); }

int keep_worth(const Card& card) {
  const CardInfo& printed = info(card.id);
  if (printed.type == CardType::Curse) return -2;
  if (printed.type == CardType::Status) return -1;
  if (card.id == Strike || card.id == Defend) return 1 + (card.id == Defend) + card.upgraded();
  const bool upgraded = card.upgraded();
  const int hits = printed.hits[upgraded] * (card.is(kHitsAll) ? 2 : 1);
  const float effect = opinion(card).now + opinion(card).lasting / 2;
  return 4 + std::max(static_cast<int>(effect), 0) + printed.damage[upgraded] * hits / 2 +
         printed.block[upgraded] / 2 + 3 * printed.draw[upgraded];
}

}  // namespace slay::env
