#include "core/bindings/info_sums.h"

#include <cmath>
#include <utility>

#include "core/bindings/rows.h"

namespace core {
namespace {

using namespace nb::literals;

// What one `info` may cost: the keys that are looked at, and the dicts within dicts.
constexpr int kMaxKeys = 256, kMaxDepth = 3;

bool is_a(nb::handle value, nb::handle type) {
  return PyObject_TypeCheck(value.ptr(), reinterpret_cast<PyTypeObject*>(type.ptr()));
}

}  // namespace

InfoSums::InfoSums(nb::object name_of, std::size_t max_names)
    : name_of_(std::move(name_of)), max_names_(max_names), entries_(1) {
  const nb::object numpy = nb::module_::import_("numpy");
  numpy_number_ = nb::make_tuple(numpy.attr("floating"), numpy.attr("integer"));
  numpy_bool_ = numpy.attr("bool_");
  ndarray_ = numpy.attr("ndarray");
  entries_[0].name = nb::str("");
}

void InfoSums::add(nb::handle info, bool is_last) {
  int budget = kMaxKeys;
  if (PyDict_Check(info.ptr())) add(0, info, is_last, 1, budget);
}

// Python code may run in here and add entries, so none is held by reference across a call.
void InfoSums::add(std::size_t parent, nb::handle table, bool is_last, int depth, int& budget) {
  const nb::dict keys = entries_[parent].keys;
  PyObject *raw_key = nullptr, *raw_value = nullptr;
  for (Py_ssize_t at = 0; budget-- > 0 && PyDict_Next(table.ptr(), &at, &raw_key, &raw_value);) {
    if (!PyUnicode_CheckExact(raw_key)) continue;
    nb::object place = nb::borrow(PyDict_GetItem(keys.ptr(), raw_key));
    if (place.is_valid() && place.is_none()) continue;
    const nb::object key = nb::borrow(raw_key), value = nb::borrow(raw_value);
    double number = 0;
    const bool is_table = PyDict_Check(raw_value);
    if (is_table ? depth >= kMaxDepth : !read_number(value, number)) continue;
    if (!place.is_valid()) {
      if (entries_.size() > max_names_ || keys.size() >= std::size_t{kMaxKeys}) continue;
      const nb::object name = name_of_(nb::object(entries_[parent].name), key);
      place = name.is_none() ? nb::none() : nb::object(nb::int_(entries_.size()));
      keys[key] = place;
      if (name.is_none()) continue;
      entries_.emplace_back().name = name;
    }
    const std::size_t own = PyLong_AsSize_t(place.ptr());
    if (is_table) {
      add(own, value, is_last, depth + 1, budget);
      continue;
    }
    Entry& entry = entries_[own];
    entry.sum += number, ++entry.count;
    if (is_last) entry.last_sum += number, ++entry.last_count;
  }
}

bool InfoSums::read_number(nb::handle value, double& number) const {
  if (PyFloat_Check(value.ptr())) return std::isfinite(number = PyFloat_AS_DOUBLE(value.ptr()));
  nb::object single = nb::borrow(value);
  if (value.type().is(ndarray_)) {
    if (nb::cast<std::size_t>(value.attr("size")) != 1) return false;
    single = value.attr("item")();
  }
  const bool is_number = PyLong_Check(single.ptr()) || PyFloat_Check(single.ptr()) ||
                         is_a(single, numpy_bool_) ||
                         PyObject_IsInstance(single.ptr(), numpy_number_.ptr()) == 1;
  number = is_number ? PyFloat_AsDouble(single.ptr()) : 0;
  if (PyErr_Occurred() == nullptr) return is_number && std::isfinite(number);
  PyErr_Clear();
  return false;
}

nb::dict InfoSums::take() {
  nb::dict sums;
  for (std::size_t at = 0; at < entries_.size(); ++at) {
    const Entry entry = entries_[at];
    entries_[at] = {entry.name, entry.keys};
    if (entry.count == 0) continue;
    sums[entry.name] = nb::make_tuple(entry.sum, entry.count, entry.last_sum, entry.last_count);
  }
  return sums;
}

void bind_info_sums(nb::module_ module) {
  nb::class_<InfoSums>(module, "InfoSums")
      .def(nb::init<nb::object, std::size_t>(), "name_of"_a, "max_names"_a)
      .def("add", nb::overload_cast<nb::handle, bool>(&InfoSums::add), "info"_a.none(), "is_last"_a)
      .def("take", &InfoSums::take);
}

}  // namespace core
