// Which event a `?` room holds, and carrying out the terms of an option.

#include "slay/run/events/script.h"

namespace slay {
namespace rules {
namespace {

constexpr float kShrineChance = 0.25f;

const EventScript& script_of(EventId event) {
  static const auto kScripts = [] {
    std::array<const EventScript*, kEventCount> scripts{};
    for (auto table : {neow_scripts(), act1_scripts(), act2_scripts(), act3_scripts(),
                       shrine_scripts(), once_per_run_scripts()}) {
      for (const EventScript& script : table)
        scripts[static_cast<unsigned>(script.event)] = &script;
    }
    return scripts;
  }();
  return *kScripts[static_cast<unsigned>(event)];
}

using Candidates = core::FixedList<EventId, kEventCount>;

void add_candidates(const Run& run, std::span<const EventScript> pool, Candidates& candidates) {
  for (const EventScript& script : pool) {
    if (run.pools.event_met[static_cast<unsigned>(script.event)]) continue;
    if (script.can_occur == nullptr || script.can_occur(run)) candidates.push(script.event);
  }
}

Candidates shrines(const Run& run) {
  Candidates candidates;
  add_candidates(run, shrine_scripts(), candidates);
  // After Act 1 the game lists the wheel second, not last.
  if (run.act > 1 && candidates.contains(EventId::WheelOfChange)) {
    const EventId wheel = candidates.pop();
    candidates.insert(candidates.contains(EventId::MatchAndKeep) ? 1 : 0, wheel);
  }
  add_candidates(run, once_per_run_scripts(), candidates);
  return candidates;
}

Candidates act_events(const Run& run) {
  Candidates candidates;
  add_candidates(run,
                 run.act == 1   ? act1_scripts()
                 : run.act == 2 ? act2_scripts()
                                : act3_scripts(),
                 candidates);
  return candidates;
}

void grant(Run& run, const EventOption& option) {
  const int count = option.count;
  switch (option.perk) {
    case Perk::None:
      for (int copy = 0; option.card != CardId::None && copy < count; ++copy) {
        run.hero.add_card({option.card});
      }
      return;
    case Perk::RandomRelic: return gain_random_relic(run, option.card);
    case Perk::Remove: return open_grid(run, GridKind::Remove, count);
    case Perk::Upgrade: return open_grid(run, GridKind::Upgrade, count);
    case Perk::Transform: return open_grid(run, GridKind::Transform, count);
    case Perk::Duplicate: return open_grid(run, GridKind::Duplicate, count);
    case Perk::Potions: return offer_potions(run, count);
    case Perk::UpgradeRandom:
      return upgrade_random(run, cards_where(run.hero, is_upgradable), count);
  }
}

void carry_out(Run& run, const EventOption& option) {
  Hero& hero = run.hero;
  if (option.max_hp > 0) hero.gain_max_hp(option.max_hp);
  if (option.max_hp < 0) hero.lose_max_hp(-option.max_hp);
  if (option.paid_first) hero.gain_gold(option.gold);
  if (option.damage > 0) lose_hp(run, option.damage);
  if (run.outcome == RunOutcome::Lost) return;
  hero.heal(option.heal);
  if (option.gold > 0 && !option.paid_first) hero.gain_gold(option.gold);
  if (option.gold < 0) hero.gold = std::max(0, hero.gold + option.gold);
  lose_relic(run, option.lose_relic);
  if (option.lose_card >= 0) run.hero.remove_card(option.lose_card);
  if (option.lose_potion >= 0) hero.potion(option.lose_potion) = PotionId::None;
  if (option.relic != RelicId::None) gain_relic(run, option.relic);
  grant(run, option);
  if (option.then != nullptr) option.then(run);
}

}  // namespace

void meet_random_event(Run& run) {
  Rng rng = event_choice_stream(run);
  const bool wants_shrine = rng.chance(kShrineChance);
  Candidates candidates = wants_shrine ? shrines(run) : act_events(run);
  if (candidates.empty()) candidates = wants_shrine ? act_events(run) : shrines(run);
  if (candidates.empty()) return leave_room(run);
  begin_event(run, pick(candidates, rng));
}

void begin_event(Run& run, EventId event) {
  run.pools.event_met[static_cast<unsigned>(event)] = true;
  run.event = {};
  run.event.id = event;
  run.screen = Screen::Event;
  if (const auto begin = script_of(event).begin) begin(run);
}

void list_event_choices(const Run& run, Choices& choices) {
  const EventPage options = event_page(run);
  for (int index = 0; index < options.size(); ++index) {
    if (options[index].enabled) choices.push({ChoiceKind::Event, index});
  }
  const MatchBoard& board = run.event.board;
  for (int first = 0; first < board.cards.size(); ++first) {
    for (int second = first + 1; second < board.cards.size(); ++second) {
      if (board.is_taken(first) || board.is_taken(second)) continue;
      choices.push({ChoiceKind::Match, first, second});
    }
  }
}

void choose_event_option(Run& run, int index) {
  const EventOption option = event_page(run)[index];
  run.event.chosen = index;
  carry_out(run, option);
  if (option.stays) {
    ++run.event.stage;
  } else if (run.screen == Screen::Event) {
    leave_room(run);
  }
}

// The curse is past Omamori before the relic comes, but enters the deck after it.
void gain_random_relic(Run& run, CardId curse) {
  const RelicId relic = draw_gift_relic(run, roll_relic_tier(run));
  if (relic != RelicId::Omamori) gain_relic(run, relic);
  if (curse != CardId::None) run.hero.add_card({curse});
  if (relic == RelicId::Omamori) gain_relic(run, relic);
}

void fight_for(Run& run, EncounterId encounter, GoldRange gold, RelicId relic) {
  run.pools.event_gold = gold;
  add_gold_reward(run, gold.roll(run.rng.misc));
  if (relic != RelicId::None) run.rewards.relics.push(run.has(relic) ? RelicId::Circlet : relic);
  begin_fight(run, encounter);
}

}  // namespace rules

EventPage event_page(const Run& run) {
  const auto page = run.screen == Screen::Event ? rules::script_of(run.event.id).page : nullptr;
  return page != nullptr ? page(run) : EventPage{};
}

}  // namespace slay
