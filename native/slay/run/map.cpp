#include "slay/run/map.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "core/bits.h"
#include "core/fixed_list.h"
#include "slay/rng.h"

namespace slay {
namespace {

constexpr int kPaths = 6;
constexpr int kLastColumn = kMapColumns - 1;
constexpr int kLastRow = kMapRows - 1;
constexpr int kChestRow = 8;
constexpr int kFirstEliteOrRestRow = 5;
constexpr int kBurningBuffs = 4;
constexpr std::array<std::uint64_t, 3> kSeedOffsets{1, 200, 600};

constexpr Columns column(int x) { return static_cast<Columns>(1 << x); }
constexpr int leftmost(Columns columns) { return std::countr_zero(columns); }
constexpr int rightmost(Columns columns) { return static_cast<int>(std::bit_width(columns)) - 1; }

// Walks the six paths up the map, one after another.
class PathMaker {
 public:
  PathMaker(Map& map, Rng& rng) : map_(map), rng_(rng) {}

  void walk_all() {
    for (int path = 0; path < kPaths; ++path) {
      int x = rng_.below(kMapColumns);
      while (path == 1 && x == trails_[0][0]) x = rng_.below(kMapColumns);
      for (int y = 0; y < kLastRow; ++y) {
        trails_[path][y] = x;
        const int next = step(path, x, y);
        map_.at(x, y).exits |= column(next);
        entries_[y + 1][next] |= column(x);
        x = next;
      }
      trails_[path][kLastRow] = x;
      map_.at(x, kLastRow).room = Room::Rest;
    }
  }

 private:
  int step(int path, int x, int y) {
    const int aim = x + rng_.between(x == 0 ? 0 : -1, x == kLastColumn ? 0 : 1);
    int next = aim;
    // One re-roll for each earlier path that would close a small loop, even if they share a node.
    if ((entries_[y + 1][aim] & ~column(x)) != 0) {
      for (int other = 0; other < path; ++other) {
        const int from = trails_[other][y];
        if (trails_[other][y + 1] == aim && from != x && just_forked(from, x, y)) {
          next = veer(x, next);
        }
      }
    }
    // A neighbour with no exits reads as one far to its side.
    const Columns left = x > 0 ? map_.at(x - 1, y).exits : Columns{};
    const Columns right = x < kLastColumn ? map_.at(x + 1, y).exits : Columns{};
    return std::min(std::max(next, rightmost(left)), leftmost(right));
  }

  bool just_forked(int left, int right, int y) const {
    // The game orders the two by comparing a column with the row number.
    if (left >= y) std::swap(left, right);
    const Columns into_left = entries_[y][left];
    const Columns into_right = entries_[y][right];
    return into_left != 0 && into_right != 0 && rightmost(into_left) == leftmost(into_right);
  }

  int veer(int x, int next) {
    if (next > x) return std::max(0, x + rng_.between(-1, 0));
    if (next < x) return std::min(kLastColumn, x + rng_.between(0, 1));
    const int moved = x + rng_.between(-1, 1);
    return moved < 0 ? 1 : moved > kLastColumn ? kLastColumn - 1 : moved;
  }

