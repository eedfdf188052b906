// Observations as the lists that Orbit Wars' network reads. training/games/orbit_boards.py defines
// them in torch.
#include <array>
#include <cstddef>
#include <iterator>

#include "core/kernels/bindings/arrays.h"
#include "orbit/bindings/bindings.h"
#include "orbit/env/observation.h"

namespace orbit {
namespace {

namespace nb = nanobind;
using namespace env;
using kernels::Array, kernels::Borrowed, kernels::Matrix, kernels::require, kernels::Size;
using Index = std::int64_t;
using Features = kernels::View<const Feature>;

#define ORBIT_COUNT(name, meaning) +1
constexpr int kGameSignals = ORBIT_GAME_SIGNALS(ORBIT_COUNT);
constexpr int kPlanetSignals = ORBIT_PLANET_SIGNALS(ORBIT_COUNT);
constexpr int kChoiceSignals = ORBIT_CHOICE_SIGNALS(ORBIT_COUNT);
#undef ORBIT_COUNT
// The seat's, a rival's, neutral, and none of those.
constexpr int kSides = 4;

Features read_features(Borrowed& arrays, nb::handle object) {
  const Features features = arrays.matrix<Feature>(object, "observation");
  require(features.columns == kFeatureCount, "The observations are not those of Orbit Wars.");
  return features;
}

const Observation& seen_in(Features features, Size row) {
  return *reinterpret_cast<const Observation*>(features.data + row * features.stride);
}

// A row's signals are its last fields.
template <int Count, class Row>
void write_signals(const Row& row, const Matrix& matrix, Size at) {
  const Feature* signals = reinterpret_cast<const Feature*>(&row + 1) - Count;
  float* const out = matrix.data() + at * Count;
  for (int column = 0; column < Count; ++column)
    out[column] = signals[column] * (1.f / kSignalUnit);
}

// The rows of a block that pass a test, for the whole batch. They are listed once, so that a caller
// who changes the observations meanwhile cannot make the lists outgrow their arrays.
template <class Row, std::size_t Rows>
struct Listed {
  template <class Test>
  Listed(Features features, std::array<Row, Rows> Observation::* block, const Test& test)
      : starts(1, features.rows + 1), rows(features.rows, Rows + 1) {
    Index count = starts.data()[0] = 0;
    for (Size at = 0; at < features.rows; ++at) {
      const auto& all = seen_in(features, at).*block;
      for (std::size_t row = 0; row < Rows; ++row) {
        rows.data()[count] = static_cast<std::uint8_t>(row);
        count += test(all[row], row);
      }
      starts.data()[at + 1] = count;
    }
  }

  Index start(Size observation) const { return starts.data()[observation]; }
  Index size() const { return start(starts.columns() - 1); }

