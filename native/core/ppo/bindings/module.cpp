// The trainer's bookkeeping. Each class checks its arrays once, and holds them for many calls.

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <stdexcept>
#include <string>

#include "core/bindings/games.h"
#include "core/ppo/adam.h"
#include "core/ppo/gather.h"
#include "core/ppo/stream.h"
#include "core/ppo/tally.h"

namespace core::ppo {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

template <class Value, class... Constraints>
using Array = nb::ndarray<Value, nb::c_contig, nb::device::cpu, Constraints...>;

void require(bool holds, const char* message) {
  if (!holds) throw std::invalid_argument(message);
}

template <class Value, class... Constraints>
Value* data(const Array<Value, Constraints...>& array, std::size_t size) {
  require(array.is_valid() && array.size() == size, "An array has the wrong size.");
  require(reinterpret_cast<std::uintptr_t>(array.data()) % alignof(Value) == 0,
          "An array is not aligned. Pass a copy of it.");
  return array.data();
}

class Adam {
 public:
  using Floats = Array<float>;
  // In the order of AdamParameter.
  using Row = std::tuple<Floats, Floats, Floats, Floats, Floats, double, double, double, double>;

  explicit Adam(std::vector<Row> rows) : held_(std::move(rows)) {
    for (const auto& [weights, gradient, mean, square, step, rate, beta1, beta2, epsilon] : held_) {
      const std::size_t size = weights.size();
      parameters_.push_back({data(weights, size), data(gradient, size), data(mean, size),
                             data(square, size), data(step, 1), size, rate, beta1, beta2, epsilon});
    }
  }

  float step(float max_norm) const { return clipped_adam_step(parameters_, max_norm); }

 private:
  std::vector<Row> held_;
  std::vector<AdamParameter> parameters_;
};

class Gather {
 public:
  // A source and its target, as [row, byte].
  using Pair = std::tuple<Array<const std::uint8_t, nb::ndim<2>>, Array<std::uint8_t, nb::ndim<2>>>;

  explicit Gather(std::vector<Pair> pairs) : held_(std::move(pairs)) {
    for (const auto& [source, target] : held_) {
      require(source.is_valid() && target.is_valid() && source.shape(1) == target.shape(1),
              "A source's rows and its target's differ.");
      columns_.push_back(
          {source.data(), target.data(), source.shape(1), source.shape(0), target.shape(0)});
    }
  }

  void take(const Array<const std::int64_t>& index) const {
    // A copy, which neither another thread nor a target that overlaps it can change.
    const std::int64_t* first = data(index, index.size());
    const std::vector<std::int64_t> rows(first, first + index.size());
    const nb::gil_scoped_release released;
    gather(columns_, rows);
  }

 private:
  std::vector<Pair> held_;
  std::vector<Column> columns_;
};

// Both are [row, byte].
void stream(const Array<std::uint8_t, nb::ndim<2>>& target,
            const nb::ndarray<const std::uint8_t, nb::ndim<2>, nb::device::cpu>& source) {
  require(target.is_valid() && source.is_valid() && source.shape(0) == target.shape(0) &&
              source.shape(1) == target.shape(1),
          "A source's shape and its target's differ.");
  if (target.size() == 0) return;
  require(source.stride(1) == 1 || source.shape(1) == 1, "A source's rows are not contiguous.");
  const nb::gil_scoped_release released;
  stream_rows(source.data(), source.stride(0), source.shape(0), source.shape(1), target.data());
}

class Tally {
 public:
  Tally(std::size_t slots, std::size_t terms, std::size_t stats) {
    require(std::max({slots, terms, stats}) <= kMostCount, "A tally cannot be so large.");
    arrays_.slots = slots;
    arrays_.terms = terms;
    arrays_.stat_count = stats;
  }

