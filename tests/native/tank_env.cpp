// Plays tank melees of random and sample bots in odd arenas, and checks the radar's shortcut.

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
        ++played;
        driver::require(shortcut_agrees(random), "the radar's shortcut agrees with its exact test");
      }
    }
  }
  driver::report_clean("tank_env", actions);
}
