#include "core/kernels/softmax.h"

#include "core/kernels/simd/simd.h"

namespace kernels {

template <Level>
void compute(const NearSoftmax& arguments) {
  const auto [scores, x, y] = arguments;
  const Vec minus = splat(-1);
  for (Size column = 0; column < scores.columns; column += kLanes) {
    const Size lanes = least(kLanes, scores.columns - column);
    const Vec from_x = mul(minus, load(x + column, lanes));
    const Vec from_y = mul(minus, load(y + column, lanes));
    float* const first_row = scores.data + column;
    Vec highest = splat(-3e38f), total = splat(0);
    for (Size row = 0; row < scores.rows; ++row) {
      float* const at = first_row + row * scores.stride;
      const Vec across = add(splat(x[row]), from_x), down = add(splat(y[row]), from_y);
      const Vec score = fma(minus, fma(across, across, mul(down, down)), load(at, lanes));
      store(at, score);
      highest = max(highest, score);
    }
    for (Size row = 0; row < scores.rows; ++row) {
      float* const at = first_row + row * scores.stride;
      const Vec weight = exp(fma(minus, highest, load(at)));
      store(at, weight);
      total = add(total, weight);
    }
    float shares[kLanes];
    store(shares, total);
    for (float& share : shares) share = 1 / share;
    const Vec share = load(shares);
    for (Size row = 0; row < scores.rows; ++row) {
      float* const at = first_row + row * scores.stride;
      store(at, mul(load(at), share));
    }
  }
}

template <Level>
void compute(const SoftmaxGradient& arguments) {
  const In weights = arguments.weights;
  const Out gradient = arguments.gradient;
  for (Size column = 0; column < weights.columns; column += kLanes) {
    const Size lanes = least(kLanes, weights.columns - column);
    const auto weight = [&](Size row) {
      return load(weights.data + row * weights.stride + column);
    };
    float* const first_row = gradient.data + column;
    Vec mean = splat(0);
    for (Size row = 0; row < weights.rows; ++row) {
      mean = fma(weight(row), load(first_row + row * gradient.stride, lanes), mean);
    }
    for (Size row = 0; row < weights.rows; ++row) {
      float* const at = first_row + row * gradient.stride;
      store(at, mul(weight(row), fma(splat(-1), mean, load(at, lanes))));
    }
  }
}

template void compute<kLevel>(const NearSoftmax&);
template void compute<kLevel>(const SoftmaxGradient&);

}  // namespace kernels
