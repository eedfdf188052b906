// The order of an act's hallway fights, elites and bosses.

#include "slay/run/rules.h"

namespace slay::rules {
namespace {

using enum EncounterId;

constexpr int kStrongAfterFirst = 12;

struct Weighted {
  EncounterId encounter;
  float weight = 1;
};
using Table = std::span<const Weighted>;

// The game sorts each table by weight before it rolls.
constexpr Weighted kWeak1[] = {{Cultist}, {JawWorm}, {TwoLouse}, {SmallSlimes}};
constexpr Weighted kWeak2[] = {
    {SphericGuardian}, {Chosen}, {ShelledParasite}, {ThreeByrds}, {TwoThieves}};
constexpr Weighted kWeak3[] = {{ThreeDarklings}, {OrbWalker}, {ThreeShapes}};
constexpr Weighted kStrong1[] = {{GremlinGang},         {LotsOfSlimes},           {RedSlaver},
                                 {ExordiumThugs, 1.5f}, {ExordiumWildlife, 1.5f}, {BlueSlaver, 2},
                                 {Looter, 2},           {LargeSlime, 2},          {ThreeLouse, 2},
                                 {TwoFungiBeasts, 2}};
constexpr Weighted kStrong2[] = {
    {ChosenAndByrds, 2}, {SentryAndSphere, 2},         {CultistAndChosen, 3},
    {ThreeCultists, 3},  {ShelledParasiteAndFungi, 3}, {Snecko, 4},
    {SnakePlant, 6},     {CenturionAndMystic, 6}};
constexpr Weighted kStrong3[] = {{SpireGrowth},    {Transient},          {FourShapes},
                                 {TheMaw},         {SphereAndTwoShapes}, {JawWormHorde},
                                 {ThreeDarklings}, {WrithingMass}};
constexpr Weighted kElite1[] = {{GremlinNob}, {Lagavulin}, {ThreeSentries}};
constexpr Weighted kElite2[] = {{GremlinLeader}, {Slavers}, {BookOfStabbing}};
constexpr Weighted kElite3[] = {{GiantHead}, {Nemesis}, {Reptomancer}};

struct ActTables {
  int weak_fights;
  Table weak, strong, elite;
};
constexpr ActTables kActs[] = {
    {3, kWeak1, kStrong1, kElite1}, {2, kWeak2, kStrong2, kElite2}, {2, kWeak3, kStrong3, kElite3}};

// The last weak encounter, and a strong one that may not follow it.
constexpr std::pair<EncounterId, EncounterId> kBans[] = {
    {SmallSlimes, LargeSlime},    {SmallSlimes, LotsOfSlimes},
    {TwoLouse, ThreeLouse},       {SphericGuardian, SentryAndSphere},
    {ThreeByrds, ChosenAndByrds}, {Chosen, ChosenAndByrds},
    {Chosen, CultistAndChosen},   {ThreeDarklings, ThreeDarklings},
    {ThreeShapes, FourShapes}};

EncounterId roll(Table table, Rng& rng) {
  float total = 0;
  for (const Weighted& row : table) total += row.weight;
  const float target = rng.fraction();
  float reached = 0;
  for (const Weighted& row : table) {
    reached += row.weight / total;
    if (target < reached) return row.encounter;
  }
  return table.back().encounter;
}

// Appends encounters, none of which repeats any of the `gap` before it.
template <class List>
void extend(List& list, Table table, int count, int gap, Rng& rng) {
  while (count > 0) {
    const EncounterId next = roll(table, rng);
    if (std::find(list.end() - std::min(gap, list.size()), list.end(), next) != list.end())
      continue;
    list.push(next);
    --count;
  }
}

const ActTables& tables(const Run& run) { return kActs[run.act - 1]; }

void add_first_strong(Run& run) {
  std::pair pair{run.pools.hallways.back(), None};
  do pair.second = roll(tables(run).strong, run.rng.monster);
  while (std::find(std::begin(kBans), std::end(kBans), pair) != std::end(kBans));
  run.pools.hallways.push(pair.second);
}

}  // namespace

std::array<EncounterId, 3> shuffled_bosses(int act, Rng& rng) {
  std::array<EncounterId, 3> bosses{};
  auto next = bosses.begin();
  for (const EncounterInfo& row : kEncounters) {
    if (row.act == act && row.kind == EncounterKind::Boss) *next++ = row.key;
  }
  rng.shuffle(bosses);
  return bosses;
}

void roll_encounters(Run& run) {
  Pools& pools = run.pools;
  pools.hallways.clear();
  pools.elites.clear();
  pools.second_boss = None;
  if (run.act == kLastAct) {
    pools.elites.push(ShieldAndSpear);
    run.boss = TheHeart;
    return;
  }
  Rng& rng = run.rng.monster;
  extend(pools.hallways, tables(run).weak, tables(run).weak_fights, 2, rng);
  add_first_strong(run);
  extend(pools.hallways, tables(run).strong, kStrongAfterFirst, 2, rng);
  extend(pools.elites, tables(run).elite, pools.elites.kCapacity, 1, rng);
  run.boss = run.setup.profile.first_bosses[static_cast<unsigned>(run.act - 1)];
  if (run.boss != None) return;  // with no shuffle, and so no second boss
  const auto bosses = shuffled_bosses(run.act, rng);
  run.boss = bosses[0];
  if (run.act == 3 && from_ascension(run, 20)) pools.second_boss = bosses[1];
}

// Neither list can run out: a path has at most 13 hallway fights and 8 elites.
EncounterId next_hallway(Run& run) { return run.pools.hallways.take(0); }
EncounterId next_elite(Run& run) { return run.pools.elites.take(0); }

}  // namespace slay::rules
