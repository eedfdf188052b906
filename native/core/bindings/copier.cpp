// What the views of envs/views hand out: copies of a batch's arrays, in the forms of Gymnasium and
// PettingZoo. It also takes the usual forms of a legal action, and leaves all others to Python.
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <vector>

#include "core/bindings/rows.h"

namespace core {
namespace {

using namespace nb::literals;

nb::object checked(PyObject* made) {
  if (made == nullptr) throw nb::python_error();
  return nb::steal(made);
}

nb::object call(nb::handle function) { return checked(PyObject_CallNoArgs(function.ptr())); }
nb::dict copy(const nb::dict& table) {
  return nb::borrow<nb::dict>(checked(PyDict_Copy(table.ptr())));
}
nb::handle flag(bool set) { return set ? Py_True : Py_False; }

void put(const nb::dict& table, nb::handle key, nb::handle value) {
  if (PyDict_SetItem(table.ptr(), key.ptr(), value.ptr()) != 0) throw nb::python_error();
}

std::vector<nb::object> listed(nb::handle items) {
  std::vector<nb::object> all;
  for (const nb::handle item : items) all.push_back(nb::borrow(item));
  return all;
}

// A stat or a reward term.
struct Figure {
  nb::object name, presence;
  // For a stat that is an index: the names that it indexes and last "", and those as an array.
  std::vector<nb::object> labels;
  nb::object label_array;

  std::size_t label_of(float index) const {
    const std::size_t none = labels.size() - 1;
    return index >= 0 && index < static_cast<float>(none) ? static_cast<std::size_t>(index) : none;
  }
};

// A dict of figures that is kept from step to step. Few of them change, and a copy of a dict costs
// far less than filling a new one.
struct Figures {
  nb::dict table;
  std::vector<float> held;

  void update(const std::vector<Figure>& figures, const float* values) {
    const bool is_new = held.empty();
    for (std::size_t at = 0; at < figures.size(); ++at) {
      const auto bits = [](float value) { return std::bit_cast<std::uint32_t>(value); };
      if (!is_new && bits(held[at]) == bits(values[at])) continue;
      const Figure& figure = figures[at];
      put(table, figure.name,
          figure.labels.empty() ? nb::float_(values[at])
                                : figure.labels[figure.label_of(values[at])]);
    }
    held.assign(values, values + figures.size());
  }
};

// What an `info` has besides the figures, which depends on the API.
enum Api { kSb3, kGymnasium, kPettingZoo, kApis };

class Copier {
 public:
  Copier(const Rows& rows, nb::handle buffers, nb::handle spec, nb::handle agents)
      : rows_(rows),
        agents_(listed(agents)),
        is_box_(nb::isinstance(spec.attr("observation_space"), space_type("Box"))),
        is_discrete_(nb::isinstance(spec.attr("action_space"), space_type("Discrete"))),
        stats_(figures(spec.attr("stats"), spec.attr("labels"))),
        terms_(figures(spec.attr("reward_terms"), nb::dict())),
        infos_(rows.seats * kApis),
        flat_(ArrayMaker("bool", rows.layout.flat_bits()).make<std::uint8_t>().array),
        flat_values_(flat_, rows.layout.flat_bits(), "The mask"),
        copy_flat_(flat_.attr("copy")),
        copy_flat_int8_(flat_.attr("view")("int8").attr("copy")),
        masks_("bool", rows.slots, rows.layout.flat_bits()),
        int8_masks_("int8", rows.slots, rows.layout.flat_bits()),
        columns_("float32", rows.stat_count + rows.terms, rows.slots),
        indices_("int64", rows.slots) {
    if (agents_.size() != rows.seats || stats_.size() != rows.stat_count ||
        terms_.size() != rows.terms) {
      throw std::invalid_argument("The spec does not fit the buffers.");
    }
    const nb::object numpy = nb::module_::import_("numpy");
    ndarray_ = numpy.attr("ndarray");
    integer_ = numpy.attr("integer");
    const nb::object first_seat = nb::make_tuple(nb::slice(nb::none(), nb::none(), nb::none()), 0);
    for (const Rows::Field& field : rows.fields) {
      copy_fields_.push_back(field.array[first_seat].attr("copy"));
    }
    for (std::size_t seat = 0; seat < rows.seats; ++seat) {
      for (const Rows::Field& field : rows.fields) {
        copy_first_slot_.push_back(field.array[nb::make_tuple(0, seat)].attr("copy"));
      }
    }
    for (const MaskLayout::Part& part : rows.layout.parts()) {
      const nb::object own = flat_[nb::slice(part.flat, part.flat + part.size)];
      copy_parts_.push_back(own.attr("view")("int8").attr("copy"));
    }
    copy_rewards_ = buffers.attr("rewards")[first_seat].attr("copy");
    copy_outcomes_ = buffers.attr("outcomes")[first_seat].attr("copy");
    copy_terminated_ = buffers.attr("terminated").attr("copy");
    copy_truncated_ = buffers.attr("truncated").attr("copy");
    copy_game_over_ = buffers.attr("game_over").attr("copy");
    copy_no_failures_ = numpy.attr("full")(rows.slots, "", "object").attr("copy");
    copy_everywhere_ = numpy.attr("ones")(rows.slots, "bool").attr("copy");
    std::vector<Figure> keys = stats_;
    keys.insert(keys.end(), {reward_terms_, outcome_, game_over_, failure_, action_mask_});
    blank_info_ = blank(keys);
    blank_terms_ = blank(terms_);
  }

