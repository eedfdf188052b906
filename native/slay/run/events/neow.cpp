#include "slay/run/events/script.h"

namespace slay::rules {
namespace {

using enum NeowBonus;

constexpr int kOfferedCards = 3;

NeowBonus roll_between(Rng& rng, NeowBonus first, NeowBonus last) {
  return static_cast<NeowBonus>(rng.between(static_cast<int>(first), static_cast<int>(last)));
}

// A cost is never paired with the bonus that would undo it.
NeowBonus roll_large_bonus(Rng& rng, NeowCost cost) {
  core::FixedList<NeowBonus, 7> bonuses;
  for (NeowBonus bonus : {ChooseRareColorless, RemoveTwo, RareRelic, ChooseRare, LargeGold,
                          TransformTwo, LargeMaxHp}) {
    const bool undoes = (cost == NeowCost::Curse && bonus == RemoveTwo) ||
                        (cost == NeowCost::AllGold && bonus == LargeGold) ||
                        (cost == NeowCost::MaxHp && bonus == LargeMaxHp);
    if (!undoes) bonuses.push(bonus);
  }
  return pick(bonuses, rng);
}

void roll_offers(Run& run) {
  auto& offers = run.event.neow;
  if (run.setup.two_option_neow) {
    offers.push({Lament, NeowCost::None});
    offers.push({SmallMaxHp, NeowCost::None});
    return;
  }
  Rng& rng = run.rng.neow;
  offers.push({roll_between(rng, ChooseCard, ChooseColorless), NeowCost::None});
  offers.push({roll_between(rng, ThreePotions, SmallGold), NeowCost::None});
  const NeowCost cost =
      pick(std::array{NeowCost::MaxHp, NeowCost::AllGold, NeowCost::Curse, NeowCost::Damage}, rng);
  offers.push({roll_large_bonus(rng, cost), cost});
  offers.push({roll_between(rng, BossSwap, BossSwap), NeowCost::None});
}

template <bool Colorless, bool Rare>
void offer_cards(Run& run) {
  CardOffer offer{};
  while (offer.size() < kOfferedCards) {
    const bool uncommon = run.rng.neow.chance(0.33f) || Colorless;
    const CardRarity rarity = Rare       ? CardRarity::Rare
                              : uncommon ? CardRarity::Uncommon
                                         : CardRarity::Common;
    add_distinct(offer, [&] {
      return Colorless ? random_colorless(run.rng.card, rarity)
                       : random_card(run, run.rng.neow, rarity);
    });
  }
  Rewards rewards;
  rewards.cards.push(offer);
  open_rewards(run, rewards);
}

template <RelicTier Tier>
void gain_relic_of(Run& run) {
  gain_relic(run, draw_relic(run, Tier));
}

EventOption gift(const Hero& hero, NeowBonus bonus) {
  const int tenth = share_of_max_hp(hero, 0.1f);
  switch (bonus) {
    case ChooseCard: return {.note = "choose 1 of 3 cards", .then = offer_cards<false, false>};
    case ChooseRare: return {.note = "choose 1 of 3 rare cards", .then = offer_cards<false, true>};
    case ChooseColorless:
      return {.note = "choose 1 of 3 colourless cards", .then = offer_cards<true, false>};
    case ChooseRareColorless:
      return {.note = "choose 1 of 3 rare colourless cards", .then = offer_cards<true, true>};
    case RandomRare:
      return {.note = "gain a random rare card", .then = [](Run& run) {
                run.hero.add_card({random_card(run, run.rng.neow, CardRarity::Rare)});
              }};
    case RemoveCard: return {.perk = Perk::Remove};
    case RemoveTwo: return {.perk = Perk::Remove, .count = 2};
    case UpgradeCard: return {.perk = Perk::Upgrade};
    case TransformCard: return {.perk = Perk::Transform};
    case TransformTwo: return {.perk = Perk::Transform, .count = 2};
    case ThreePotions: return {.perk = Perk::Potions, .count = 3, .then = waste_card_reward};
    case SmallMaxHp: return {.max_hp = tenth};
    case LargeMaxHp: return {.max_hp = 2 * tenth};
    case Lament: return {.relic = RelicId::NeowsLament};
    case SmallGold: return {.gold = 100};
    case LargeGold: return {.gold = 250};
    case CommonRelic:
      return {.note = "gain a random common relic", .then = gain_relic_of<RelicTier::Common>};
    case RareRelic:
      return {.note = "gain a random rare relic", .then = gain_relic_of<RelicTier::Rare>};
    case BossSwap: break;
  }
  return {.lose_relic = info(hero.character).relic,
          .note = "gain a random boss relic",
          .then = gain_relic_of<RelicTier::Boss>};
}

void give_for_curse(Run& run) {
  run.event.curse_owed = true;
  if (const auto give = gift(run.hero, run.event.neow[run.event.chosen].bonus).then) give(run);
}

EventPage neow(const Run& run) {
  EventPage options;
  for (const NeowOffer& offer : run.event.neow) {
    EventOption option = gift(run.hero, offer.bonus);
    option.label = offer.cost == NeowCost::Curse ? "Take a random curse" : "Accept";
    if (offer.cost == NeowCost::Curse) option.then = give_for_curse;
    if (offer.cost == NeowCost::MaxHp) option.max_hp = -share_of_max_hp(run.hero, 0.1f);
    if (offer.cost == NeowCost::AllGold) option.gold = -run.hero.gold;
    if (offer.cost == NeowCost::Damage) option.damage = run.hero.hp / 10 * 3;
    options.push(option);
  }
  return options;
}

constexpr EventScript kScripts[] = {{EventId::Neow, neow, roll_offers}};

}  // namespace

std::span<const EventScript> neow_scripts() { return kScripts; }

void give_neows_curse(Run& run) {
  if (std::exchange(run.event.curse_owed, false)) run.hero.add_card({random_curse(run)});
}

}  // namespace slay::rules
