// Plays random games of Orbit Wars, for the sanitizers to watch.

#include <cstdio>
#include <memory>

#include "core/seeds.h"
#include "driver.h"
#include "orbit/rules/rules.h"

namespace {

using namespace orbit;

// A tick costs about as much as this many of the other games' actions.
constexpr int kActionsPerTick = 10;

void require(bool holds, const char* what, const State& state) {
  if (!holds) driver::fail(what, ", on step ", state.step, " of seed ", state.seed);
}

// Any planet and any number of ships, allowed or not. A swarm sends all its ships one by one.
void launch_at_random(State& state, core::Random& random, bool swarm) {
  for (int tries = swarm ? 400 : 12; tries > 0; --tries) {
    const int planet = random.below(kMaxPlanets + 2) - 1;
    const int ships = swarm ? 1 : random.below(40) - 2;
    launch(state, random.below(state.seats), {planet, random.below(7000) / 1000.0, ships});
  }
}

// Every fleet that leaves the list must have been reported, and a copy must go the same way.
void tick(State& state, State& copy, Landings& landings) {
  copy.copy_from(state);
  const int aloft = state.fleets.size();
  const Point foretold = position_after(state, state.planets.size() - 1, 1);
  const int last = state.planets.size() - 1;
  advance(state, &landings);
  advance(copy);
  require(state.fleets.size() + landings.size() == aloft, "a fleet went unreported", state);
  require(scores(state) == scores(copy), "a copy went another way", state);
  require(last >= state.planets.size() || state.planets[last].at.x == foretold.x,
          "a planet was not where it was foretold", state);
  for (const Planet& planet : state.planets)
    require(planet.ships >= 0, "a garrison is negative", state);
}

}  // namespace

int main(int count, char** arguments) {
  const auto wanted = driver::actions_wanted(count, arguments, 1'000'000) / kActionsPerTick;
  const auto state = std::make_unique<State>();
  const auto copy = std::make_unique<State>();
  const auto landings = std::make_unique<Landings>();
  core::Random random(1);
  long long ticks = 0;
  int games = 0, overflows = 0;
  for (; ticks < wanted; ++games) {
    const Settings odd{500, 1.0 + random.below(100), 1.0 + random.below(100)};
    start(*state, random.next(), games % 2 == 0 ? 2 : kMaxSeats, games % 3 == 2 ? odd : Settings{});
    const bool swarm = games % 10 == 1;
    for (Planet& planet : state->planets) {
      if (!swarm) break;
      planet.owner = static_cast<std::int8_t>(random.below(state->seats));
      planet.ships = 1000;
    }
    try {
      for (; !state->over; ++ticks) {
        launch_at_random(*state, random, swarm);
        if (swarm) launch_at_random(*state, random, swarm);
        tick(*state, *copy, *landings);
      }
    } catch (const core::Overflow&) {
      ++overflows;
    }
  }
  std::printf("%lld ticks in %d games, of which %d overflowed.\n", ticks, games, overflows);
  return games < 2 || overflows > 0 ? 0 : 1;
}
