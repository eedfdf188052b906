// Parts of matrices, and their products.
#pragma once

#include "core/kernels/matrix.h"

namespace kernels {

template <class Value>
View<Value> rows_of(View<Value> view, Size first, Size count) {
  return {view.data + first * view.stride, count, view.columns, view.stride};
}

template <class Value>
View<Value> columns_of(View<Value> view, Size first, Size count) {
  return {view.data + first, view.rows, count, view.stride};
}

// Contiguous values as a matrix.
template <class Value>
View<Value> shaped(Value* data, Size rows, Size columns) {
  return {data, rows, columns, columns};
}

inline In readable(Out out) { return {out.data, out.rows, out.columns, out.stride}; }

// One side of a product.
struct Factor {
  In matrix;
  bool is_transposed = false;

  Factor(In in) : matrix(in) {}
  Factor(Out out) : matrix(readable(out)) {}
};

inline Factor transposed(Factor factor) {
  factor.is_transposed = true;
  return factor;
}

// out = a b + add + bias. `add` may be `out` itself.
inline void multiply(Factor a, Factor b, Out out, In add = {}, const float* bias = nullptr,
                     bool relu = false) {
  run(Product{a.matrix, a.is_transposed, b.matrix, b.is_transposed, bias, add, relu, out});
}

}  // namespace kernels
