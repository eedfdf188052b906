// One step of an LSTM or a GRU, after its products, for a row of each sequence. See level.h.
//
// An LSTM's state is [hidden, cell], and its gates are [input, forget, candidate, output]. A GRU's
// are [reset, update, candidate], and a fourth part keeps what its state added to the candidate.
#pragma once

#include "core/kernels/dense.h"

namespace kernels {

enum class Cell { Lstm, Gru };

inline constexpr Size kGateParts = 4;

// `gates` holds the product of the hidden state, and is left with the gates' values.
struct CellStep {
  Cell cell;
  Size width;
  In inputs, before;
  Out gates, after;
};

// `of_state` holds the gradient of `after`. It is left with that of `before`, less what comes
// through the hidden state's product, whose own gradient is `of_product`.
struct CellGradient {
  Cell cell;
  Size width;
  In gates, before, after;
  Out of_state, of_inputs, of_product;
};

template <Level>
void compute(const CellStep&);
template <Level>
void compute(const CellGradient&);

}  // namespace kernels
