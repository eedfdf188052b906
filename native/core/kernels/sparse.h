// The kernels that read an observation's packed records. See level.h.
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
    Column,  // each id that the token's record holds in `columns` columns from `column` on
    Listed,  // index[token], where -1 adds nothing
  };
  float* table;
  Size row_stride, entry_stride, entries;
  Entry entry;
  Size column, columns;
  const std::int64_t* index;
};

// Forward, each token becomes bias + numbers weight + its summands. Backward, each token's gradient
// is added to the weight, the bias and the summands, which then stand for their own gradients.
// It checks every index that it reads.
struct Tokens {
  static constexpr Size kMostInBlock = 64;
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
  // Backward, `vectors` is what the forward pass wrote, and `pooled` is a gradient. Forward,
  // `vectors` is contiguous.
  Out vectors, pooled;
  bool backward;
  In gradient;
  // Room for `block` tokens' numbers, each padded as `scale` is, and for a bit for each of those.
  Size block;
  float* scaled;
  std::uint64_t* words;
};

using Table = View<const std::int32_t>;

// A vector that an item may add, by its case's number for this source.
struct Source {
  enum class Kind {
    Entry,    // table[number]
    Slot,     // table[row, number]
    Id,       // table[records[row, number]]
    Numbers,  // the sum of table[n] * records[row, number + n], each scaled and cut off
  };
  Kind kind;
  const float* table;
  float* gradient;  // contiguous
  Size entries, row_stride, entry_stride;
  const float* scale;
  float limit;
};

// Adds relu(shift + the sources' vectors) . query to a pair's score, for each of its action's
// items. Backward, it adds to the gradients. It checks every index that it reads.
struct Pairs {
  Records records;
  const std::int64_t *rows, *actions;
  Size count, width;
  Table items;      // by action: its items, and then -1s
  Table selectors;  // by item: the column whose value picks its case, and its first case
  Table cases;      // by case: a number for each source, or -1
  const Source* sources;
  In projected;  // by row: the shift, and then the query
  float* scores;
  bool backward;
  const float* gradient;
  float* of_projected;
};

template <Level>
void compute(const Tokens&);
template <Level>
void compute(const Pairs&);

}  // namespace kernels
