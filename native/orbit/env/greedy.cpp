#include "orbit/env/greedy.h"

namespace orbit::env {
namespace {

constexpr int kSmallestFleet = 5;
constexpr int kShipsPerTurn = 4;
constexpr float kRivalBonus = 2;

}  // namespace

Launches greedy_launches(const State& state, const Outlook& outlook, int seat) {
  Launches launches;
  ByPlanet<bool> claimed{};
  for (int source = 0; source < state.first_comet(); ++source) {
    const Planet& planet = state.planets[source];
    if (planet.owner != seat || planet.ships < kSmallestFleet) continue;
    if (outlook.forecast[source].to_keep(seat, planet.production)[0] > 0) continue;
    float best = 0;
    int best_target = 0;
    Aim best_aim{};
    for (int target = 0; target < state.first_comet(); ++target) {
      const Future& future = outlook.forecast[target];
      const int turns = outlook.turns[source][target];
      if (turns == kNever || claimed[target] || future.final_owner() == seat) continue;
      const int holder = future.owner[turns], garrison = future.ships[turns];
      const float score = (holder == kNeutral ? 1 : kRivalBonus) *
                          static_cast<float>(state.planets[target].production) /
                          static_cast<float>(garrison + kShipsPerTurn * turns);
      if (holder == seat || planet.ships <= garrison || score <= best) continue;
      Aim aim = outlook.tracks.aim(source, target, speed_of(state, planet.ships), turns);
      if (!outlook.tracks.steer(source, target, aim)) continue;
      best = score;
      best_target = target;
      best_aim = aim;
    }
    if (!best_aim.arrives()) continue;
    claimed[best_target] = true;
    launches.push(launch_at(state, source, best_target, best_aim, planet.ships));
  }
  return launches;
}

}  // namespace orbit::env
