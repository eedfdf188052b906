// An LSTM or a GRU over sequences. training/networks/recurrence.py has its definition.
#pragma once

#include <vector>

#include "core/kernels/cells.h"
#include "core/kernels/matrix.h"

namespace kernels {

// The rows are sequences of `length`, one after another, and the last may be shorter.
struct Sequences {
  Cell cell;
  // [gate, hidden]
  In weight;
  Size length;
  // By row: whether it starts from the state that the row before it left, and not from its own.
  std::span<const std::uint8_t> follows;
};

// By row: the state after it, the state before it, and its gates.
std::vector<Matrix> recur(const Sequences&, In inputs, In states);

// The gradients of the inputs and of the weight, from what `recur` gave and the first's gradient.
std::vector<Matrix> recur_backward(const Sequences&, In after, In before, In gates, In of_after);

}  // namespace kernels
