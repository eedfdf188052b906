#pragma once

#include <array>
#include <cstdint>
#include <tuple>

#include "core/game.h"
#include "tank/bots/sample_bot.h"
#include "tank/duel/expert.h"
#include "tank/env/imagine.h"
#include "tank/env/observation.h"
#include "tank/env/outsider.h"
#include "tank/env/pilot.h"
#include "tank/rules/round.h"

namespace tank {

struct Options {
  Setup setup;
  int turns_per_step = Pilot::kTurnsPerStep;
};

inline constexpr std::array kRewardTerms{"win", "loss", "dealt", "taken", "fired"};
using Totals = std::array<float, kRewardTerms.size()>;

// The reward's terms so far. A bot wins if the round ends with no score above its own.
inline Totals reward_totals(const Tally& tally, bool over, bool won) {
  return {static_cast<float>(won), static_cast<float>(over && !won),
          static_cast<float>(tally.dealt), static_cast<float>(tally.taken),
          static_cast<float>(tally.fired)};
}

// A bot's lead in energy over its enemies' mean, in the units of the default reward.
template <int MostBots>
float energy_lead(const Round<MostBots>& round, int seat) {
  constexpr double kPerEnergy = 0.015;  // what that pays for damage dealt
  double lead = 0;
  for (int other = 0; other < round.size(); ++other) {
    const double energy = std::max(round.bot(other).energy, 0.0);
    lead += other == seat ? energy : -energy / (round.size() - 1);
  }
  return static_cast<float>(kPerEnergy * lead);
}

// The names of the sample bots, and then these.
constexpr auto after_samples(auto... names) {
  return std::apply([&](auto... samples) { return std::array{samples..., names...}; },
                    kSampleNames);
}

// tank/Duel-v0 and tank/Melee-v0: an episode is a round, and a step is a few turns of it.
template <int Seats>
struct Game {
  using Space = tank::Space;
  using Feature = float;
  using Options = tank::Options;
  using Field = Round<Seats <= kDuelBots ? kDuelBots : kMeleeBots>;

  struct Player {
    Pilot pilot;
    int agent = -1;  // the script that played the last step, if one did
    Tracker tracker;
    SampleBot sample;
  };

  struct State {
    std::uint64_t seed = 0;
    int turns_per_step = 1;
    std::array<Player, Seats> players;
    Field round;
    mutable Outsider<Field>* outsider = nullptr;  // only for the length of a step
    // `expert` follows one enemy's waves, so a melee has none.
    std::array<Expert<RoundPages>, Seats == kDuelBots ? Seats : 0> experts;
  };

  static constexpr int kSeats = Seats;
  static constexpr int kFeatures = kFeatureCount;
  static constexpr int kDecisionCap = 20'000;
  static constexpr bool kHandsOver = true;
  static constexpr auto kTerms = kRewardTerms;
  static constexpr std::array kStats{"turns", "survivors"};
  static constexpr auto kAgents = [] {
    if constexpr (Seats == kDuelBots) {
      return after_samples("expert");
    } else {
      return kSampleNames;
    }
  }();
  static constexpr int kExpert = kSampleNames.size();
  static constexpr Totals kOutTerms{0, 1, 0, 0, 0};

  static void start(State& state, const Options& options, std::uint64_t seed) {
    state.seed = seed;
    state.turns_per_step = options.turns_per_step;
    state.round.begin(options.setup, seed);
    for (Player& player : state.players) {
      state.round.add_at_random(/*droid=*/false);
      player.pilot = {};
      player.agent = -1;
      player.tracker.begin(options.setup);
    }
    play_turn(state);  // The first turn has no intents.
  }

  static bool acts(const State& state, int seat) { return state.round.bot(seat).alive(); }

  static void legal(const State& state, int seat, Space::Mask& mask) {
    allow_legal(state.players[seat].tracker.self(), mask);
  }

  static void apply(State& state, const std::array<Space::Action, Seats>& actions) {
    Field& round = state.round;
    for (int seat = 0; seat < Seats; ++seat) {
      Player& player = state.players[seat];
      const int agent = core::handed_to(actions[seat]);
      if (agent < 0) {
        player.pilot.order(actions[seat], state.turns_per_step);
      } else if (agent != player.agent) {
        begin_script(state, seat, agent);
      }
      player.agent = agent;
    }
    typename Field::Told told;
    for (int turn = 0; turn < state.turns_per_step && !round.over(); ++turn) {
      for (int seat = 0; seat < Seats; ++seat) {
        if (!acts(state, seat)) continue;
        Player& player = state.players[seat];
        round.intend(seat, player.agent < 0 ? player.pilot.intent(player.tracker)
                                            : answer(state, seat, round.tick(seat, told)));
      }
      play_turn(state);
    }
  }

