// The heuristic player takes the legal choice that is worth most. Leaving is worth nothing.

#include <limits>

#include "slay/run/heuristic.h"
#include "slay/run/heuristic/worth.h"
#include "slay/run/rules.h"

namespace slay {
namespace heuristic {
namespace {

constexpr int kNever = std::numeric_limits<int>::min();
constexpr int kAtOnce = 10000;
constexpr int kLastRow = kMapRows - 1;

bool is_about_potions(Choice choice) { return choice.kind >= ChoiceKind::DrinkPotion; }

int drink_worth(const Run& run, PotionId potion) {
  const Hero& hero = run.hero;
  const auto empty =
      std::count(hero.potions.begin(), hero.potions.begin() + hero.potion_slots, PotionId::None);
  const bool now = potion == PotionId::FruitJuice ||
                   (potion == PotionId::BloodPotion && hp_percent(run) < 50) ||
                   (potion == PotionId::EntropicBrew && empty > 0 && !hero.has(RelicId::Sozu));
  return now ? 2 * kAtOnce : kNever;
}

// Room is made only for a better potion that is waiting to be taken.
int discard_worth(const Run& run, PotionId potion) {
  if (run.screen != Screen::Rewards || run.hero.free_potion_slot() >= 0) return kNever;
  int best = 0;
  for (PotionId offered : run.rewards.potions) best = std::max(best, potion_worth(run, offered));
  return best > potion_worth(run, potion) && !run.has(RelicId::Sozu)
             ? best - potion_worth(run, potion)
             : kNever;
}

int reward_worth(const Run& run, const DeckJudge& deck, Choice choice) {
  const Priorities& likes = priorities(run);
  const Rewards& rewards = run.rewards;
  switch (choice.kind) {
    case ChoiceKind::Card: return deck.gain(rewards.cards[choice.index][choice.second]);
    case ChoiceKind::Bowl: return 2 * likes.max_hp;
    case ChoiceKind::TakePotion: return potion_worth(run, rewards.potions[choice.index]);
    case ChoiceKind::Relic: {
      // Before the cards, which an egg would upgrade.
      const int worth = relic_worth(run, rewards.relics[choice.index]);
      return worth < 0 ? kNever : kAtOnce / 2 + worth;
    }
    default:
      if (!wants(run, rewards.key)) return kNever;
      if (rewards.key == Key::Emerald || run.act == 3 || rewards.relics.empty()) return kAtOnce;
      return relic_worth(run, rewards.relics.back()) < likes.random_relic ? kAtOnce : kNever;
  }
}

int grid_worth(const Run& run, const DeckJudge& deck, DeckCard card) {
  switch (run.grid.kind) {
    case GridKind::Upgrade: return deck.upgrade(card);
    case GridKind::Obtain:
    case GridKind::Duplicate: return deck.gain(card);
    case GridKind::Bottle: return deck.keep(card);
    default: return -deck.keep(card);
  }
}

int purchase_worth(const Run& run, const DeckJudge& deck, Choice choice) {
  const Priorities& likes = priorities(run);
  const auto net = [&](int worth, int price) {
    // In the last act gold has no later use.
    const int percent =
        run.act == run.setup.final_act ? likes.shop_price_percent / 2 : likes.shop_price_percent;
    return worth - price * percent / 100;
  };
  const Shop& shop = run.shop;
  const int at = choice.index;
  switch (choice.kind) {
    case ChoiceKind::BuyCard:
      return net(deck.gain(shop.cards[at].item) * likes.shop_card_percent / 100,
                 shop.cards[at].price);
    case ChoiceKind::BuyRelic:
      return net(relic_worth(run, shop.relics[at].item), shop.relics[at].price);
    case ChoiceKind::BuyPotion:
      return net(potion_worth(run, shop.potions[at].item), shop.potions[at].price);
    default: return net(deck.best_removal() * likes.shop_removal_percent / 100, shop.remove_price);
  }
}

int campfire_worth(const Run& run, const DeckJudge& deck, ChoiceKind kind) {
  const Priorities& likes = priorities(run);
  const bool before_boss = run.y == kLastRow || run.act == kLastAct;
  switch (kind) {
    case ChoiceKind::Rest: {
      const int below =
          before_boss ? likes.rest_before_boss_below_percent : likes.rest_below_percent;
      return hp_percent(run) < below && !run.has(RelicId::MarkOfTheBloom) ? kAtOnce / 2 : 1;
    }
    case ChoiceKind::Smith: return 1 + deck.best_upgrade();
    case ChoiceKind::Toke: return deck.best_removal();
    case ChoiceKind::Lift: return likes.lift;
    case ChoiceKind::Dig: return likes.dig;
    default:
      if (!wants(run, Key::Ruby)) return 0;
      return run.act < 3 ? 2 : before_boss ? kAtOnce : kAtOnce / 4;
  }
}

// A known pair that is worth having, or else two cards not yet seen.
int match_worth(const Run& run, const DeckJudge& deck, Choice choice) {
  const MatchBoard& board = run.event.board;
  const int unseen = !board.is_seen(choice.index) + !board.is_seen(choice.second);
  if (unseen > 0) return unseen;
  const DeckCard card = board.cards[choice.index];
  return card.id == board.cards[choice.second].id ? deck.gain(card) : 0;
}

int worth(const Run& run, const DeckJudge& deck, const EventPage& page, Choice choice) {
  switch (choice.kind) {
    case ChoiceKind::Leave: return 0;
    case ChoiceKind::Open: return 1;
    case ChoiceKind::DrinkPotion: return drink_worth(run, run.hero.potion(choice.index));
    case ChoiceKind::DiscardPotion: return discard_worth(run, run.hero.potion(choice.index));
    case ChoiceKind::Event: return option_worth(run, deck, page[choice.index], choice.index);
    case ChoiceKind::Match: return match_worth(run, deck, choice);
    case ChoiceKind::Pick: return grid_worth(run, deck, run.grid.card(run.hero, choice.index));
    default: break;
  }
  switch (run.screen) {
    case Screen::Rewards: return reward_worth(run, deck, choice);
    case Screen::Shop: return purchase_worth(run, deck, choice);
    case Screen::Rest: return campfire_worth(run, deck, choice.kind);
    default: return relic_worth(run, run.boss_relics[choice.index]);
  }
}

Choice map_choice(const Run& run, const Choices& choices) {
  Columns open = 0;
  for (Choice choice : choices) {
    if (!is_about_potions(choice)) open |= static_cast<Columns>(1 << choice.index);
    if (choice.kind == ChoiceKind::DrinkPotion &&
        drink_worth(run, run.hero.potion(choice.index)) > 0) {
      return choice;
    }
  }
  const bool forced = (open & (open - 1)) == 0;
  return forced ? choices[0] : Choice(ChoiceKind::Map, best_column(run, open));
}

}  // namespace
}  // namespace heuristic

Choice heuristic_choice(const Run& run) {
  using namespace heuristic;
  if (run.screen == Screen::Rewards && !run.rewards.gold.empty()) return ChoiceKind::Gold;
  const Choices choices = run.choices();
  if (run.screen == Screen::Map) return map_choice(run, choices);
  if (choices[0].kind == ChoiceKind::Leave && run.rewards.potions.empty() &&
      std::ranges::count(choices, ChoiceKind::DrinkPotion, &Choice::kind) == 0) {
    return choices[0];  // nothing is left to weigh
  }
  const DeckJudge deck(run);
  const EventPage page = event_page(run);
  Choice best = choices[0];
  int most = kNever;
  for (Choice choice : choices) {
    const int value = worth(run, deck, page, choice);
    if (value > most || (value == most && choice.kind == ChoiceKind::Leave)) {
      most = value;
      best = choice;
    }
  }
  return best;
}

}  // namespace slay
