#include "core/bindings/forest.h"

#include <limits>

namespace core::search {
namespace {

constexpr int kMaxWalks = 1024, kMaxMoves = 1 << 16, kMaxDepth = 1 << 12;
constexpr std::size_t kLeastMemory = std::size_t{1} << 20;
// A tree is given room for this many nodes for each simulation and level of `depth`.
constexpr std::size_t kNodesPerSimulation = 16;

void check(const Settings& settings, int simulations) {
  const auto within = [](auto value, double low, double high) {
    return static_cast<double>(value) >= low && static_cast<double>(value) <= high;
  };
  constexpr double kLargest = std::numeric_limits<float>::max();
  if (!(within(simulations, 0, kMostBudget) && within(settings.considered, 1, kMaxMoves) &&
        within(settings.noise, 0, kLargest) && within(settings.value_scale, 0, kLargest) &&
        within(settings.spread, 0, kLargest) && within(settings.exploration, 0, kLargest) &&
        within(settings.visit_offset, 0, kLargest) && within(settings.discount, 0, 1) &&
        within(settings.even_share, 0, 1) && settings.ceiling > -kLargest &&
        within(settings.depth, 1, kMaxDepth) && within(settings.max_depth, 1, kMaxDepth) &&
        within(settings.walks, 1, kMaxWalks) && within(settings.max_moves, 1, kMaxMoves) &&
        within(settings.memory, kLeastMemory, kForestBytes))) {
    throw std::invalid_argument("A setting of the search is out of range. Use envs.search.");
  }
}

template <class Value>
Values<Value> array_in(const nb::dict& arrays, const char* name, std::size_t count) {
  return Values<Value>(arrays[name], count, name);
}

}  // namespace

// Held for a call, during which other threads and the games' own Python can run.
class Forest::Entered {
 public:
  explicit Entered(Forest& forest) : in_use_(forest.in_use_) {
    if (std::exchange(in_use_, true)) {
      throw std::invalid_argument("This search is in use. Give each thread its own.");
    }
  }
  Entered(const Entered&) = delete;
  ~Entered() { in_use_ = false; }

