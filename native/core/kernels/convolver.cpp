#include "core/kernels/convolver.h"

#include <array>
#include <iterator>
#include <numeric>

#include "core/kernels/blocks.h"

namespace kernels {
namespace {

constexpr int kTaps = kBlockSide * kBlockSide;

// What a tap gives to a point of a patch, along one axis. simd/convolution.cpp has the other
// matrices.
constexpr float kWeights[kPatchSide][kBlockSide] = {{1.f / 2, 0, 0},
                                                    {-1.f / 2, -1.f / 2, -1.f / 2},
                                                    {-1.f / 6, 1.f / 6, -1.f / 6},
                                                    {1.f / 6, 1.f / 3, 2.f / 3},
                                                    {0, 0, 1}};

// [point, tap]
In tap_shares() {
  static constexpr auto kShares = [] {
    std::array<float, kPatchPoints * kTaps> shares{};
    for (int point = 0; point < kPatchPoints; ++point) {
      for (int tap = 0; tap < kTaps; ++tap) {
        shares[point * kTaps + tap] = kWeights[point / kPatchSide][tap / kBlockSide] *
                                      kWeights[point % kPatchSide][tap % kBlockSide];
      }
    }
    return shares;
  }();
  return shaped(kShares.data(), kPatchPoints, kTaps);
}

Size blocks_along(Size side) { return (side + kBlockSide - 1) / kBlockSide; }

}  // namespace

Convolver::Convolver(Size height, Size width, Size channels)
    : height_(height), width_(width), channels_(channels) {
  require(height > 0 && width > 0 && channels > 0, "A board has no tiles, or no channels.");
  padded_ = (channels + kChannelPadding - 1) / kChannelPadding * kChannelPadding;
  const Size blocks = times(blocks_along(height), blocks_along(width));
  chunk_ = kGroupBlocks / std::gcd<Size>(kGroupBlocks, blocks);
  scratch_ = Matrix(2 * kPatchPoints * kGroupBlocks, padded_);
}

void Convolver::check(const Convolution& convolution) const {
  require(same_shape(convolution.weight, channels_, times(channels_, kTaps)) &&
              std::ssize(convolution.bias) == channels_,
          "A convolution is not 3x3, from the stem's channels to as many.");
}

Matrix Convolver::forward_weights(const Convolution& convolution) const {
  return weights(convolution, /*by_output=*/false);
}

Matrix Convolver::backward_weights(const Convolution& convolution) const {
  return weights(convolution, /*by_output=*/true);
}

void Convolver::forward(const Matrix& weights, const float* bias, Size boards, const float* in,
                        const float* add, float* out) const {
  run(Convolve{convolved(in, boards), weights.data(), bias, add, out});
}

void Convolver::backward(const Matrix& weights, Size boards, const float* in, const float* gradient,
                         const Matrix& of_weights, float* of_in) const {
  run(ConvolveBackward{convolved(in, boards), weights.data(), gradient, of_in, of_weights.data()});
}

// [point, channel * channel], padded.
Matrix Convolver::no_weights() const {
  return Matrix::zeros(kPatchPoints, times(padded_, padded_));
}

Matrix Convolver::weight_gradient(const Matrix& of_weights) const {
  Matrix gradient(channels_, channels_ * kTaps);
  for (Size input = 0; input < channels_; ++input) {
    multiply(transposed(columns_of(of_weights.in(), input * padded_, channels_)), tap_shares(),
             columns_of(gradient.out(), input * kTaps, kTaps));
  }
  return gradient;
}

Convolved Convolver::convolved(const float* in, Size boards) const {
  return {boards, height_, width_, channels_, padded_, in, scratch_.data()};
}

// [point, output * input], or [point, input * output].
Matrix Convolver::weights(const Convolution& convolution, bool by_output) const {
  const In weight = convolution.weight;
  Matrix points = no_weights();
  for (Size at = 0; at < channels_; ++at) {
    const In taps = by_output ? shaped(weight.data + at * weight.stride, channels_, kTaps)
                              : columns_of(weight, at * kTaps, kTaps);
    multiply(tap_shares(), transposed(taps), columns_of(points.out(), at * padded_, channels_));
  }
  return points;
}

}  // namespace kernels
