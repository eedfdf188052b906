// Operators over an observation's packed records. training/networks/operators.py defines them in
// torch. They check their arguments, and throw std::invalid_argument.
#pragma once

#include <optional>
#include <vector>

#include "core/kernels/matrix.h"
#include "core/kernels/sparse.h"

namespace kernels {

struct Term {
  // [row, entry, width]. A table that all rows share has no `rows`.
  const float* table;
  std::optional<Size> rows;
  Size entries, width, row_stride, entry_stride;
  Summand::Entry entry;
  Size column;
  Indices index;
  Size columns = 1;
};

// See Tokens, in sparse.h.
struct Encoding {
  Records records;
  std::optional<Indices> rows, starts;
  std::optional<In> weight;  // [width, number]
  std::optional<Floats> bias, scale;
  float limit;
  std::vector<Term> terms;
  bool relu, only_occupied;
};

// The vectors [token, width], and if `only_occupied` each row's sum.
std::vector<Matrix> encode(const Encoding& encoding);

// The gradients of the weight, the bias and each term's table. Only a ReLU needs `vectors`.
std::vector<Matrix> encode_backward(const Encoding& encoding, In vectors, In gradient,
                                    In pooled_gradient);

// [k, length]: the values from records[rows[k], 0, columns[k]] on, which are whole numbers.
Array<std::int64_t> pick(const Records& records, Indices rows, Indices columns, Size length);

}  // namespace kernels
