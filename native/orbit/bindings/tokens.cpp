// Observations as the lists that Orbit Wars' network reads. training/games/orbit_boards.py defines
// them in torch.
#include <array>
#include <bit>
#include <cstddef>
#include <iterator>
#include <utility>
#include <vector>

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
constexpr int kPlanetFacts = ORBIT_PLANET_FACTS(ORBIT_COUNT);
constexpr int kChoiceFacts = ORBIT_CHOICE_FACTS(ORBIT_COUNT);
#undef ORBIT_COUNT
template <class Row, int Facts>
constexpr int kSignalsOf = sizeof(Row) / sizeof(Feature) - Facts;
// The seat's, a rival's, neutral, and none of those.
constexpr int kSides = 4;
constexpr char kNoSuchLaunch[] =
    "An observation lists a launch that no action makes. Pass Orbit Wars' own.";

// Calls `read(features, kind)`, where `kind` is a null pointer to the layout's observation.
template <class Read>
nb::tuple by_layout(nb::handle observations, const Read& read) {
  Borrowed arrays;
  const Features features = arrays.matrix<Feature>(observations, "observation");
  if (features.columns == feature_count(Layout::Wide)) {
    return read(features, static_cast<const WideObservation*>(nullptr));
  }
  require(features.columns == feature_count(Layout::Shortlist),
          "The observations are not those of Orbit Wars.");
  return read(features, static_cast<const Observation*>(nullptr));
}

template <class Seen>
const Seen& seen_in(Features features, Size row) {
  return *reinterpret_cast<const Seen*>(features.data + row * features.stride);
}

// A row's signals are its last fields.
template <int Count, class Row>
void write_signals(const Row& row, const Matrix& matrix, Size at) {
  const Feature* signals = reinterpret_cast<const Feature*>(&row + 1) - Count;
  float* const out = matrix.data() + at * Count;
  for (int column = 0; column < Count; ++column)
    out[column] = signals[column] * (1.f / kSignalUnit);
}

template <class Seen>
nb::tuple planets_of(Features features, const Seen*, float length_unit) {
  constexpr int kGameSignals = kSignalsOf<decltype(Seen::game), 0>;
  constexpr int kPlanetSignals =
      kSignalsOf<typename decltype(Seen::planets)::value_type, kPlanetFacts>;
  // Read once, so that a caller who changes the observations cannot make the lists overflow.
  std::vector<PlanetSet> present(features.rows);
  Array<Index> starts(1, features.rows + 1);
  Index count = starts.data()[0] = 0;
  for (Size at = 0; at < features.rows; ++at) {
    PlanetSet rows{1};
    for (int row = 1; row < kMaxPlanets; ++row)
      rows.add(row, first_of(seen_in<Seen>(features, at).planets[row]).kind > 0);
    present[at] = rows;
    starts.data()[at + 1] = count += std::popcount(rows.bits);
  }
  Matrix game(features.rows, kGameSignals), signals(count, kPlanetSignals), points(2, count);
  Array<Index> owners(1, count), groups(1, count), tokens(features.rows, kMaxPlanets);
  for (Size at = 0; at < features.rows; ++at) {
    const Seen& seen = seen_in<Seen>(features, at);
    write_signals<kGameSignals>(seen.game, game, at);
    Index* const by_row = tokens.data() + at * kMaxPlanets;
    std::fill_n(by_row, kMaxPlanets, Index{0});
    Index token = starts.data()[at];
    for (const int row : present[at]) {
      const PlanetRow& planet = first_of(seen.planets[row]);
      write_signals<kPlanetSignals>(seen.planets[row], signals, token);
      points.data()[token] = planet.x / length_unit;
      points.data()[count + token] = planet.y / length_unit;
      const int side = planet.final_side;
      owners.data()[token] = at;
      groups.data()[token] = at * kSides + kSides - 1 - 3 * (side == kSignalUnit) -
                             2 * (side == -kSignalUnit) - (side == 0);
      by_row[row] = token++;
    }
    for (int row = 1; row < kMaxPlanets; ++row)
      by_row[row] = std::max(by_row[row], by_row[row - 1]);
  }
  using kernels::to_numpy;
  return nb::make_tuple(to_numpy(std::move(game)), to_numpy(std::move(signals)),
                        to_numpy(std::move(owners), true), to_numpy(std::move(tokens)),
                        to_numpy(std::move(points)), to_numpy(std::move(starts), true),
                        to_numpy(std::move(groups), true));
}

