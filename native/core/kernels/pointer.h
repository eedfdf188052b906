// Scores legal actions from what each points at. training/networks/pointer.py defines it in torch.
// The operators check their arguments, and throw std::invalid_argument.
#pragma once

#include <vector>

#include "core/kernels/matrix.h"
#include "core/kernels/sparse.h"

namespace kernels {

struct Part {
  Source::Kind kind;
  // [row, entry, width] for Slot, [width, number] for Numbers, and otherwise [entry, width].
  const float* data;
  Size rows, entries, width, row_stride, entry_stride;
  Floats scale;
  float limit;
};

// See Pairs, in sparse.h.
struct Pointer {
  Records records;
  Indices rows, actions;
  Table items, selectors, cases;
  In projected;
  std::vector<Part> parts;
};

// [1, pair]
Matrix point(const Pointer& pointer);

// The gradients of `projected`, and of each part's table.
std::vector<Matrix> point_backward(const Pointer& pointer, Floats gradient);

}  // namespace kernels
