// Writes what a user's Python env returns into a batch's arrays. It takes only the usual forms, and
// only faultless values. Whatever it turns down, envs/adapters/batch.py converts or refuses.
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "core/bindings/info_sums.h"
#include "core/bindings/rows.h"

namespace core {
namespace {

using namespace nb::literals;

template <class Float, class Given>
bool fits(Given value) {
  return std::abs(static_cast<double>(value)) <= std::numeric_limits<Float>::max();
}

// One array or number of an observation: envs.translation.Leaf.
struct Leaf {
  const Rows::Field* field = nullptr;
  std::vector<nb::object> path;
  std::vector<Py_ssize_t> shape;
  // For discrete values, which are held one-hot.
  std::vector<std::int64_t> sizes, starts;
};

class EnvWriter {
 public:
  // `batch` is an envs.adapters.batch.PythonBatch, and `leaves` has each seat's.
  EnvWriter(nb::handle batch, const Rows& rows, nb::handle leaves)
      : rows_(rows),
        cap_(nb::cast<std::int64_t>(batch.attr("spec").attr("max_decisions"))),
        started_(batch.attr("_started"), rows.slots, "started"),
        steps_(batch.attr("_steps"), rows.slots, "steps"),
        decisions_(batch.attr("_decisions"), rows.slots * rows.seats, "decisions"),
        all_allowed_(rows.layout.bytes()) {
    const nb::object numpy = nb::module_::import_("numpy");
    ndarray_ = numpy.attr("ndarray");
    integer_ = numpy.attr("integer");
    floating_ = numpy.attr("floating");
    false_ = numpy.attr("False_");
    for (const nb::handle own : leaves) {
      leaves_.emplace_back();
      for (const nb::handle leaf : own) leaves_.back().push_back(read_leaf(leaf));
    }
    if (leaves_.size() != rows.seats) throw std::invalid_argument("Each seat needs its leaves.");
    std::ranges::fill(all_allowed_, std::uint8_t{0xFF});
    rows.layout.tidy(all_allowed_.data());
  }

  // Empties the slots that are about to be played, counts their decisions, and lists them. Until
  // the batch marks them as started again, they need a reset.
  std::vector<std::size_t> begin(nb::handle where, bool is_reset) const {
    const Values<const std::uint8_t> chosen(where, rows_.slots, "where");
    std::vector<std::size_t> slots;
    for (std::size_t slot = 0; slot < rows_.slots; ++slot) {
      if (!chosen[slot]) continue;
      slots.push_back(slot);
      started_[slot] = rows_.terminated[slot] = rows_.truncated[slot] = 0;
      rows_.game_over[slot] = rows_.failed[slot] = 0;
      rows_.elapsed[slot] = !is_reset;
      steps_[slot] += !is_reset;
      for (std::size_t row = slot * rows_.seats; row < (slot + 1) * rows_.seats; ++row) {
        decisions_[row] = is_reset ? 0 : decisions_[row] + (rows_.acting[row] != 0);
        rows_.acting[row] = 0;
        rows_.outcomes[row] = 0;
        rows_.rewards[row] = 0;
        std::ranges::copy(all_allowed_, rows_.mask(row));
        if (!is_reset) continue;
        for (const Rows::Field& field : rows_.fields)
          std::memset(field.at(row), 0, field.row_bytes);
      }
    }
    return slots;
  }

  bool observe(std::size_t slot, std::size_t seat, nb::handle observation) const {
    const std::size_t row = rows_.row_of(slot, seat);
    return std::ranges::all_of(leaves_[seat], [&](const Leaf& leaf) {
      const nb::object value = follow(observation, leaf.path);
      if (!value.is_valid()) return false;
      return leaf.sizes.empty() ? write_box(leaf, value, row) : write_one_hot(leaf, value, row);
    });
  }

  // It turns down an empty mask too, and then leaves every action allowed.
  bool allow(std::size_t slot, std::size_t seat, nb::handle mask) const {
    std::uint8_t* packed = rows_.mask(rows_.row_of(slot, seat));
    std::fill_n(packed, rows_.layout.bytes(), std::uint8_t{0});
    if (pack(mask, packed) && rows_.layout.has_action(packed)) return true;
    std::ranges::copy(all_allowed_, packed);
    return false;
  }

