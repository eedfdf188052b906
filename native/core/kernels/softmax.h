// Attention's softmax, down each column of a square [key, query]. See level.h.
#pragma once

#include "core/kernels/dense.h"

namespace kernels {

// Rows are padded to this many floats. The padding is read and written, and means nothing.
inline constexpr Size kSoftmaxPadding = 16;

// In place, of the scores less the squared distance between the two tokens.
struct NearSoftmax {
  Out scores;
  const float *x, *y;
};

// In place, from the weights' gradient to the scores'.
struct SoftmaxGradient {
  In weights;
  Out gradient;
};

template <Level>
void compute(const NearSoftmax&);
template <Level>
void compute(const SoftmaxGradient&);

}  // namespace kernels
