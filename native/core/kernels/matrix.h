#pragma once

#include <algorithm>
#include <limits>
#include <memory>
#include <new>
#include <span>

#include "core/kernels/dense.h"

namespace kernels {

using Floats = std::span<const float>;
using Indices = std::span<const std::int64_t>;

inline void require(bool holds, const char* message) {
  if (!holds) refuse(message);
}

inline bool same_shape(const In& a, Size rows, Size columns) {
  return a.rows == rows && a.columns == columns;
}

// a * b, for sizes.
inline Size times(Size a, Size b) {
  constexpr Size kMost = std::numeric_limits<Size>::max() / 64;
  require(a >= 0 && b >= 0 && (b == 0 || a <= kMost / b), "An array is too large. Use fewer rows.");
  return a * b;
}

// What an operator returns: contiguous, aligned to a cache line, and at first not initialised.
template <class Value>
class Array {
 public:
  static constexpr std::align_val_t kAlignment{64};
  struct Free {
    void operator()(void* data) const noexcept { ::operator delete(data, kAlignment); }
  };

  Array() = default;
  Array(Size rows, Size columns)
      : data_(
            static_cast<Value*>(::operator new(times(rows, columns) * sizeof(Value), kAlignment))),
        rows_(rows),
        columns_(columns) {}

  static Array zeros(Size rows, Size columns) {
    Array array(rows, columns);
    std::fill_n(array.data(), rows * columns, Value{});
    return array;
  }

  Value* data() const { return data_.get(); }
  Size rows() const { return rows_; }
  Size columns() const { return columns_; }
  View<const Value> in() const { return {data(), rows_, columns_, columns_}; }
  View<Value> out() const { return {data(), rows_, columns_, columns_}; }
  // The caller then frees it, with Free.
  Value* release() { return data_.release(); }

 private:
  std::unique_ptr<Value, Free> data_;
  Size rows_ = 0, columns_ = 0;
};

using Matrix = Array<float>;

}  // namespace kernels
