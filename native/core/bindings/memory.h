#pragma once

#include <nanobind/nanobind.h>

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

// NumPy's arrays through Python's buffer protocol, which costs a fraction of an nb::ndarray.
namespace core {

namespace nb = nanobind;

// An array's bytes, which stay in place for as long as this lives.
class Memory {
 public:
  Memory() = default;
  // It is empty, and false, unless the object is a C-contiguous array.
  explicit Memory(nb::handle array, int flags = PyBUF_FORMAT) {
    if (PyObject_GetBuffer(array.ptr(), &view_, flags | PyBUF_C_CONTIGUOUS) == 0) return;
    PyErr_Clear();
    view_ = {};
  }
  Memory(Memory&& other) noexcept : view_(std::exchange(other.view_, {})) {}
  ~Memory() { PyBuffer_Release(&view_); }

  explicit operator bool() const { return view_.obj != nullptr; }
  std::byte* data() const { return static_cast<std::byte*>(view_.buf); }
  std::size_t bytes() const { return static_cast<std::size_t>(view_.len); }
  // Of a Memory that has not been moved.
  std::span<const Py_ssize_t> shape() const {
    return {view_.shape, static_cast<std::size_t>(view_.shape ? view_.ndim : 0)};
  }
  bool holds_objects() const { return !view_.format || std::strchr(view_.format, 'O'); }

  // Whether its items are aligned values of this type. Booleans pass for bytes.
  template <class Value>
  bool holds() const {
    const char* codes = std::is_floating_point_v<Value> ? "fd"
                        : std::is_signed_v<Value>       ? "bhilq"
                                                        : "?BHILQ";
    return code() != 0 && std::strchr(codes, code()) && view_.itemsize == sizeof(Value) &&
           reinterpret_cast<std::uintptr_t>(view_.buf) % alignof(Value) == 0;
  }
  bool holds_booleans() const { return code() == '?'; }

  template <class Value>
  std::span<Value> as() const {
    return {static_cast<Value*>(view_.buf), bytes() / sizeof(Value)};
  }

  // `use(items)` with the items as whichever of these types they are, or false if none.
  template <class... Values, class Use>
  bool visit(const Use& use) const {
    return ((holds<Values>() && use(as<const Values>())) || ...);
  }

  template <class Use>
  bool visit_integers(const Use& use) const {
    return visit<std::int64_t, std::uint8_t, std::int8_t, std::uint16_t, std::int32_t, std::int16_t,
                 std::uint32_t>(use);
  }

 private:
  char code() const {
    return view_.format && view_.format[0] && !view_.format[1] ? *view_.format : 0;
  }

  Py_buffer view_{};
};

// Exactly `count` values of one type, which are writable unless that is const.
template <class Value>
class Values {
 public:
  Values(nb::handle array, std::size_t count, const char* name)
      : memory_(array, std::is_const_v<Value> ? PyBUF_FORMAT : PyBUF_FORMAT | PyBUF_WRITABLE) {
    if (!memory_.holds<Value>() || memory_.bytes() != count * sizeof(Value)) {
      throw std::invalid_argument(std::string(name) + " is not a contiguous array of " +
                                  std::to_string(count) + " values of the right type.");
    }
  }

  Value* data() const { return reinterpret_cast<Value*>(memory_.data()); }
  Value& operator[](std::size_t index) const { return data()[index]; }

 private:
  Memory memory_;
};

// Makes new arrays of one shape and type.
class ArrayMaker {
 public:
  template <class Value>
  struct Made {
    nb::object array;
    Value* values;
  };

  template <class... Sizes>
  explicit ArrayMaker(const char* dtype, Sizes... sizes)
      : shape_(nb::make_tuple(sizes...)), count_((static_cast<std::size_t>(sizes) * ...)) {
    const nb::object numpy = nb::module_::import_("numpy");
    empty_ = numpy.attr("empty");
    dtype_ = numpy.attr("dtype")(dtype);
  }

  // Its values are the caller's to fill, before any other code gets the array.
  template <class Value>
  Made<Value> make() const {
    nb::object array = empty_(shape_, dtype_);
    const Memory memory(array, PyBUF_WRITABLE);
    if (!memory || memory.bytes() != count_ * sizeof(Value)) throw std::bad_alloc();
    return {std::move(array), reinterpret_cast<Value*>(memory.data())};
  }

  template <class Value>
  nb::object copy_of(const Value* values) const {
    const Made<Value> made = make<Value>();
    std::memcpy(made.values, values, count_ * sizeof(Value));
    return made.array;
  }

 private:
  nb::object empty_, shape_, dtype_;
  std::size_t count_;
};

}  // namespace core
