// A block of self-attention within groups of tokens, biased towards those that lie near.
// training/games/orbit_boards.py defines it in torch. It checks its arguments, and throws
// std::invalid_argument.
#pragma once

#include <vector>

#include "core/kernels/matrix.h"

namespace kernels {

struct Attention {
  In vectors;      // [token, width]
  In points;       // [2, token]: x and y
  Indices starts;  // Each group's first token, and last the number of tokens.
  Size key_width;
  In project;  // [query + key + value, width]
  Floats project_bias;
  In mix;  // [width, width + value]
  Floats mix_bias;
};

// The result, and then what the backward pass needs: the projections, the values that each token
// heard, and the ReLU's output.
std::vector<Matrix> attend(const Attention& attention);

// The gradients of the vectors, and of the two layers' weights and biases.
std::vector<Matrix> attend_backward(const Attention& attention, In projected, In heard, In mixed,
                                    In gradient);

}  // namespace kernels
