// The kernel that turns an observation's packed records into vectors. See level.h.
#pragma once

#include "core/kernels/dense.h"

namespace kernels {

enum class Type { Int8, UInt8, Int16, Float };

// [row, slot, column], with strides that count values and are not negative.
struct Records {
  const void* data;
  Type type;
  Size rows, slots, columns;
  Size row_stride, slot_stride, column_stride;
};

// A vector that a token adds. It starts at table[row * row_stride + entry * entry_stride].
struct Summand {
  enum class Entry {
    None,
    Token,   // the token's own number
    Column,  // what the token's record holds in `column`
    Listed,  // index[token], where -1 adds nothing
  };
  float* table;
  Size row_stride, entry_stride, entries;
  Entry entry;
  Size column;
  const std::int64_t* index;
};

// Forward, each token becomes bias + numbers weight + its summands. Backward, each token's gradient
// is added to the weight, the bias and the summands, which then stand for their own gradients.
// It checks every index that it reads.
struct Tokens {
  Records records;
  // Token k's record starts at records[rows[k], 0, starts[k]], and -1 is none. With no `rows`,
  // there is a token for each row and slot.
  const std::int64_t *rows, *starts;
  Size count;
  // The columns of a record that are read, and the first of them that are numbers.
  Size reach, numbers;
  // A row for each number and then the bias. It and `scale` are padded to 16 floats.
  Out weight;
  const float* scale;
  float limit;
  const Summand* summands;
  Size summand_count;
  bool relu;
  // A token whose record does not start above 0 is then zero, and `pooled` has each row's sum.
  bool only_occupied;
  // Backward, `vectors` is what the forward pass wrote, and `pooled` is a gradient.
  Out vectors, pooled;
  bool backward;
  In gradient;
};

template <Level>
void compute(const Tokens&);

}  // namespace kernels