  // One seat of one slot.

  nb::object observation(std::size_t slot, std::size_t seat) const {
    rows_.row_of(slot, seat);
    return by_field([&](std::size_t at) {
      if (slot == 0) return call(copy_first_slot_[seat * rows_.fields.size() + at]);
      const nb::object row = rows_.fields[at].array[nb::make_tuple(slot, seat)];
      return checked(PyObject_CallMethodNoArgs(row.ptr(), copy_.ptr()));
    });
  }

  // The game in slot 0, for Gymnasium.

  nb::object mask() const {
    unpack(0, 0, flat_values_.data());
    return call(copy_flat_);
  }

  nb::tuple result(nb::handle batch) {
    nb::dict all = info(batch, 0, 0, kGymnasium);
    unpack(0, 0, flat_values_.data());
    put(all, action_mask_.name, call(copy_flat_int8_));
    return nb::make_tuple(observation(0, 0), rows_.rewards[0], flag(rows_.terminated[0]),
                          flag(rows_.truncated[0]), all);
  }

  nb::object step(nb::handle batch, nb::handle action) {
    std::vector<std::int64_t> actions = no_actions();
    if (!read_move(0, action, actions.data())) return nb::none();
    rows_.step(batch, actions.data());
    return result(batch);
  }

  // The game in slot 0, for PettingZoo.

  nb::dict masked_observation(std::size_t seat) const {
    nb::dict seen;
    put(seen, observation_, observation(0, seat));
    unpack(0, seat, flat_values_.data());
    if (is_discrete_) {
      put(seen, action_mask_.name, call(copy_flat_int8_));
      return seen;
    }
    const nb::object parts = checked(PyTuple_New(std::ssize(copy_parts_)));
    for (Py_ssize_t at = 0; at < std::ssize(copy_parts_); ++at) {
      PyTuple_SET_ITEM(parts.ptr(), at, call(copy_parts_[at]).release().ptr());
    }
    put(seen, action_mask_.name, parts);
    return seen;
  }

  nb::dict masked_observations() const {
    return by_agent([&](std::size_t seat) { return masked_observation(seat); });
  }

  nb::tuple results(nb::handle batch) {
    return nb::make_tuple(
        by_agent([&](std::size_t seat) { return nb::float_(rows_.rewards[seat]); }),
        by_agent([&](std::size_t) { return flag(rows_.terminated[0]); }),
        by_agent([&](std::size_t) { return flag(rows_.truncated[0]); }),
        by_agent([&](std::size_t seat) { return info(batch, 0, seat, kPettingZoo); }));
  }

