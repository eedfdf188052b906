#include "slay/live/written.h"

#include <cstdlib>

#include "slay/live/future.h"
#include "slay/live/progress.h"
#include "slay/run/events.h"
#include "slay/run/rules.h"

namespace slay::live {
namespace {

// We Meet Again has the most ways to ask: a potion, a sum of gold and a card.
constexpr int kEventsRolled = 100'000;

bool asks_for(const Run& run, const EventOption& option, const std::string& thing) {
  const Hero& hero = run.hero;
  return (option.lose_card >= 0 && info(hero.deck[option.lose_card].id).id == thing) ||
         (option.lose_potion >= 0 && info(hero.potion(option.lose_potion)).id == thing) ||
         info(option.lose_relic).id == thing || std::to_string(-option.gold) == thing ||
         option.note.find(thing) != option.note.npos;
}

// What an event asks for is rolled, so it is begun again until it asks for what was written.
void read_event(const Json& screen, Run& run) {
  constexpr int kLastSearch = 2, kLastStage = 9;
  const EventId event = event_with_id(screen["event_id"].text());
  if (event == EventId::None) throw Unreadable("the engine lacks this event");
  if (event == EventId::Nloth && run.hero.relics.size() < 2)
    throw Unreadable("N'loth meets only a hero who has 2 relics or more");
  rules::begin_event(run, event);
  for (int tries = 0; screen["wants"].size() > 0; ++tries) {
    const EventPage page = event_page(run);
    const auto is_asked = [&](const Json& thing) {
      return std::ranges::any_of(
          page, [&](const EventOption& option) { return asks_for(run, option, thing.text()); });
    };
    if (std::ranges::all_of(screen["wants"], is_asked)) break;
    if (tries == kEventsRolled || page.empty())
      throw Unreadable(std::string(info(event).name) + " cannot ask this hero for all of `wants`");
    rules::begin_event(run, event);
  }
  run.event.stage =
      screen["stage"].within(0, event == EventId::DeadAdventurer ? kLastSearch : kLastStage);
  if (screen["blessings"].size() > 0) run.event.neow.clear();
  for (const Json& listed : screen["blessings"]) {
    run.event.neow.push(
        {static_cast<NeowBonus>(listed.at(0).within(0, static_cast<int>(NeowBonus::BossSwap))),
         static_cast<NeowCost>(listed.at(1).within(0, static_cast<int>(NeowCost::Damage)))});
  }
}

void read_shop(const Json& screen, Run& run, Notes& notes) {
  const auto stock = [&](std::string_view shelf, auto& wares, auto read_item) {
    for (const Json& ware : screen[shelf])
      wares.push({read_item(ware, notes), ware["price"].within(0, kLargest)});
  };
  stock("cards", run.shop.cards, read_card);
  stock("relics", run.shop.relics, read_relic);
  stock("potions", run.shop.potions, read_potion);
  run.shop.remove_price = screen["purge_cost"].within(kSoldOut, kLargest);
  run.screen = Screen::Shop;
}

void read_screen(const Json& state, Run& run, Notes& notes) {
  const std::string& type = state["screen_type"].text();
  const Json& screen = state["screen_state"];
  run.screen = Screen::Map;
  if (type == "NONE") return read_written_fight(state["combat_state"], state, run, notes);
  if (type == "EVENT") return read_event(screen, run);
  if (type == "SHOP_SCREEN") return read_shop(screen, run, notes);
  if (type == "REST") {
    run.screen = Screen::Rest;
    run.tea_brewed = run.has(RelicId::AncientTeaSet);
  } else if (type == "GRID") {
    const int kind = screen["kind"].within(0, static_cast<int>(GridKind::Duplicate));
    rules::open_grid(run, static_cast<GridKind>(kind));
  } else if (type == "BOSS_REWARD") {
    for (const Json& relic : screen["relics"]) run.boss_relics.push(read_relic(relic, notes));
    run.screen = Screen::BossRelic;
  } else if (type == "CARD_REWARD") {
    CardOffer cards{};
    for (const Json& card : screen["cards"]) cards.push(read_card(card, notes));
    run.rewards.cards.push(cards);
    run.screen = Screen::Rewards;
  }
}

}  // namespace

void read_written(const Json& state, Run& run, Notes& notes) {
  const int final_act = state["final_act"].within(kUsualFinalAct, kLastAct);
  read_progress(state, final_act, {}, run, notes);
  if (!state["screen_state"]["current_node"].present()) guess_place(run);
  read_screen(state, run, notes);
  const bool fighting = run.screen == Screen::Combat;
  plan_future(run, final_act, {&run.encounter, fighting});
}

}  // namespace slay::live
