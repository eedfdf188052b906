#pragma once

#include <nanobind/stl/function.h>
#include <nanobind/stl/unique_ptr.h>

#include <algorithm>
#include <cstdint>
#include <memory>

#include "core/bindings/batch.h"
#include "core/bindings/forest.h"
#include "core/search/game_problem.h"

namespace core {

namespace search {

// A forest's games, where they are the slots of a batch in C++.
template <Resampled G, class P>
class BatchHost {
 public:
  using Problem = P;

  BatchHost(BoundBatch<G>& batch, GameRules rules, typename P::Options options, int threads)
      : owner_(nb::find(batch)),
        batch_(batch),
        rules_(std::move(rules)),
        options_(std::move(options)),
        pool_(threads, 1) {}

  auto make() const {
    if constexpr (std::is_constructible_v<P, GameRules, typename P::Options>) {
      return P(rules_, options_);
    } else {
      return rules_;
    }
  }

  template <class Work>
  void with_games(const Work& work) {
    batch_.exclusively([&](const Batch<G>& batch) {
      work([&](P& problem, int index, int seat) {
        const Slot<G>& slot = batch.slot(index);
        bool decides = slot.acts(seat);
        if constexpr (HasInnerDecisions<G>) decides = decides && !G::inner(slot.state());
        if (!decides) {
          throw std::invalid_argument("Seat " + std::to_string(seat) + " has no move to make in " +
                                      "slot " + std::to_string(index) + ". Search where it acts.");
        }
        problem.aim(slot.state(), seat);
        return slot.episode();
      });
    });
  }

  auto viewer(nb::handle observations, std::size_t leaves) const {
    const std::size_t size = rules_.features;
    const nb::object array = observations["observation"];
    Values<typename G::Feature> rows(array, leaves * size, "observations");
    return [rows = std::move(rows), size](P& problem, typename P::State& state, int seat,
                                          std::size_t leaf) {
      problem.show(state, seat, rows.data() + leaf * size);
    };
  }

  template <class Work>
  void for_each(int count, const Work& work) {
    const nb::gil_scoped_release released;
    pool_.for_each(count, work);
  }

 private:
  nb::object owner_;
  BoundBatch<G>& batch_;
  GameRules rules_;
  typename P::Options options_;
  ThreadPool pool_;
};

template <Resampled G, class P>
std::unique_ptr<Forest> batch_forest(BoundBatch<G>& batch, const Settings& settings,
                                     int simulations, const std::vector<float>& weights,
                                     const decltype(GameRules::pay)& pay, int script,
                                     bool real_time, int threads, nb::handle options) {
  typename P::Options own{};
  if ((!weights.empty() && weights.size() != G::kTerms.size()) || script < kNoAgent ||
      script >= static_cast<int>(G::kAgents.size()) || threads < 1 ||
      threads > BoundBatch<G>::kMostThreads ||
      (!options.is_none() && !nb::try_cast(options, own))) {
    throw std::invalid_argument("The search's weights, rivals or options are not this game's.");
  }
  const GameRules rules{weights,  script, real_time, feature_count<G>(batch.options()),
                        settings, pay};
  const std::size_t views = 2 * G::kSeats * rules.features * sizeof(typename G::Feature);
  const Forest::Shape shape = shape_of(layout_of<G>(), batch.size().slots, G::kSeats,
                                       sizeof(typename P::State) + views, rules.guided());
  return std::make_unique<ForestOf<BatchHost<G, P>>>(shape, settings, simulations, batch, rules,
                                                     own, threads);
}

}  // namespace search

// Lets the tree search play a batch's game, as `P` imagines it.
template <Resampled G, class P = search::GameProblem<G>>
void bind_tree_search(nb::class_<BoundBatch<G>> bound) {
  using namespace nb::literals;
  bound.def("forest", search::batch_forest<G, P>, "settings"_a, "simulations"_a, "weights"_a,
            "pay"_a.none(), "script"_a, "real_time"_a, "threads"_a, "options"_a.none());
}

// The same, and with no policy `search` is a built-in agent, which makes this many random playouts.
template <Resampled G>
void bind_playout_search(nb::class_<BoundBatch<G>> bound, int default_budget) {
  bind_tree_search(bound);
  bound.attr("default_budget") = default_budget;
}

}  // namespace core