  bool step_agents(nb::handle batch, nb::handle by_name) const {
    return PyDict_CheckExact(by_name.ptr()) &&
           play(batch, [&](std::size_t seat) { return find(by_name, agents_[seat]); });
  }

  bool step_seats(nb::handle batch, const nb::dict& moves) const {
    return play(batch, [&](std::size_t seat) { return find(moves, nb::int_(seat)); });
  }

  nb::object move(std::size_t seat, nb::handle action) const {
    std::vector<std::int64_t> values(rows_.width);
    if (!rows_.low.empty() || !read_move(rows_.row_of(0, seat), action, values.data()))
      return nb::none();
    return PyLong_CheckExact(action.ptr()) ? nb::borrow(action) : nb::cast(values);
  }

  nb::object next_agent(const nb::dict& moves) const {
    for (std::size_t seat = 0; seat < rows_.seats; ++seat) {
      if (rows_.acting[seat] && !find(moves, nb::int_(seat)).is_valid()) return agents_[seat];
    }
    return nb::none();
  }

  bool has_ended() const { return rows_.ended(0); }

  // The first seat of every slot.

  nb::object read_actions(nb::handle given) const {
    if (!given.type().is(ndarray_) || rows_.seats != 1 || !rows_.low.empty()) return nb::none();
    const Memory memory(given);
    if (memory.shape().empty() || static_cast<std::size_t>(memory.shape()[0]) != rows_.slots) {
      return nb::none();
    }
    const auto [array, values] = rows_.action_arrays.make<std::int64_t>();
    const std::size_t parts = rows_.width;
    if (!read_integers(memory, values, rows_.slots * parts)) return nb::none();
    for (std::size_t slot = 0; slot < rows_.slots; ++slot) {
      if (!rows_.layout.holds(values + slot * parts)) return nb::none();
    }
    return array;
  }

  nb::object observations() const {
    return by_field([&](std::size_t at) { return call(copy_fields_[at]); });
  }

  nb::object masks() const { return unpack_all(masks_); }

  nb::tuple rewards_and_endings() const {
    return nb::make_tuple(call(copy_rewards_), call(copy_terminated_), call(copy_truncated_));
  }

  std::vector<std::size_t> ended_slots() const {
    std::vector<std::size_t> slots;
    for (std::size_t slot = 0; slot < rows_.slots; ++slot) {
      if (rows_.ended(slot)) slots.push_back(slot);
    }
    return slots;
  }

  // Adds a step to each slot's running episode. Returns the rewards, endings and infos as
  // Stable-Baselines3 takes them, and whether any slot has ended.
  nb::tuple sb3_results(nb::handle batch, nb::handle episode_returns, nb::handle episode_lengths,
                        nb::handle seconds) {
    const Values<double> returns(episode_returns, rows_.slots, "returns");
    const Values<std::int64_t> lengths(episode_lengths, rows_.slots, "lengths");
    const auto [endings, ended] = rows_.slot_flags.make<std::uint8_t>();
    for (std::size_t slot = 0; slot < rows_.slots; ++slot) {
      returns[slot] += rows_.rewards[slot * rows_.seats];
      lengths[slot] += 1;
      ended[slot] = rows_.ended(slot);
    }
    nb::list infos;
    bool any = false;
    for (std::size_t slot = 0; slot < rows_.slots; ++slot) {
      if (!ended[slot]) {
        infos.append(nb::dict());
        continue;
      }
      nb::dict episode, all = info(batch, slot, 0, kSb3);
      put(episode, return_, nb::float_(std::exchange(returns[slot], 0)));
      put(episode, length_, nb::int_(std::exchange(lengths[slot], 0)));
      put(episode, time_, seconds);
      put(all, terminal_observation_, observation(slot, 0));
      put(all, time_limit_, flag(!rows_.terminated[slot]));
      put(all, episode_, episode);
      infos.append(all);
      any = true;
    }
    return nb::make_tuple(call(copy_rewards_), endings, infos, any);
  }

