// Which cards rewards, shops, events and transforms give.

#include "slay/run/rules.h"

namespace slay::rules {
namespace {

struct RarityOdds {
  int rare;
  int uncommon;
};
constexpr RarityOdds kShopOdds{9, 37};
constexpr RarityOdds kPlainOdds{3, 37};
constexpr RarityOdds kEliteOdds{10, 40};
constexpr int kLowestRarityShift = -40;
constexpr int kGiftFactor = 3;

template <class Pool, class Test>
CardId pick_where(const Pool& pool, Rng& rng, Test test) {
  core::FixedList<CardId, kCardCount> fitting;
  for (CardId card : pool) {
    if (test(info(card))) fitting.push(card);
  }
  return pick(fitting, rng);
}

std::span<const CardId> transform_pool(CardColor color) {
  if (color == CardColor::Curse) return card_pools::kCurses;
  if (color == CardColor::Colorless) return card_pools::kSortedColorless;
  return card_pools::kTransform;
}

int reward_size(const Run& run) {
  return 3 + run.has(RelicId::QuestionCard) - 2 * run.has(RelicId::BustedCrown);
}

void shift_rarity(Odds& odds, CardRarity offered) {
  if (offered == CardRarity::Rare) odds.rarity_shift = Odds{}.rarity_shift;
  if (offered == CardRarity::Common && odds.rarity_shift > kLowestRarityShift) --odds.rarity_shift;
}

float upgrade_chance(const Run& run) {
  const float chance = 0.25f * static_cast<float>(std::min(run.act - 1, 2));
  return from_ascension(run, 12) ? chance / 2 : chance;
}

RarityOdds rarity_odds(const Run& run) {
  if (run.room == Room::Shop) return kShopOdds;
  RarityOdds odds = run.room == Room::Elite ? kEliteOdds : kPlainOdds;
  if (run.has(RelicId::NlothsGift) && run.room != Room::Rest) odds.rare *= kGiftFactor;
  return odds;
}

}  // namespace

CardRarity roll_rarity(Run& run) {
  const int roll = run.rng.card.percent() + run.odds.rarity_shift;
  const RarityOdds odds = rarity_odds(run);
  if (run.room == Room::Boss || roll < odds.rare) return CardRarity::Rare;
  return roll < odds.rare + odds.uncommon ? CardRarity::Uncommon : CardRarity::Common;
}

CardId random_card(Rng& rng, CardRarity rarity) {
  if (rarity == CardRarity::Common) return pick(card_pools::kCommon, rng);
  if (rarity == CardRarity::Uncommon) return pick(card_pools::kUncommon, rng);
  return pick(card_pools::kRare, rng);
}

CardId random_card(Rng& rng, CardRarity rarity, CardType type) {
  // There is no common power.
  if (type == CardType::Power && rarity == CardRarity::Common) rarity = CardRarity::Uncommon;
  return pick_where(card_pools::kShop, rng, [&](const CardInfo& card) {
    return card.rarity == rarity && card.type == type;
  });
}

CardId random_colorless(Rng& rng, CardRarity rarity) {
  return pick_where(card_pools::kSortedColorless, rng,
                    [&](const CardInfo& card) { return card.rarity == rarity; });
}

CardRarity roll_colorless_rarity(Rng& rng) {
  return rng.chance(0.3f) ? CardRarity::Rare : CardRarity::Uncommon;
}

CardId shuffled_colorless(Run& run) {
  auto& pool = run.pools.colorless;
  run.rng.shuffle.shuffle(pool);
  return *std::find_if(pool.begin(), pool.end(),
                       [](CardId card) { return info(card).rarity == CardRarity::Uncommon; });
}

CardId random_curse(Run& run) { return pick(card_pools::kCurses, run.rng.card); }

CardId transformed(Run&, CardId card, Rng& rng) {
  const auto pool = transform_pool(info(card).color);
  const auto old = std::find(pool.begin(), pool.end(), card);
  if (old == pool.end()) return pick(pool, rng);
  const auto drawn = pool.begin() + rng.below(static_cast<int>(pool.size()) - 1);
  return drawn[drawn >= old];
}

CardOffer roll_card_reward(Run& run) {
  CardOffer offer{};
  while (offer.size() < reward_size(run)) {
    const CardRarity rarity = roll_rarity(run);
    shift_rarity(run.odds, rarity);
    add_distinct(offer, [&] { return random_card(run.rng.card, rarity); });
  }
  for (DeckCard& card : offer) {
    if (info(card.id).rarity != CardRarity::Rare && run.rng.card.chance(upgrade_chance(run))) {
      upgrade(card);
    }
    card = run.hero.with_eggs(card);
  }
  return offer;
}

CardOffer roll_colorless_reward(Run& run) {
  CardOffer offer{};
  while (offer.size() < reward_size(run)) {
    const CardRarity rarity = roll_colorless_rarity(run.rng.card);
    shift_rarity(run.odds, rarity);
    add_distinct(offer, [&] { return random_colorless(run.rng.card, rarity); });
  }
  for (DeckCard& card : offer) card = run.hero.with_eggs(card);
  return offer;
}

}  // namespace slay::rules
