#pragma once

// The `mcts` agent. Its options are the edicts, each of which the script plays out until the next
// council. It is the bar that trained policies are measured against: a change to its play, or to
// the script's, voids their figures, and tests/envs/civ/test_agents.py fails on one.

#include <vector>

#include "civ/agents/imagine.h"
#include "civ/agents/script.h"
#include "core/search/mcts.h"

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

template <class M>
class EdictSearch {
 public:
  using State = World<M>;
  using Move = Edict;
  static constexpr int kSeats = M::kSeats;

  explicit EdictSearch(const World<M>& real)
      : real_(real), seat_(real.seat), last_turn_(real.turn + kHorizon) {}

  // Simulations share a world in runs, so that edicts are compared with the same luck.
  State sample(core::Random& random) {
    if (samples_++ % kEdicts.size() == 0) imagined_ = imagine(real_, seat_, random.next());
    departures_ = 0;
    return imagined_;
  }

  int mover(const State& world) const { return ended(world) ? core::kNoMover : seat_; }

  void moves(const State& world, std::vector<Edict>& edicts) const {
    edicts.push_back(Script<M>(world).edict());
    for (std::uint8_t other = 0; other < kEdicts.size(); ++other) {
      if (Edict{other} != edicts[0]) edicts.push_back(Edict{other});
    }
  }

  void play(State& world, Edict edict) {
    departures_ += edict != Script<M>(world).edict();
    civ::play(world, {0, order_for(edict), world.mover().capital});
    while (!ended(world) && !(world.seat == seat_ && world.offer.stage == Stage::Edict)) {
      civ::play(world, Script<M>(world).command());
    }
  }

  std::array<float, kSeats> evaluate(State& world, core::Random&) {
    while (!ended(world)) play(world, Script<M>(world).edict());
    float best_rival = 0;
    for (const int rival : core::Bits(world.rivals(seat_))) {
      best_rival = std::max(best_rival, standing(world, rival));
    }
    const float own = standing(world, seat_);
    std::array<float, kSeats> values{};
    values[seat_] = own / (own + best_rival) - kDepartureCost * static_cast<float>(departures_);
    return values;
  }

 private:
  bool ended(const State& world) const {
    return world.over() || !world.realms[seat_].alive || world.turn >= last_turn_;
  }

  const World<M>& real_;
  int seat_;
  int last_turn_;
  unsigned samples_ = 0;
  int departures_ = 0;  // from the script's edicts, in this simulation
  State imagined_;
};

template <class M>
Command search_command(const World<M>& world) {
  if (world.offer.stage != Stage::Edict) return Script<M>(world).command();
  const Realm<M>& realm = world.mover();
  // Seeded by what the seat knows, since the game's own luck is hidden.
  core::Random random(core::Random(world.turn).next() + realm.science * M::kTiles +
                      realm.explored.count());
  EdictSearch<M> search(world);
  core::Budget budget(kSimulations);
  const auto edict = core::Mcts<EdictSearch<M>>(kExploration).best(search, budget, random);
  return {0, order_for(edict.value()), realm.capital};
}

}  // namespace civ
