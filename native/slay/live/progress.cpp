#include "slay/live/progress.h"

#include <vector>

namespace slay::live {
namespace {

constexpr int kFloorsPerAct = 17;
constexpr int kHighestFloor = 999;
constexpr int kSpent = -2;  // the counter of a relic that is used up, and of a brewed Tea Set

// The game also counts for relics whose progress the engine keeps with the player, or not at all.
int read_counter(RelicId relic, const Json& listed) {
  using enum RelicId;
  constexpr int kHighest = 9;
  const int counter = listed["counter"].within(kSpent, kHighest);
  switch (relic) {
    case LizardTail:
    case MawBank:
    case NlothsHungryFace: return counter != kSpent;
    case Girya:
    case HappyFlower:
    case IncenseBurner:
    case InkBottle:
    case Inserter:
    case Matryoshka:
    case NeowsLament:
    case Nunchaku:
    case Omamori:
    case PenNib:
    case Sundial:
    case TinyChest:
    case WingBoots: return std::max(0, counter);
    default: return 0;
  }
}

void read_hero(const Json& state, const RunMemory& memory, Run& run, Notes& notes) {
  Hero& hero = run.hero = {};
  hero.character = run.setup.character;
  hero.max_hp = state["max_hp"].within(1, kLargest);
  hero.hp = state["current_hp"].within(1, hero.max_hp);
  hero.gold = state["gold"].within(0, kLargest);
  for (const Json& card : state["deck"]) {
    hero.deck.push(read_card(card, notes));
    hero.deck.back().bottled =
        card["bottled"].flag() || memory.bottled.contains(card["uuid"].text());
  }
  for (const Json& listed : state["relics"]) {
    const RelicId relic = read_relic(listed, notes);
    hero.relics.add(relic, read_counter(relic, listed));
    if (relic == RelicId::AncientTeaSet)
      run.tea_brewed = listed["counter"].within(kSpent, 0) == kSpent;
  }
  hero.potion_slots = std::min(state["potions"].size(), kMaxPotionSlots);
  for (int slot = 0; slot < hero.potion_slots; ++slot) {
    hero.potion(slot) = read_potion(state["potions"].at(slot), notes);
  }
}

std::uint8_t read_keys(const Json& keys) {
  const auto bit = [&](std::string_view name, Key key) {
    return keys[name].flag() ? static_cast<int>(key) : 0;
  };
  return static_cast<std::uint8_t>(bit("ruby", Key::Ruby) | bit("emerald", Key::Emerald) |
                                   bit("sapphire", Key::Sapphire));
}

int column_of(const Json& node) { return node["x"].within(0, kMapColumns - 1); }

Map read_map(const Json& nodes) {
  Map map;
  for (const Json& listed : nodes) {
    const int y = listed["y"].within(0, kMapRows - 1);
    MapNode& node = map.at(column_of(listed), y);
    node.room = room_named(listed["symbol"].text());
    if (node.room == Room::None || node.room > Room::Treasure) node.room = Room::Unknown;
    if (listed["burning"].flag() && node.room == Room::Elite)
      map.burning = {static_cast<std::int8_t>(column_of(listed)), static_cast<std::int8_t>(y), 0};
    for (const Json& child : listed["children"]) {
      if (y < kMapRows - 1) node.exits |= static_cast<Columns>(1 << column_of(child));
    }
  }
  return map;
}

// A player sees which elite is burning, and the mod does not say. The seed does, if it gives the
// map that is shown. Nothing else is taken from it, not even the elite's buff.
void find_flame(const Json& state, Run& run) {
  const Map made = make_map(state["seed"].bits(), run.act, run.setup.ascension, true);
  if (std::ranges::equal(made.nodes, run.map.nodes, {}, &MapNode::room, &MapNode::room))
    run.map.burning = {made.burning.x, made.burning.y};
}

void read_place(const Json& state, const RunMemory& memory, Run& run) {
  if (state["screen_type"].text() == "MAP") {
    const Json& screen = state["screen_state"];
    const bool begun = screen["first_node_chosen"].flag();
    run.x = begun ? column_of(screen["current_node"]) : -1;
    run.y = begun ? screen["current_node"]["y"].within(0, kMapRows - 1) : -1;
  } else if (run.floor == memory.floor && run.room != Room::Boss && run.room != Room::BossChest) {
    run.x = memory.x;
    run.y = memory.y;
  } else {
    guess_place(run);
  }
}

}  // namespace

Room room_named(std::string_view name) {
  if (name == "M" || name == "MonsterRoom") return Room::Monster;
  if (name == "E" || name == "MonsterRoomElite") return Room::Elite;
  if (name == "R" || name == "RestRoom") return Room::Rest;
  if (name == "$" || name == "ShopRoom") return Room::Shop;
  if (name == "T" || name == "TreasureRoom") return Room::Treasure;
  if (name == "EventRoom" || name == "NeowRoom") return Room::Event;
  if (name == "MonsterRoomBoss") return Room::Boss;
  if (name == "TreasureRoomBoss") return Room::BossChest;
  return name == "?" ? Room::Unknown : Room::None;
}

void guess_place(Run& run) {
  if (run.act < kLastAct && (run.room == Room::Boss || run.room == Room::BossChest)) {
    run.x = kMiddleColumn;
    run.y = kMapRows;
    return;
  }
  const int second_boss = run.act == kLastAct && run.setup.ascension == kMaxAscension;
  run.y = std::clamp(run.floor - (run.act - 1) * kFloorsPerAct - second_boss - 1, -1, kMapRows - 1);
  run.x = run.y < 0 ? -1 : kMiddleColumn;
  for (const Room room : {Room::Unknown, run.room}) {
    for (int x = 0; x < kMapColumns && run.y >= 0; ++x) {
      if (run.map.at(x, run.y).room == room) run.x = x;
    }
  }
}

const Run& fixed_run(Character character) {
  static const auto kRuns = [] {
    std::vector<Run> runs(kCharacters.size());
    for (std::size_t row = 0; row < runs.size(); ++row) {
      RunSetup setup{};
      setup.character = kCharacters[row].key;
      runs[row].start(setup);
      runs[row].event = {};
    }
    return runs;
  }();
  return kRuns[static_cast<std::size_t>(character)];
}

void read_progress(const Json& state, int final_act, const RunMemory& memory, Run& run,
                   Notes& notes) {
  const std::string& played = state["class"].text();
  const auto character = character_named(played);
  if (!character) throw Unreadable("the engine lacks the character '" + played.substr(0, 80) + "'");
  run = fixed_run(*character);
  run.act = state["act"].within(1, kLastAct);
  run.floor = state["floor"].within(0, kHighestFloor);
  run.setup.ascension = state["ascension_level"].within(0, kMaxAscension);
  run.setup.final_act = std::max(final_act, run.act);
  run.room = room_named(state["room_type"].text());
  run.boss = encounter_with_id(state["act_boss"].text());
  run.keys = state["keys"].present() ? read_keys(state["keys"]) : memory.keys;
  run.cards_removed_in_shops = memory.cards_removed_in_shops;
  run.map = run.act == kLastAct ? make_map(0, kLastAct, 0, false) : read_map(state["map"]);
  if (final_act == kLastAct && run.act < kLastAct && !run.has(Key::Emerald)) find_flame(state, run);
  read_hero(state, memory, run, notes);
  read_place(state, memory, run);
}

}  // namespace slay::live
