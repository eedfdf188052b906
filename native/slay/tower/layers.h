#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/kernels/matrix.h"
#include "core/kernels/quantized.h"
#include "slay/env/observation.h"

// The layers of training/games/slay_climb/layers.py, forward only.
namespace slay::tower {

using env::Feature;
using kernels::In;
using kernels::Matrix;
using kernels::Out;
using kernels::Size;

// The matrices that envs/slay/tower.py writes in a row, each as its two sizes and its values.
// Whatever does not fit throws std::invalid_argument.
class Weights {
 public:
  static constexpr Size kAny = -1;

  explicit Weights(std::span<const float> numbers) : left_(numbers) {}
  Matrix next(Size rows = kAny, Size columns = kAny);
  Size count();  // a matrix of one whole number
  void expect_end() const;

 private:
  std::span<const float> left_;
};

// An embedding. An id that it lacks reads as its last.
class Table {
 public:
  Table(Weights& weights, Size width) : rows_(weights.next(Weights::kAny, width)) {}
  const float* operator[](int id) const {
    return rows_.data() + std::clamp<Size>(id, 0, rows_.rows() - 1) * rows_.columns();
  }

 private:
  Matrix rows_;
};

// Room for a matrix whose rows are counted as they come.
template <class Value>
class Rows {
 public:
  kernels::View<Value> take(Size rows, Size columns) {
    if (rows * columns > room_.columns()) room_ = kernels::Array<Value>(1, 2 * rows * columns);
    return view_ = {room_.data(), rows, columns, columns};
  }
  kernels::View<Value> view() const { return view_; }
  Value* operator[](Size row) const { return view_.data + row * view_.stride; }

 private:
  kernels::Array<Value> room_;
  kernels::View<Value> view_{};
};

// A layer's input, rounded to small whole numbers.
class Rounded {
 public:
  using After = kernels::Quantize::After;

  const Rounded& of(Out rows, After after);

 private:
  friend class Dense;
  Rows<std::uint8_t> levels_;
  Rows<float> lowest_, step_;
};

// A linear layer whose weights are rounded to bytes.
class Dense {
 public:
  Dense(Weights& weights, Size depth, Size width = Weights::kAny);

  Size width() const { return scales_.columns(); }
  // For as many rows of `in` as `out` has, from `first` on.
  void apply(const Rounded& in, Out out, bool adds = false, Size first = 0) const;

 private:
  kernels::Array<std::int8_t> by_column_, in_blocks_;
  Matrix scales_, sums_, bias_;
};

// A linear layer over a record's features, each squashed. The first `dense` are read all at once,
// the first `sharp` of them a second time, and the rest only where they are not 0.
class Numbers {
 public:
  Numbers(Weights& weights, Size features, Size dense, Size sharp, Size width = Weights::kAny);

  Size width() const { return bias_.columns(); }
  Out apply(std::span<const Feature* const> records, Rows<float>& out);

 private:
  Size dense_, sharp_;
  Matrix dense_scales_, dense_weights_, sparse_scales_, sparse_weights_, bias_;
  Rows<float> squashed_;
};

}  // namespace slay::tower
