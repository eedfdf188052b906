// NumPy's arrays as the operators' arguments and results.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/kernels/matrix.h"
#include "core/kernels/sparse.h"

namespace kernels {

namespace nb = nanobind;

// Checks one call's arrays, and holds them while it runs without the GIL.
class Borrowed {
 public:
  using Any = nb::ndarray<nb::ro, nb::device::cpu>;

  // Of any type and strides.
  Any any(nb::handle object, const char* name) {
    Any array;
    if (!nb::try_cast(object, array, /*convert=*/false) || !array.is_valid() ||
        array.itemsize() == 0 ||
        reinterpret_cast<std::uintptr_t>(array.data()) % array.itemsize() != 0) {
      wrong(name, "an aligned array of numbers");
    }
    return held_.emplace_back(std::move(array));
  }

  // Its last axis is contiguous.
  template <class Value>
  Any typed(nb::handle object, const char* name, std::size_t axes) {
    Any array = any(object, name);
    if (array.dtype() != nb::dtype<Value>()) wrong(name, "of the type that this operator takes");
    if (array.ndim() != axes) wrong(name, "of as many axes as this operator takes");
    if (array.stride(axes - 1) != 1 && array.shape(axes - 1) > 1 && array.size() > 0) {
      wrong(name, "contiguous along its last axis");
    }
    return array;
  }

  template <class Value = float>
  View<const Value> matrix(nb::handle object, const char* name) {
    const Any array = typed<Value>(object, name, 2);
    return {static_cast<const Value*>(array.data()), size(array, 0), size(array, 1),
            array.size() > 0 ? array.stride(0) : 0};
  }

  template <class Value = float>
  std::span<const Value> vector(nb::handle object, const char* name) {
    const Any array = typed<Value>(object, name, 1);
    return {static_cast<const Value*>(array.data()), array.shape(0)};
  }

  template <class Value = float>
  std::optional<std::span<const Value>> optional_vector(nb::handle object, const char* name) {
    if (object.is_none()) return std::nullopt;
    return vector<Value>(object, name);
  }

  static Size size(const Any& array, std::size_t axis) {
    return static_cast<Size>(array.shape(axis));
  }

  [[noreturn]] static void wrong(const char* name, const char* wanted) {
    throw std::invalid_argument(std::string("The operator's ") + name + " is not " + wanted + ".");
  }

 private:
  std::vector<Any> held_;
};

inline Records read_records(Borrowed& arrays, nb::handle object) {
  const Borrowed::Any array = arrays.any(object, "observation");
  if (array.ndim() != 2 && array.ndim() != 3)
    Borrowed::wrong("observation", "of two or three axes");
  Type type = Type::Float;
  if (array.dtype() == nb::dtype<std::int16_t>()) {
    type = Type::Int16;
  } else if (array.dtype() == nb::dtype<std::int8_t>()) {
    type = Type::Int8;
  } else if (array.dtype() == nb::dtype<std::uint8_t>() || array.dtype() == nb::dtype<bool>()) {
    type = Type::UInt8;
  } else if (array.dtype() != nb::dtype<float>()) {
    Borrowed::wrong("observation", "of bytes, int16 or float32");
  }
  const std::size_t last = array.ndim() - 1;
  const bool has_slots = array.ndim() == 3;
  return {array.data(),
          type,
          Borrowed::size(array, 0),
          has_slots ? Borrowed::size(array, 1) : 1,
          Borrowed::size(array, last),
          array.stride(0),
          has_slots ? array.stride(1) : 0,
          array.stride(last)};
}

template <class Work>
auto without_gil(const Work& work) {
  const nb::gil_scoped_release released;
  return work();
}

// Hands it over to NumPy, as [row, column] or `flat`. An absent one is None.
template <class Value>
nb::object to_numpy(Array<Value>&& array, bool flat = false) {
  if (array.data() == nullptr) return nb::none();
  const auto rows = static_cast<std::size_t>(array.rows());
  const auto columns = static_cast<std::size_t>(array.columns());
  const std::size_t shape[] = {flat ? rows * columns : rows, columns};
  const nb::capsule owner(array.data(),
                          [](void* data) noexcept { typename Array<Value>::Free()(data); });
  return nb::cast(nb::ndarray<nb::numpy, Value>(array.release(), flat ? 1 : 2, shape, owner));
}

inline nb::list to_numpy(std::vector<Matrix>&& matrices) {
  nb::list arrays;
  for (Matrix& matrix : matrices) arrays.append(to_numpy(std::move(matrix)));
  return arrays;
}

}  // namespace kernels
