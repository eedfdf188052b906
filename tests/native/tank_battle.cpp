// Plays tank battles of random actions and scripts in odd arenas, and checks the bullet shadows.

#include <memory>

#include "driver.h"
#include "tank/env/battle.h"

namespace {

using Game = tank::Battle;
using Features = std::array<float, Game::kFeatures>;

// A bullet in the middle of a shadow must meet ours, by the rules' own test, on the shadow's turn.
void check_shadows(const tank::Scout& scout) {
  const auto step = [](const tank::Wave& wave, double offset, int turn) -> tank::Segment {
    const tank::Point way = wave.way_at(offset);
    return {wave.origin + way * wave.radius(turn), wave.origin + way * wave.radius(turn + 1)};
  };
  for (const tank::Shot& theirs : scout.enemy().in_air) {
    for (const auto& [span, turn, fired_on] : theirs.shadows) {
      const tank::Shot* own =
          std::ranges::find(scout.own().in_air, fired_on, &tank::Shot::fired_on);
      if (own == scout.own().in_air.end() || span.high - span.low < 1e-3) continue;
      // Up close a step bends too far around the wave, or lies where an offset is ambiguous.
      const tank::Segment ours = step(*own, own->aim, turn);
      if (dot(theirs.bearing, ours.to - theirs.origin) < 100) continue;
      driver::require(crosses(ours, step(theirs, span.middle(), turn)), "a shadow stops bullets");
    }
  }
}

// The enemy and its bullets come from another battle, which must change nothing.
void check_resampling(const Game::State& real, int seat, core::Random& random) {
  static const auto states = std::make_unique<std::array<Game::State, 3>>();
  auto& [other, first, second] = *states;
  Game::start(other, real.options, random.next());
  other.players[seat] = real.players[seat];
  other.players[1 - seat].score = real.players[1 - seat].score;
  for (const tank::Flight& flight : real.round.flights()) {
    if (flight.seat != seat) continue;
    other.round.add_bullet(seat, flight.bullet.power, flight.start, flight.bullet.heading,
                           flight.age);
  }
  const std::uint64_t seed = random.next();
  Game::resample(real, first, seat, seed);
  Game::resample(other, second, seat, seed);
  const auto view = [](const Game::State& state, int whose) {
    Features features;
    Game::observe(state, whose, features.data());
    return features;
  };
  driver::require(view(first, seat) == view(real, seat), "a seat sees the same after resampling");
  const auto expert = core::hand_over<Game::Space::Action>(Game::kExpert);
  for (int step = 0; step < 16 && !Game::episode_over(first); ++step) {
    driver::require(Game::acts(first, 0) || Game::acts(first, 1), "a seat acts after resampling");
    for (const int whose : {0, 1}) {
      driver::require(view(first, whose) == view(second, whose), "resampling reads nothing hidden");
    }
    Game::apply(first, {expert, expert});
    Game::apply(second, {expert, expert});
  }
}

}  // namespace

int main(int count, char** arguments) {
  // A decision here is the work of about this many of another game's.
  constexpr long kWeight = 50;
  const auto actions = driver::actions_wanted(count, arguments);
  core::Random random(1);
  const auto state = std::make_unique<Game::State>();
  Features features;
  for (long played = 0; played < actions / kWeight;) {
    const tank::Setup setup{400 + random.below(1600), 400 + random.below(1600),
                            0.1 * (1 + random.below(2) * random.below(30)), random.below(500)};
    Game::start(*state, {{setup, 1 + random.below(16)}, 1 + random.below(4)}, random.next());
    const int script = random.below(core::kHandOvers<Game>) % (random.below(4) ? 8 : 256);
    std::array<Game::Space::Action, Game::kSeats> chosen{};
    while (played < actions / kWeight &&
           (!Game::episode_over(*state) || Game::next_episode(*state))) {
      for (const int seat : {0, 1}) {
        if (!Game::acts(*state, seat)) continue;
        Game::observe(*state, seat, features.data());
        chosen[seat] = seat == 0 ? core::legal_mask<Game>(*state, seat).sample(random)
                                 : core::hand_over<Game::Space::Action>(script);
        check_shadows(state->players[seat].duelist.scout());
        if (++played % 397 == 0) check_resampling(*state, random.below(2), random);
      }
      Game::apply(*state, chosen);
    }
  }
  driver::report_clean("tank_battle", actions / kWeight);
}
