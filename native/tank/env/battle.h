#pragma once

#include <utility>

#include "tank/duel/expert.h"
#include "tank/duel/view.h"
#include "tank/env/game.h"

namespace tank {

struct BattleOptions : Options {
  int rounds = 1;
};

// tank/Duel-v1: a game is a battle, and an episode one of its rounds. Each seat acts when a
// decision of its own is due, and a step plays turns until one is.
struct Battle {
  using Space = Duelist::Space;
  using Feature = float;
  using Options = BattleOptions;
  using Field = Round<kDuelBots>;
  using Decision = Duelist::Decision;

  static constexpr int kSeats = kDuelBots;
  static constexpr int kFeatures = kDuelFeatures;
  static constexpr int kDecisionCap = 100'000;
  static constexpr auto kTerms = kRewardTerms;
  static constexpr std::array kStats{"turns", "survivors", "round"};
  static constexpr auto kAgents = after_samples("expert", "rival");
  static constexpr int kExpert = kSampleNames.size(), kRival = kExpert + 1;
  // A policy of tank/Duel-v0 plays each of its actions as a hand-over, after the agents' own.
  static constexpr int kFirstGuest = kAgents.size();

  struct Player {
    int agent = -1;    // the sample bot that steers, kFirstGuest for the pilot, or else -1
    double score = 0;  // in the rounds before this one
    Pilot pilot;
    SampleBot sample;
    Duelist duelist;
    BattlePages pages;
  };

  struct State {
    std::uint64_t seed = 0;
    Options options;
    std::array<Player, kSeats> players;
    Field round;
    std::array<Bot, kSeats> ended;                // as the last round left them, for its picture
    mutable Outsider<Field>* outsider = nullptr;  // only for the length of a step
  };

  static void start(State& state, const Options& options, std::uint64_t seed) {
    state.seed = seed;
    state.options = options;
    for (Player& player : state.players) {
      player.score = 0;
      player.duelist.begin_battle(options.turns_per_step);
    }
    start_round(state);
  }

  static bool next_episode(State& state) {
    if (is_last_round(state)) return false;
    for (int seat = 0; seat < kSeats; ++seat) {
      state.players[seat].score = score(state, seat);
      state.ended[seat] = state.round.bot(seat);
    }
    start_round(state);
    return true;
  }

  static bool acts(const State& state, int seat) {
    return state.players[seat].duelist.due() != Decision::None;
  }

  static void legal(const State& state, int seat, Space::Mask& mask) {
    state.players[seat].duelist.allow_legal(mask);
  }

  static void apply(State& state, const std::array<Space::Action, kSeats>& actions) {
    for (int seat = 0; seat < kSeats; ++seat) {
      if (acts(state, seat)) order(state, seat, actions[seat]);
    }
    Field::Told told;
    while (!state.round.over() && !acts(state, 0) && !acts(state, 1)) {
      for (int seat = 0; seat < kSeats; ++seat) {
        Player& player = state.players[seat];
        state.round.intend(seat, player.agent < 0 ? player.duelist.intent()
                                 : player.agent == kFirstGuest
                                     ? player.pilot.intent(tracker(state, seat))
                                     : player.sample.answer(state.round.tick(seat, told)));
      }
      play_turn(state);
    }
  }

  static int observe(const State& state, int seat, Feature* features) {
    const Duelist& duelist = state.players[seat].duelist;
    tank::observe(duelist, features);
    return duelist.due() == Decision::Shot;
  }

  static Totals totals(const State& state, int seat) {
    const bool over = state.round.over();
    return reward_totals(tracker(state, seat).tally(), over, over && state.round.rank(seat) == 1);
  }

  static bool episode_over(const State& state) { return state.round.over(); }

  // The higher score wins a round, and the higher total the battle.
  static int outcome(const State& state, int seat) {
    const double lead = is_last_round(state)
                            ? score(state, seat) - score(state, 1 - seat)
                            : state.round.score(seat).total() - state.round.score(1 - seat).total();
    return (lead > 0) - (lead < 0);
  }

  static std::array<float, kStats.size()> stats(const State& state) {
    return {static_cast<float>(state.round.turn()), static_cast<float>(state.round.living()),
            static_cast<float>(round_number(state))};
  }

