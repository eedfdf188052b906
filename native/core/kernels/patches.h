// The kernels of a 3x3 convolution by Winograd's F(3x3, 3x3), as in Lavin and Gray, "Fast
// Algorithms for Convolutional Neural Networks" (2016). A block of 3x3 tiles then takes 25 products
// of matrices, where the plain way takes 81. See level.h.
#pragma once

#include "core/kernels/sparse.h"

namespace kernels {

inline constexpr int kBlockSide = 3, kPatchSide = 5, kPatchPoints = kPatchSide * kPatchSide;

// Boards lie as [board, row, column, channel], and their patches as [point, board, block, channel].
struct Patches {
  Size boards, height, width, channels;
  float* data;
  Size point_stride;
};

// Each block with its border, as a patch.
struct SpreadInputs {
  const float* tiles;
  Patches patches;
};

// out = relu(the patches as blocks + bias + add)
struct GatherOutputs {
  Patches patches;
  const float *bias, *add;
  float* out;
};

// The gradient of the patches that GatherOutputs takes, from that before its ReLU.
struct SpreadGradient {
  const float* gradient;
  Patches patches;
};

// Adds the gradient of the tiles that SpreadInputs takes, from that of its patches.
struct GatherGradient {
  Patches patches;
  float* gradient;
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
void compute(const SpreadInputs&);
template <Level>
void compute(const GatherOutputs&);
template <Level>
void compute(const SpreadGradient&);
template <Level>
void compute(const GatherGradient&);
template <Level>
void compute(const Scale&);

}  // namespace kernels
