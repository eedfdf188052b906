// The kernels of a 3x3 convolution by Winograd's F(3x3, 3x3), as in Lavin and Gray, "Fast
// Algorithms for Convolutional Neural Networks" (2016). A block of 3x3 tiles then takes 25 products
// of matrices, where the plain way takes 81. See level.h.
#pragma once

#include "core/kernels/sparse.h"

namespace kernels {

inline constexpr int kBlockSide = 3, kPatchSide = 5, kPatchPoints = kPatchSide * kPatchSide;

// The blocks that are taken together, which fill the registers and the nearest cache.
inline constexpr int kGroupBlocks = 9;
inline constexpr Size kChannelPadding = 16;

// What both passes are given. Tiles lie as [board, row, column, channel].
struct Convolved {
  Size boards, height, width, channels;
  Size padded;  // The channels, rounded up to kChannelPadding.
  const float* tiles;
  float* scratch;  // [2, point, block of a group, padded]
};

// out = relu(the convolution + bias + add)
struct Convolve {
  Convolved given;
  const float* weights;  // [point, input, output], padded with zeros
  const float *bias, *add;
  float* out;
};

// Adds to the gradients of the tiles and the weights, from that of the convolution.
struct ConvolveBackward {
  Convolved given;
  const float* weights;  // [point, output, input], padded with zeros
  const float* gradient;
  float* of_tiles;
  float* of_weights;  // [point, input, output], padded
};

// out = values * scales
struct Scale {
  const void* values;
  Type type;
  Size count;
  const float* scales;
  float* out;
};

template <Level>
void compute(const Convolve&);
template <Level>
void compute(const ConvolveBackward&);
template <Level>
void compute(const Scale&);

}  // namespace kernels
