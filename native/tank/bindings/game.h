#pragma once

#include "core/bindings/search.h"
#include "core/search/rollout_problem.h"
#include "tank/bindings/outsiders.h"
#include "tank/bindings/rows.h"
#include "tank/rules/round.h"

namespace tank {

// For a picture of a slot: its bots, dead ones too, and its bullets.
template <class G>
auto position(core::BoundBatch<G>& bound, int index) {
  return bound.read(index, [](const core::Slot<G>& slot) {
    const auto& round = slot.state().round;
    std::tuple<std::vector<BotRow>, std::vector<BulletRow>> rows;
    auto& [bots, bullets] = rows;
    if constexpr (core::HasEpisodes<G>) {
      if (slot.phase() == core::Phase::BetweenEpisodes) {
        for (const Bot& bot : slot.state().ended) bots.push_back(to_row(bot));
        return rows;
      }
    }
    for (int seat = 0; seat < round.size(); ++seat) bots.push_back(to_row(round.bot(seat)));
    for (const Flight& flight : round.flights()) bullets.push_back(to_row(flight.bullet));
    return rows;
  });
}

template <class G, class Problem = core::search::RolloutProblem<G>>
auto bind_game(nanobind::module_ module, const char* name) {
  auto bound =
      core::bind_batch<G>(module, name).def("position", position<G>, nanobind::arg("slot"));
  bind_outsiders<G>(bound);
  core::bind_tree_search<G, Problem>(bound);
  return bound;
}

}  // namespace tank
