// Plays slay/Combat-v2 through the batch, with observations and masks, on two threads.
// Usage: slay_env [ACTIONS]

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "core/batch.h"
#include "slay/env/combat_game.h"

namespace {

using Game = slay::env::CombatGame;
constexpr int kSlots = 64;
constexpr int kHeuristic = 0;

struct Arrays {
  Game::Feature seen[kSlots * Game::kFeatures];
  std::uint8_t routes[kSlots], masks[kSlots * Game::Space::kMaskBytes];
  bool acting[kSlots], terminated[kSlots], truncated[kSlots], failed[kSlots], game_over[kSlots];
  float rewards[kSlots], terms[kSlots * Game::kTerms.size()], stats[kSlots * Game::kStats.size()];
  std::int32_t elapsed[kSlots];
  std::int8_t outcomes[kSlots];
};

}  // namespace

int main(int count, char** arguments) {
  const long actions = count > 1 ? std::atol(arguments[1]) : 100'000;
  core::Settings<Game> settings;
  settings.options.final_act = slay::kLastAct;
  for (const std::uint8_t ascension : {0, 0, 10, 20}) settings.options.ascensions.push(ascension);
  core::Batch<Game> batch(kSlots, 2, settings);
  const auto out = std::make_unique<Arrays>();
  batch.write_to({out->seen, out->routes, out->masks, out->acting, out->rewards, out->terms,
                  out->elapsed, out->terminated, out->truncated, out->failed, out->game_over,
                  out->outcomes, out->stats});
  batch.reset(nullptr, nullptr, nullptr);

  // Random play dies early, so a quarter of the slots are the heuristic's, to reach every act.
  std::uint8_t guided[kSlots]{};
  std::fill_n(guided, kSlots / 4, 1);
  for (long played = 0; played < actions; played += kSlots) {
    std::uint16_t chosen[kSlots];
    batch.agent_actions(nullptr, core::Batch<Game>::kRandomAgent, chosen);
    batch.agent_actions(guided, kHeuristic, chosen);
    batch.step(nullptr, std::vector<std::int64_t>(chosen, chosen + kSlots).data());
    std::uint8_t ended[kSlots];
    for (int slot = 0; slot < kSlots; ++slot) {
      ended[slot] = !out->acting[slot];
      if (!out->failed[slot]) continue;
      std::printf("FAILED: %s\n", batch.slot(slot).failure().c_str());
      return 1;
    }
    batch.reset(ended, nullptr, nullptr);
  }
  std::printf("slay_env: %ld actions, clean\n", actions);
}
