#include "orbit/env/orbit_game.h"

#include <algorithm>
#include <cmath>
#include <memory>

#include "core/seeds.h"

namespace orbit::env {
namespace {

// Before this turn, a lead may only mean that the others have spent their ships.
constexpr int kFirstKnockout = 40;
// One game in this many has no knockout, so that a policy also learns to finish.
constexpr int kPlayedToTheEnd = 8;
constexpr int kSeedRangeShift = 62;
// The turns of production, past the forecast's horizon, that a planet is worth.
constexpr int kTurnsOfIncome = 30;
// Among several rivals, the strongest counts for this much, and their mean for the rest.
constexpr float kLeaderShare = 0.5f;

bool is_training(std::uint64_t seed) { return seed >> kSeedRangeShift == 0; }

bool has_knockout(std::uint64_t seed) {
  return is_training(seed) && core::Random(~seed).below(kPlayedToTheEnd) != 0;
}

bool is_knockout(const State& game, const Standings& standings, float ratio) {
  if (ratio <= 0 || game.step < kFirstKnockout || !has_knockout(game.seed)) return false;
  const float least = (ratio - 1) / (ratio + 1);
  for (int seat = 0; seat < game.seats; ++seat) {
    if (lead(standings, seat, &Standing::ships) > least &&
        lead(standings, seat, &Standing::final_production) > least) {
      return true;
    }
  }
  return false;
}

bool same(const Launch& one, const Launch& other) {
  return one.planet == other.planet && one.angle == other.angle && one.ships == other.ships;
}

template <class GameState>
void survey(GameState& state) {
  state.look();
  state.game.over |= is_knockout(state.game, state.standings(), state.knockout);
}

}  // namespace

template <int Seats>
void OrbitGame<Seats>::start(State& state, const Options& options, std::uint64_t seed) {
  orbit::start(state.game, seed, Seats, {.episode_steps = options.max_turns + 1});
  state.forget();
  state.random = PythonRandom(seed);
  state.knockout = options.knockout;
  state.frame_skip = options.frame_skip;
  state.layout = options.layout;
  survey(state);
}

template <int Seats>
void OrbitGame<Seats>::legal(const State& state, int seat, Space::Mask& mask) {
  allow(state.game, seat, state.choices(seat), mask);
}

template <int Seats>
void OrbitGame<Seats>::apply(State& state, const std::array<Action, kSeats>& actions) {
  std::array<Launches, Seats> moves;
  for (int seat = 0; seat < Seats; ++seat) {
    const int agent = core::handed_to(actions[seat]);
    moves[seat] = agent < 0 ? state.launches(seat, actions[seat])
                            : launches_of(static_cast<Agent>(agent), state.game, state.outlook(),
                                          seat, state.random);
  }
  for (int seat = 0; seat < Seats; ++seat) {
    for (const Launch& move : moves[seat]) launch(state.game, seat, move);
    for (const Launch& move : state.given[seat]) launch(state.game, seat, move);
  }
  const int turns = is_training(state.game.seed) ? state.frame_skip : 1;
  for (int turn = 0; turn < turns; ++turn) advance(state.game);
  survey(state);
}

template <int Seats>
int OrbitGame<Seats>::observe(const State& state, int seat, Feature* features) {
  env::observe(state.game, state.outlook(), seat, state.layout, state.choices(seat), features);
  return 0;
}

template <int Seats>
auto OrbitGame<Seats>::totals(const State& state, int seat) -> std::array<float, kTerms.size()> {
  return {static_cast<float>(state.game.over ? outcome(state, seat) : 0),
          lead(state.standings(), seat, &Standing::ships),
          lead(state.standings(), seat, &Standing::production)};
}

template <int Seats>
auto OrbitGame<Seats>::stats(const State& state) -> std::array<float, kStats.size()> {
  return {static_cast<float>(state.game.step), static_cast<float>(state.game.first_comet()),
          static_cast<float>(state.game.next_fleet_id)};
}

template <int Seats>
Action OrbitGame<Seats>::choose(const State& state, int seat, int index) {
  const auto agent = static_cast<Agent>(index);
  if (agent == Agent::Heuristic) return state.heuristic_action(seat);
  if (agent == Agent::Random) return core::hand_over<Action>(index);
  // An ordinary action wherever one is exactly the agent's move, so that it can be imitated.
  PythonRandom unused = state.random;
  const Launches launches = launches_of(agent, state.game, state.outlook(), seat, unused);
  return exact_action(state, seat, launches).value_or(core::hand_over<Action>(index));
}

template <int Seats>
void OrbitGame<Seats>::copy(const State& from, State& to) {
  to.copy_from(from);
  to.random = from.random;
  to.knockout = from.knockout;
  to.frame_skip = from.frame_skip;
  for (GivenLaunches& launches : to.given) launches.clear();
}

template <int Seats>
void OrbitGame<Seats>::resample(const State& from, State& to, int, std::uint64_t seed) {
  copy(from, to);
  // The seed stays in its range, since only training games have knockouts.
  constexpr std::uint64_t kWithinRange = (std::uint64_t{1} << kSeedRangeShift) - 1;
  core::Random random(seed);
  to.game.seed = (from.game.seed & ~kWithinRange) | (random.next() & kWithinRange);
  to.game.knows_seed = true;
  to.random.scramble(random);
}

template <int Seats>
float OrbitGame<Seats>::quick_value(const State& state, int seat) {
  if (state.game.over) return static_cast<float>(outcome(state, seat));
  const int turns_left = state.game.settings.episode_steps - 1 - state.game.step;
  const int income = std::min(turns_left - kHorizon, kTurnsOfIncome);
  const auto worth = [&](int whose) {
    const Standing& standing = state.standings()[whose];
    return static_cast<float>(
        std::max(standing.final_ships + 1.0 * income * standing.final_production, 0.0));
  };
  float most = 0, total = 0;
  for (int rival = 0; rival < Seats; ++rival) {
    if (rival == seat) continue;
    most = std::max(most, worth(rival));
    total += worth(rival);
  }
  const float own = worth(seat), rivals = std::lerp(total / (Seats - 1), most, kLeaderShare);
  return (own - rivals) / std::max(own + rivals, 1.0f);
}

template <int Seats>
std::optional<Action> OrbitGame<Seats>::exact_action(const State& state, int seat,
                                                     const Launches& launches) {
  const Choices& choices = state.choices(seat);
  const Action action = nearest_action(state.game, state.outlook(), seat, choices, launches);
  if (std::ranges::equal(launches, decode(state.game, state.outlook(), seat, choices, action),
                         same))
    return action;
  return std::nullopt;
}

template <int Seats>
void OrbitGame<Seats>::play_out(State& state, std::uint64_t seed,
                                const std::array<Agent, kSeats>& agents) {
  orbit::start(state.game, seed, Seats);
  state.random = PythonRandom(seed);
  const auto outlook = std::make_unique<Outlook>();
  while (!state.game.over) play_turn(state.game, *outlook, agents, state.random);
  state.forget();
  state.look();
}

template struct OrbitGame<2>;
template struct OrbitGame<kMaxSeats>;

}  // namespace orbit::env
