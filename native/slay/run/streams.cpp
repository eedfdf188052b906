// How each random stream is seeded, in the game and under the RNG Fix mod.

#include "slay/run/rules.h"

namespace slay {
namespace {

// The mod seeds each stream with one of the longs that the run's seed gives, in this order.
// clang-format off
enum Stream {
  kMonster, kEvent, kMerchant, kCard, kTreasure, kRelic, kPotion,
  kMonsterHp, kAi, kShuffle, kCardRandom, kMisc, kNeow = 13, kEventChoice,
};
// clang-format on

Rng seeded(const RunSetup& setup, Stream stream, int floor = 0) {
  std::uint64_t seed = setup.seed;
  if (setup.profile.rng_fix) {
    Rng seeds = Rng::seeded(seed);
    for (int place = 0; place <= stream; ++place) seed = seeds.bits64();
  }
  return Rng::seeded(seed + static_cast<std::uint64_t>(floor));
}

void seed_floor(const RunSetup& setup, int floor, auto& streams) {
  streams.monster_hp = seeded(setup, kMonsterHp, floor);
  streams.ai = seeded(setup, kAi, floor);
  streams.shuffle = seeded(setup, kShuffle, floor);
  streams.card_random = seeded(setup, kCardRandom, floor);
  streams.misc = seeded(setup, kMisc, floor);
}

}  // namespace

FightStreams fresh_fight_streams(const RunSetup& setup, int floor) {
  FightStreams streams;
  seed_floor(setup, floor, streams);
  streams.potion = seeded(setup, kPotion);
  streams.card = seeded(setup, kCard);
  return streams;
}

namespace rules {

void seed_run_streams(Run& run) {
  const RunSetup& setup = run.setup;
  RunStreams& rng = run.rng;
  rng.card = seeded(setup, kCard);
  rng.event = seeded(setup, kEvent);
  rng.merchant = seeded(setup, kMerchant);
  rng.monster = seeded(setup, kMonster);
  rng.neow = seeded(setup, kNeow);
  rng.potion = seeded(setup, kPotion);
  rng.relic = seeded(setup, kRelic);
  rng.treasure = seeded(setup, kTreasure);
  rng.restock = Rng::seeded(~setup.seed);
  seed_floor_streams(run);
  rng.misc.bits64();  // the game has made this draw by the time of Neow
}

void seed_floor_streams(Run& run) { seed_floor(run.setup, run.floor, run.rng); }

Rng event_choice_stream(const Run& run) {
  if (!run.setup.profile.rng_fix) return run.rng.event;
  Rng rng = seeded(run.setup, kEventChoice);
  while (rng.counter < run.rng.event.counter) rng.bits64();
  return rng;
}

}  // namespace rules
}  // namespace slay
