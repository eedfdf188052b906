#include "slay/live/future.h"

#include "core/bits.h"
#include "slay/live/progress.h"
#include "slay/macro/paths.h"
#include "slay/run/rules.h"

namespace slay::live {
namespace {

constexpr int kLastRow = kMapRows - 1, kChestRow = 8, kHeartRow = 3;
constexpr int kFirstFinalBossFloor = 50;
constexpr int kMapsTried = 64;

Columns exits_from(const Map& map, int x, int y) {
  return y < 0 ? map.rooms_in(0) : y < kMapRows ? map.at(x, y).exits : Columns{};
}

bool leads_to_flame(const Map& map, int x, int y) {
  return (exits_from(map, x, y) & macro::leading_to_burning_elite(map, y + 1)) != 0;
}

// Whether every path reaches the boss, and meets no more elites than the act has.
bool is_walkable(const Run& run) {
  int elite_rows = 0;
  for (int y = 0; y < kMapRows; ++y) {
    bool has_elite = false;
    for (const int x : core::Bits(run.map.rooms_in(y))) {
      const MapNode& node = run.map.at(x, y);
      const int near = y == kLastRow ? 0 : run.map.rooms_in(y + 1) & (0b111 << x >> 1);
      if ((node.exits & ~near) != 0 || (node.exits == 0 && y < kLastRow)) return false;
      has_elite |= node.room == Room::Elite;
    }
    elite_rows += has_elite;
  }
  const int row = std::clamp(run.y, 0, kLastRow);
  return run.map.rooms_in(row) != 0 && elite_rows <= run.pools.elites.kCapacity;
}

// The rooms of a row from which a path reaches the boss with no elite on it.
Columns clear_of_elites(const Map& map, int row) {
  if (row >= kMapRows) return 0;
  const Columns above = clear_of_elites(map, row + 1);
  Columns clear = 0;
  for (const int x : core::Bits(map.rooms_in(row))) {
    const MapNode& node = map.at(x, row);
    if (node.room != Room::Elite && (row == kLastRow || (node.exits & above) != 0))
      clear |= static_cast<Columns>(1 << x);
  }
  return clear;
}

// The first map that has this kind of room in this row, with the burning elite still ahead. A map
// that is made up must force no elite on the hero, or all the advice would prepare for that.
void stand_on_usual_map(Run& run) {
  constexpr int kMostMerit = 7;
  const Room room = run.room == Room::Event ? Room::Unknown : run.room;
  const bool on_map = run.y >= 0 && run.y < kMapRows;
  int best = -1;
  for (std::uint64_t seed = 1; seed <= kMapsTried && best < kMostMerit; ++seed) {
    const Map map = make_map(seed, run.act, run.setup.ascension, run.can_take(Key::Emerald));
    if (!on_map) return void(run.map = map);
    const Columns clear = clear_of_elites(map, run.y + 1);
    for (const int x : core::Bits(map.rooms_in(run.y))) {
      const int merit = 4 * (map.burning.x < 0 || leads_to_flame(map, x, run.y)) +
                        2 * (run.y == kLastRow || (exits_from(map, x, run.y) & clear) != 0) +
                        (room == Room::None || map.at(x, run.y).room == room);
      if (merit > best && !map.burns(x, run.y)) best = merit, run.map = map, run.x = x;
    }
  }
}

void settle_place(Run& run) {
  if (run.act == kLastAct) {
    run.map = make_map(0, kLastAct, 0, false);
    run.y = run.room == Room::Boss ? kHeartRow : std::min(run.y, kHeartRow - 1);
    run.x = run.y < 0 ? -1 : kMiddleColumn;
  } else if (!is_walkable(run)) {
    stand_on_usual_map(run);
  } else if (run.y >= 0 && run.y < kMapRows && run.map.at(run.x, run.y).room == Room::None) {
    run.x = *core::Bits(run.map.rooms_in(run.y)).begin();
  }
}

int usual_final_act(const Run& run) {
  constexpr int kUsual = kLastAct - 1;
  if (run.keys == 0 || run.act < kUsual) return run.keys == 0 ? kUsual : kLastAct;
  const bool at_flame = run.map.burning.x >= 0 && run.map.burns(run.x, run.y);
  const auto ahead = [&](int row) { return run.y < row + (run.screen != Screen::Map); };
  const bool in_reach = (run.has(Key::Ruby) || ahead(kLastRow)) &&
                        (run.has(Key::Sapphire) || ahead(kChestRow)) &&
                        (run.has(Key::Emerald) || leads_to_flame(run.map, run.x, run.y) ||
                         (at_flame && run.screen != Screen::Map));
  return in_reach ? kLastAct : kUsual;
}

void plan_fights(Run& run, std::span<const EncounterId> met) {
  const EncounterId boss = run.boss;
  rules::roll_encounters(run);
  if (info(boss).kind == EncounterKind::Boss && info(boss).act == run.act) run.boss = boss;
  Pools& pools = run.pools;
  if (run.floor > kFirstFinalBossFloor) pools.second_boss = EncounterId::None;
  int hallways = 0;
  for (const EncounterId encounter : met) {
    const Room room = room_of(encounter);
    if (room == Room::Elite) pools.last_elite = encounter;
    if (room == Room::Monster) pools.last_hallways = {encounter, pools.last_hallways[0]};
    hallways += room == Room::Monster;
  }
  // Most paths have a fight on at least every third floor.
  hallways = std::clamp(hallways, (run.y + 3) / 3, std::min(run.y + 1, kMapRows));
  for (; hallways > 0 && !pools.hallways.empty(); --hallways) pools.hallways.pop();
}

}  // namespace

Room room_of(EncounterId encounter) {
  switch (info(encounter).kind) {
    case EncounterKind::Boss: return Room::Boss;
    case EncounterKind::Elite: return Room::Elite;
    case EncounterKind::Event: return Room::Event;
    default: return Room::Monster;
  }
}

void remove_seen_relics(Run& run) {
  const auto is_seen = [&](RelicId relic) {
    return run.has(relic) || run.rewards.relics.contains(relic) ||
           run.boss_relics.contains(relic) ||
           std::ranges::count(run.shop.relics, relic, &Ware<RelicId>::item) > 0;
  };
  for (auto& pool : run.pools.relics) {
    for (int index = pool.size(); index-- > 0;) {
      if (is_seen(pool[index])) pool.take(index);
    }
  }
}

void plan_future(Run& run, int final_act, std::span<const EncounterId> met) {
  const bool past_boss =
      run.room == Room::BossChest || (run.room == Room::Boss && run.screen != Screen::Combat);
  if (past_boss && run.screen == Screen::Map) {
    run.room = Room::None;
    run.y = std::min(run.y, kLastRow);
  } else if (past_boss && (run.act >= kLastAct - 1 || run.act == final_act)) {
    throw Unreadable("the run's last boss is dead, and so nothing is left to decide");
  }
  const Run& fresh = fixed_run(run.hero.character);
  const GoldRange event_gold = run.pools.event_gold;
  run.pools = fresh.pools;
  run.pools.event_gold = event_gold;
  run.pools.event_met[static_cast<unsigned>(run.event.id)] = true;
  run.odds = {};
  run.rng = fresh.rng;
  remove_seen_relics(run);
  settle_place(run);
  plan_fights(run, met);
  run.setup.final_act =
      std::max(final_act == kUsualFinalAct ? usual_final_act(run) : final_act, run.act);
}

void approach(Run& run, EncounterId encounter, int floor) {
  if (run.screen == Screen::Combat) {
    const Combat& combat = run.combat;
    run.hero.max_hp = combat.player.max_hp;
    run.hero.hp = std::max(1, combat.player.hp);
    run.hero.potions = combat.potions;
  }
  const Room room = room_of(encounter);
  const bool stays = info(encounter).act == run.act && run.act < kLastAct && room != Room::Boss &&
                     run.y >= 0 && run.y < kMapRows && !run.map.burns(run.x, run.y);
  run.outcome = RunOutcome::Ongoing;
  run.screen = Screen::Combat;
  run.room = room;
  run.event = {};
  run.rewards = {};
  if (room == Room::Boss) run.boss = encounter;
  if (!stays) {
    run.act = info(encounter).act;
    run.floor = floor;
    run.map = {};
    guess_place(run);
    plan_future(run, run.setup.final_act);
  }
  run.screen = Screen::Map;
}

}  // namespace slay::live