  void watch(const nb::dict& buffers, const nb::dict& running) {
    std::vector<nb::ndarray<nb::ro>> held;
    TallyArrays in = arrays_;
    const auto take = [&]<class Value>(const nb::dict& arrays, const char* name, Value*& pointer,
                                       std::size_t per_slot = 1) {
      // Flags are read as bytes, since a NumPy boolean can hold any of them.
      Array<std::conditional_t<std::is_same_v<Value, const std::uint8_t>, const bool, Value>> array;
      if (!arrays.contains(name) || !nb::try_cast(arrays[name], array, /*convert=*/false)) {
        throw std::invalid_argument(std::string(name) + " is not a contiguous array of the right " +
                                    "type. Use Buffers.allocate.");
      }
      pointer = reinterpret_cast<Value*>(data(array, in.slots * per_slot));
      held.emplace_back(array);
    };
    take(buffers, "rewards", in.rewards);
    take(buffers, "reward_terms", in.reward_terms, in.terms);
    take(buffers, "stats", in.stats, in.stat_count);
    take(buffers, "elapsed", in.elapsed);
    take(buffers, "terminated", in.terminated);
    take(buffers, "truncated", in.truncated);
    take(buffers, "failed", in.failed);
    take(buffers, "game_over", in.game_over);
    take(buffers, "outcomes", in.outcomes);
    take(running, "returns", in.returns);
    take(running, "earlier_returns", in.earlier_returns);
    take(running, "lengths", in.lengths);
    take(running, "reward_terms", in.term_totals, in.terms);
    arrays_ = in;
    held_.swap(held);
  }

  auto record(const Array<const bool>& decided) {
    require(!held_.empty(), "The tally has no arrays yet.");
    const auto* flags = reinterpret_cast<const std::uint8_t*>(data(decided, arrays_.slots));
    const StepCounts counts = tally_step(arrays_, flags, episodes_);
    return std::tuple(counts.moves, counts.ended, counts.truncated, counts.failed);
  }

  std::size_t size() const { return episodes_.size() / width(); }

  // The rows of the episodes from `first` on, as float64.
  nb::bytes episodes(std::size_t first) const {
    require(first <= size(), "There is no such episode.");
    return nb::bytes(episodes_.data() + first * width(),
                     (size() - first) * width() * sizeof(double));
  }

  void forget_episodes() { episodes_.clear(); }

 private:
  static constexpr std::size_t kMostCount = std::size_t{1} << 30;

  std::size_t width() const { return kEpisodeFields + arrays_.terms + arrays_.stat_count; }

  TallyArrays arrays_{};
  std::vector<nb::ndarray<nb::ro>> held_;
  std::vector<double> episodes_;
};

void bind(nb::module_ module) {
  nb::class_<Adam>(module, "Adam")
      .def(nb::init<std::vector<Adam::Row>>(), "parameters"_a.noconvert())
      .def("step", &Adam::step, "max_norm"_a, nb::call_guard<nb::gil_scoped_release>());
  nb::class_<Gather>(module, "Gather")
      .def(nb::init<std::vector<Gather::Pair>>(), "pairs"_a.noconvert())
      .def("take", &Gather::take, "rows"_a);
  nb::class_<Tally>(module, "Tally")
      .def(nb::init<std::size_t, std::size_t, std::size_t>(), "slots"_a, "terms"_a, "stats"_a)
      .def("watch", &Tally::watch, "buffers"_a, "running"_a)
      .def("record", &Tally::record, "decided"_a)
      .def("__len__", &Tally::size)
      .def("episodes", &Tally::episodes, "first"_a)
      .def("forget_episodes", &Tally::forget_episodes);
  module.def("stream", &stream, "target"_a.noconvert(), "source"_a.noconvert());
  module.def(
      "all_finite",
      [](const Array<const float>& values) {
        return all_finite({data(values, values.size()), values.size()});
      },
      "values"_a);
}

const GameModule registered("ppo", "The bookkeeping of PPO's rollouts and updates", bind);

}  // namespace
}  // namespace core::ppo