bool within(Index value, Index end) { return value >= 0 && value < end; }

// Its place in the mask, or -1 for a row that holds no launch.
int action_of(const ChoiceRow& choice) {
  const int source = choice.source, order = choice.order;
  if (order <= 0) return -1;
  require(within(source, kMaxPlanets) && within(choice.target, kMaxPlanets) && order < kOrders,
          kNoSuchLaunch);
  return source * kOrders + order;
}

template <class Seen>
nb::tuple launches_of(Features features, const Seen*, nb::handle by_planet, nb::handle pair_rows,
                      nb::handle pair_actions) {
  using Listed = typename decltype(Seen::choices)::value_type;
  constexpr int kChoiceSignals = kSignalsOf<Listed, kChoiceFacts>;
  Borrowed arrays;
  const auto tokens = arrays.matrix<Index>(by_planet, "tokens");
  const auto rows = arrays.vector<Index>(pair_rows, "rows");
  const auto actions = arrays.vector<Index>(pair_actions, "actions");
  require(tokens.rows == features.rows && tokens.columns == kMaxPlanets,
          "The tokens are not those of these observations.");
  require(rows.size() == actions.size(), "The rows and the actions differ in number.");
  // With no pairs to look for, it refuses the same observations as the torch form does.
  for (Size row = 0; rows.empty() && row < features.rows; ++row) {
    for (const Listed& choice : seen_in<Seen>(features, row).choices) action_of(first_of(choice));
  }
  struct Asked {
    const Listed* choice;
    Index row, pair;
  };
  std::vector<Asked> launches;
  launches.reserve(rows.size());
  // By action: 1 + its place in a run of pairs of one row, or 0.
  std::vector<std::size_t> places(Space::kMaskBits);
  std::vector<Index> run;
  for (std::size_t first = 0, end = 0; first < rows.size(); first = end) {
    const Index row = rows[first];
    int left = 0;
    for (run.clear(); end < rows.size() && rows[end] == row; ++end) {
      const Index action = actions[end];
      require(within(row, features.rows) && within(action, Space::kMaskBits),
              "A pair's row or action is out of range.");
      if (places[action] != 0) break;  // A pair that is asked for again starts a new run.
      run.push_back(action);
      places[action] = run.size();
      left += action % kOrders != kHold;
    }
    // The launches come first in an observation, so most of it is never read.
    for (const Listed& choice : seen_in<Seen>(features, row).choices) {
      if (left <= 0) break;
      const int action = action_of(first_of(choice));
      if (action < 0) continue;
      if (const std::size_t place = std::exchange(places[action], 0)) {
        launches.push_back({&choice, row, static_cast<Index>(first + place - 1)});
        --left;
      }
    }
    for (const Index action : run) places[action] = 0;
  }

  Matrix signals(std::ssize(launches), kChoiceSignals);
  Array<Index> ends(std::ssize(launches), 2), pairs(1, std::ssize(launches));
  for (Size at = 0; at < std::ssize(launches); ++at) {
    const auto [choice, row, pair] = launches[at];
    const int source = first_of(*choice).source, target = first_of(*choice).target;
    require(within(source, kMaxPlanets) && within(target, kMaxPlanets), kNoSuchLaunch);
    write_signals<kChoiceSignals>(*choice, signals, at);
    ends.data()[2 * at] = tokens.data[row * tokens.stride + source];
    ends.data()[2 * at + 1] = tokens.data[row * tokens.stride + target];
    pairs.data()[at] = pair;
  }
  using kernels::to_numpy;
  return nb::make_tuple(to_numpy(std::move(signals)), to_numpy(std::move(ends), true),
                        to_numpy(std::move(pairs), true));
}

nb::tuple list_planets(nb::handle observations, float length_unit) {
  return by_layout(observations, [&](Features features, const auto* kind) {
    return planets_of(features, kind, length_unit);
  });
}

nb::tuple list_launches(nb::handle observations, nb::handle tokens, nb::handle rows,
                        nb::handle actions) {
  return by_layout(observations, [&](Features features, const auto* kind) {
    return launches_of(features, kind, tokens, rows, actions);
  });
}

}  // namespace

void bind_tokens(nb::module_ parent) {
  nb::module_ module = parent.def_submodule("tokens", "Observations as the network reads them");
  module.def("list_planets", list_planets);
  module.def("list_launches", list_launches);
}

}  // namespace orbit
