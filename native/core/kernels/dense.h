// Kernels over matrices of floats. See level.h.
#pragma once

#include "core/kernels/level.h"

namespace kernels {

// A matrix that someone else owns, whose rows are each contiguous. An absent one has no data.
template <class Value>
struct View {
  Value* data;
  Size rows, columns, stride;
};
using In = View<const float>;
using Out = View<float>;

// out = gain a b + bias + add, where `a` or `b` may be read transposed. A row of the result depends
// on no other row of `a`, not even in its rounding.
struct Product {
  In a;
  bool transpose_a;
  In b;
  bool transpose_b;
  const float* bias;
  In add;
  bool relu;
  Out out;
  float gain = 1;
};

// A ReLU's backward pass: `out` is `gradient` where `activation` is above 0. `sums` gets its
// columns' sums, which are the bias's gradient. With no activation, only those are written.
struct Gate {
  In gradient, activation;
  Out out;
  float* sums;
};

// For each k below `count`: out[to[k]] += scales[k] * in[from[k]]. An absent index is k itself,
// and an absent scale is 1. It checks the indices.
struct AddRows {
  Size count;
  In in;
  const std::int64_t *from, *to;
  const float* scales;
  Out out;
};

// out[k] = vectors[k] . queries[rows[k]]. Absent `rows` are k itself. It checks them.
struct Dots {
  In vectors, queries;
  const std::int64_t* rows;
  float* out;
};

struct Transpose {
  In in;
  Out out;
};

// For values of at most 88.
struct Exponentials {
  const float* in;
  Size count;
  float* out;
};

template <Level>
void compute(const Product&);
template <Level>
void compute(const Gate&);
template <Level>
void compute(const AddRows&);
template <Level>
void compute(const Dots&);
template <Level>
void compute(const Transpose&);
template <Level>
void compute(const Exponentials&);

}  // namespace kernels
