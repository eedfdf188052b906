#include "slay/macro/menu.h"

#include <algorithm>
#include <optional>

#include "slay/macro/paths.h"

namespace slay::macro {
namespace {

constexpr int kLastActWithKeys = kLastAct - 1;
constexpr int kEnterPortal = 0;

bool offers(const Choices& choices, ChoiceKind kind) {
  return std::ranges::any_of(choices, [&](Choice choice) { return choice.kind == kind; });
}

// A relic or a drink may change the slots, so a potion waits for those.
bool potion_is_free(const Run& run, const Choices& choices) {
  const Rewards& rewards = run.rewards;
  if (rewards.potions.empty() || !rewards.relics.empty()) return false;
  return run.has(RelicId::Sozu) ||
         (rewards.potions.size() == 1 && !offers(choices, ChoiceKind::DrinkPotion));
}

// What is taken without asking: a gift that has no cost, or the last chance of a key.
std::optional<ChoiceKind> obvious_kind(const Run& run, const Choices& choices) {
  const auto last_chance = [&](Key key) { return needs(run, key) && run.act == kLastActWithKeys; };
  const Rewards& rewards = run.rewards;
  if (run.screen == Screen::Rewards) {
    if (!rewards.gold.empty()) return ChoiceKind::Gold;
    if (rewards.key == Key::Emerald && needs(run, Key::Emerald)) return ChoiceKind::Key;
    if (rewards.key == Key::Sapphire && last_chance(Key::Sapphire)) return ChoiceKind::Key;
    if (potion_is_free(run, choices)) return ChoiceKind::TakePotion;
  }
  if (run.screen == Screen::Chest && (!run.has(RelicId::CursedKey) || last_chance(Key::Sapphire))) {
    return ChoiceKind::Open;
  }
  if (run.screen == Screen::Rest && run.y == kMapRows - 1 && last_chance(Key::Ruby)) {
    return ChoiceKind::Recall;
  }
  return std::nullopt;
}

bool potion_is_waiting(const Run& run) {
  if (run.hero.free_potion_slot() >= 0 || run.has(RelicId::Sozu)) return false;
  if (run.screen == Screen::Rewards) return !run.rewards.potions.empty();
  const auto affordable = [&](const Ware<PotionId>& ware) { return ware.within(run.hero.gold); };
  return run.screen == Screen::Shop && std::ranges::any_of(run.shop.potions, affordable);
}

// In Act 3, the next row's rooms that still lead to the emerald key. All of them, if none does.
Columns columns_worth_taking(const Run& run, const Choices& choices) {
  constexpr Columns kAll = (1 << kMapColumns) - 1;
  if (run.screen != Screen::Map || run.act != kLastActWithKeys || !needs(run, Key::Emerald)) {
    return kAll;
  }
  const Columns leading = leading_to_burning_elite(run.map, run.y + 1);
  const auto leads = [&](Choice choice) {
    return choice.kind == ChoiceKind::Map && has_column(leading, choice.index);
  };
  return std::ranges::any_of(choices, leads) ? leading : kAll;
}

bool has_a_point(const Run& run, const Choices& choices, Choice choice) {
  const auto is_other_campfire_use = [](Choice other) {
    return other.kind != ChoiceKind::Recall && other.kind < ChoiceKind::DrinkPotion;
  };
  switch (choice.kind) {
    case ChoiceKind::DiscardPotion: return potion_is_waiting(run);
    case ChoiceKind::Event:
      return run.event.id != EventId::SecretPortal || choice.index != kEnterPortal ||
             !(needs(run, Key::Ruby) || needs(run, Key::Emerald) || needs(run, Key::Sapphire));
    case ChoiceKind::Key: return needs(run, run.rewards.key);
    case ChoiceKind::Recall:
      return needs(run, Key::Ruby) || std::ranges::none_of(choices, is_other_campfire_use);
    default: return true;
  }
}

bool alike(const Run& run, Choice one, Choice other) {
  if (one.kind != other.kind) return false;
  switch (one.kind) {
    case ChoiceKind::Pick: {
      const DeckCard first = run.grid.card(run.hero, one.index);
      const DeckCard second = run.grid.card(run.hero, other.index);
      return first.id == second.id && first.upgrades == second.upgrades &&
             first.misc == second.misc;
    }
    case ChoiceKind::Match:
      return seen_pair(run.event.board, one) == seen_pair(run.event.board, other);
    case ChoiceKind::DrinkPotion:
    case ChoiceKind::DiscardPotion:
      return run.hero.potion(one.index) == run.hero.potion(other.index);
    default: return false;
  }
}

}  // namespace

SeenPair seen_pair(const MatchBoard& board, Choice choice) {
  const bool first = board.is_seen(choice.index), second = board.is_seen(choice.second);
  SeenPair pair{.card = {}, .face_down = !first + !second};
  if (first != second || (first && board.cards[choice.index].id == board.cards[choice.second].id)) {
    pair.card = board.cards[first ? choice.index : choice.second];
  }
  return pair;
}

Menu menu(const Run& run) {
  const Choices choices = run.choices();
  Menu kept;
  if (const auto kind = obvious_kind(run, choices); kind && offers(choices, *kind)) {
    kept.push(*std::ranges::find(choices, *kind, &Choice::kind));
    return kept;
  }
  const Columns columns = columns_worth_taking(run, choices);
  for (const Choice choice : choices) {
    if (choice.kind == ChoiceKind::Map && !has_column(columns, choice.index)) continue;
    if (!has_a_point(run, choices, choice)) continue;
    if (std::ranges::any_of(kept, [&](Choice held) { return alike(run, held, choice); })) continue;
    if (kept.full()) throw core::Overflow("a screen offers over 64 different choices");
    kept.push(choice);
  }
  return kept;
}

}  // namespace slay::macro
