#include <bit>

#include "core/bits.h"
#include "slay/run/heuristic/worth.h"

namespace slay::heuristic {
namespace {

constexpr int kMustVisit = 100000;

int room_worth(const Run& run, Room room) {
  const Priorities& likes = priorities(run);
  const int missing = 100 - hp_percent(run);
  const bool early = run.act == 1;
  switch (room) {
    case Room::Monster:
      return (early ? likes.early_fight : likes.late_fight) + missing * likes.fight_when_hurt / 10;
    case Room::Elite:
      return (early ? likes.early_elite : likes.late_elite) + missing * likes.elite_when_hurt / 10;
    case Room::Rest: return likes.campfire + missing * likes.campfire_when_hurt / 10;
    case Room::Shop:
      return likes.shop_room + std::min(run.hero.gold, 500) * likes.shop_per_gold_percent / 100;
    case Room::Unknown: return likes.unknown_room;
    default: return 0;
  }
}

using Row = std::array<int, kMapColumns>;

// The first of the best. There is at least one column.
int best_in(const Row& row, Columns columns) {
  int best = std::countr_zero(columns);
  for (const int x : core::Bits(columns)) best = row[x] > row[best] ? x : best;
  return best;
}

}  // namespace

int best_column(const Run& run, Columns open) {
  const Priorities& likes = priorities(run);
  std::array<int, static_cast<int>(Room::Boss) + 1> by_room{};
  for (unsigned room = 0; room < by_room.size(); ++room) {
    by_room[room] = room_worth(run, static_cast<Room>(room));
  }
  // Act 1's burning elite is the weakest, but the hero is too; Act 3's is the last chance.
  const bool needs_emerald = wants(run, Key::Emerald) && (run.act > 1 || hp_percent(run) >= 70);
  Row above{};
  for (int y = kMapRows - 1; y > run.y; --y) {
    Row row{};
    for (const int x : core::Bits(run.map.rooms_in(y))) {
      const MapNode& node = run.map.at(x, y);
      int worth = by_room[static_cast<unsigned>(node.room)];
      if (needs_emerald && run.map.burns(x, y)) worth += kMustVisit;
      if (node.exits != 0) {
        worth += above[static_cast<unsigned>(best_in(above, node.exits))] *
                 likes.later_row_percent / 100;
      }
      row[static_cast<unsigned>(x)] = worth;
    }
    above = row;
  }
  return best_in(above, open);
}

}  // namespace slay::heuristic