  nb::dict vector_info(nb::handle batch, nb::handle present) const {
    const nb::object presence = present.is_none() ? call(copy_everywhere_) : present.attr("copy")();
    const auto add = [&](const nb::dict& table, const Figure& key, nb::handle values) {
      put(table, key.name, values);
      put(table, key.presence, presence);
    };
    const std::size_t slots = rows_.slots;
    const auto made = columns_.make<float>();
    std::size_t column = 0;
    const auto add_all = [&](const nb::dict& table, const std::vector<Figure>& named,
                             const float* values, std::size_t stride) {
      for (const Figure& figure : named) {
        float* own = made.values + column * slots;
        for (std::size_t slot = 0; slot < slots; ++slot) own[slot] = values[slot * stride];
        add(table, figure,
            figure.labels.empty()
                ? checked(PySequence_GetItem(made.array.ptr(), static_cast<Py_ssize_t>(column)))
                : labelled(figure, own));
        ++values, ++column;
      }
      return table;
    };
    nb::dict all = add_all(copy(blank_info_), stats_, rows_.stats.data(), rows_.stat_count);
    add(all, reward_terms_,
        add_all(copy(blank_terms_), terms_, rows_.reward_terms.data(), rows_.seats * rows_.terms));
    add(all, outcome_, call(copy_outcomes_));
    add(all, game_over_, call(copy_game_over_));
    const nb::object failures = call(copy_no_failures_);
    for (std::size_t slot = 0; slot < slots; ++slot) {
      if (rows_.failed[slot]) failures[nb::int_(slot)] = batch.attr("failure")(slot);
    }
    add(all, failure_, failures);
    add(all, action_mask_, unpack_all(int8_masks_));
    return all;
  }

 private:
  // One seat's last `info` for one API, and the values in it that are not figures.
  struct Info {
    Figures stats, terms;
    std::array<int, 4> held{std::numeric_limits<int>::min()};
  };

  static nb::object space_type(const char* name) {
    return nb::module_::import_("gymnasium.spaces").attr(name);
  }

  // Beside each key of a vector env's `info`, Gymnasium wants `_key`: the envs that have it.
  static Figure key(nb::object name) { return {name, nb::str("_") + name, {}, {}}; }

  static std::vector<Figure> figures(nb::handle names, nb::handle labels) {
    std::vector<Figure> all;
    for (const nb::object& name : listed(names)) {
      Figure& figure = all.emplace_back(key(name));
      if (const nb::object own = labels.attr("get")(name); !own.is_none()) {
        figure.labels = listed(own);
        figure.labels.push_back(nb::str(""));
        figure.label_array = nb::module_::import_("numpy").attr("array")(figure.labels, "object");
      }
    }
    return all;
  }

  static nb::dict blank(const std::vector<Figure>& keys) {
    nb::dict table;
    for (const Figure& each : keys) put(table, each.name, nb::none());
    for (const Figure& each : keys) put(table, each.presence, nb::none());
    return table;
  }

  static nb::object find(nb::handle table, nb::handle name) {
    PyObject* found = PyDict_GetItemWithError(table.ptr(), name.ptr());
    if (found == nullptr && PyErr_Occurred()) throw nb::python_error();
    return nb::borrow(found);
  }

  static bool read_integers(const Memory& memory, std::int64_t* values, std::size_t count) {
    return !memory.holds_booleans() && memory.visit_integers([&](auto items) {
      if (items.size() == count) std::ranges::copy(items, values);
      return items.size() == count;
    });
  }

  bool read_integer(nb::handle number, std::int64_t& value) const {
    if (!PyLong_CheckExact(number.ptr()) &&
        !PyObject_TypeCheck(number.ptr(), reinterpret_cast<PyTypeObject*>(integer_.ptr()))) {
      return false;
    }
    value = PyLong_AsLongLong(number.ptr());
    if (value == -1) PyErr_Clear();  // It is no action either way.
    return true;
  }