  // What a Gymnasium env's step returned, unless that ends its episode or reaches the cap.
  // Where it wraps one of our envs, `game` is that one's. With `action_masks` True, so is the mask.
  bool take_step(std::size_t slot, nb::handle result, nb::handle action_masks, InfoSums& sums,
                 const Rows* game) const {
    const std::size_t row = rows_.row_of(slot, 0);
    if (!PyTuple_CheckExact(result.ptr()) || PyTuple_GET_SIZE(result.ptr()) != 5) return false;
    const auto item = [&](int at) { return nb::handle(PyTuple_GET_ITEM(result.ptr(), at)); };
    const auto is_false = [&](nb::handle flag) { return flag.is(Py_False) || flag.is(false_); };
    const nb::handle observation = item(0), info = item(4);
    const bool is_table = PyDict_CheckExact(observation.ptr());
    double reward = 0;
    if (!is_false(item(2)) || !is_false(item(3)) || !PyDict_CheckExact(info.ptr()) ||
        decisions_[row] >= cap_ || !read_number(item(1), reward) || !fits<float>(reward)) {
      return false;
    }
    nb::object mask;
    if (action_masks.is(Py_True)) {
      if (game == nullptr || game->layout.bytes() != rows_.layout.bytes()) return false;
      if (!game->acting[0]) return false;
      std::copy_n(game->mask(0), rows_.layout.bytes(), rows_.mask(row));
    } else if (!action_masks.is_none()) {
      mask = action_masks();
    } else {
      if (is_table) mask = mask_in(observation);
      if (!mask.is_valid()) mask = mask_in(info);
    }
    if (!observe(slot, 0, observation)) return false;
    if (mask.is_valid() && !mask.is_none() && !allow(slot, 0, mask)) return false;
    rows_.rewards[row] = static_cast<float>(reward);
    rows_.acting[row] = true;
    if (game != nullptr && game->stat_count == rows_.stat_count) {
      std::copy_n(game->stats.data(), game->stat_count,
                  rows_.stats.data() + slot * game->stat_count);
      rows_.routes[row] = game->routes[0];
    }
    sums.add(info, false);
    return true;
  }

 private:
  static void set(std::uint8_t* packed, std::size_t bit) { packed[bit / 8] |= 1 << (bit % 8); }

  static bool is_a(nb::handle value, nb::handle type) {
    return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
  }

  static nb::object follow(nb::handle observation, const std::vector<nb::object>& path) {
    nb::object value = nb::borrow(observation);
    for (const nb::object& key : path) {
      if (!PyDict_CheckExact(value.ptr()) && !PyTuple_CheckExact(value.ptr())) return {};
      value = nb::steal(PyObject_GetItem(value.ptr(), key.ptr()));
      if (value.is_valid()) continue;
      PyErr_Clear();
      break;
    }
    return value;
  }

  Leaf read_leaf(nb::handle given) const {
    Leaf leaf;
    for (const Rows::Field& field : rows_.fields) {
      if (field.name.equal(given.attr("field"))) leaf.field = &field;
    }
    for (const nb::handle key : given.attr("path")) leaf.path.push_back(nb::borrow(key));
    leaf.shape = nb::cast<std::vector<Py_ssize_t>>(given.attr("shape"));
    leaf.sizes = nb::cast<std::vector<std::int64_t>>(given.attr("sizes"));
    leaf.starts = nb::cast<std::vector<std::int64_t>>(given.attr("starts"));
    bool is_whole = leaf.field != nullptr && leaf.sizes.size() == leaf.starts.size();
    std::size_t left = is_whole ? leaf.field->row_bytes : 0;
    for (const std::int64_t size : leaf.sizes) {
      is_whole = is_whole && size > 0 && static_cast<std::size_t>(size) <= left;
      left -= static_cast<std::size_t>(size);
    }
    if (!is_whole) throw std::invalid_argument("The observation's leaves do not fit its fields.");
    return leaf;
  }

  nb::object mask_in(nb::handle table) const {
    for (const nb::object& key : mask_keys_) {
      if (PyObject* found = PyDict_GetItem(table.ptr(), key.ptr())) return nb::borrow(found);
    }
    return {};
  }

  bool read_number(nb::handle value, double& number) const {
    if (!PyFloat_Check(value.ptr()) && !PyLong_Check(value.ptr()) && !is_a(value, floating_) &&
        !is_a(value, integer_)) {
      return false;
    }
    number = PyFloat_AsDouble(value.ptr());
    if (number != -1 || !PyErr_Occurred()) return true;
    PyErr_Clear();
    return false;
  }

  template <class Held>
  static bool write_floats(const Memory& given, const Rows::Field& field, std::size_t row) {
    const auto write = [&](auto items) {
      if (items.size() * sizeof(Held) != field.row_bytes) return false;
      // Counted and not searched, so that the loop can be vectorised.
      unsigned unfit = 0;
      for (const auto item : items) unfit |= !(std::abs(item) <= std::numeric_limits<Held>::max());
      if (unfit) return false;
      std::ranges::transform(items, reinterpret_cast<Held*>(field.at(row)),
                             [](auto item) { return static_cast<Held>(item); });
      return true;
    };
    return field.memory.holds<Held>() && given.visit<float, double>(write);
  }