  static Space::Action choose(const State& state, int seat, int agent) {
    if (agent < kExpert) return core::hand_over<Space::Action>(agent);
    const std::uint64_t seed = script_seed(state.seed, seat);
    const Style style = agent == kRival ? Style::drawn(~seed) : Style{};
    return choose_in_style(state.players[seat].duelist, style, seed);
  }

  // The enemy is given the seat's own history of both guns, which it has seen just as well.
  static void resample(const State& from, State& to, int seat, std::uint64_t seed) {
    if (from.round.over()) {
      to = from;
      return;
    }
    core::Random random(seed);
    to.seed = random.next();
    to.options = from.options;
    to.players.fill(from.players[seat]);
    Player& enemy = to.players[1 - seat];
    enemy.agent = -1;
    enemy.pilot = {};
    // The server tells a bot its own score alone, but in a duel it has seen every point won.
    enemy.score = from.players[1 - seat].score;

    Imagination imagination(tracker(from, seat), kSeats, random);
    imagination.fill_unthreatened(to.round, from.round.flights());
    Tracker theirs;
    imagination.inform(theirs, 1 - seat, to.round.flights());
    core::Random aims(random.next());
    enemy.duelist.change_sides(theirs, !acts(from, seat), aims);
    for (const Shot& shot : enemy.duelist.scout().own().in_air) {
      if (shot.spent) continue;
      to.round.add_bullet(1 - seat, shot.power, shot.origin,
                          absolute(angle_of(shot.way_at(shot.aim))),
                          to.round.turn() - shot.fired_on + 1);
    }
  }

  static int clock(const State& state) { return (state.round.turn() - 1) / Pilot::kTurnsPerStep; }

  static float quick_value(const State& state, int seat) { return energy_lead(state.round, seat); }

  // The aim matters only to a shot.
  static int group(const State&, int, const Space::Action& action) {
    const auto [move, aim, power] = action;
    return power > 0 ? kMoves + power * kAims + aim : move;
  }

  static const Tracker& tracker(const State& state, int seat) {
    return state.players[seat].duelist.scout().tracker();
  }

 private:
  static int round_number(const State& state) { return state.players[0].duelist.round(); }
  static bool is_last_round(const State& state) {
    return round_number(state) >= state.options.rounds;
  }
  static double score(const State& state, int seat) {
    return state.players[seat].score + state.round.score(seat).total();
  }
  // As on the test server, each round has the seed after the last one's.
  static std::uint64_t round_seed(const State& state) {
    return state.seed + round_number(state) - 1;
  }

  static void start_round(State& state) {
    for (Player& player : state.players) {
      player.agent = -1;
      player.pilot = {};
      player.duelist.begin_round(state.options.setup);
    }
    state.round.begin(state.options.setup, round_seed(state));
    for (int seat = 0; seat < kSeats; ++seat) state.round.add_at_random(/*droid=*/false);
    play_turn(state);  // The first turn has no intents.
  }

  static void order(State& state, int seat, Space::Action action) {
    Player& player = state.players[seat];
    int agent = core::handed_to(action);
    if (agent == kExpert || agent == kRival) action = choose(state, seat, std::exchange(agent, -1));
    if (agent < 0) {
      player.duelist.order(action);
    } else if (agent >= kFirstGuest) {
      player.pilot.order(pilot_action(agent - kFirstGuest), Pilot::kTurnsPerStep);
      player.duelist.stand_by(Pilot::kTurnsPerStep);
    } else {
      const Field& round = state.round;
      if (agent != player.agent) {
        player.sample.begin(agent, round.setup(), round_seed(state), round.bot(seat).id);
      }
      player.duelist.stand_by(state.options.turns_per_step);
    }
    player.agent = std::min(agent, kFirstGuest);
  }

  static void play_turn(State& state) {
    Outsider<Field>::play_turn(state.round, state.outsider);
    Field::Told told;
    for (int seat = 0; seat < kSeats; ++seat) {
      Player& player = state.players[seat];
      player.duelist.see(state.round.tick(seat, told), player.pages);
    }
  }
};

}  // namespace tank

template <>
inline constexpr int core::kHandOvers<tank::Battle> =
    tank::Battle::kFirstGuest + tank::kPilotActions;
