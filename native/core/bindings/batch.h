#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "core/batch.h"
#include "core/bindings/direct.h"
#include "core/workloads.h"

namespace core {

namespace nb = nanobind;

template <class Value>
using Array = nb::ndarray<Value, nb::c_contig, nb::device::cpu>;

// A Batch as Python holds it. Every array is checked again here, whatever envs/native.py has
// checked, since memory safety rests on it.
template <Game G>
class BoundBatch final : public DirectBatch {
 public:
  using Where = std::optional<Array<const bool>>;
  static constexpr int kMostSlots = 1 << 20;
  static constexpr int kMostThreads = 1024;

  BoundBatch(int slots, int threads, const Settings<G>& settings)
      : options_(settings.options),
        batch_(within(slots, kMostSlots, "envs"), within(threads, kMostThreads, "threads"),
               settings) {}

  // Runs `work(batch)` with the GIL released, and with no other Python thread in the batch.
  template <class Work>
  auto exclusively(const Work& work) {
    const nb::gil_scoped_release released;
    const std::lock_guard lock(mutex_);
    return work(batch_);
  }

  void write_to(const nb::dict& arrays) {
    std::vector<nb::ndarray<>> held;
    const auto take = [&]<class Value>(Value*& pointer, const char* name, std::size_t per_slot) {
      Array<Value> array;
      if (!arrays.contains(name) || !nb::try_cast(arrays[name], array, /*convert=*/false) ||
          !array.is_valid()) {
        throw std::invalid_argument(std::string(name) + " is not a writable, contiguous array " +
                                    "of the right type. Use Buffers.allocate.");
      }
      pointer = data(array, per_slot, name);
      held.emplace_back(array);
    };
    Outputs<G> out;
    take(out.observations, "observations.observation", G::kSeats * feature_count<G>(options_));
    take(out.routes, "routes", G::kSeats);
    take(out.masks, "masks", G::kSeats * kShownMaskBytes<G>);
    take(out.acting, "acting", G::kSeats);
    take(out.rewards, "rewards", G::kSeats);
    take(out.reward_terms, "reward_terms", G::kSeats * G::kTerms.size());
    take(out.elapsed, "elapsed", 1);
    take(out.terminated, "terminated", 1);
    take(out.truncated, "truncated", 1);
    take(out.failed, "failed", 1);
    take(out.game_over, "game_over", 1);
    take(out.outcomes, "outcomes", G::kSeats);
    take(out.stats, "stats", G::kStats.size());
    take(out.seat_moves, "seat_moves", G::kSeats);
    exclusively([&](Batch<G>& batch) {
      batch.write_to(out);
      held_.swap(held);
    });
  }

  void reset(const Where& where, const std::optional<Array<const std::uint64_t>>& seeds,
             const std::optional<typename G::Options>& options) {
    const auto* chosen = flags(where);
    const auto* seed_data = seeds ? data(*seeds, 1, "seeds") : nullptr;
    exclusively(
        [&](Batch<G>& batch) { batch.reset(chosen, seed_data, options ? &*options : nullptr); });
  }

  void step(const Where& where, const Array<const std::int64_t>& actions) {
    const auto* chosen = flags(where);
    const auto* values = data(actions, Batch<G>::kValuesPerSlot, "actions");
    exclusively([&](Batch<G>& batch) { batch.step(chosen, values); });
  }

  Size size() const override {
    return {static_cast<std::size_t>(batch_.size()), G::kSeats, G::Space::kComponents};
  }

  void step_directly(const std::uint8_t* where, const std::int64_t* values,
                     Seating* seating) override {
    exclusively([&](Batch<G>& batch) { batch.step(where, values, seating); });
  }

  void show_every_seat() {
    exclusively([&](Batch<G>& batch) { batch.show_every_seat(); });
  }

  void agent_actions(const Where& where, int agent, const Array<std::uint16_t>& actions) {
    const auto* chosen = flags(where);
    auto* values = data(actions, Batch<G>::kValuesPerSlot, "actions");
    exclusively([&](Batch<G>& batch) { batch.agent_actions(chosen, agent, values); });
  }

