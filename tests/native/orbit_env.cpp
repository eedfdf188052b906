// Plays Orbit Wars with every agent and with random legal actions, observing each position, and
// checks every choice's aim against the exact rules.

#include <cstdio>
#include <memory>

#include "driver.h"
#include "orbit/env/orbit_game.h"

namespace {

using namespace orbit;
using namespace orbit::env;

bool lands_as_aimed(const State& game, int seat, const Choice& choice) {
  static State future;
  static Landings landings;
  future.copy_from(game);
  future.forget_seed();
  future.fleets.clear();
  launch(future, seat, launch_at(game, choice.source, choice.target, choice.aim, choice.ships));
  for (int turn = 1; turn <= choice.aim.turns; ++turn) {
    future.over = false;
    advance(future, &landings);
    if (!landings.empty()) return turn == choice.aim.turns && landings[0].place == choice.target;
  }
  return false;
}

struct Tally {
  long aims = 0, misses = 0;
};

template <int Seats>
void play(long turns, Tally& tally) {
  using Game = OrbitGame<Seats>;
  const auto state = std::make_unique<typename Game::State>();
  const auto seen = std::make_unique<WideObservation>();
  core::Random random(Seats);
  for (std::uint64_t seed = 0; turns > 0; ++seed) {
    Game::start(*state, {.layout = seed % 7 < 4 ? Layout::Wide : Layout::Shortlist}, seed);
    for (; turns > 0 && !Game::episode_over(*state); --turns) {
      std::array<Action, Seats> actions;
      for (int seat = 0; seat < Seats; ++seat) {
        Space::Mask mask;
        Game::legal(*state, seat, mask);
        Game::observe(*state, seat, reinterpret_cast<Feature*>(seen.get()));
        const auto agent = (seed + seat + Game::kAgents.size() - 1) % (Game::kAgents.size() + 1);
        actions[seat] = agent < Game::kAgents.size()
                            ? Game::choose(*state, seat, static_cast<int>(agent))
                            : mask.sample(random);
        if (const auto& list = state->choices(seat).list; !list.empty()) {
          ++tally.aims;
          tally.misses += !lands_as_aimed(state->game, seat, list[random.below(list.size())]);
        }
      }
      Game::apply(*state, actions);
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  // A turn of each game is an order for each planet of each of six seats.
  const auto turns = driver::actions_wanted(count, arguments, 200'000) / (6 * kMaxPlanets);
  Tally tally;
  play<2>(turns, tally);
  play<kMaxSeats>(turns, tally);
  driver::play_batch<OrbitGame<2>>("orbit_env's batch", 8 * turns);
  // Single precision may put a landing that is on the very rim in the next turn.
  const bool clean = tally.misses * 1000 <= tally.aims;
  std::printf("orbit_env: %ld aims, %ld off, %s\n", tally.aims, tally.misses,
              clean ? "clean" : "FAILED");
  return !clean;
}