  // Whether `action` is in a usual form, and is legal for a seat of slot 0 that is to act.
  bool read_move(std::size_t seat, nb::handle action, std::int64_t* values) const {
    const std::size_t parts = rows_.width;
    if (!rows_.low.empty()) {
      const Memory memory(action);
      if (!memory.holds<float>() || memory.bytes() != parts * sizeof(float)) return false;
      Rows::Held held;
      std::copy_n(rows_.read_actions(action, 1, held), parts, values);
    } else if (action.type().is(ndarray_)) {
      if (!read_integers(Memory(action), values, parts)) return false;
    } else if (PyList_CheckExact(action.ptr()) || PyTuple_CheckExact(action.ptr())) {
      if (nb::len(action) != parts) return false;
      for (std::size_t at = 0; at < parts; ++at) {
        if (!read_integer(action[nb::int_(at)], values[at])) return false;
      }
    } else if (parts != 1 || !read_integer(action, *values)) {
      return false;
    }
    return rows_.acting[seat] && !rows_.ended(0) && rows_.allows(seat, values);
  }

  std::vector<std::int64_t> no_actions() const {
    return std::vector<std::int64_t>(rows_.slots * rows_.seats * rows_.width);
  }

  // Steps the batch, unless `read_move` turns down `action_of(seat)` for a seat that acts.
  template <class ActionOf>
  bool play(nb::handle batch, const ActionOf& action_of) const {
    std::vector<std::int64_t> actions = no_actions();
    for (std::size_t seat = 0; seat < rows_.seats; ++seat) {
      if (!rows_.acting[seat]) continue;
      const nb::object action = action_of(seat);
      std::int64_t* values = &actions[seat * rows_.width];
      if (!action.is_valid() || !read_move(seat, action, values)) return false;
    }
    if (rows_.ended(0)) return false;
    rows_.step(batch, actions.data());
    return true;
  }

  template <class Make>
  nb::object by_field(const Make& make) const {
    if (is_box_) return make(0);
    nb::dict all;
    for (std::size_t at = 0; at < rows_.fields.size(); ++at) {
      put(all, rows_.fields[at].name, make(at));
    }
    return all;
  }

  template <class Make>
  nb::dict by_agent(const Make& make) const {
    nb::dict all;
    for (std::size_t seat = 0; seat < rows_.seats; ++seat) put(all, agents_[seat], make(seat));
    return all;
  }

  // Where a seat has no move it gets action 0, since a learner cannot sample from no action.
  void unpack(std::size_t slot, std::size_t seat, std::uint8_t* flat) const {
    const std::size_t row = slot * rows_.seats + seat;
    const bool has_move = rows_.acting[row] || rows_.truncated[slot];
    rows_.layout.unpack(has_move ? rows_.mask(row) : rows_.layout.first_action(), flat);
  }

  nb::object unpack_all(const ArrayMaker& maker) const {
    const auto [array, values] = maker.make<std::uint8_t>();
    for (std::size_t slot = 0; slot < rows_.slots; ++slot) {
      unpack(slot, 0, values + slot * rows_.layout.flat_bits());
    }
    return array;
  }

  nb::object labelled(const Figure& figure, const float* values) const {
    const auto [array, indices] = indices_.make<std::int64_t>();
    for (std::size_t slot = 0; slot < rows_.slots; ++slot) {
      indices[slot] = static_cast<std::int64_t>(figure.label_of(values[slot]));
    }
    return figure.label_array[array];
  }