  Array<Index> starts;
  Array<std::uint8_t> rows;
};

nb::tuple list_planets(nb::handle observations, float length_unit) {
  Borrowed arrays;
  const Features features = read_features(arrays, observations);
  Listed listed(features, &Observation::planets, [](const PlanetRow& planet, std::size_t row) {
    return planet.kind > 0 || row == 0;
  });
  const Size count = listed.size();
  Matrix game(features.rows, kGameSignals), signals(count, kPlanetSignals), points(2, count);
  Array<Index> owners(1, count), groups(1, count), tokens(features.rows, kMaxPlanets);
  for (Size at = 0; at < features.rows; ++at) {
    const Observation& seen = seen_in(features, at);
    write_signals<kGameSignals>(seen.game, game, at);
    Index* const by_row = tokens.data() + at * kMaxPlanets;
    std::fill_n(by_row, kMaxPlanets, Index{0});
    for (Index token = listed.start(at); token < listed.start(at + 1); ++token) {
      const int row = listed.rows.data()[token];
      const PlanetRow& planet = seen.planets[row];
      write_signals<kPlanetSignals>(planet, signals, token);
      points.data()[token] = planet.x / length_unit;
      points.data()[count + token] = planet.y / length_unit;
      const int side = planet.final_side;
      owners.data()[token] = at;
      groups.data()[token] = at * kSides + kSides - 1 - 3 * (side == kSignalUnit) -
                             2 * (side == -kSignalUnit) - (side == 0);
      by_row[row] = token;
    }
    for (int row = 1; row < kMaxPlanets; ++row)
      by_row[row] = std::max(by_row[row], by_row[row - 1]);
  }
  using kernels::to_numpy;
  return nb::make_tuple(to_numpy(std::move(game)), to_numpy(std::move(signals)),
                        to_numpy(std::move(owners), true), to_numpy(std::move(tokens)),
                        to_numpy(std::move(points)), to_numpy(std::move(listed.starts), true),
                        to_numpy(std::move(groups), true));
}

nb::tuple list_launches(nb::handle observations, nb::handle by_planet, nb::handle pair_rows,
                        nb::handle pair_actions) {
  Borrowed arrays;
  const Features features = read_features(arrays, observations);
  const auto tokens = arrays.matrix<Index>(by_planet, "tokens");
  const auto rows = arrays.vector<Index>(pair_rows, "rows");
  const auto actions = arrays.vector<Index>(pair_actions, "actions");
  require(tokens.rows == features.rows && tokens.columns == kMaxPlanets,
          "The tokens are not those of these observations.");
  require(rows.size() == actions.size(), "The rows and the actions differ in number.");
  const Listed listed(features, &Observation::choices,
                      [](const ChoiceRow& choice, std::size_t) { return choice.order > 0; });
  Matrix signals(listed.size(), kChoiceSignals);
  Array<Index> ends(listed.size(), 2), wanted(1, std::ssize(rows));
  const Array<int> bits(1, listed.size());
  const auto within = [](Index value, Index end) { return value >= 0 && value < end; };
  for (Size at = 0; at < features.rows; ++at) {
    for (Index launch = listed.start(at); launch < listed.start(at + 1); ++launch) {
      const ChoiceRow choice = seen_in(features, at).choices[listed.rows.data()[launch]];
      require(within(choice.source, kMaxPlanets) && within(choice.target, kMaxPlanets) &&
                  within(choice.order, kOrders),
              "An observation lists a launch that no action makes. Pass Orbit Wars' own.");
      write_signals<kChoiceSignals>(choice, signals, launch);
      ends.data()[2 * launch] = tokens.data[at * tokens.stride + choice.source];
      ends.data()[2 * launch + 1] = tokens.data[at * tokens.stride + choice.target];
      bits.data()[launch] = choice.source * kOrders + choice.order;
    }
  }

  // By action, for one row at a time: 1 + its place among the row's launches, or 0.
  std::array<std::uint8_t, Space::kMaskBits> places{};
  Index marked = -1, first = 0, end = 0;
  for (std::size_t pair = 0; pair < rows.size(); ++pair) {
    const Index row = rows[pair], action = actions[pair];
    require(within(row, features.rows) && within(action, Space::kMaskBits),
            "A pair's row or action is out of range.");
    if (row != marked) {
      for (Index launch = first; launch < end; ++launch) places[bits.data()[launch]] = 0;
      marked = row, first = listed.start(row), end = listed.start(row + 1);
      for (Index launch = first; launch < end; ++launch) {
        places[bits.data()[launch]] = static_cast<std::uint8_t>(1 + launch - first);
      }
    }
    wanted.data()[pair] = (places[action] != 0) * (first + places[action]);
  }
  using kernels::to_numpy;
  return nb::make_tuple(to_numpy(std::move(signals)), to_numpy(std::move(ends), true),
                        to_numpy(std::move(wanted), true));
}

}  // namespace

void bind_tokens(nb::module_ parent) {
  nb::module_ module = parent.def_submodule("tokens", "Observations as the network reads them");
  module.def("list_planets", list_planets);
  module.def("list_launches", list_launches);
}

}  // namespace orbit
