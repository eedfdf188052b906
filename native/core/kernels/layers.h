// Operators over vectors of floats. training/networks/operators.py defines each of them in torch.
// They check their arguments, and throw std::invalid_argument.
#pragma once

#include <optional>
#include <vector>

#include "core/kernels/matrix.h"

namespace kernels {

enum class Skip {
  None,
  After,  // the layer's input is added after its ReLU
  Block,  // the previous layer's input is added before the ReLU
};

struct Layer {
  In weight;  // [output, input]
  std::optional<Floats> bias;
  bool relu;
  Skip skip;
  float gain = 1;  // of the weight
};

// Each layer's output, and so last the result. A Skip::After layer first gives its ReLU's.
// `add` joins the first layer before its ReLU.
std::vector<Matrix> mlp(In input, std::span<const Layer> layers, std::optional<In> add);

// The gradients of the input and of `add` where they are wanted, and of each weight and bias.
std::vector<Matrix> mlp_backward(In input, std::span<const Layer> layers,
                                 std::span<const In> activations, In gradient, bool to_input,
                                 bool to_add);

// [count, width] of sums: row to[k] gets scales[k] * in[from[k]]. An absent index is k itself.
Matrix add_rows(In in, std::optional<Indices> from, std::optional<Indices> to,
                std::optional<Floats> scales, Size count);

// [1, k]: vectors[k] . queries[rows[k]]
Matrix dots(In vectors, In queries, std::optional<Indices> rows);

}  // namespace kernels
