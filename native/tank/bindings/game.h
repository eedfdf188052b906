#pragma once

#include "core/bindings/search.h"
#include "core/search/rollout_problem.h"
#include "tank/bindings/outsiders.h"
#include "tank/bindings/plans.h"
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

// By seat: its score in the round, and its total in all rounds. Then whether the tanks are being
// drained. Between two rounds, the round is the next one, and the totals are the last one's.
template <class G>
auto standings(core::BoundBatch<G>& bound, int index) {
  return bound.read(index, [](const core::Slot<G>& slot) {
    const auto& round = slot.state().round;
    const bool is_between = slot.phase() == core::Phase::BetweenEpisodes;
    std::vector<std::map<std::string, double>> scores;
    std::vector<double> totals;
    for (int seat = 0; seat < round.size(); ++seat) {
      const Score score = is_between ? Score{} : round.score(seat);
      scores.push_back(to_object(score));
      totals.push_back(score.total());
      if constexpr (core::HasEpisodes<G>) totals.back() += slot.state().players[seat].score;
    }
    return std::tuple(scores, totals, round.inactivity() - 1 > round.setup().inactivity_turns);
  });
}

template <class G>
Plan plan(core::BoundBatch<G>& bound, int index, int seat,
          const typename G::Space::Action& action) {
  if (seat < 0 || seat >= G::kSeats) throw std::invalid_argument("No such seat.");
  return bound.read(index, [&](const core::Slot<G>& slot) {
    const bool acts = !slot.state().round.over() && G::acts(slot.state(), seat);
    return acts ? plan_of<G>(slot.state(), seat, action) : Plan{};
  });
}

template <class G, class Problem = core::search::RolloutProblem<G>>
auto bind_game(nanobind::module_ module, const char* name) {
  using namespace nanobind::literals;
  auto bound = core::bind_batch<G>(module, name)
                   .def("position", position<G>, "slot"_a)
                   .def("standings", standings<G>, "slot"_a)
                   .def("plan", plan<G>, "slot"_a, "seat"_a, "action"_a);
  bind_outsiders<G>(bound);
  core::bind_tree_search<G, Problem>(bound);
  return bound;
}

}  // namespace tank
