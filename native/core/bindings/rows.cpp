#include "core/bindings/rows.h"

#include <nanobind/stl/map.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdio>
#include <string>

namespace core {
namespace {

using namespace nb::literals;

MaskLayout layout_of(nb::handle spec) {
  return {nb::cast<std::vector<int>>(spec.attr("components")),
          nb::cast<std::map<int, int>>(spec.attr("depends_on")),
          nb::cast<int>(spec.attr("hand_overs"))};
}

std::vector<float> bound(nb::handle spec, const char* name) {
  const nb::object box = spec.attr("continuous");
  return box.is_none() ? std::vector<float>()
                       : nb::cast<std::vector<float>>(box.attr(name).attr("tolist")());
}

float as_real(std::int64_t bits) { return std::bit_cast<float>(static_cast<std::uint32_t>(bits)); }

std::string real_text(float real) {
  char text[32];
  std::snprintf(text, sizeof text, "%.8g", static_cast<double>(real));
  return std::isnan(real) ? "a NaN" : text;
}

std::size_t length(nb::handle items) { return nb::len(items); }

// Small enough that no product of two sizes overflows.
std::size_t checked_size(std::size_t size) {
  if (size < 1 || size > std::size_t{1} << 24) {
    throw std::invalid_argument("A batch cannot have " + std::to_string(size) + " slots or seats.");
  }
  return size;
}

template <class Value>
Values<Value> take(nb::handle buffers, const char* name, std::size_t count) {
  return {buffers.attr(name), count, name};
}

std::string action_text(const std::int64_t* action, std::size_t components) {
  std::string text = std::to_string(action[0]);
  for (std::size_t at = 1; at < components; ++at) text += ", " + std::to_string(action[at]);
  return components == 1 ? text : "[" + text + "]";
}

}  // namespace

nb::object interned(const char* name) { return nb::steal(PyUnicode_InternFromString(name)); }

Rows::Rows(nb::handle buffers, nb::handle spec)
    : layout(layout_of(spec)),
      low(bound(spec, "low")),
      high(bound(spec, "high")),
      width(layout.components() + low.size()),
      slots(checked_size(length(buffers.attr("elapsed")))),
      seats(checked_size(nb::cast<std::size_t>(spec.attr("seats")))),
      terms(length(spec.attr("reward_terms"))),
      stat_count(length(spec.attr("stats"))),
      routes(take<std::uint8_t>(buffers, "routes", slots * seats)),
      masks(take<std::uint8_t>(buffers, "masks", slots * seats * layout.bytes())),
      acting(take<std::uint8_t>(buffers, "acting", slots * seats)),
      terminated(take<std::uint8_t>(buffers, "terminated", slots)),
      truncated(take<std::uint8_t>(buffers, "truncated", slots)),
      failed(take<std::uint8_t>(buffers, "failed", slots)),
      game_over(take<std::uint8_t>(buffers, "game_over", slots)),
      rewards(take<float>(buffers, "rewards", slots * seats)),
      reward_terms(take<float>(buffers, "reward_terms", slots * seats * terms)),
      stats(take<float>(buffers, "stats", slots * stat_count)),
      elapsed(take<std::int32_t>(buffers, "elapsed", slots)),
      outcomes(take<std::int8_t>(buffers, "outcomes", slots * seats)),
      slot_flags("bool", slots),
      action_arrays(low.empty() ? "int64" : "float32", slots, seats, width),
      direct_name_(interned("direct")) {
  if (width == 0 || low.size() != high.size()) {
    throw std::invalid_argument("An action needs a component.");
  }
  for (const nb::handle name : spec.attr("fields")) {
    const nb::object array = buffers.attr("observations")[name];
    Memory memory(array, PyBUF_FORMAT | PyBUF_WRITABLE);
    if (memory.holds_objects() || memory.bytes() % (slots * seats) != 0) {
      throw std::invalid_argument("An observation's buffer is no array. Use Buffers.allocate.");
    }
    const std::size_t row_bytes = memory.bytes() / (slots * seats);
    fields.push_back({nb::borrow(name), array, std::move(memory), row_bytes});
  }
  if (fields.empty()) throw std::invalid_argument("The observation has no fields.");
}

bool Rows::anyone_acts(std::size_t slot) const {
  const std::uint8_t* first = &acting[slot * seats];
  return std::any_of(first, first + seats, [](std::uint8_t acts) { return acts != 0; });
}

std::size_t Rows::row_of(std::size_t slot, std::size_t seat) const {
  if (slot < slots && seat < seats) return slot * seats + seat;
  throw std::invalid_argument("There is no seat " + std::to_string(seat) + " in slot " +
                              std::to_string(slot) + ".");
}

const std::int64_t* Rows::read_actions(nb::handle array, std::size_t count, Held& held) const {
  if (low.empty()) return held.given.emplace(array, count * width, "actions").data();
  const Values<const float> given(array, count * width, "actions");
  held.converted.resize(count * width);
  for (std::size_t at = 0; at < count * width; ++at) {
    const float value = given[at];
    if (at % width >= layout.components()) {
      held.converted[at] = std::bit_cast<std::uint32_t>(value);
    } else if (std::abs(value) < 0x1p31f && value == std::floor(value)) {
      held.converted[at] = static_cast<std::int64_t>(value);
    } else {
      throw std::invalid_argument("An action has " + real_text(value) +
                                  " in a discrete component. Give a whole number there.");
    }
  }
  return held.converted.data();
}

nb::object Rows::python_actions(const std::int64_t* actions) const {
  if (low.empty()) return action_arrays.copy_of(actions);
  const auto [array, values] = action_arrays.make<float>();
  for (std::size_t at = 0; at < slots * seats * width; ++at) {
    const bool is_real = at % width >= layout.components();
    values[at] = is_real ? as_real(actions[at]) : static_cast<float>(actions[at]);
  }
  return array;
}

std::size_t Rows::first_outside(const std::int64_t* action) const {
  const std::int64_t* reals = action + layout.components();
  std::size_t at = 0;
  while (at < low.size() && as_real(reals[at]) >= low[at] && as_real(reals[at]) <= high[at]) ++at;
  return at;
}

bool Rows::allows(std::size_t row, const std::int64_t* action) const {
  return layout.allows(mask(row), action) && first_outside(action) == low.size();
}

void Rows::check(const std::int64_t* actions, const std::uint8_t* where,
                 const std::uint8_t* started) const {
  for (std::size_t slot = 0; slot < slots; ++slot) {
    if (where[slot] && (ended(slot) || !started[slot])) {
      throw std::invalid_argument(
          "Slot " + std::to_string(slot) +
          (started[slot] ? " has ended its episode" : " has not been reset") +
          ". Call reset before step.");
    }
  }
  for (std::size_t row = 0; row < slots * seats; ++row, actions += width) {
    if (!acting[row] || !where[row / seats] || allows(row, actions)) continue;
    const std::string slot = std::to_string(row / seats);
    if (const std::size_t at = first_outside(actions); at < low.size()) {
      throw std::invalid_argument("The action in slot " + slot + " has " +
                                  real_text(as_real(actions[layout.components() + at])) +
                                  " as its continuous value " + std::to_string(at) +
                                  ". Keep that from " + real_text(low[at]) + " to " +
                                  real_text(high[at]) + ".");
    }
    throw std::invalid_argument("Action " + action_text(actions, layout.components()) +
                                " is illegal in slot " + slot + ". Pick one that the mask allows.");
  }
}

DirectBatch* Rows::direct(nb::handle batch, nb::object& owner) const {
  owner = nb::getattr(batch, direct_name_);
  if (owner.is_none()) return nullptr;
  auto* engine = nb::cast<DirectBatch*>(owner);
  if (engine->size() == DirectBatch::Size{slots, seats, width}) return engine;
  throw std::invalid_argument("The batch's engine does not fit its buffers.");
}

void Rows::step(nb::handle batch, const std::int64_t* actions, const std::uint8_t* where) const {
  nb::object owner;
  if (DirectBatch* engine = direct(batch, owner)) {
    engine->step_directly(where, actions, nullptr);
  } else if (where == nullptr) {
    batch.attr("step")(python_actions(actions));
  } else {
    batch.attr("step")(python_actions(actions), slot_flags.copy_of(where));
  }
}

void bind_batches(nb::module_ module) {
  nb::class_<DirectBatch>(module, "DirectBatch");
  nb::class_<Rows>(module, "Rows")
      .def(nb::init<nb::handle, nb::handle>(), "buffers"_a, "spec"_a)
      .def(
          "check",
          [](const Rows& rows, nb::handle actions, nb::handle where, nb::handle started) {
            using Flags = Values<const std::uint8_t>;
            Rows::Held held;
            rows.check(rows.read_actions(actions, rows.slots * rows.seats, held),
                       Flags(where, rows.slots, "where").data(),
                       Flags(started, rows.slots, "started").data());
          },
          "actions"_a, "where"_a, "started"_a,
          "Raises unless every slot in `where` is live and every action played there is legal.");
  bind_autoplay(module);
  bind_copier(module);
  bind_info_sums(module);
  bind_env_writer(module);
  bind_record_writer(module);
}

}  // namespace core