  bool write_box(const Leaf& leaf, nb::handle value, std::size_t row) const {
    if (!value.type().is(ndarray_)) return false;
    const Memory given(value);
    const Rows::Field& field = *leaf.field;
    if (!given || !std::ranges::equal(given.shape(), leaf.shape)) return false;
    const auto write_same = [&]<class Item>(std::span<const Item> items) {
      const bool is_same = field.memory.holds<Item>() && items.size_bytes() == field.row_bytes &&
                           field.memory.holds_booleans() == given.holds_booleans();
      if (is_same) std::memmove(field.at(row), items.data(), field.row_bytes);
      return is_same;
    };
    return write_floats<float>(given, field, row) || write_floats<double>(given, field, row) ||
           given.visit_integers(write_same);
  }

  bool write_one_hot(const Leaf& leaf, nb::handle value, std::size_t row) const {
    const auto write = [&](auto items) {
      if (items.size() != leaf.sizes.size()) return false;
      std::byte* part = leaf.field->at(row);
      std::memset(part, 0, leaf.field->row_bytes);
      for (std::size_t at = 0; at < items.size(); part += leaf.sizes[at++]) {
        const std::int64_t item = items[at];
        const auto index = static_cast<std::uint64_t>(item) - leaf.starts[at];
        if (item < leaf.starts[at] || index >= static_cast<std::uint64_t>(leaf.sizes[at])) {
          return false;
        }
        part[index] = std::byte{1};
      }
      return true;
    };
    if (value.type().is(ndarray_)) {
      const Memory given(value);
      return std::ranges::equal(given.shape(), leaf.shape) && given.visit_integers(write);
    }
    if (!PyLong_Check(value.ptr()) && !is_a(value, integer_)) return false;
    const std::int64_t number = PyLong_AsLongLong(value.ptr());
    if (number != -1 || !PyErr_Occurred()) return write(std::span(&number, 1));
    PyErr_Clear();
    return false;
  }

  bool pack(nb::handle mask, std::uint8_t* packed) const {
    const std::size_t bits = rows_.layout.flat_bits();
    if (PyList_CheckExact(mask.ptr())) {
      if (nb::len(mask) != bits) return false;
      for (std::size_t bit = 0; bit < bits; ++bit) {
        PyObject* item = PyList_GET_ITEM(mask.ptr(), static_cast<Py_ssize_t>(bit));
        int overflow = 0;
        const long entry = PyLong_Check(item) ? PyLong_AsLongAndOverflow(item, &overflow) : -1;
        if (entry != 0 && entry != 1) return false;
        if (entry) set(packed, bit);
      }
      return true;
    }
    if (!mask.type().is(ndarray_)) return false;
    const auto write = [&](auto items) {
      if (items.size() != bits) return false;
      for (std::size_t bit = 0; bit < bits; ++bit) {
        if (items[bit] == 0) continue;
        if (items[bit] != 1) return false;
        set(packed, bit);
      }
      return true;
    };
    const Memory given(mask);
    return given.visit_integers(write) || given.visit<float, double>(write);
  }

  const Rows& rows_;
  std::int64_t cap_;
  Rows::Flags started_;
  Values<std::int64_t> steps_, decisions_;
  std::vector<std::uint8_t> all_allowed_;
  std::vector<std::vector<Leaf>> leaves_;
  nb::object ndarray_, integer_, floating_, false_;
  // As in envs.adapters.games.find_mask.
  const std::vector<nb::object> mask_keys_{interned("action_mask"), interned("action_masks")};
};

}  // namespace

void bind_env_writer(nb::module_ module) {
  nb::class_<EnvWriter>(module, "EnvWriter")
      .def(nb::init<nb::handle, const Rows&, nb::handle>(), "batch"_a, "rows"_a, "leaves"_a,
           nb::keep_alive<1, 3>())
      .def("begin", &EnvWriter::begin, "where"_a, "is_reset"_a)
      .def("observe", &EnvWriter::observe, "slot"_a, "seat"_a, "observation"_a.none())
      .def("allow", &EnvWriter::allow, "slot"_a, "seat"_a, "mask"_a)
      .def("take_step", &EnvWriter::take_step, "slot"_a, "result"_a.none(), "action_masks"_a.none(),
           "sums"_a, "game"_a.none());
}

}  // namespace core
