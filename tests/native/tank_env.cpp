// Plays tank melees of random and sample bots in odd arenas, and checks the radar's shortcut.

#include <algorithm>
#include <memory>

#include "driver.h"
#include "tank/env/game.h"
#include "tank/rules/beam.h"

namespace {

using Game = tank::Game<tank::kMeleeBots>;

bool shortcut_agrees(core::Random& random) {
  const auto up_to = [&](int most) { return random.below(most * 1000) / 1000.0; };
  const double heading = up_to(360), sweep = random.below(4) == 0 ? 0 : up_to(170) - 85;
  const tank::Beam beam({0, 0}, heading, sweep);
  const double edge = heading - sweep * random.below(2) + 180 * (random.below(8) == 0);
  const tank::Point place = tank::unit(edge) * up_to(1300) + tank::unit(up_to(360)) * up_to(40);
  return beam.sees(place) == beam.exactly_sees(place);
}

// Keeps a seat's own player and bullets, and takes all else from another round. It shares no code
// with the resampling, which must then give the same round from both.
void check_resampling(const Game::State& real, int seat, core::Random& random) {
  static const auto states = std::make_unique<std::array<Game::State, 3>>();
  auto& [other, first, second] = *states;
  Game::start(other, {real.round.setup(), real.turns_per_step}, random.next());
  std::array<Game::Space::Action, Game::kSeats> scripts;
  for (auto& script : scripts) script = Game::choose(other, 0, random.below(Game::kAgents.size()));
  Game::apply(other, scripts);
  other.players[seat] = real.players[seat];
  for (const tank::Flight& flight : real.round.flights()) {
    if (flight.seat != seat) continue;
    other.round.add_bullet(seat, flight.bullet.power, flight.start, flight.bullet.heading,
                           flight.age);
  }
  if (std::ranges::count(other.round.flights(), seat, &tank::Flight::seat) !=
      std::ranges::count(real.round.flights(), seat, &tank::Flight::seat)) {
    return;  // Its script has fired already.
  }
  const std::uint64_t seed = random.next();
  Game::resample(real, first, seat, seed);
  Game::resample(other, second, seat, seed);
  const auto view = [](const Game::State& state, int whose) {
    std::array<float, Game::kFeatures> features;
    Game::observe(state, whose, features.data());
    return features;
  };
  driver::require(view(first, seat) == view(real, seat), "a seat sees the same after resampling");
  for (int step = 0; step < 8 && !Game::episode_over(first); ++step) {
    for (int whose = 0; whose < Game::kSeats; ++whose) {
      driver::require(view(first, whose) == view(second, whose), "resampling reads nothing hidden");
    }
    Game::apply(first, scripts);
    Game::apply(second, scripts);
  }
}

}  // namespace

int main(int count, char** arguments) {
  const auto actions = driver::actions_wanted(count, arguments);
  core::Random random(1);
  const auto state = std::make_unique<Game::State>();
  std::array<float, Game::kFeatures> features;
  for (long played = 0; played < actions;) {
    const tank::Setup setup{400 + random.below(1600), 400 + random.below(1600),
                            0.1 * (1 + random.below(30)), random.below(500)};
    Game::start(*state, {setup, 1 + random.below(4)}, random.next());
    std::array<Game::Space::Action, Game::kSeats> chosen{};
    for (; !Game::episode_over(*state); Game::apply(*state, chosen)) {
      for (int seat = 0; seat < Game::kSeats; ++seat) {
        if (!Game::acts(*state, seat)) continue;
        Game::Space::Mask mask;
        Game::legal(*state, seat, mask);
        Game::observe(*state, seat, features.data());
        const bool sample = seat < static_cast<int>(Game::kAgents.size());
        chosen[seat] = sample ? Game::choose(*state, seat, seat) : mask.sample(random);
        if (++played % 997 == 0) check_resampling(*state, seat, random);
        driver::require(shortcut_agrees(random), "the radar's shortcut agrees with its exact test");
      }
    }
  }
  driver::report_clean("tank_env", actions);
}
