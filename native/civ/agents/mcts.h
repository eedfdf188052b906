#pragma once

// The `mcts` agent. Its options are the edicts, each of which the script plays out until the next
// council. It is the bar that trained policies are measured against: a change to its play, or to
// the script's, voids their figures, and tests/envs/civ/test_agents.py fails on one.

#include <cmath>
#include <map>
#include <span>

#include "civ/agents/imagine.h"
#include "civ/agents/script.h"
#include "core/search/search.h"

namespace civ {

inline constexpr int kSimulations = 20;
inline constexpr int kHorizon = 30;  // in turns
inline constexpr float kExploration = 0.2f;
// With so few simulations, a small edge over the script's own edict is mostly luck.
inline constexpr float kDepartureCost = 0.02f;

// What a realm is worth, in points: its score, and what its yield and army may yet add to that.
template <class M>
float standing(const World<M>& world, int seat) {
  constexpr float kPerYield = 3.0f, kPerMight = 0.3f;
  constexpr int kFullOutlook = 60;  // turns left
  const Realm<M>& realm = world.realms[seat];
  const float outlook =
      static_cast<float>(std::min(world.last_turn - world.turn, kFullOutlook)) / kFullOutlook;
  Yield yield;
  for (const City& city : realm.cities) yield += city.worked;
  return static_cast<float>(score(realm)) +
         outlook * (kPerYield * static_cast<float>(yield.total()) +
                    kPerMight * static_cast<float>(might(realm)));
}

// Information-set UCT (Cowling, Powley and Whitehouse, 2012). A node stands for a line of the
// seat's edicts, and its moves are all the edicts in their own order.
template <class M>
class EdictSearch {
 public:
  struct State {
    World<M> world;
    std::uint64_t line;
    int departures;  // from the script's edicts
    bool left_tree;
  };

  // Seeded by what the seat knows, since the game's own luck is hidden.
  explicit EdictSearch(const World<M>& real)
      : real_(real),
        last_turn_(real.turn + kHorizon),
        random_(core::Random(real.turn).next() + real.mover().science * M::kTiles +
                real.mover().explored.count()) {}

  int seats() const { return 1; }
  int width() const { return 1; }

  // Simulations share a world in runs, so that edicts are compared with the same luck. The root
  // takes a sample before the first of them does.
  void sample(State& state, std::uint64_t) {
    if (samples_ == 0 || (samples_ > 1 && samples_ % kEdicts.size() == 1)) {
      imagined_ = imagine(real_, real_.seat, random_.next());
    }
    ++samples_;
    state = {imagined_, kRootLine, 0, false};
  }

  bool acts(const State& state, int) const { return !ended(state.world); }
  std::uint64_t key(const State& state, int) const { return state.line; }
  bool may_stop(const State& state) const { return state.left_tree; }

  // The first edict not yet tried, starting with the script's, or else that with the highest bound.
  int select(State& state, int, std::span<const core::search::Edge> edges) {
    Tried& tried = tried_[state.line];
    int passes = 1, chosen = -1;
    for (const auto& edge : edges) passes += edge.visits;
    double highest = 0;
    for (const int edict : likeliest_first(state.world)) {
      const auto earlier = static_cast<int>(std::ranges::find(tried, edict) - tried.begin());
      if (earlier == tried.size()) {
        tried.push(edict);
        state.left_tree = true;
        return edict;
      }
      const auto& edge = edges[edict];
      const double doubt = std::sqrt(std::log(passes - earlier) / edge.visits);
      const double bound = edge.total / edge.visits + kExploration * doubt;
      if (chosen < 0 || bound > highest) std::tie(chosen, highest) = std::pair(edict, bound);
    }
    return chosen;
  }

  void play(State& state, std::span<const core::search::Move> moves,
            std::span<core::search::Paid>) {
    const Edict edict{static_cast<std::uint8_t>(moves[0][0])};
    state.departures += edict != Script<M>(state.world).edict();
    state.line = state.line * kEdicts.size() + index(edict);
    follow(state.world, edict);
  }

  void judge(State& state, std::span<float> values, core::Random&) const {
    World<M>& world = state.world;
    while (!ended(world)) follow(world, Script<M>(world).edict());
    float best_rival = 0;
    for (const int rival : core::Bits(world.rivals(real_.seat))) {
      best_rival = std::max(best_rival, standing(world, rival));
    }
    const float own = standing(world, real_.seat);
    values[0] = own / (own + best_rival) - kDepartureCost * static_cast<float>(state.departures);
  }

  // The most tried of the root's edicts, then that with the best total, then the first tried.
  Edict best(std::span<const core::search::Edge> edges) const {
    return Edict{
        static_cast<std::uint8_t>(std::ranges::max(tried_.at(kRootLine), {}, [&](int edict) {
          return std::pair(edges[edict].visits, edges[edict].total);
        }))};
  }

 private:
  using Tried = core::FixedList<int, kEdicts.size()>;
  static constexpr std::uint64_t kRootLine = 1;

  static Tried likeliest_first(const World<M>& world) {
    Tried edicts;
    edicts.push(index(Script<M>(world).edict()));
    for (int other = 0; other < std::ssize(kEdicts); ++other) {
      if (other != edicts[0]) edicts.push(other);
    }
    return edicts;
  }

  bool ended(const World<M>& world) const {
    return world.over() || !world.realms[real_.seat].alive || world.turn >= last_turn_;
  }

  // Proclaims an edict, and has the script play every seat until the searcher's next.
  void follow(World<M>& world, Edict edict) const {
    civ::play(world, {0, order_for(edict), world.mover().capital});
    while (!ended(world) && !(world.seat == real_.seat && world.offer.stage == Stage::Edict)) {
      civ::play(world, Script<M>(world).command());
    }
  }

  const World<M>& real_;
  int last_turn_;
  core::Random random_;
  unsigned samples_ = 0;
  World<M> imagined_;
  std::map<std::uint64_t, Tried> tried_;  // by line, in the order of their first trials
};

template <class M>
Command mcts_command(const World<M>& world) {
  if (world.offer.stage != Stage::Edict) return Script<M>(world).command();
  core::search::Moves edicts;
  for (int edict = 0; edict < std::ssize(kEdicts); ++edict) edicts.add(edict);
  core::search::Search<EdictSearch<M>> search(world);
  search.start(0, {}, core::Budget(kSimulations));
  while (search.advance()) {
    for (const auto& leaf : search.leaves()) search.expand(leaf, edicts, core::search::kNoValue);
  }
  return {0, order_for(search.problem().best(search.edges())), world.mover().capital};
}

}  // namespace civ
