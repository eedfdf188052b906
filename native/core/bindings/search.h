#pragma once

#include <algorithm>
#include <cstdint>

#include "core/bindings/batch.h"
#include "core/search/playouts.h"

namespace core {

// Gives a batch the method behind `NativeBatch.search_actions`. `search(state, seat, budget)`
// returns the action of a seat that acts.
template <Game G, class Search>
void bind_search(nb::class_<BoundBatch<G>> bound, Search search) {
  using namespace nb::literals;
  const auto write_actions = [search](BoundBatch<G>& self,
                                      const typename BoundBatch<G>::Where& where, int budget,
                                      const Array<std::uint16_t>& actions) {
    const int simulations = std::clamp(budget, 1, kMostBudget);
    self.fill(where, actions, Batch<G>::kValuesPerSlot, [&](const auto& state, std::uint16_t* row) {
      for (int seat = 0; seat < G::kSeats; ++seat, row += G::Space::kComponents) {
        if (G::acts(state, seat)) std::ranges::copy(search(state, seat, simulations), row);
      }
    });
  };
  bound.def("search", write_actions, "where"_a.none(), "budget"_a, "actions"_a.noconvert());
}

// Makes `playout_search` the game's `search` agent, with this many playouts unless told otherwise.
template <Resampled G>
void bind_playout_search(nb::class_<BoundBatch<G>> bound, int default_budget) {
  bind_search(bound, playout_search<G>);
  bound.attr("default_budget") = default_budget;
}

}  // namespace core
