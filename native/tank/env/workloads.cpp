#include "tank/env/workloads.h"

#include "tank/env/game.h"

namespace tank::workloads {
namespace {

using Duel = Game<kDuelBots>;
static_assert(core::Game<Duel>);

constexpr int kTurnsHeld = 8;

// `intend(round, seat)` gives an intent before each turn but the first.
template <class Intend>
int play_round(std::uint64_t seed, const Intend& intend) {
  Duel::Field round;
  round.begin({}, seed);
  for (int seat = 0; seat < kDuelBots; ++seat) round.add_at_random(/*droid=*/false);
  for (round.play_turn(); !round.over(); round.play_turn()) {
    for (int seat = 0; seat < kDuelBots; ++seat) intend(round, seat);
  }
  return round.turn();
}

// Any move and aim, and any power, which becomes none if it is masked.
Space::Action draw(const Space::Mask& mask, core::Random& random) {
  Space::Action action;
  for (std::size_t part = 0; part < action.size(); ++part) {
    action[part] = static_cast<std::uint16_t>(random.below(Space::kParts[part].size));
  }
  if (!mask.has(action)) action.back() = 0;
  return action;
}

}  // namespace

std::int64_t random_turns(std::int64_t count, std::uint64_t seed) {
  core::Random random(seed);
  const auto up_to = [&](double most) { return most * (random.below(201) - 100) / 100; };
  std::int64_t turns = 0;
  while (turns < count) {
    turns += play_round(random.next(), [&](Duel::Field& round, int seat) {
      if (round.turn() % kTurnsHeld != 1) return;
      round.intend(seat, {up_to(kTopSpeed), up_to(kBodyRate), up_to(kGunRate), up_to(kRadarRate),
                          std::abs(up_to(kMostPower))});
    });
  }
  return turns;
}

std::int64_t sample_turns(std::int64_t count, std::uint64_t seed) {
  core::Random random(seed);
  std::array<SampleBot, kDuelBots> bots;
  Duel::Field::Told told;
  std::int64_t turns = 0;
  while (turns < count) {
    for (SampleBot& bot : bots) {
      const std::uint64_t own_seed = random.next();
      bot.begin(random.below(kSampleNames.size()), {}, own_seed, 0);
    }
    turns += play_round(random.next(), [&](Duel::Field& round, int seat) {
      round.intend(seat, bots[seat].answer(round.tick(seat, told)));
    });
  }
  return turns;
}

std::int64_t observed_turns(std::int64_t count, std::uint64_t seed) {
  core::Random random(seed);
  Duel::State state;
  std::array<float, kFeatureCount> features;
  std::array<Space::Action, kDuelBots> actions;
  std::int64_t turns = 0;
  while (turns < count) {
    Duel::start(state, {.setup = {}, .turns_per_step = 1}, random.next());
    for (; !Duel::episode_over(state); Duel::apply(state, actions)) {
      for (int seat = 0; seat < kDuelBots; ++seat) {
        Space::Mask mask;
        Duel::legal(state, seat, mask);
        Duel::observe(state, seat, features.data());
        // A volatile read keeps the optimiser from dropping the observation.
        static_cast<void>(*static_cast<volatile float*>(&features[random.below(kFeatureCount)]));
        actions[seat] = draw(mask, random);
      }
    }
    turns += state.round.turn();
  }
  return turns;
}

}  // namespace tank::workloads
