// Which relic comes next.

#include "slay/run/rules.h"

namespace slay::rules {
namespace {

using enum RelicId;

constexpr int kLastUsefulFloor = 48;

bool adds_rest_option(RelicId relic) {
  return relic == Girya || relic == PeacePipe || relic == Shovel;
}

bool has_non_basic(const Hero& hero, CardType type) {
  return any_card(hero, [&](DeckCard card) {
    return info(card.id).type == type && info(card.id).rarity != CardRarity::Basic;
  });
}

bool can_appear(const Run& run, RelicId relic) {
  if (const RelicId starter = replaced_by(relic); starter != None) return run.has(starter);
  if (adds_rest_option(relic)) {
    return run.floor < kLastUsefulFloor &&
           run.has(Girya) + run.has(PeacePipe) + run.has(Shovel) < 2;
  }
  switch (relic) {
    case BottledFlame: return has_non_basic(run.hero, CardType::Attack);
    case BottledLightning: return has_non_basic(run.hero, CardType::Skill);
    case BottledTornado: return has_non_basic(run.hero, CardType::Power);
    case Ectoplasm: return run.act == 1;
    case TinyChest: return run.floor <= 35;
    case Matryoshka:
    case WingBoots: return run.floor <= 40;
    case PreservedInsect: return run.floor <= 52;
    case MawBank:
    case OldCoin:
    case SmilingMask:
    case TheCourier: return run.floor <= kLastUsefulFloor && run.room != Room::Shop;
    case AncientTeaSet:
    case CeramicFish:
    case DarkstonePeriapt:
    case DreamCatcher:
    case FrozenEgg:
    case JuzuBracelet:
    case MealTicket:
    case MeatOnTheBone:
    case MoltenEgg:
    case Omamori:
    case PotionBelt:
    case PrayerWheel:
    case QuestionCard:
    case RegalPillow:
    case SingingBowl:
    case ToxicEgg: return run.floor <= kLastUsefulFloor;
    default: return true;
  }
}

RelicId draw(Run& run, RelicTier tier, bool from_front) {
  auto& pool = run.pools.relics[static_cast<unsigned>(tier)];
  while (!pool.empty()) {
    const RelicId relic = from_front || tier == RelicTier::Boss ? pool.take(0) : pool.pop();
    if (can_appear(run, relic)) return relic;
    from_front = false;
  }
  switch (tier) {
    case RelicTier::Boss: return RedCirclet;
    case RelicTier::Rare: return Circlet;
    case RelicTier::Uncommon: return draw(run, RelicTier::Rare, true);
    default: return draw(run, RelicTier::Uncommon, true);
  }
}

template <class Test>
RelicId draw_unless(Run& run, RelicTier tier, Test refused) {
  while (true) {
    const RelicId relic = draw_relic(run, tier);
    if (!refused(relic)) return relic;
  }
}

}  // namespace

void shuffle_relic_pools(Run& run) {
  int tier = 0;
  for (auto& pool : run.pools.relics) {
    for (RelicId relic : relic_pool(run.hero.character, static_cast<RelicTier>(tier++))) {
      pool.push(relic);
    }
    run.rng.relic.shuffle(pool);
  }
}

RelicId replaced_by(RelicId relic) {
  switch (relic) {
    case BlackBlood: return BurningBlood;
    case RingOfTheSerpent: return RingOfTheSnake;
    case FrozenCore: return CrackedCore;
    case HolyWater: return PureWater;
    default: return None;
  }
}

RelicTier tier_of(int roll, int common, int uncommon) {
  if (roll < common) return RelicTier::Common;
  return roll < common + uncommon ? RelicTier::Uncommon : RelicTier::Rare;
}

RelicTier roll_relic_tier(Run& run) {
  if (run.act == kLastAct && run.room != Room::Elite)
    return tier_of(run.rng.relic.percent(), 0, 100);
  return tier_of(run.rng.relic.percent(), 50, 33);
}

RelicId draw_relic(Run& run, RelicTier tier) { return draw(run, tier, true); }
RelicId draw_shop_relic(Run& run, RelicTier tier) { return draw(run, tier, false); }

RelicId draw_gift_relic(Run& run, RelicTier tier) {
  return draw_unless(run, tier, [](RelicId relic) {
    return relic == BottledFlame || relic == BottledLightning || relic == BottledTornado ||
           relic == Whetstone;
  });
}

RelicId draw_black_star_relic(Run& run, RelicTier tier) {
  return draw_unless(run, tier, adds_rest_option);
}

}  // namespace slay::rules
