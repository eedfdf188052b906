#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>

#include <map>

#include "civ/bindings/board.h"
#include "civ/env/game.h"
#include "civ/env/text.h"
#include "civ/env/workloads.h"
#include "core/bindings/games.h"
#include "core/bindings/search.h"
#include "core/search/rollout_problem.h"

namespace civ {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

// A feature's name, how many bytes or planes it has, and its highest value.
using Features = std::vector<std::tuple<std::string_view, int, int>>;

std::map<std::string_view, Features> features() {
#define CIV_ROW(name, count, highest) {#name, static_cast<int>(count), highest},
  return {{"planes", {CIV_PLANES(CIV_ROW)}},
          {"pieces", {CIV_PIECE_FEATURES(CIV_ROW)}},
          {"realm", {CIV_REALM_FEATURES(CIV_ROW)}},
          {"rivals", {CIV_RIVAL_FEATURES(CIV_ROW)}}};
#undef CIV_ROW
}

template <class M>
nb::bytes bounds() {
  std::string highs;
  const auto add = [&](const char* part, int rows, int cells) {
    const Features listed = features().at(part);
    for (int row = 0; row < rows; ++row) {
      for (const auto& [name, count, highest] : listed) {
        highs.append(static_cast<std::size_t>(count * cells), static_cast<char>(highest));
      }
    }
  };
  add("planes", 1, M::kTiles);
  add("pieces", M::kMostOffered, 1);
  add("realm", 1, 1);
  add("rivals", M::kSeats - 1, 1);
  return nb::bytes(highs.data(), highs.size());
}

// The fields of envs.grid.Grid.
template <class M>
nb::dict grid() {
  nb::dict pieces, all;
  all["field"] = pieces["field"] = "observation";
  pieces["component"] = 0;
  pieces["features"] = sizeof(PieceFeatures);
  pieces["start"] = sizeof(Planes<M>);
  all["tiles"] = nb::make_tuple(2);
  all["hexagonal"] = true;
  all["shape"] = nb::make_tuple(sizeof(Planes<M>) / M::kTiles, M::kSide, M::kSide);
  all["pieces"] = pieces;
  return all;
}

Options make_options(int max_turns) {
  if (max_turns >= 1 && max_turns <= kLastTurn) return {max_turns};
  throw std::invalid_argument("max_turns is " + std::to_string(max_turns) + ". Use from 1 to " +
                              std::to_string(kLastTurn) + ".");
}

// One game, for a caller without NumPy. A seed and the same actions give the batch's game.
template <class G>
struct Match {
  using Action = typename G::Action;
  using Mask = typename G::Space::Mask;

  typename G::State world;
  std::uint64_t seed = 0;
  std::size_t steps = 0;

  static int checked(int seat) {
    if (seat >= 0 && seat < G::kSeats) return seat;
    throw std::invalid_argument("There is no seat " + std::to_string(seat) + ". Use from 0 to " +
                                std::to_string(G::kSeats - 1) + ".");
  }

  Mask mask() const {
    if (world.over()) throw std::invalid_argument("The game is over. Start another.");
    return core::legal_mask<G>(world, world.seat);
  }

  std::array<std::vector<int>, G::Space::kComponents> legal() const {
    std::array<std::vector<int>, G::Space::kComponents> values;
    if (world.over()) return values;
    const Mask allowed = mask();
    for (std::size_t part = 0, at = 0; part < values.size(); ++part) {
      for (int value = 0; value < G::Space::kParts[part].size; ++value) {
        if (allowed.has(static_cast<int>(at++))) values[part].push_back(value);
      }
    }
    return values;
  }

  void step(const std::array<std::int64_t, G::Space::kComponents>& values) {
    std::array<Action, G::kSeats> actions{};
    Action& action = actions[world.seat];
    std::ranges::copy(values, action.begin());
    if (!mask().has(action) || !std::ranges::equal(values, action)) {
      throw std::invalid_argument("The action is illegal. Take each component from legal().");
    }
    G::apply(world, actions);
    ++steps;
  }

  Action agent_action(std::string_view name) const {
    const Mask allowed = mask();
    if (name == "random") return core::Slot<G>::random_action(allowed, seed, steps, world.seat);
    const auto agent = std::ranges::find(G::kAgents, name);
    if (agent == G::kAgents.end()) {
      throw std::invalid_argument("There is no agent " + std::string(name) +
                                  ". Use random, heuristic, mcts or expert.");
    }
    return G::choose(world, world.seat, static_cast<int>(agent - G::kAgents.begin()));
  }

