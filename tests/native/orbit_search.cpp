// Searches along whole games of Orbit Wars, with every setting and a network that babbles.

#include <cstdio>
#include <memory>
#include <vector>

#include "core/seeds.h"
#include "driver.h"
#include "orbit/search/player.h"

namespace {

using namespace orbit;

core::Random dice(1);

int babble(int count, const env::Feature*, int pairs, const std::int64_t*, const std::int64_t*,
           float* answers) {
  for (int at = 0; at < (pairs > 0 ? pairs : count); ++at) answers[at] = dice.below(9) / 4.0f - 1;
  return 0;
}

int any_model() { return dice.below(env::kAgentNames.size() + 1) + search::kPolicy; }

}  // namespace

int main(int count, char** arguments) {
  constexpr long kActionsPerSearch = 2000;
  constexpr int kTurnsBetween = 7;
  auto searches = driver::actions_wanted(count, arguments, 200'000) / kActionsPerSearch;
  const auto state = std::make_unique<State>();
  const auto outlook = std::make_unique<env::Outlook>();
  const auto memory = std::make_unique<env::Memory>();
  PythonRandom random(0);
  for (std::uint64_t seed = 0; searches > 0; ++seed) {
    start(*state, seed, seed % 2 == 0 ? 2 : kMaxSeats, {.episode_steps = 120});
    const std::vector agents(kMaxSeats, env::Agent::Heuristic);
    for (; searches > 0 && !state->over; env::play_turn(*state, *outlook, agents, random)) {
      if (dice.below(kTurnsBetween) != 0) continue;
      --searches;
      const int seat = dice.below(state->seats);
      env::Choices choices;
      const auto layout = dice.below(2) == 0 ? env::Layout::Wide : env::Layout::Shortlist;
      outlook->look(*state, *memory);
      env::list_choices(*state, *outlook, seat, layout, choices);
      const search::Lookahead lookahead{any_model(),          any_model(),
                                        dice.below(2) / 3.0f, dice.below(3) / 2.0f,
                                        dice.below(2) == 0,   dice.below(2) == 0};
      const core::search::GameRules rules{
          .weights = {1, 0.5f, 0},
          .features = static_cast<std::size_t>(env::feature_count(layout)),
          .settings = {.considered = 1 + dice.below(8),
                       .depth = 1 + dice.below(4),
                       .walks = 1 + dice.below(4)}};
      core::Budget budget(dice.below(40));
      env::Space::Mask legal;
      env::allow(*state, seat, choices, legal);
      if (!legal.has(search::best_action({*state, *memory, seat, layout, rules, lookahead}, babble,
                                         budget))) {
        driver::fail("the search's action is illegal, on step ", state->step);
      }
    }
  }
  std::puts("orbit_search: passed");
}
