// The order of an act's hallway fights, elites and bosses.

#include <utility>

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

const ActTables& tables(const Run& run) { return kActs[run.act - 1]; }
int hallways_in_act(const Run& run) { return tables(run).weak_fights + 1 + kStrongAfterFirst; }

// The act's last so many of each.
void roll_lists(Run& run, int hallways, int elites) {
  Pools& pools = run.pools;
  const ActTables& act = tables(run);
  pools.hallways.clear();
  auto [last, before] = pools.last_hallways;
  while (pools.hallways.size() < hallways) {
    const int place = hallways_in_act(run) - hallways + pools.hallways.size();
    const EncounterId next = roll(place < act.weak_fights ? act.weak : act.strong, run.rng.monster);
    const bool refused = place == act.weak_fights
                             ? std::ranges::find(kBans, std::pair(last, next)) != std::end(kBans)
                             : next == last || next == before;
    if (refused) continue;
    pools.hallways.push(next);
    before = std::exchange(last, next);
  }
  pools.elites.clear();
  for (last = pools.last_elite; pools.elites.size() < elites;) {
    const EncounterId next = roll(act.elite, run.rng.monster);
    if (next != last) pools.elites.push(last = next);
  }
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
  pools.last_hallways = {};
  pools.last_elite = pools.second_boss = None;
  if (run.act == kLastAct) {
    pools.elites.push(ShieldAndSpear);
    run.boss = TheHeart;
    return;
  }
  roll_lists(run, hallways_in_act(run), pools.elites.kCapacity);
  run.boss = run.setup.profile.first_bosses[static_cast<unsigned>(run.act - 1)];
  if (run.boss != None) return;  // with no shuffle, and so no second boss
  const auto bosses = shuffled_bosses(run.act, run.rng.monster);
  run.boss = bosses[0];
  if (run.act == 3 && from_ascension(run, 20)) pools.second_boss = bosses[1];
}

void redraw_encounters(Run& run) {
  Pools& pools = run.pools;
  if (run.act == kLastAct) return;
  roll_lists(run, pools.hallways.size(), pools.elites.size());
  if (pools.second_boss == None) return;
  const auto bosses = shuffled_bosses(run.act, run.rng.monster);
  pools.second_boss = bosses[bosses[0] == run.boss];
}

// Neither list can run out: a path has at most 13 hallway fights and 8 elites.
EncounterId next_hallway(Run& run) {
  Pools& pools = run.pools;
  pools.last_hallways = {pools.hallways.take(0), pools.last_hallways[0]};
  return pools.last_hallways[0];
}

EncounterId next_elite(Run& run) { return run.pools.last_elite = run.pools.elites.take(0); }

}  // namespace slay::rules