  // For a game's own bindings: `write(state, row)` fills a playing slot's `per_slot` values.
  template <class Value, class Write>
  void fill(const Where& where, const Array<Value>& array, std::size_t per_slot,
            const Write& write) {
    const auto* chosen = flags(where);
    Value* values = data(array, per_slot, "The array to fill");
    exclusively([&](Batch<G>& batch) {
      batch.look_at(chosen, [&](int index, const typename G::State& state) {
        write(state, values + static_cast<std::size_t>(index) * per_slot);
      });
    });
  }

  // For a game's own bindings: what `look(slot)` copies from a slot that has been reset.
  template <class Look>
  auto read(int index, const Look& look) {
    return exclusively([&](const Batch<G>& batch) {
      const Slot<G>& slot = batch.slot(index);
      if (slot.phase() == Phase::Unstarted) {
        throw std::invalid_argument("Slot " + std::to_string(index) + " has no game. Reset it.");
      }
      return look(slot);
    });
  }

  // It reads only the options, which never change, so any number of threads may call it at once.
  std::int64_t random_steps(std::int64_t count, std::uint64_t seed, bool observed) const {
    const auto play = observed ? core::random_steps<G, true> : core::random_steps<G, false>;
    return play(options_, count, seed);
  }

  // A slot's seed, phase and uint16 actions so far.
  std::tuple<std::uint64_t, int, nb::bytes> history(int index) {
    const auto [seed, phase, steps] = exclusively([&](Batch<G>& batch) {
      const Slot<G>& slot = batch.slot(index);
      return std::tuple(slot.seed(), static_cast<int>(slot.phase()), slot.history());
    });
    const auto* bytes = reinterpret_cast<const char*>(steps.data());
    return {seed, phase, nb::bytes(bytes, steps.size() * sizeof(steps[0]))};
  }

  void replay(int index, std::uint64_t seed, std::uint8_t phase,
              const Array<const std::int64_t>& actions) {
    const auto* values = aligned(actions, "actions");
    exclusively([&](Batch<G>& batch) {
      if (held_.empty()) throw std::invalid_argument("The batch has no buffers yet.");
      batch.replay(index, seed, static_cast<Phase>(phase), {values, actions.size()});
    });
  }

  // The arrays are copied, since they are read after they are checked, and without the GIL.
  void copy_slots(BoundBatch& source, const Array<const std::int64_t>& origins,
                  const Array<const std::int64_t>& seats,
                  const std::optional<Array<const std::uint64_t>>& seeds) {
    const auto copy_of = [&](const auto& array, const char* name) {
      const auto* values = data(array, 1, name);
      return std::vector(values, values + array.size());
    };
    const auto origin_list = copy_of(origins, "slots"), seat_list = copy_of(seats, "seats");
    const auto seed_list = seeds ? copy_of(*seeds, "seeds") : std::vector<std::uint64_t>();
    if (&source == this) throw std::invalid_argument("Copy slots into another batch.");
    const nb::gil_scoped_release released;
    const std::scoped_lock lock(mutex_, source.mutex_);
    batch_.copy_from(source.batch_, origin_list, seat_list, seed_list);
  }

  const typename G::Options& options() const { return options_; }

  std::string failure(int index) {
    return exclusively([&](Batch<G>& batch) { return batch.slot(index).failure(); });
  }

 private:
  static int within(int count, int most, const std::string& name) {
    if (count >= 1 && count <= most) return count;
    throw std::invalid_argument("A batch cannot have " + std::to_string(count) + " " + name +
                                ". Use from 1 to " + std::to_string(most) + ".");
  }

  template <class Value>
  Value* data(const Array<Value>& array, std::size_t per_slot, const char* name) const {
    const std::size_t wanted = per_slot * static_cast<std::size_t>(batch_.size());
    if (array.size() != wanted) {
      throw std::invalid_argument(std::string(name) + " holds " + std::to_string(array.size()) +
                                  " values. This batch needs " + std::to_string(wanted) + ".");
    }
    return aligned(array, name);
  }

