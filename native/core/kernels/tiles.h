// Operators over a board's tiles. training/networks/tiles.py defines each of them in torch. They
// check their arguments, and throw std::invalid_argument.
#pragma once

#include <optional>
#include <vector>

#include "core/kernels/convolver.h"
#include "core/kernels/matrix.h"
#include "core/kernels/sparse.h"

namespace kernels {

// A linear layer at each tile, and then residual 3x3 convolutions, each under a ReLU.
struct TileEncoder {
  Records planes;  // [board, plane * tile]
  Floats scales;   // [plane * tile]
  Size height, width;
  In stem;    // [channel, plane]
  In biases;  // [board, channel]: the stem's
  std::vector<Convolution> convolutions;
};

// The last layer's mean [board, channel], and then each layer's output [board, tile * channel].
std::vector<Matrix> encode_tiles(const TileEncoder& encoder);

// The gradients of the stem and its biases, and then of each convolution's weight and bias.
std::vector<Matrix> encode_tiles_backward(const TileEncoder& encoder, std::span<const In> outputs,
                                          In of_means, std::optional<In> of_tiles);

// A query is a vector to match with each tile's, the logits of any choices past the tiles, and a
// logit for each distance from its origin.
struct TilePointer {
  In tiles;    // [board, tile * channel]
  In queries;  // [query, channel + other + distance]
  Indices boards;
  std::optional<Indices> rows, columns;  // Of each query's origin.
  Size height, width, others;
  bool hexagonal;
};

// [query, tile + other]
Matrix point_at_tiles(const TilePointer& pointer);

// The gradients of the tiles and the queries.
std::vector<Matrix> point_at_tiles_backward(const TilePointer& pointer, In gradient);

}  // namespace kernels