  nb::bytes observation(int seat) const {
    std::vector<typename G::Feature> seen(G::kFeatures);
    G::observe(world, checked(seat), seen.data());
    return nb::bytes(seen.data(), seen.size());
  }
};

template <class G>
void bind_match(nb::module_ module, const char* name) {
  using M = typename G::Map;
  using Self = Match<G>;
  nb::class_<Self> bound(module, name, "One game, played without NumPy.");
  bound
      .def(
          "__init__",
          [](Self* self, std::uint64_t seed, int max_turns) {
            const Options options = make_options(max_turns);
            G::start((new (self) Self{{}, seed})->world, options, seed);
          },
          "seed"_a, "max_turns"_a = kLastTurn)
      .def_prop_ro("seat", [](const Self& self) { return self.world.seat; })
      .def_prop_ro("turn", [](const Self& self) { return self.world.turn; })
      .def_prop_ro("over", [](const Self& self) { return self.world.over(); })
      .def("__copy__", [](const Self& self) { return self; })
      .def("legal", &Self::legal, "Pieces, orders and tiles, of which any three are an action.")
      .def("mask_bytes",
           [](const Self& self) { return nb::bytes(self.mask().bytes(), G::Space::kMaskBytes); })
      .def(
          "only",
          [](const Self& self) {
            typename G::Action action{};
            return self.mask().only(action) ? std::optional(action) : std::nullopt;
          },
          "The one legal action, or None if there are several.")
      .def("step", &Self::step, "action"_a)
      .def("agent_action", &Self::agent_action, "name"_a)
      .def("observation", &Self::observation, "seat"_a)
      .def("stats", [](const Self& self) { return G::stats(self.world); })
      .def("board", [](const Self& self) { return board(self.world); })
      .def("pieces", [](const Self& self) { return describe_pieces(self.world); })
      .def(
          "resampled",
          [](const Self& self, int seat, std::uint64_t seed) {
            return Self{G::resample(self.world, Self::checked(seat), seed), seed, 0};
          },
          "seat"_a, "seed"_a, "A game that fits all that the seat knows, and is otherwise new.");
  const auto by_seat = [&]<class Result>(const char* method, Result (*read)(const World<M>&, int)) {
    bound.def(
        method,
        [read](const Self& self, int seat) { return read(self.world, Self::checked(seat)); },
        "seat"_a);
  };
  by_seat("totals", G::totals);
  by_seat("outcome", G::outcome);
  by_seat("text", describe<M>);

  core::bind_facts<G>(bound);
  bound.attr("bounds") = bounds<M>();
  bound.attr("grid") = grid<M>();
  bound.attr("weights") = G::kWeights;
  bound.attr("stat_names") = G::kStats;
}

// A copy of a slot's game.
template <class G>
Match<G> match_in(core::BoundBatch<G>& bound, int index) {
  return bound.read(index, [](const core::Slot<G>& slot) {
    return Match<G>{slot.state(), slot.seed(), slot.steps()};
  });
}

template <class G>
void bind_games(nb::module_ module, const char* name) {
  auto bound = core::bind_batch<G>(module, name);
  core::bind_tree_search<G, core::search::RolloutProblem<G>>(
      bound.def("game", match_in<G>, "slot"_a));
}

void bind(nb::module_ module) {
  module.def("features", features).def("order_names", order_names);
  module.attr("stages") = kStages;
  module.attr("last_turn") = kLastTurn;
  nb::class_<Options>(module, "Options").def(nb::new_(&make_options), "max_turns"_a);
  bind_match<Duel>(module, "Duel");
  bind_match<FivePlayer>(module, "FivePlayer");
  core::bind_workload(module, "heuristic_duels", workloads::games<Duel, 0>);
  core::bind_workload(module, "mcts_duels", workloads::games<Duel, 1>);
  bind_games<Duel>(module, "DuelBatch");
  bind_games<FivePlayer>(module, "FivePlayerBatch");
}

const core::GameModule registered("civ", "A 4X on a hex map", bind);

}  // namespace
}  // namespace civ
