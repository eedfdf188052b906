#include "civ/env/game.h"

#include "civ/agents/expert.h"
#include "civ/agents/mcts.h"
#include "civ/env/observation.h"

namespace civ {
namespace {

static_assert(core::Game<Duel> && core::Game<FivePlayer>);

// A seat's lead over its best rival, from -1 to 1. `floor` keeps early, small figures from swinging
// it.
template <class M, class Measure>
float lead(const World<M>& world, int seat, int floor, const Measure& measure) {
  int best = 0;
  for (const int rival : core::Bits(world.rivals(seat))) {
    best = std::max(best, measure(world.realms[rival]));
  }
  const int own = measure(world.realms[seat]);
  return static_cast<float>(own - best) / static_cast<float>(own + best + floor);
}

}  // namespace

template <class M>
void Game<M>::start(State& world, const Options& options, std::uint64_t seed) {
  civ::start(world, seed, options.max_turns);
}

template <class M>
void Game<M>::legal(const State& world, int, typename Space::Mask& mask) {
  const Offer<M>& offer = world.offer;
  for (int piece = 0; piece < offer.pieces.size(); ++piece) {
    mask.allow(piece);
    mask.allow_values(1, piece, {&offer.orders, 1});
    mask.allow_values(2, piece, offer.tiles.words());
  }
}

template <class M>
void Game<M>::apply(State& world, const std::array<Action, kSeats>& actions) {
  const auto [piece, order, tile] = actions[world.seat];
  play(world, {piece, static_cast<Order>(order), static_cast<Tile>(tile)});
}

template <class M>
int Game<M>::observe(const State& world, int seat, Feature* features) {
  Observer<M>(world, seat).write(*reinterpret_cast<Observation<M>*>(features));
  return acts(world, seat) ? index(world.offer.stage) : 0;
}

template <class M>
auto Game<M>::totals(const State& world, int seat) -> std::array<float, kTerms.size()> {
  constexpr int kScoreFloor = 100, kMightFloor = 100, kYieldFloor = 50;
  const auto worked = [](const Realm<M>& realm) {
    int total = 0;
    for (const City& city : realm.cities) total += kCentreYield.total() + city.worked.total();
    return total;
  };
  return {static_cast<float>(outcome(world, seat)),
          lead(world, seat, kScoreFloor, [](const Realm<M>& realm) { return score(realm); }),
          lead(world, seat, kMightFloor, [](const Realm<M>& realm) { return might(realm); }),
          lead(world, seat, kYieldFloor, worked)};
}

template <class M>
int Game<M>::outcome(const State& world, int seat) {
  return !world.over() ? 0 : world.winner == seat ? 1 : -1;
}

template <class M>
auto Game<M>::stats(const State& world) -> std::array<float, kStats.size()> {
  const int realms = std::popcount(world.rivals(kNobody));
  return {static_cast<float>(world.turn), static_cast<float>(realms), realms == 1 ? 1.0f : 0.0f};
}

template <class M>
auto Game<M>::choose(const State& world, int, int agent) -> Action {
  const Command command = agent == 0   ? Script<M>(world).command()
                          : agent == 1 ? mcts_command(world)
                                       : Expert<M>(world).command();
  return {static_cast<std::uint16_t>(command.piece), static_cast<std::uint16_t>(command.order),
          static_cast<std::uint16_t>(command.tile)};
}

template <class M>
World<M> Game<M>::resample(const State& world, int seat, std::uint64_t seed) {
  return world.over() ? world : imagine(world, seat, seed);
}

// The seat's lead over its best rival, by what `mcts` takes a realm to be worth.
template <class M>
float Game<M>::quick_value(const State& world, int seat) {
  constexpr float kWholeLead = 4;  // about what the default reward pays for one
  float best_rival = 0;
  for (const int rival : core::Bits(world.rivals(seat))) {
    best_rival = std::max(best_rival, standing(world, rival));
  }
  const float own = standing(world, seat);
  return kWholeLead * (own - best_rival) / std::max(own + best_rival, 1.0f);
}

template struct Game<DuelMap>;
template struct Game<FivePlayerMap>;

}  // namespace civ
