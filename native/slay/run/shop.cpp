// The merchant.

#include "slay/run/rules.h"

namespace slay::rules {
namespace {

constexpr int kOwnCards = 5;
constexpr int kMealTicketHeal = 15;
constexpr int kRemovePrice = 75;
constexpr int kRemovePriceRise = 25;
constexpr int kSmilingMaskPrice = 50;
constexpr float kAscensionMarkup = 1.1f;
constexpr float kColorlessMarkup = 1.2f;
constexpr float kCourierDiscount = 0.8f;
constexpr float kMembershipDiscount = 0.5f;

float base_price(CardId card) {
  const CardRarity rarity = info(card).rarity;
  return rarity == CardRarity::Common ? 50.f : rarity == CardRarity::Uncommon ? 75.f : 150.f;
}

float base_price(RelicId relic) {
  constexpr float kByTier[] = {150, 250, 300, 150, 999, 300, 400};
  return kByTier[static_cast<int>(info(relic).tier)];
}

float base_price(PotionId potion) {
  constexpr float kByRarity[] = {50, 75, 100};
  return kByRarity[static_cast<int>(info(potion).rarity)];
}

int scaled(int price, float factor) { return rounded(static_cast<float>(price) * factor); }

float roll_card_price(Run& run, CardId card) {
  const float price = base_price(card) * run.rng.merchant.float_between(0.9f, 1.1f);
  return info(card).color == CardColor::Colorless ? price * kColorlessMarkup : price;
}

template <class Item>
Ware<Item> priced(Run& run, Item item) {
  return {item, rounded(base_price(item) * run.rng.merchant.float_between(0.95f, 1.05f))};
}

Ware<RelicId> random_relic_ware(Run& run) {
  return priced(run, draw_shop_relic(run, tier_of(run.rng.merchant.percent(), 48, 34)));
}

void stock_cards(Run& run) {
  using enum CardType;
  core::FixedList<DeckCard, 7> cards;
  for (CardType type : {Attack, Attack, Skill, Skill, Power}) {
    add_distinct(cards, [&] { return random_card(run, run.rng.card, roll_rarity(run), type); });
  }
  for (CardRarity rarity : {CardRarity::Uncommon, CardRarity::Rare}) {
    cards.push({random_colorless(run.rng.card, rarity)});
  }
  for (DeckCard card : cards) {
    run.shop.cards.push(
        {run.hero.with_eggs(card), static_cast<int>(roll_card_price(run, card.id))});
  }
  run.shop.cards[run.rng.merchant.below(kOwnCards)].price /= 2;
}

void scale_wares(Shop& shop, float factor) {
  const auto scale = [factor](auto& wares) {
    for (auto& ware : wares) {
      if (ware.price != kSoldOut) ware.price = scaled(ware.price, factor);
    }
  };
  scale(shop.cards);
  scale(shop.relics);
  scale(shop.potions);
}

float discounted(const Run& run, float price) {
  if (run.has(RelicId::TheCourier)) price *= kCourierDiscount;
  if (run.has(RelicId::MembershipCard)) price *= kMembershipDiscount;
  return price;
}

void price_removal(Run& run) {
  const int full = kRemovePrice + kRemovePriceRise * run.cards_removed_in_shops;
  const bool mask = run.has(RelicId::SmilingMask);
  const bool member = run.has(RelicId::MembershipCard);
  const bool courier = run.has(RelicId::TheCourier);
  // Each of the three sets the price afresh, so they do not add up.
  run.shop.remove_price = mask ? kSmilingMaskPrice
                               : scaled(full, member    ? kMembershipDiscount
                                              : courier ? kCourierDiscount
                                                        : 1);
}

void pay(Run& run, std::int32_t& price) {
  run.hero.gold -= std::exchange(price, kSoldOut);
  run.hero.relics.spend(RelicId::MawBank);
}

// The Courier's new relics and potions are rounded after each discount, and escape the markup.
template <class Item>
Ware<Item> restocked(const Run& run, Ware<Item> ware) {
  ware.price = scaled(ware.price, kCourierDiscount);
  if (run.has(RelicId::MembershipCard)) ware.price = scaled(ware.price, kMembershipDiscount);
  return ware;
}

void buy_card(Run& run, Ware<DeckCard>& ware) {
  pay(run, ware.price);
  run.hero.add_card(ware.item);
  if (!run.has(RelicId::TheCourier)) return;
  const CardInfo& sold = info(ware.item.id);
  const CardId card = sold.color == CardColor::Colorless
                          ? random_colorless(run.rng.card, roll_colorless_rarity(run.rng.merchant))
                          : random_card(run, run.rng.restock, roll_rarity(run), sold.type);
  ware = {run.hero.with_eggs({card}),
          static_cast<int>(discounted(run, roll_card_price(run, card)))};
}

void buy_relic(Run& run, Ware<RelicId>& ware) {
  Shop& shop = run.shop;
  pay(run, ware.price);
  gain_relic(run, ware.item);
  if (ware.item == RelicId::MembershipCard) {
    scale_wares(shop, kMembershipDiscount);
    if (shop.remove_price != kSoldOut) price_removal(run);
  }
  for (Ware<DeckCard>& card : shop.cards) card.item = run.hero.with_eggs(card.item);
  if (run.has(RelicId::TheCourier)) ware = restocked(run, random_relic_ware(run));
}

void buy_potion(Run& run, Ware<PotionId>& ware) {
  pay(run, ware.price);
  gain_potion(run.hero, ware.item);
  if (run.has(RelicId::TheCourier))
    ware = restocked(run, priced(run, random_potion(run.rng.potion, run.hero.character)));
}

}  // namespace

void enter_shop(Run& run) {
  if (run.has(RelicId::MealTicket)) run.hero.heal(kMealTicketHeal);
  Shop& shop = run.shop = {};
  stock_cards(run);
  shop.relics.push(random_relic_ware(run));
  shop.relics.push(random_relic_ware(run));
  shop.relics.push(priced(run, draw_shop_relic(run, RelicTier::Shop)));
  while (!shop.potions.full())
    shop.potions.push(priced(run, random_potion(run.rng.potion, run.hero.character)));
  if (from_ascension(run, 16)) scale_wares(shop, kAscensionMarkup);
  if (run.has(RelicId::TheCourier)) scale_wares(shop, kCourierDiscount);
  if (run.has(RelicId::MembershipCard)) scale_wares(shop, kMembershipDiscount);
  price_removal(run);
  run.screen = Screen::Shop;
}

void list_shop_choices(const Run& run, Choices& choices) {
  const Hero& hero = run.hero;
  const auto list = [&](ChoiceKind kind, const auto& wares) {
    for (int index = 0; index < wares.size(); ++index) {
      if (wares[index].within(hero.gold)) choices.push({kind, index});
    }
  };
  list(ChoiceKind::BuyCard, run.shop.cards);
  list(ChoiceKind::BuyRelic, run.shop.relics);
  if (hero.free_potion_slot() >= 0 && !hero.has(RelicId::Sozu)) {
    list(ChoiceKind::BuyPotion, run.shop.potions);
  }
  if (run.shop.remove_price != kSoldOut && run.shop.remove_price <= hero.gold &&
      any_card(hero, is_removable)) {
    choices.push(ChoiceKind::BuyRemove);
  }
  choices.push(ChoiceKind::Leave);
}

void buy(Run& run, Choice choice) {
  switch (choice.kind) {
    case ChoiceKind::BuyCard: return buy_card(run, run.shop.cards[choice.index]);
    case ChoiceKind::BuyRelic: return buy_relic(run, run.shop.relics[choice.index]);
    case ChoiceKind::BuyPotion: return buy_potion(run, run.shop.potions[choice.index]);
    default:
      pay(run, run.shop.remove_price);
      ++run.cards_removed_in_shops;
      open_grid(run, GridKind::Remove);
  }
}

}  // namespace slay::rules
