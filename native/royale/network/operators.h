// The trunk and the head of training/games/royale_network.py, which defines them in torch. They
// check their arguments, and throw std::invalid_argument.
#pragma once

#include <span>
#include <vector>

#include "core/kernels/convolver.h"
#include "royale/network/seen.h"

namespace royale {

// The tiles in one of the trunk's cells, and the bumps of the head's map: by row and by column.
inline constexpr int kCellHeight = 4, kCellWidth = 3, kBumpRows = 12, kBumpColumns = 8;

struct Trunk {
  const Seen& seen;
  kernels::In stem;                                // [channel, plane * tile of a cell]
  kernels::In biases;                              // [cell, channel]
  std::vector<kernels::Convolution> convolutions;  // two for each residual block
};

// Each layer's output [sample, cell * channel].
std::vector<kernels::Matrix> encode_cells(const Trunk& trunk);

// The gradients of the stem and its biases, and then of each convolution's weight and bias.
std::vector<kernels::Matrix> encode_cells_backward(const Trunk& trunk,
                                                   std::span<const kernels::In> outputs,
                                                   kernels::In gradient);

struct Head {
  const Seen& seen;
  kernels::In cells;  // [sample, cell * channel]
  kernels::In plans;  // [sample, card * (logit + channel + plane + bump)]
  kernels::In wait;   // [sample, 1]
  // What spreads the three maps over the tiles.
  kernels::In to_rows, cell_columns, bump_columns, column_pull;
};

// [sample, action], and 0 for the plays that the observation does not show as legal.
kernels::Matrix score_plays(const Head& head);

// The gradients of the cells, the plans and waiting.
std::vector<kernels::Matrix> score_plays_backward(const Head& head, kernels::In logits,
                                                  kernels::In gradient);

}  // namespace royale