  static int observe(const State& state, int seat, Feature* features) {
    tank::observe(state.players[seat].tracker, features);
    return 0;
  }

  static Totals totals(const State& state, int seat) {
    const bool over = state.round.over();
    return reward_totals(state.players[seat].tracker.tally(), over,
                         over && state.round.rank(seat) == 1);
  }

  static bool episode_over(const State& state) { return state.round.over(); }

  // Level scores all round are a draw.
  static int outcome(const State& state, int seat) {
    if (state.round.rank(seat) > 1) return -1;
    for (int other = 0; other < Seats; ++other) {
      if (state.round.rank(other) > 1) return 1;
    }
    return 0;
  }

  static std::array<float, kStats.size()> stats(const State& state) {
    return {static_cast<float>(state.round.turn()), static_cast<float>(state.round.living())};
  }

  static Space::Action choose(const State&, int, int agent) {
    return core::hand_over<Space::Action>(agent);
  }

  // An expert is large, and most games have none.
  static void copy(const State& from, State& to) {
    to.seed = from.seed;
    to.turns_per_step = from.turns_per_step;
    to.players = from.players;
    to.round = from.round;
    to.outsider = nullptr;
    for (int seat = 0; seat < Seats; ++seat) copy_expert(from, to, seat);
  }

  // No other seat's pilot, tracker or script is read. A script that is handed a seat starts afresh.
  static void resample(const State& from, State& to, int seat, std::uint64_t seed) {
    if (from.round.over()) {
      return copy(from, to);
    }
    core::Random random(seed);
    to.seed = random.next();
    to.outsider = nullptr;
    to.turns_per_step = from.turns_per_step;
    to.players[seat] = from.players[seat];
    copy_expert(from, to, seat);
    Imagination imagination(from.players[seat].tracker, Seats, random);
    imagination.fill(to.round, from.round.flights());
    for (int other = 0; other < Seats; ++other) {
      if (other == seat) continue;
      to.players[other].pilot = {};
      to.players[other].agent = -1;
      imagination.inform(to.players[other].tracker, other, to.round.flights());
    }
  }

  static int clock(const State& state) { return (state.round.turn() - 1) / state.turns_per_step; }
  static bool is_out(const State& state, int seat) { return !acts(state, seat); }

  static float quick_value(const State& state, int seat) { return energy_lead(state.round, seat); }

  // The aim matters only to a shot.
  static int group(const State&, int, const Space::Action& action) {
    const auto [move, aim, power] = action;
    constexpr int kLeads = kAimNames.size(), kShots = kPowers.size();
    return (move * kShots + power) * kLeads + (power > 0 ? aim : 0);
  }

 private:
  static void begin_script(State& state, int seat, int agent) {
    const Field& round = state.round;
    if constexpr (Seats == kDuelBots) {
      if (agent == kExpert) {
        state.experts[seat].begin_battle(script_seed(state.seed, seat));
        return state.experts[seat].begin_round(round.setup());
      }
    }
    state.players[seat].sample.begin(agent, round.setup(), state.seed, round.bot(seat).id);
  }

  static Intent answer(State& state, int seat, const Tick& tick) {
    if constexpr (Seats == kDuelBots) {
      if (state.players[seat].agent == kExpert) return state.experts[seat].answer(tick);
    }
    return state.players[seat].sample.answer(tick);
  }

  static void copy_expert([[maybe_unused]] const State& from, [[maybe_unused]] State& to,
                          [[maybe_unused]] int seat) {
    if constexpr (Seats == kDuelBots) {
      if (from.players[seat].agent == kExpert) to.experts[seat] = from.experts[seat];
    }
  }

  static void play_turn(State& state) {
    Outsider<Field>::play_turn(state.round, state.outsider);
    typename Field::Told told;
    for (int seat = 0; seat < Seats; ++seat) {
      if (state.round.took_part(seat))
        state.players[seat].tracker.see(state.round.tick(seat, told));
    }
  }
};

}  // namespace tank
