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

using CardList = core::FixedList<CardId, 80>;

constexpr std::array kRarities{CardRarity::Common, CardRarity::Uncommon, CardRarity::Rare};

constexpr std::size_t rank(CardRarity rarity) {
  return static_cast<std::size_t>(rarity) - static_cast<std::size_t>(CardRarity::Common);
}

CardList sorted_by_id(std::span<const CardId> pool) {
  CardList cards;
  for (const CardId card : pool) cards.push(card);
  std::ranges::sort(cards, {}, [](CardId card) { return info(card).id; });
  return cards;
}

// The orders in which the game draws, other than that of rewards.
struct DerivedPools {
  struct Own {
    CardList transform;
    CardList shop[kRarities.size()][static_cast<int>(CardType::Power) + 1];
  };

  DerivedPools() {
    for (const CharacterInfo& character : kCharacters) {
      Own& lists = own[static_cast<int>(character.key)];
      for (const CardRarity rarity : kRarities) {
        const auto pool = card_pool(character.key, rarity);
        for (const CardId card : sorted_by_id(pool)) {
          lists.shop[rank(rarity)][static_cast<int>(info(card).type)].push(card);
        }
        for (const CardId card : pool) lists.transform.push(card);
        if (rarity != CardRarity::Common) {
          std::reverse(lists.transform.end() - pool.size(), lists.transform.end());
        }
      }
    }
    for (const CardId card : sorted_by_id(kColorlessPool)) {
      colorless_of[rank(info(card).rarity)].push(card);
    }
    for (const CardId card : kColorlessPool) colorless_transform.insert(0, card);
  }

  Own own[kCharacterCount];
  CardList colorless_transform;
  CardList colorless_of[kRarities.size()];
};

const DerivedPools& derived() {
  static const DerivedPools kPools;
  return kPools;
}

const DerivedPools::Own& own_pools(const Run& run) {
  return derived().own[static_cast<int>(run.hero.character)];
}

// Another character's card becomes one of the hero's own.
std::span<const CardId> transform_pool(const Run& run, CardColor color) {
  if (color == CardColor::Curse) return kCursePool;
  const CardList& pool =
      color == CardColor::Colorless ? derived().colorless_transform : own_pools(run).transform;
  return {pool.begin(), pool.end()};
}

CardId reward_card(Run& run, CardRarity rarity) {
  if (!run.has(RelicId::PrismaticShard)) return random_card(run, run.rng.card, rarity);
  run.rng.card.bits64();  // the game shuffles the list, and then sorts it again
  return pick(any_color_pool(rarity), run.rng.card);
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

CardId random_card(const Run& run, Rng& rng, CardRarity rarity) {
  return pick(card_pool(run.hero.character, rarity), rng);
}

CardId random_card(const Run& run, Rng& rng, CardRarity rarity, CardType type) {
  // The live bot sees a mod's card as a status, and may imagine it restocked.
  if (type >= CardType::Status) type = CardType::Skill;
  // There is no common power.
  if (type == CardType::Power && rarity == CardRarity::Common) rarity = CardRarity::Uncommon;
  return pick(own_pools(run).shop[rank(rarity)][static_cast<int>(type)], rng);
}

CardId random_colorless(Rng& rng, CardRarity rarity) {
  return pick(derived().colorless_of[rank(rarity)], rng);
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

CardId random_curse(Run& run) { return pick(kCursePool, run.rng.card); }

CardId transformed(const Run& run, CardId card, Rng& rng) {
  const auto pool = transform_pool(run, info(card).color);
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
    add_distinct(offer, [&] { return reward_card(run, rarity); });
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
