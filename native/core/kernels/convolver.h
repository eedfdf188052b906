// 3x3 convolutions that keep a board's size and channels, for operators that have checked the
// boards. Boards lie as [board, row, column, channel]. convolution.h has the method.
#pragma once

#include "core/kernels/convolution.h"
#include "core/kernels/matrix.h"

namespace kernels {

struct Convolution {
  In weight;  // [output, input * 3 * 3]
  Floats bias;
};

class Convolver {
 public:
  Convolver(Size height, Size width, Size channels);

  // The fewest boards whose blocks fill whole groups.
  Size chunk() const { return chunk_; }
  // Throws std::invalid_argument unless it has these boards' channels.
  void check(const Convolution& convolution) const;

  // A convolution's weights as `forward` and as `backward` take them.
  Matrix forward_weights(const Convolution& convolution) const;
  Matrix backward_weights(const Convolution& convolution) const;

  // out = relu(the convolution of `in` + bias + add)
  void forward(const Matrix& weights, const float* bias, Size boards, const float* in,
               const float* add, float* out) const;

  // From the gradient before the ReLU, adds to those of the weights and of `in`.
  void backward(const Matrix& weights, Size boards, const float* in, const float* gradient,
                const Matrix& of_weights, float* of_in) const;
  // Zeros for `backward` to add to, and that sum as the gradient of `Convolution::weight`.
  Matrix no_weights() const;
  Matrix weight_gradient(const Matrix& of_weights) const;

 private:
  Convolved convolved(const float* in, Size boards) const;
  Matrix weights(const Convolution& convolution, bool by_output) const;

  Size height_, width_, channels_, padded_, chunk_;
  Matrix scratch_;
};

}  // namespace kernels
