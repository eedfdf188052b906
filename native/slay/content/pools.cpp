#include "slay/content/pools.h"

#include <algorithm>
#include <ranges>

namespace slay {
namespace {

constexpr std::array kRarities{CardRarity::Common, CardRarity::Uncommon, CardRarity::Rare};
constexpr std::size_t kPoolCount = static_cast<std::size_t>(Pool::Colorless) + 1;
constexpr std::size_t kTierCount = static_cast<std::size_t>(RelicTier::Boss) + 1;

// Unlike core::FixedList it has no unset items, so it can be a constant.
template <class Id, std::size_t Capacity>
struct List {
  std::array<Id, Capacity> ids{};
  std::size_t size = 0;

  constexpr void push(Id id) { ids[size++] = id; }
  constexpr std::span<const Id> view() const { return {ids.data(), size}; }
};

using CharacterCards = List<CardId, 72>;
using AnyColorCards = List<CardId, 160>;

// A table of make(Key), for the first Count values of Key.
template <class Key, std::size_t Count, class Make>
constexpr auto for_each_key(Make make) {
  std::array<decltype(make(Key{})), Count> table{};
  for (std::size_t key = 0; key < Count; ++key) table[key] = make(static_cast<Key>(key));
  return table;
}

template <class Table, class Key>
constexpr const auto& at(const Table& table, Key key) {
  return table[static_cast<std::size_t>(key)];
}

constexpr bool heals(CardId card) { return info(card).is(kHealing, false); }

constexpr auto kAnyCard = for_each_key<Character, kCharacterCount>([](Character character) {
  CharacterCards cards;
  for (const CardRarity rarity : kRarities) {
    for (const CardId card : std::views::reverse(card_pool(character, rarity))) cards.push(card);
  }
  return cards;
});

constexpr CharacterCards make_fight_pool(Character character, Pool pool) {
  CharacterCards cards;
  if (pool == Pool::Colorless) {
    for (const CardId card : std::views::reverse(kColorlessPool)) {
      if (!heals(card)) cards.push(card);
    }
    return cards;
  }
  const CardType type = pool == Pool::Attacks  ? CardType::Attack
                        : pool == Pool::Skills ? CardType::Skill
                                               : CardType::Power;
  for (const CardId card : at(kAnyCard, character).view()) {
    if (!heals(card) && (pool == Pool::Any || info(card).type == type)) cards.push(card);
  }
  return cards;
}

constexpr auto kFightPools = for_each_key<Character, kCharacterCount>([](Character character) {
  return for_each_key<Pool, kPoolCount>(
      [character](Pool pool) { return make_fight_pool(character, pool); });
});

template <class Fits>
AnyColorCards sorted_by_id(CardRarity rarity, Fits fits) {
  AnyColorCards cards;
  for (const CardInfo& card : kCards) {
    if (card.rarity == rarity && fits(card)) cards.push(card.card);
  }
  std::ranges::sort(std::span(cards.ids).first(cards.size), {},
                    [](CardId card) { return info(card).id; });
  return cards;
}

// The lists are sorted on first use, since that takes more steps than some compilers allow.
template <class Fits>
std::span<const CardId> any_color(CardRarity rarity, Fits fits) {
  static const std::array lists{sorted_by_id(kRarities[0], fits), sorted_by_id(kRarities[1], fits),
                                sorted_by_id(kRarities[2], fits)};
  return at(lists, std::ranges::find(kRarities, rarity) - kRarities.begin()).view();
}

constexpr auto kRelicPools = for_each_key<Character, kCharacterCount>([](Character character) {
  return for_each_key<RelicTier, kTierCount>([character](RelicTier tier) {
    List<RelicId, 33> relics;
    for (const RelicInfo& relic : kRelics) {
      if (relic.tier == tier && relic.owner.value_or(character) == character)
        relics.push(relic.key);
    }
    return relics;
  });
});

constexpr auto kPotionPools = for_each_key<Character, kCharacterCount>([](Character character) {
  List<PotionId, 33> potions;
  for (const PotionInfo& potion : kPotions) {
    if (potion.owner == character) potions.push(potion.key);
  }
  for (const PotionInfo& potion : kPotions) {
    if (!potion.owner && potion.key != PotionId::None) potions.push(potion.key);
  }
  return potions;
});

PotionRarity roll_potion_rarity(Rng& rng) {
  const int roll = rng.percent();
  return roll < 65 ? PotionRarity::Common : roll < 90 ? PotionRarity::Uncommon : PotionRarity::Rare;
}

}  // namespace

std::span<const CardId> any_card_pool(Character character) {
  return at(kAnyCard, character).view();
}

std::span<const CardId> any_color_pool(CardRarity rarity) {
  return any_color(rarity, [](const CardInfo& card) { return card.type != CardType::Status; });
}

std::span<const CardId> any_color_attacks(CardRarity rarity) {
  return any_color(rarity, [](const CardInfo& card) {
    return card.type == CardType::Attack && !heals(card.card);
  });
}

std::span<const CardId> fight_pool(Character character, Pool pool) {
  return at(at(kFightPools, character), pool).view();
}

std::span<const RelicId> relic_pool(Character character, RelicTier tier) {
  return at(at(kRelicPools, character), tier).view();
}

std::span<const PotionId> potion_pool(Character character) {
  return at(kPotionPools, character).view();
}

PotionId any_potion(Rng& rng, Character character) {
  return any_of_pool(potion_pool(character), rng);
}

PotionId random_potion(Rng& rng, Character character) {
  const PotionRarity rarity = roll_potion_rarity(rng);
  while (true) {
    const PotionId potion = any_potion(rng, character);
    if (info(potion).rarity == rarity) return potion;
  }
}

PotionId brewed_potion(Rng& rng, Character character) {
  const PotionRarity rarity = roll_potion_rarity(rng);
  any_potion(rng, character);
  while (true) {
    const PotionId potion = any_potion(rng, character);
    if (info(potion).rarity == rarity && potion != PotionId::FruitJuice) return potion;
  }
}

}  // namespace slay