  template <class Value>
  static Value* aligned(const Array<Value>& array, const char* name) {
    if (reinterpret_cast<std::uintptr_t>(array.data()) % alignof(Value) != 0) {
      throw std::invalid_argument(std::string(name) + " is not aligned. Pass a copy of it.");
    }
    return array.data();
  }

  // Read as bytes, since a NumPy boolean can hold any of them.
  const std::uint8_t* flags(const Where& where) const {
    return where ? reinterpret_cast<const std::uint8_t*>(data(*where, 1, "where")) : nullptr;
  }

  const typename G::Options options_;
  std::vector<nb::ndarray<>> held_;
  std::mutex mutex_;
  Batch<G> batch_;
};

// Puts a game's constants on a Python class.
template <Game G>
void bind_facts(nb::handle bound) {
  std::vector<int> components;
  std::map<int, int> depends_on;
  for (const auto& [size, earlier] : G::Space::kParts) {
    if (earlier >= 0) depends_on[static_cast<int>(components.size())] = earlier;
    components.push_back(size);
  }
  bound.attr("components") = nb::tuple(nb::cast(components));
  bound.attr("depends_on") = depends_on;
  bound.attr("seats") = G::kSeats;
  bound.attr("terms") = G::kTerms;
  bound.attr("agents") = G::kAgents;
  bound.attr("hand_overs") = kHandOvers<G>;
  bound.attr("decision_cap") = G::kDecisionCap;
}

// Binds a function for `evaluation.benchmark`, which does `count` of something and returns how
// many.
template <class Count>
void bind_workload(nb::module_ module, const char* name, Count (*work)(Count, std::uint64_t)) {
  module.def(name, work, nb::arg("count"), nb::arg("seed"),
             nb::call_guard<nb::gil_scoped_release>());
}

// Binds a game's batch under `name`. The game binds its own Options.
template <Game G>
nb::class_<BoundBatch<G>> bind_batch(nb::module_ module, const char* name) {
  using Bound = BoundBatch<G>;
  using namespace nb::literals;
  nb::class_<Bound> bound(module, name, nb::type<DirectBatch>());
  bound
      .def(
          "__init__",
          [](Bound* self, int slots, int threads, bool skip_forced, int max_decisions,
             const typename G::Options& options, std::array<float, G::kTerms.size()> weights) {
            new (self)
                Bound(slots, threads, {options, weights, skip_forced, std::max(max_decisions, 1)});
          },
          "slots"_a, "threads"_a, "skip_forced"_a, "max_decisions"_a, "options"_a, "weights"_a)
      .def("write_to", &Bound::write_to, "arrays"_a)
      .def("reset", &Bound::reset, "where"_a.none(), "seeds"_a.none(), "options"_a.none())
      .def("step", &Bound::step, "where"_a.none(), "actions"_a)
      .def("agent_actions", &Bound::agent_actions, "where"_a.none(), "agent"_a,
           "actions"_a.noconvert())
      .def("show_every_seat", &Bound::show_every_seat)
      .def("history", &Bound::history, "slot"_a)
      .def("replay", &Bound::replay, "slot"_a, "seed"_a, "phase"_a, "actions"_a)
      .def("failure", &Bound::failure, "slot"_a)
      .def("random_steps", &Bound::random_steps, "count"_a, "seed"_a, "observed"_a,
           nb::call_guard<nb::gil_scoped_release>())
      .def_ro_static("stats", &G::kStats);
  if constexpr (Copied<G>) {
    bound.def("copy_slots", &Bound::copy_slots, "source"_a, "slots"_a, "seats"_a, "seeds"_a.none());
  }
  bound.attr("slot_bytes") = sizeof(Slot<G>);
  bound.attr("resamples") = Resampled<G>;
  bind_facts<G>(bound);
  return bound;
}

}  // namespace core
