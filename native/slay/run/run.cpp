#include "slay/run/run.h"

#include "slay/run/rules.h"

namespace slay {
namespace {

using namespace rules;

constexpr int kStartingGold = 99;

void list_leaving_with(ChoiceKind kind, int count, Choices& choices) {
  for (int index = 0; index < count; ++index) choices.push({kind, index});
  choices.push(ChoiceKind::Leave);
}

}  // namespace

Hero starting_hero(Character character, int ascension) {
  const CharacterInfo& start = info(character);
  Hero hero;
  hero.character = character;
  hero.max_hp = start.max_hp - (ascension >= 14 ? start.a14_hp_loss : 0);
  hero.hp = ascension >= 6 ? share_of_max_hp(hero, 0.9f, Rounding::Nearest) : hero.max_hp;
  hero.gold = kStartingGold;
  hero.potion_slots = ascension >= 11 ? 2 : 3;
  hero.relics.add(start.relic);
  if (ascension >= 10) hero.add_card({CardId::AscendersBane});
  for (const CardId card : start.deck) hero.add_card({card});
  return hero;
}

void Run::start(const RunSetup& run_setup) {
  const RunSetup kept = run_setup;  // it may be our own
  *this = Run{};
  setup = kept;
  seed_run_streams(*this);
  hero = starting_hero(setup.character, setup.ascension);
  shuffle_relic_pools(*this);
  begin_act(*this, 1);
  room = Room::Event;
  begin_event(*this, EventId::Neow);
}

Choices Run::choices() const {
  Choices choices;
  switch (screen) {
    case Screen::Map: list_map_choices(*this, choices); break;
    case Screen::Event: list_event_choices(*this, choices); break;
    case Screen::Rewards: list_reward_choices(*this, choices); break;
    case Screen::Shop: list_shop_choices(*this, choices); break;
    case Screen::Rest: list_campfire_choices(*this, choices); break;
    case Screen::Chest: list_leaving_with(ChoiceKind::Open, 1, choices); break;
    case Screen::BossRelic:
      list_leaving_with(ChoiceKind::Relic, boss_relics.size(), choices);
      break;
    case Screen::Grid:
      for (int index = 0; index < grid.size(); ++index) choices.push({ChoiceKind::Pick, index});
      break;
    case Screen::Combat:
    case Screen::Over: return choices;
  }
  list_potion_choices(*this, choices);
  return choices;
}

void Run::choose(Choice choice) {
  if (choice.kind == ChoiceKind::DrinkPotion) return drink_potion(*this, choice.index);
  if (choice.kind == ChoiceKind::DiscardPotion) {
    hero.potion(choice.index) = PotionId::None;
    return;
  }
  if (choice.kind == ChoiceKind::Leave) {
    return screen == Screen::Rewards ? close_screen(*this) : leave_room(*this);
  }
  switch (screen) {
    case Screen::Map:
      return choice.kind == ChoiceKind::Boss ? walk_to_boss(*this) : walk_to(*this, choice.index);
    case Screen::Event:
      return choice.kind == ChoiceKind::Match ? match_cards(*this, choice.index, choice.second)
                                              : choose_event_option(*this, choice.index);
    case Screen::Rewards: return take_reward(*this, choice);
    case Screen::Grid: return pick_from_grid(*this, choice.index);
    case Screen::Shop: return buy(*this, choice);
    case Screen::Rest: return use_campfire(*this, choice.kind);
    case Screen::Chest: return open_chest(*this);
    case Screen::BossRelic: return take_boss_relic(*this, choice.index);
    case Screen::Combat:
    case Screen::Over: return;
  }
}

}  // namespace slay
