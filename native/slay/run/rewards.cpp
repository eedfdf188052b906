// The screen of rewards.

#include "slay/run/rules.h"

namespace slay::rules {
namespace {

constexpr int kBowlMaxHp = 2;

void take_relic(Run& run, int index) {
  Rewards& rewards = run.rewards;
  if (rewards.key == Key::Sapphire && index == rewards.relics.size() - 1) rewards.key = Key::None;
  gain_relic(run, rewards.relics.take(index));
}

void take_key(Run& run) {
  const Key key = std::exchange(run.rewards.key, Key::None);
  run.keys |= static_cast<std::uint8_t>(key);
  if (key == Key::Sapphire && !run.rewards.relics.empty()) run.rewards.relics.pop();
}

}  // namespace

void open_rewards(Run& run, const Rewards& rewards) {
  run.rewards = rewards;
  run.screen = Screen::Rewards;
}

void offer_potions(Run& run, int count) {
  Rewards rewards;
  while (rewards.potions.size() < count)
    rewards.potions.push(any_potion(run.rng.potion, run.hero.character));
  open_rewards(run, rewards);
}

void list_reward_choices(const Run& run, Choices& choices) {
  const Rewards& rewards = run.rewards;
  const auto list = [&](ChoiceKind kind, int count) {
    for (int index = 0; index < count; ++index) choices.push({kind, index});
  };
  list(ChoiceKind::Gold, rewards.gold.size());
  for (int offer = 0; offer < rewards.cards.size(); ++offer) {
    for (int card = 0; card < rewards.cards[offer].size(); ++card) {
      choices.push({ChoiceKind::Card, offer, card});
    }
    if (run.has(RelicId::SingingBowl)) choices.push({ChoiceKind::Bowl, offer});
  }
  list(ChoiceKind::Relic, rewards.relics.size());
  list(ChoiceKind::Key, rewards.key != Key::None);
  // With Sozu a potion can always be taken, and vanishes.
  if (run.hero.free_potion_slot() >= 0 || run.has(RelicId::Sozu))
    list(ChoiceKind::TakePotion, rewards.potions.size());
  choices.push(ChoiceKind::Leave);
}

void take_reward(Run& run, Choice choice) {
  Rewards& rewards = run.rewards;
  switch (choice.kind) {
    case ChoiceKind::Gold: return run.hero.gain_gold(rewards.gold.take(choice.index));
    case ChoiceKind::Card:
      return run.hero.add_card(rewards.cards.take(choice.index)[choice.second]);
    case ChoiceKind::Bowl:
      rewards.cards.take(choice.index);
      return run.hero.gain_max_hp(kBowlMaxHp);
    case ChoiceKind::Relic: return take_relic(run, choice.index);
    case ChoiceKind::TakePotion: return gain_potion(run.hero, rewards.potions.take(choice.index));
    default: return take_key(run);
  }
}

void close_screen(Run& run) {
  if (run.room == Room::Shop) {
    run.screen = Screen::Shop;
  } else {
    leave_room(run);
  }
}

}  // namespace slay::rules