 private:
  bool& in_use_;
};

Forest::Shape shape_of(const MaskLayout& layout, std::size_t slots, std::size_t seats,
                       std::size_t walk_bytes, bool guided) {
  std::size_t actions = 1, bits = layout.flat_bits();
  for (const MaskLayout::Part& part : layout.parts()) {
    const auto size = static_cast<std::size_t>(part.size);
    actions = std::min<std::size_t>(actions * size, kMaxMoves);
    if (part.depends_on >= 0) bits += size * layout.parts()[part.depends_on].size;
  }
  walk_bytes += seats * (layout.bytes() + bits * sizeof(float));
  return {slots, seats, layout.components(), bits, layout.bytes(), actions, walk_bytes, guided};
}

// A tree's limit follows from the settings alone, so that no result depends on the other rows.
Forest::Forest(const Shape& shape, const Settings& settings, int simulations)
    : shape_(shape), simulations_(simulations), settings_(settings) {
  check(settings, simulations);
  settings_.max_moves = std::min(settings.max_moves, static_cast<int>(shape.actions));
  const double nodes =
      static_cast<double>(kNodesPerSimulation) * (simulations + 1) * settings.depth;
  const double needed = nodes * static_cast<double>(Tree::bytes_of(1, max_moves(), shape.width)) +
                        (settings.keep ? 2.0 * static_cast<double>(settings.kept_memory) : 0);
  settings_.memory =
      static_cast<std::size_t>(std::min(needed, static_cast<double>(settings.memory)));
  const std::size_t row_bytes = settings_.memory + (settings.walks + 1) * shape.walk_bytes;
  max_rows_ = std::max<std::size_t>(std::min(kForestBytes / row_bytes, shape.slots), 1);
}

void Forest::start(nb::handle slots, nb::handle seats, nb::handle seeds) {
  const Entered entered(*this);
  const std::size_t count = nb::len(slots);
  if (count > max_rows_) throw std::invalid_argument("There are more rows than max_rows.");
  const Values<const std::int64_t> slot(slots, count, "slots"), seat(seats, count, "seats");
  const Values<const std::uint64_t> seed(seeds, count, "seeds");
  stage_ = Stage::Idle;
  leaves_ = 0;
  rows_.clear();
  for (std::size_t at = 0; at < count; ++at) {
    if (static_cast<std::uint64_t>(slot[at]) >= shape_.slots ||
        static_cast<std::uint64_t>(seat[at]) >= shape_.seats) {
      throw std::invalid_argument("There is no seat " + std::to_string(seat[at]) + " in slot " +
                                  std::to_string(slot[at]) + ". Search for seats that are acting.");
    }
    rows_.push_back({static_cast<int>(slot[at]), static_cast<int>(seat[at]), seed[at]});
  }
  begin();
  stage_ = Stage::Searching;
}

std::int64_t Forest::advance(nb::handle scores, nb::handle values, nb::handle observations,
                             nb::handle masks) {
  const Entered entered(*this);
  // A search that fails half way through a step cannot go on.
  if (std::exchange(stage_, Stage::Idle) != Stage::Searching) {
    throw std::invalid_argument("No search is under way. Start one.");
  }
  const Memory score_memory(scores), value_memory(values);
  Answers answers;
  if (leaves_ > 0) {
    if (score_memory.holds<float>() && value_memory.holds<float>()) {
      answers = {score_memory.as<const float>(), value_memory.as<const float>()};
    }
    answers.sparse = answers.scores.size() != leaves_ * shape_.mask_bits;
    if (answers.values.size() != leaves_ ||
        (answers.sparse && answers.scores.size() != count_legal())) {
      throw std::invalid_argument(
          "The search asked about " + std::to_string(leaves_) + " positions, and got " +
          std::to_string(answers.scores.size()) + " scores and " +
          std::to_string(answers.values.size()) + " values. Give each a value, and " +
          std::to_string(shape_.mask_bits) + " scores or one for each legal action.");
    }
    if (!std::ranges::all_of(answers.values, [](float value) { return std::isfinite(value); })) {
      throw std::invalid_argument(
          "The policy's values are not finite. Check the observation for a NaN.");
    }
  }
  const std::size_t mask_count = shape_.guided ? max_leaves() * shape_.mask_bytes : 0;
  const Values<std::uint8_t> mask_rows(masks, mask_count, "masks");
  const bool more = go_on(answers, observations, mask_rows.data());
  stage_ = more ? Stage::Searching : Stage::Done;
  return more ? static_cast<std::int64_t>(leaves_) : -1;
}

// The arrays are those of `Found`, in envs/search/found.py, and start as zeros.
void Forest::write_results(const nb::dict& arrays) {
  const Entered entered(*this);
  if (stage_ != Stage::Done) throw std::invalid_argument("No search has ended. Run one.");
  const std::size_t rows = rows_.size(), width = shape_.width, places = rows * max_moves();
  const auto actions = array_in<std::int32_t>(arrays, "actions", rows * width);
  const auto values = array_in<float>(arrays, "values", rows);
  const auto counts = array_in<std::int32_t>(arrays, "counts", rows);
  const auto moves = array_in<std::int32_t>(arrays, "moves", places * width);
  const auto visits = array_in<std::int32_t>(arrays, "visits", places);
  const auto move_values = array_in<float>(arrays, "move_values", places);
  const auto priors = array_in<float>(arrays, "priors", places);
  const auto policy = array_in<float>(arrays, "policy", places);
  const auto lengths = array_in<std::int32_t>(arrays, "line_lengths", rows);
  const auto lines = array_in<std::int32_t>(arrays, "lines", rows * kMaxLine * (1 + width));
  for (std::size_t row = 0; row < rows; ++row) {
    const auto& [tree, result, edges] = found(row);
    const int first_edge = result.line[0].edge - result.best;
    const std::size_t count = std::min(edges.size(), max_moves());
    std::ranges::copy(tree.move(result.line[0].edge), &actions[row * width]);
    values[row] = static_cast<float>(result.value);
    counts[row] = static_cast<std::int32_t>(count);
    for (std::size_t place = 0, at = row * max_moves(); place < count; ++place, ++at) {
      std::ranges::copy(tree.move(first_edge + static_cast<int>(place)), &moves[at * width]);
      visits[at] = edges[place].visits;
      move_values[at] = static_cast<float>(result.values[place]);
      priors[at] = edges[place].prior;
      policy[at] = static_cast<float>(result.policy[place]);
    }
    lengths[row] = static_cast<std::int32_t>(result.line.size());
    std::int32_t* out = &lines[row * kMaxLine * (1 + width)];
    for (const Result::Ply& ply : result.line) {
      *out++ = ply.seat;
      out = std::ranges::copy(tree.move(ply.edge), out).out;
    }
  }
}

void Forest::forget() {
  const Entered entered(*this);
  stage_ = Stage::Idle;
  drop_trees();
}

void bind_forest(nb::module_ module) {
  using namespace nb::literals;
  module.attr("max_walks") = kMaxWalks;
  module.attr("max_moves") = kMaxMoves;
  module.attr("max_depth") = kMaxDepth;
  module.attr("max_line") = kMaxLine;
  module.attr("max_memory") = kForestBytes;
  nb::enum_<Rivals>(module, "Rivals")
      .value("search", Rivals::Search)
      .value("sample", Rivals::Sample)
      .value("greedy", Rivals::Greedy);
  nb::enum_<Backup>(module, "Backup").value("mean", Backup::Mean).value("best", Backup::Best);
  nb::class_<Settings>(module, "Settings")
      .def(nb::init<>())
      .def_rw("considered", &Settings::considered)
      .def_rw("noise", &Settings::noise)
      .def_rw("value_scale", &Settings::value_scale)
      .def_rw("visit_offset", &Settings::visit_offset)
      .def_rw("spread", &Settings::spread)
      .def_rw("exploration", &Settings::exploration)
      .def_rw("even_share", &Settings::even_share)
      .def_rw("discount", &Settings::discount)
      .def_rw("ceiling", &Settings::ceiling)
      .def_rw("zero_sum", &Settings::zero_sum)
      .def_rw("backup", &Settings::backup)
      .def_rw("rivals", &Settings::rivals)
      .def_rw("depth", &Settings::depth)
      .def_rw("max_depth", &Settings::max_depth)
      .def_rw("walks", &Settings::walks)
      .def_rw("max_moves", &Settings::max_moves)
      .def_rw("keep", &Settings::keep)
      .def_rw("memory", &Settings::memory)
      .def_rw("kept_memory", &Settings::kept_memory);
  nb::class_<Forest>(module, "Forest")
      .def_prop_ro("max_rows", &Forest::max_rows)
      .def_prop_ro("max_leaves", &Forest::max_leaves)
      .def_prop_ro("max_moves", &Forest::max_moves)
      .def("start", &Forest::start, "slots"_a, "seats"_a, "seeds"_a)
      .def("advance", &Forest::advance, "scores"_a.none(), "values"_a.none(),
           "observations"_a.none(), "masks"_a)
      .def("write_results", &Forest::write_results, "arrays"_a)
      .def("forget", &Forest::forget);
  bind_python_games(module);
}

}  // namespace core::search