  nb::dict info(nb::handle batch, std::size_t slot, std::size_t seat, Api api) {
    const std::size_t row = rows_.row_of(slot, seat);
    Info& last = infos_[seat * kApis + api];
    last.stats.update(stats_, rows_.stats.data() + slot * rows_.stat_count);
    last.terms.update(terms_, rows_.reward_terms.data() + row * rows_.terms);
    const nb::dict& kept = last.stats.table;
    const std::array<int, 4> now{0, rows_.outcomes[row], rows_.game_over[slot], rows_.acting[row]};
    if (now != last.held) {
      put(kept, reward_terms_.name, nb::none());
      put(kept, outcome_.name, nb::int_(now[1]));
      put(kept, game_over_.name, flag(now[2]));
      put(kept, failure_.name, nb::str(""));
      if (api == kSb3) {
        for (const auto& name : {terminal_observation_, time_limit_, episode_})
          put(kept, name, nb::none());
      } else {
        put(kept, illegal_action_, flag(false));
      }
      if (api == kGymnasium) put(kept, action_mask_.name, nb::none());
      if (api == kPettingZoo) put(kept, acting_, flag(now[3]));
      last.held = now;
    }
    nb::dict all = copy(kept);
    put(all, reward_terms_.name, copy(last.terms.table));
    if (rows_.failed[slot]) put(all, failure_.name, batch.attr("failure")(slot));
    return all;
  }

  const Rows& rows_;
  const std::vector<nb::object> agents_;
  const bool is_box_, is_discrete_;
  const std::vector<Figure> stats_, terms_;
  std::vector<Info> infos_;
  const Figure reward_terms_ = key(interned("reward_terms")), outcome_ = key(interned("outcome")),
               game_over_ = key(interned("game_over")), failure_ = key(interned("failure")),
               action_mask_ = key(interned("action_mask"));
  const nb::object illegal_action_ = interned("illegal_action"), acting_ = interned("acting"),
                   observation_ = interned("observation");
  const nb::object terminal_observation_ = interned("terminal_observation"),
                   time_limit_ = interned("TimeLimit.truncated"), episode_ = interned("episode"),
                   return_ = interned("r"), length_ = interned("l"), time_ = interned("t"),
                   copy_ = interned("copy");
  // A vector env's `info` and its reward terms, with every key and no values.
  nb::dict blank_info_, blank_terms_;
  nb::object ndarray_, integer_;

  // The quickest way to a small new array is the `copy` method of one that is kept.
  const nb::object flat_;
  const Rows::Flags flat_values_;
  const nb::object copy_flat_, copy_flat_int8_;
  std::vector<nb::object> copy_parts_, copy_fields_, copy_first_slot_;
  nb::object copy_rewards_, copy_outcomes_, copy_terminated_, copy_truncated_, copy_game_over_,
      copy_no_failures_, copy_everywhere_;
  const ArrayMaker masks_, int8_masks_, columns_, indices_;
};

}  // namespace

void bind_copier(nb::module_ module) {
  const auto any = [](const char* name) { return nb::arg(name).none(); };
  nb::class_<Copier>(module, "Copier")
      .def(nb::init<const Rows&, nb::handle, nb::handle, nb::handle>(), "rows"_a, "buffers"_a,
           "spec"_a, "agents"_a, nb::keep_alive<1, 2>())
      .def("observation", &Copier::observation)
      .def("mask", &Copier::mask)
      .def("result", &Copier::result, "What Gymnasium's `step` returns.")
      .def("step", &Copier::step, "batch"_a, any("action"), "`result` of a move, or None.")
      .def("masked_observation", &Copier::masked_observation)
      .def("masked_observations", &Copier::masked_observations)
      .def("results", &Copier::results, "By agent: rewards, terminations, truncations and infos.")
      .def("step_agents", &Copier::step_agents, "batch"_a, any("actions"), "False if none moved.")
      .def("step_seats", &Copier::step_seats, "False if none moved.")
      .def("move", &Copier::move, "seat"_a, any("action"), "A copy of a legal action, or None.")
      .def("next_agent", &Copier::next_agent, "The first that must act and has no move, or None.")
      .def("has_ended", &Copier::has_ended)
      .def("read_actions", &Copier::read_actions, any("actions"), "For `Batch.step`, or None.")
      .def("observations", &Copier::observations)
      .def("masks", &Copier::masks)
      .def("sb3_results", &Copier::sb3_results)
      .def("rewards_and_endings", &Copier::rewards_and_endings)
      .def("ended_slots", &Copier::ended_slots)
      .def("vector_info", &Copier::vector_info, "batch"_a, any("present"));
}

}  // namespace core
