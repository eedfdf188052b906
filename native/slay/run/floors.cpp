// Moving between rooms, floors and acts.

#include "core/bits.h"
#include "slay/run/rules.h"

namespace slay::rules {
namespace {

constexpr int kCardCallsPerAct = 250;
constexpr int kMawBankGold = 12;
constexpr int kSsserpentGold = 50;
constexpr int kTinyChestRooms = 4;
constexpr int kFeatherCards = 5;
constexpr int kFeatherHeal = 3;

// Every act starts at the next multiple of 250 in the card stream, whatever the last one drew.
void skip_card_stream_ahead(Rng& card) {
  if (card.counter > (kLastAct - 1) * kCardCallsPerAct) return;
  while (card.counter % kCardCallsPerAct != 0) card.bits64();
}

int whole_percent(float chance) { return static_cast<int>(chance * 100); }

Room roll_unknown_room(Run& run) {
  Odds& odds = run.odds;
  const int roll = whole_percent(run.rng.event.fraction());
  const int monster_end = whole_percent(odds.monster);
  const int shop_end = monster_end + (run.last_room == Room::Shop ? 0 : whole_percent(odds.shop));
  const int treasure_end = shop_end + whole_percent(odds.treasure);
  Room room = roll < monster_end    ? Room::Monster
              : roll < shop_end     ? Room::Shop
              : roll < treasure_end ? Room::Treasure
                                    : Room::Event;
  if (run.has(RelicId::TinyChest)) {
    std::int16_t& rooms = run.hero.relics.counter(RelicId::TinyChest);
    if (++rooms >= kTinyChestRooms) {
      rooms = 0;
      room = Room::Treasure;
    }
  }
  constexpr Odds kBase;
  odds.monster = kBase.monster + (room == Room::Monster ? 0 : odds.monster);
  odds.shop = kBase.shop + (room == Room::Shop ? 0 : odds.shop);
  odds.treasure = kBase.treasure + (room == Room::Treasure ? 0 : odds.treasure);
  return room == Room::Monster && run.has(RelicId::JuzuBracelet) ? Room::Event : room;
}

Columns on_path(const Run& run) {
  return run.y < 0 ? run.map.rooms_in(0) : run.map.at(run.x, run.y).exits;
}

void enter(Run& run, Room room) {
  run.last_room = run.room;
  begin_floor(run, room);
  if (room == Room::Unknown) {
    if (run.has(RelicId::SsserpentHead)) run.hero.gain_gold(kSsserpentGold);
    run.room = roll_unknown_room(run);
  }
  switch (run.room) {
    case Room::Monster: return begin_fight(run, next_hallway(run));
    case Room::Elite: return begin_fight(run, next_elite(run));
    case Room::Boss: return begin_fight(run, run.boss);
    case Room::Shop: return enter_shop(run);
    case Room::Treasure: return find_chest(run);
    case Room::Event: return meet_random_event(run);
    default:
      if (run.has(RelicId::EternalFeather)) {
        run.hero.heal(run.hero.deck.size() / kFeatherCards * kFeatherHeal);
      }
      run.tea_brewed = run.has(RelicId::AncientTeaSet);
      run.screen = Screen::Rest;
  }
}

}  // namespace

void begin_act(Run& run, int act) {
  run.act = act;
  run.x = run.y = -1;
  run.room = Room::None;  // or the boss chest could be left, and an act begun, a second time
  run.map = make_map(run.setup.seed, act, run.setup.ascension, run.can_take(Key::Emerald));
  roll_encounters(run);
  run.pools.colorless = kColorlessPool;
  for (const EventInfo& event : kEvents) {
    if (event.pool == EventPool::Shrine)
      run.pools.event_met[static_cast<unsigned>(event.key)] = false;
  }
  run.odds = {.rarity_shift = run.odds.rarity_shift};
  run.screen = Screen::Map;
  if (act == 1) return;
  skip_card_stream_ahead(run.rng.card);
  const int missing = run.hero.max_hp - run.hero.hp;
  run.hero.heal(from_ascension(run, 5) ? rounded(static_cast<float>(missing) * 0.75f) : missing);
}

void list_map_choices(const Run& run, Choices& choices) {
  if (run.y == kMapRows - 1) return choices.push(ChoiceKind::Boss);
  const bool flies = run.hero.relics.counter(RelicId::WingBoots) > 0;
  const Columns open = flies ? run.map.rooms_in(run.y + 1) : on_path(run);
  for (const int x : core::Bits(open)) choices.push({ChoiceKind::Map, x});
}

void walk_to(Run& run, int x) {
  if (!has_column(on_path(run), x)) run.hero.relics.spend(RelicId::WingBoots);
  run.x = x;
  ++run.y;
  enter(run, run.map.at(run.x, run.y).room);
}

void walk_to_boss(Run& run) {
  run.x = kMiddleColumn;
  run.y = kMapRows;
  enter(run, Room::Boss);
}

void begin_floor(Run& run, Room room) {
  ++run.floor;
  seed_floor_streams(run);
  run.room = room;
  run.event.id = EventId::None;
  run.rewards = {};
  if (run.hero.relics.counter(RelicId::MawBank) > 0) run.hero.gain_gold(kMawBankGold);
}

void leave_room(Run& run) {
  give_neows_curse(run);
  if (run.room == Room::Boss) return find_boss_chest(run);
  if (run.room == Room::BossChest) return begin_act(run, run.act + 1);
  run.screen = Screen::Map;
}

void end_run(Run& run, RunOutcome outcome) {
  run.outcome = outcome;
  run.screen = Screen::Over;
}

}  // namespace slay::rules
