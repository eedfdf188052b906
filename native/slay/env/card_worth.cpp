#include "slay/env/card_worth.h"

#include <algorithm>
#include <array>

#include "slay/content/characters.h"
#include "slay/env/opinions.h"

namespace slay::env {
namespace {

using enum CardId;

constexpr int kLongFightHp = 110;
constexpr float kDrawWorth = 2.5f, kEnergyWorth = 5, kVulnerableWorth = 2.8f, kWeakWorth = 1.5f;
constexpr float kStrengthWorth = 7, kPermanentGain = 12;
constexpr int kMostUsefulTurns = 3;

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

// Every row is written out: GCC 12 loses the members' defaults in a constant array's other rows.
constexpr std::array<Opinion, kCardCount> kOpinions = [] {
  std::array<Opinion, kCardCount> table{};
  for (const CardInfo& card : kCards) {
    const Order unlisted = card.draw[false] > 0 ? Order::Draw : Order::Plain;
    table[static_cast<std::size_t>(card.card)] = {.card = card.card, .order = unlisted};
  }
  for (const Opinion& listed : opinions::kListed)
    table[static_cast<std::size_t>(listed.card)] = listed;
  return table;
}();

const Taste& taste(Character character) { return opinions::kTastes[static_cast<int>(character)]; }

float share_left(int monster_hp) {
  return std::min(1.0f, static_cast<float>(monster_hp) / kLongFightHp);
}

float debuff_worth(const Card& card, const Monster& monster, int threat) {
  if (card.id == SpotWeakness) return threat > 0 ? kStrengthWorth * card.magic() : 0;
  if (card.id == DarkShackles) return static_cast<float>(std::min(threat, card.magic()));
  const Opinion& known = opinion(card);
  if (known.vulnerable + known.weak == 0) return 0;
  if (monster.powers.has(Power::Artifact)) return 1;
  const int weak = monster.powers[Power::Weak];
  const float left = share_left(2 * monster.hp);
  const float later = kVulnerableWorth * turns_gained(known.vulnerable * card.magic(),
                                                      monster.powers[Power::Vulnerable]) +
                      kWeakWorth * turns_gained(known.weak * card.magic(), weak);
  return later * left + (known.weak && weak == 0 ? static_cast<float>(threat) / 4 : 0);
}

float kill_worth(const Card& card) {
  const bool lasts = card.id == Feed || card.id == RitualDagger || card.id == HandOfGreed ||
                     card.id == LessonLearned;
  return lasts ? kPermanentGain : 0;
}

float effect_worth(const Combat& combat, const Forecast& forecast, const Card& card, float left) {
  const Player& player = combat.player;
  const CardInfo& printed = info(card.id);
  const int hp_loss = printed.hp_loss[card.upgraded()];
  if (hp_loss >= player.hp) return -1000;
  float worth = opinion(card).now + opinion(card).lasting * left - static_cast<float>(hp_loss);
  const int drawn = player.powers.has(Power::NoDraw) ? 0 : printed.draw[card.upgraded()];
  const bool can_play_on = player.energy > std::max(card.turn_cost, std::int8_t{0});
  worth += kDrawWorth * static_cast<float>(drawn * (int{can_play_on} | int{card.id == Offering}));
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

int keep_worth(const Card& card) {
  const CardInfo& printed = info(card.id);
  if (printed.type == CardType::Curse) return -2;
  if (printed.type == CardType::Status) return -1;
  if (printed.rarity == CardRarity::Basic) {
    if (card.id == info(*printed.owner).strike) return 1 + card.upgraded();
    if (card.id == info(*printed.owner).defend) return 2 + card.upgraded();
  }
  const bool upgraded = card.upgraded();
  const int hits = printed.hits[upgraded] * (card.is(kHitsAll) ? 2 : 1);
  const float effect = opinion(card).now + opinion(card).lasting / 2;
  return 4 + std::max(static_cast<int>(effect), 0) + printed.damage[upgraded] * hits / 2 +
         printed.block[upgraded] / 2 + 3 * printed.draw[upgraded];
}

}  // namespace slay::env
