// A linear layer in small whole numbers, for a search's leaves. See level.h.
#pragma once

#include "core/kernels/dense.h"

namespace kernels {

// A layer's inputs and outputs are multiples of this many.
inline constexpr Size kQuantizedBlock = 16;
// Inputs have seven bits, since AVX2 adds two products in sixteen.
inline constexpr int kHighestLevel = 127;

// Each row stands for lowest + step * levels.
struct QuantizedRows {
  std::uint8_t* levels;  // contiguous
  float *lowest, *step;
};

// Rounds each row of `in`, after a ReLU or a layer norm with no weights. Its values are finite.
struct Quantize {
  enum class After { Nothing, Relu, LayerNorm };
  In in;
  After after;
  QuantizedRows out;
};

// out = in weights + bias, and with `adds` plus what it held. A row depends on no other.
struct QuantizedProduct {
  QuantizedRows in;
  Size depth;
  // The weights over their column's `scales`, as [column, depth], and again as
  // [column / 16, depth / 4, 16, 4]. `sums` are those of each column's weights.
  const std::int8_t *by_column, *in_blocks;
  const float *scales, *sums, *bias;
  bool adds;
  Out out;
};

// out += the sum of amount[k] * table[k], for features that are nearly all 0. An amount is the
// feature itself, or with `scales` the softsign of the feature times its scale.
struct SparseSum {
  const std::int16_t* features;
  const float* scales;
  In table;  // of a multiple of 16 columns
  float* out;
};

// Whether AVX-512 has its products of bytes on this CPU.
bool has_vnni();

template <Level>
void compute(const Quantize&);
template <Level>
void compute(const QuantizedProduct&);
template <Level>
void compute(const SparseSum&);

}  // namespace kernels
