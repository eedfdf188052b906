#include "slay/live/lineup.h"

#include <bitset>
#include <functional>
#include <memory>
#include <tuple>

#include "slay/combat/monster_rules.h"
#include "slay/live/json.h"

namespace slay::live {
namespace {

// Enough for every monster that a place can hold to turn up.
constexpr int kLineupsRolled = 128;

// For each monster of an encounter's opening, left to right, the kinds that it can be.
using Places = std::vector<std::bitset<kMonsterCount>>;

Places roll_places(EncounterId encounter, Combat& combat) {
  Places places;
  combat.encounter = encounter;
  for (std::uint64_t seed = 1; seed <= kLineupsRolled; ++seed) {
    combat.streams.misc = Rng::seeded(seed);
    combat_rules::set_up_monsters(combat, {.encounter = encounter, .streams = {}});
    std::size_t place = 0;
    for (const Monster& monster : combat_rules::monsters(combat)) {
      if (!monster.alive()) continue;
      if (place == places.size()) places.emplace_back();
      places[place++].set(static_cast<std::size_t>(monster.id));
    }
  }
  return places;
}

const Places& places_of(EncounterId encounter) {
  static const auto kPlaces = [] {
    const auto combat = std::make_unique<Combat>();
    std::array<Places, kEncounterCount> all;
    for (std::size_t row = 1; row < all.size(); ++row) {
      all[row] = roll_places(kEncounters[row].key, *combat);
    }
    return all;
  }();
  return kPlaces[static_cast<std::size_t>(encounter)];
}

bool fits_room(EncounterKind kind, Room room) {
  switch (kind) {
    case EncounterKind::Boss: return room == Room::Boss;
    case EncounterKind::Elite: return room == Room::Elite;
    case EncounterKind::Event: return room == Room::Event;
    default: return room == Room::Monster;
  }
}

// Higher is likelier: the very opening; else one whose monsters are all there, others having come.
auto likeness(const EncounterInfo& encounter, std::span<const MonsterId> listed, Room room,
              int act) {
  const Places& places = places_of(encounter.key);
  const auto holds = [](const auto& place, MonsterId id) {
    return place[static_cast<std::size_t>(id)];
  };
  const auto filled = std::ranges::count_if(places, [&](const auto& place) {
    return std::ranges::any_of(listed, [&](MonsterId id) { return holds(place, id); });
  });
  const bool opening = std::ranges::equal(places, listed, holds);
  return std::tuple(opening, filled > 0, fits_room(encounter.kind, room),
                    filled == std::ssize(places), encounter.act == act, filled);
}

// The slot of a monster that summons others, and the last slot that they may take.
struct Summoner {
  MonsterId id;
  int slot, last_slot;
};
constexpr Summoner kSummoners[] = {{MonsterId::GremlinLeader, 3, 3},
                                   {MonsterId::BronzeAutomaton, 1, 2},
                                   {MonsterId::TheCollector, 2, 2},
                                   {MonsterId::Reptomancer, 2, 4}};

// The slots that a monster and those it may split into take, from its own on.
int width(const Monster& monster) {
  if (monster.id == MonsterId::SlimeBoss) return 4;
  return monster.id == MonsterId::AcidSlimeL || monster.id == MonsterId::SpikeSlimeL ? 2 : 1;
}

// A slime that has split stays listed among its halves, which have its slots.
int width_of_dead(MonsterId id, std::span<const Monster> listed) {
  using enum MonsterId;
  if (id == SlimeBoss) return 0;
  if (id != AcidSlimeL && id != SpikeSlimeL) return 1;
  const MonsterId half = id == AcidSlimeL ? AcidSlimeM : SpikeSlimeM;
  return std::ranges::count(listed, half, &Monster::id) > 0 ? 0 : 2;
}

// Left to right. Empty if they do not fit.
std::vector<int> in_a_row(std::span<const Monster> listed, bool with_dead) {
  std::vector<int> slots;
  int next = 0;
  for (const Monster& monster : listed) {
    const int room = monster.present() ? width(monster)
                     : with_dead       ? width_of_dead(monster.id, listed)
                                       : 0;
    slots.push_back(room > 0 ? next : -1);
    next += room;
  }
  return next <= kMaxMonsters ? slots : std::vector<int>{};
}

// Minions stand as far right as they can on their side of the summoner.
std::vector<int> round_summoner(std::span<const Monster> listed, const Summoner& summoner) {
  std::vector<int> slots(listed.size(), -1);
  int next = summoner.last_slot;
  bool met = false;
  for (std::size_t at = listed.size(); at-- > 0;) {
    if (!listed[at].present()) continue;
    const bool leads = listed[at].id == summoner.id;
    if (next < (met ? 0 : summoner.slot) || (leads && met) || width(listed[at]) > 1) return {};
    if (leads) next = summoner.slot;
    met |= leads;
    slots[at] = next--;
  }
  return slots;
}

bool is_gremlin(MonsterId id) {
  return std::ranges::find(combat_rules::kGremlins, id) != combat_rules::kGremlins.end();
}

}  // namespace

EncounterId encounter_of(std::span<const MonsterId> listed, Room room, int act) {
  const auto rate = [&](const EncounterInfo& row) { return likeness(row, listed, room, act); };
  return std::ranges::max_element(std::span(kEncounters).subspan(1), {}, rate)->key;
}

std::vector<int> slots_for(std::span<const Monster> listed) {
  const Summoner* leader = nullptr;
  int summoners = 0;
  for (const Monster& monster : listed) {
    const auto* found = std::ranges::find(kSummoners, monster.id, &Summoner::id);
    if (found != std::end(kSummoners) && monster.present()) leader = found, ++summoners;
  }
  std::vector<int> slots;
  if (summoners == 1) slots = round_summoner(listed, *leader);
  // Out of its place the Automaton would summon beyond the last slot. The others only look odd.
  const bool may_line_up = std::ranges::none_of(listed, [](const Monster& monster) {
    return monster.id == MonsterId::BronzeAutomaton && monster.present();
  });
  if (slots.empty() && may_line_up) slots = in_a_row(listed, true);
  if (slots.empty() && may_line_up) slots = in_a_row(listed, false);
  if (slots.empty()) throw Unreadable("no fight of the game has these monsters");
  return slots;
}

std::vector<int> slots_as_in(const Combat& expected, std::span<const Monster> listed) {
  const auto standing = combat_rules::monsters(expected);
  auto next = standing.begin();
  std::vector<int> slots;
  for (const Monster& monster : listed) {
    slots.push_back(-1);
    if (!monster.present()) continue;
    next = std::find_if(next, standing.end(), std::mem_fn(&Monster::present));
    if (next == standing.end()) return {};
    // Which gremlins a rally brings is chance; where they stand is not.
    if (next->id != monster.id && !(is_gremlin(next->id) && is_gremlin(monster.id))) return {};
    slots.back() = next++->slot;
  }
  if (std::any_of(next, standing.end(), std::mem_fn(&Monster::present))) return {};
  return slots;
}

}  // namespace slay::live
