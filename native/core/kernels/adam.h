#pragma once

#include "core/kernels/level.h"

namespace kernels {

// Adam's step for one parameter (Kingma and Ba, 2015). Every level rounds alike.
struct AdamStep {
  float* weights;
  const float* gradient;
  float *mean, *square;
  Size size;
  // What the gradient is multiplied by, and its weights in the two averages.
  float clip, mean_share, square_share;
  // `rate` and `unbias` correct the averages for their start at zero.
  float rate, unbias, epsilon;
};

template <Level>
void compute(const AdamStep&);

}  // namespace kernels