  Map& map_;
  Rng& rng_;
  int trails_[kPaths][kMapRows]{};
  Columns entries_[kMapRows][kMapColumns]{};
};

// No two starting rooms lead to the same room.
void thin_first_row(Map& map) {
  Columns reached = 0;
  for (int x = 0; x < kMapColumns; ++x) {
    map.at(x, 0).exits &= static_cast<Columns>(~reached);
    reached |= map.at(x, 0).exits;
  }
}

using RoomBag = core::FixedList<Room, kMapRows * kMapColumns>;

// Places the rows whose rooms are fixed, and returns the shuffled rooms for all the others.
RoomBag fix_rows_and_fill_bag(Map& map, Rng& rng, int ascension) {
  int counted = 0;
  int open = 0;
  for (int y = 0; y < kMapRows; ++y) {
    for (int x = 0; x < kMapColumns; ++x) {
      MapNode& node = map.at(x, y);
      if (node.exits == 0 && node.room == Room::None) continue;
      if (y == 0) node.room = Room::Monster;
      if (y == kChestRow) node.room = Room::Treasure;
      counted += y != kLastRow - 1;  // the game's quotas overlook this row
      open += node.room == Room::None;
    }
  }
  const std::pair<Room, float> shares[] = {{Room::Shop, 0.05f},
                                           {Room::Rest, 0.12f},
                                           {Room::Elite, ascension >= 1 ? 0.08f * 1.6f : 0.08f},
                                           {Room::Unknown, 0.22f}};
  RoomBag bag;
  for (const auto& [room, share] : shares) {
    for (long n = std::lround(static_cast<float>(counted) * share); n > 0; --n) bag.push(room);
  }
  while (bag.size() < open) bag.push(Room::Monster);
  for (int size = bag.size(); size > 1; --size) std::swap(bag[size - 1], bag[rng.below(size)]);
  return bag;
}

constexpr unsigned bit(Room room) { return 1u << static_cast<unsigned>(room); }

void place_rooms(Map& map, RoomBag bag) {
  constexpr unsigned kNeverTwice = bit(Room::Elite) | bit(Room::Rest) | bit(Room::Shop);
  core::FixedList<MapNode*, RoomBag::kCapacity> left_over;
  std::reverse(bag.begin(), bag.end());  // so that the first is cheap to take
  for (int y = 1; y < kLastRow; ++y) {
    unsigned in_row = y < kFirstEliteOrRestRow ? bit(Room::Elite) | bit(Room::Rest) : 0;
    if (y == kLastRow - 1) in_row |= bit(Room::Rest);
    // For each room of the row below, offset by one: what its children so far rule out.
    unsigned families[kMapColumns + 2] = {};
    Columns exits[kMapColumns + 2] = {};
    unsigned open = 0;
    for (int x = 0; x < kMapColumns; ++x) {
      families[x + 1] = bit(map.at(x, y - 1).room) & kNeverTwice;
      exits[x + 1] = map.at(x, y - 1).exits;
      open |= unsigned{map.at(x, y).exits != 0 && map.at(x, y).room == Room::None} << x;
    }
    for (const int x : core::Bits(open)) {
      MapNode& node = map.at(x, y);
      unsigned banned = in_row;
      for (int at = x; at < x + 3; ++at) banned |= families[at] * has_column(exits[at], x);
      int fit = bag.size() - 1;
      while (fit >= 0 && (banned & bit(bag[fit])) != 0) --fit;
      if (fit >= 0) {
        node.room = bag.take(fit);
      } else {
        left_over.push(&node);
        if (y == kLastRow - 1) node.room = Room::Monster;  // here its siblings see it
      }
      for (int at = x; at < x + 3; ++at) families[at] |= bit(node.room) * has_column(exits[at], x);
    }
  }
  // Only now do they become fights, so that no sibling was kept from being one.
  for (MapNode* node : left_over) node->room = Room::Monster;
}

void light_elite(Map& map, Rng& rng) {
  core::FixedList<int, RoomBag::kCapacity> elites;
  for (int index = 0; index < RoomBag::kCapacity; ++index) {
    if (map.nodes[static_cast<unsigned>(index)].room == Room::Elite) elites.push(index);
  }
  if (elites.empty()) return;
  const int index = elites[rng.below(elites.size())];
  map.burning = {static_cast<std::int8_t>(index % kMapColumns),
                 static_cast<std::int8_t>(index / kMapColumns),
                 static_cast<std::int8_t>(rng.below(kBurningBuffs))};
}

Map last_act_map() {
  Map map;
  int y = 0;
  for (Room room : {Room::Rest, Room::Shop, Room::Elite}) {
    map.at(kMiddleColumn, y++) = {room, column(kMiddleColumn)};
  }
  map.at(kMiddleColumn, y).room = Room::Boss;
  return map;
}

}  // namespace

Columns Map::rooms_in(int y) const {
  Columns columns = 0;
  for (int x = 0; x < kMapColumns; ++x) columns |= column(x) * (at(x, y).room != Room::None);
  return columns;
}

Map make_map(std::uint64_t seed, int act, int ascension, bool burning_elite) {
  if (act == 4) return last_act_map();
  Map map;
  Rng rng = Rng::seeded(seed + kSeedOffsets[static_cast<unsigned>(act - 1)]);
  PathMaker(map, rng).walk_all();
  thin_first_row(map);
  place_rooms(map, fix_rows_and_fill_bag(map, rng, ascension));
  if (burning_elite) light_elite(map, rng);
  return map;
}

}  // namespace slay
