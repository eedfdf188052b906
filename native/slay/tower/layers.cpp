#include "slay/tower/layers.h"

#include <cmath>

#include "core/kernels/blocks.h"
#include "core/vectorized.h"

namespace slay::tower {
namespace {

using kernels::kQuantizedBlock;

constexpr float kLargestSide = 1 << 14, kLargestWeight = 1e6f;
constexpr float kHighestByte = 127;

void require(bool holds) {
  kernels::require(holds, "The search's policy has weights that do not fit. Export it again.");
}

}  // namespace

Matrix Weights::next(Size rows, Size columns) {
  const auto fits = [](float side, Size wanted) {
    return side >= 1 && side <= kLargestSide &&
           (wanted == kAny || static_cast<Size>(side) == wanted);
  };
  require(left_.size() >= 2 && fits(left_[0], rows) && fits(left_[1], columns));
  rows = static_cast<Size>(left_[0]), columns = static_cast<Size>(left_[1]);
  require(rows * columns <= std::ssize(left_) - 2);
  const auto values = left_.subspan(2, static_cast<std::size_t>(rows * columns));
  require(std::ranges::all_of(values, [](float each) { return std::abs(each) < kLargestWeight; }));
  Matrix matrix(rows, columns);
  std::ranges::copy(values, matrix.data());
  left_ = left_.subspan(2 + values.size());
  return matrix;
}

Size Weights::count() { return static_cast<Size>(*next(1, 1).data()); }

void Weights::expect_end() const { require(left_.empty()); }

const Rounded& Rounded::of(Out rows, After after) {
  const kernels::QuantizedRows out{levels_.take(rows.rows, rows.columns).data,
                                   lowest_.take(rows.rows, 1).data, step_.take(rows.rows, 1).data};
  kernels::run(kernels::Quantize{kernels::readable(rows), after, out});
  return *this;
}

Dense::Dense(Weights& weights, Size depth, Size width) {
  const Matrix exact = weights.next(depth, width);
  width = exact.columns();
  require(depth % kQuantizedBlock == 0 && width % kQuantizedBlock == 0);
  bias_ = weights.next(1, width);
  by_column_ = {width, depth}, in_blocks_ = {width, depth};
  scales_ = {1, width}, sums_ = {1, width};
  for (Size column = 0; column < width; ++column) {
    const auto weight = [&](Size k) { return exact.data()[k * width + column]; };
    float largest = 1e-20f, total = 0;
    for (Size k = 0; k < depth; ++k) largest = std::max(largest, std::abs(weight(k)));
    const float scale = scales_.data()[column] = largest / kHighestByte;
    const Size lane = column % kQuantizedBlock;
    std::int8_t* block = in_blocks_.data() + (column - lane) * depth + 4 * lane;
    for (Size k = 0; k < depth; ++k) {
      const auto byte = static_cast<std::int8_t>(std::lround(weight(k) / scale));
      by_column_.data()[column * depth + k] = block[(k - k % 4) * kQuantizedBlock + k % 4] = byte;
      total += byte;
    }
    sums_.data()[column] = total * scale;
  }
}

void Dense::apply(const Rounded& in, Out out, bool adds, Size first) const {
  kernels::run(kernels::QuantizedProduct{{in.levels_[first], in.lowest_[first], in.step_[first]},
                                         by_column_.columns(),
                                         by_column_.data(),
                                         in_blocks_.data(),
                                         scales_.data(),
                                         sums_.data(),
                                         bias_.data(),
                                         adds,
                                         out});
}

Numbers::Numbers(Weights& weights, Size features, Size dense, Size sharp, Size width)
    : dense_(dense), sharp_(sharp) {
  const Matrix scales = weights.next(1, features + sharp);
  const Matrix all = weights.next(features + sharp, width);
  width = all.columns();
  require(width % kQuantizedBlock == 0);
  bias_ = weights.next(1, width);
  const auto split = [&](const Matrix& from, Size size, Matrix& of_dense, Matrix& of_sparse) {
    of_dense = {dense + sharp, size}, of_sparse = {features - dense, size};
    std::copy_n(from.data() + features * size, sharp * size,
                std::copy_n(from.data(), dense * size, of_dense.data()));
    std::copy_n(from.data() + dense * size, (features - dense) * size, of_sparse.data());
  };
  split(scales, 1, dense_scales_, sparse_scales_);
  split(all, width, dense_weights_, sparse_weights_);
}

Out Numbers::apply(std::span<const Feature* const> records, Rows<float>& out) {
  const Size count = std::ssize(records), dense = dense_, inputs = dense_ + sharp_;
  // Rows are padded to whole vectors, so that the divisions need no loop for the rest.
  const Size padded = (inputs + kQuantizedBlock - 1) / kQuantizedBlock * kQuantizedBlock;
  float* const squashed = squashed_.take(count, padded).data;
  const float* const scales = dense_scales_.data();
  core::vectorized([&] {
    std::fill_n(squashed, count * padded, 0.0f);
    for (Size row = 0; row < count; ++row) {
      const Feature* record = records[static_cast<std::size_t>(row)];
      float* to = squashed + row * padded;
      for (Size at = 0; at < dense; ++at) to[at] = record[at] * scales[at];
      for (Size at = dense; at < inputs; ++at) to[at] = record[at - dense] * scales[at];
    }
    for (Size at = 0; at < count * padded; ++at) squashed[at] /= 1 + std::abs(squashed[at]);
  });
  kernels::multiply(In{squashed, count, inputs, padded}, dense_weights_.in(),
                    out.take(count, width()), {}, bias_.data());
  for (Size row = 0; row < count && sparse_weights_.rows() > 0; ++row) {
    kernels::run(kernels::SparseSum{records[static_cast<std::size_t>(row)] + dense,
                                    sparse_scales_.data(), sparse_weights_.in(), out[row]});
  }
  return out.view();
}

}  // namespace slay::tower
