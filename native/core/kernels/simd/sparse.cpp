#include "core/kernels/sparse.h"

#include "core/kernels/simd/simd.h"

namespace kernels {
namespace {

constexpr int kWord = 64;
// Up to this many numbers, a loop of a fixed length is faster than skipping the zeros.
constexpr int kFewNumbers = 16;

// Reads the records' values, by their offsets from the first.
class Reader {
 public:
  explicit Reader(const Records& records)
      : data_(records.data),
        type_(records.type),
        step_(records.column_stride),
        end_((records.rows - 1) * records.row_stride + (records.slots - 1) * records.slot_stride +
             (records.columns - 1) * step_ + 1) {}

  SPARRING_INLINE float value(Size record, Size column) const {
    const Size at = record + column * step_;
    if (type_ == Type::Int16) return static_cast<const std::int16_t*>(data_)[at];
    if (type_ == Type::UInt8) return static_cast<const std::uint8_t*>(data_)[at];
    if (type_ == Type::Int8) return static_cast<const std::int8_t*>(data_)[at];
    return static_cast<const float*>(data_)[at];
  }

  // The lanes past `count` hold anything.
  SPARRING_INLINE Vec values(Size record, Size column, Size count) const {
    const Size at = record + column;
    if (step_ != 1 || at + kLanes > end_) return one_by_one(record, column, count);
    if (type_ == Type::Int16) return load(static_cast<const std::int16_t*>(data_) + at);
    if (type_ == Type::UInt8) return load(static_cast<const std::uint8_t*>(data_) + at);
    if (type_ == Type::Int8) return load(static_cast<const std::int8_t*>(data_) + at);
    return load(static_cast<const float*>(data_) + at);
  }

 private:
  SPARRING_INLINE Vec one_by_one(Size record, Size column, Size count) const {
    float lanes[kLanes] = {};
    for (Size lane = 0; lane < least(count, kLanes); ++lane)
      lanes[lane] = value(record, column + lane);
    return load(lanes);
  }

  const void* data_;
  Type type_;
  Size step_, end_;
};

// The tokens' columns from `column` on, as many as `Vectors` registers hold.
template <int Vectors, bool Backward>
void pass(const Tokens tokens, const Size column) {
  const Records records = tokens.records;
  const Reader reader(records);
  const Size tail = least(kLanes, tokens.vectors.columns - column - (Vectors - 1) * kLanes);
  const auto lanes = [=](int vector) { return vector + 1 < Vectors ? kLanes : tail; };
  float* const weight = tokens.weight.data + column;

  for (Size token = 0, row = 0, slot = -1; token < tokens.count; ++token) {
    Size record;
    if (tokens.rows) {
      row = tokens.rows[token];
      const Size start = tokens.starts ? tokens.starts[token] : -1;
      if (row < 0 || row >= records.rows || start < -1 ||
          (start >= 0 && start > records.columns - tokens.reach)) {
        refuse("A record lies outside the observations. Check its row and its start.");
      }
      record = start < 0 ? -1 : row * records.row_stride + start * records.column_stride;
    } else {
      if (++slot == records.slots) slot = 0, ++row;
      record = row * records.row_stride + slot * records.slot_stride;
    }
    const Size place = token * tokens.vectors.stride + column;
    if (tokens.only_occupied && !(reader.value(record, 0) > 0)) {
      if constexpr (!Backward) {
        for (int v = 0; v < Vectors; ++v)
          store(tokens.vectors.data + place + v * kLanes, splat(0), lanes(v));
      }
      continue;
    }
    const Size pool = row * tokens.pooled.stride + column;

    // Forward it is the sum so far, and backward that sum's gradient.
    Vec total[Vectors];
    SPARRING_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      total[v] = splat(0);
      if constexpr (Backward) {
        const Size at = v * kLanes;
        total[v] =
            load(tokens.gradient.data + token * tokens.gradient.stride + column + at, lanes(v));
        if (tokens.only_occupied)
          total[v] = add(total[v], load(tokens.pooled.data + pool + at, lanes(v)));
        if (tokens.relu) {
          total[v] =
              keep_above(total[v], load(tokens.vectors.data + place + at, lanes(v)), splat(0));
        }
      }
    }
    const auto exchange = [&](float* vector, Vec factor, Size last_lanes) {
      SPARRING_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        float* const at = vector + v * kLanes;
        const Size count = v + 1 < Vectors ? kLanes : last_lanes;
        const Vec held = count == kLanes ? load(at) : load(at, count);
        if constexpr (Backward) {
          store(at, fma(factor, total[v], held), count);
        } else {
          total[v] = fma(factor, held, total[v]);
        }
      }
    };

    if (record >= 0) {
      exchange(weight + tokens.numbers * tokens.weight.stride, splat(1), kLanes);
      for (Size first_number = 0; first_number < tokens.numbers; first_number += kWord) {
        const Size count = least(kWord, tokens.numbers - first_number);
        alignas(64) float scaled[kWord];
        std::uint64_t used = 0;
        for (Size at = 0; at < count; at += kLanes) {
          const Vec raw = reader.values(record, first_number + at, count - at);
          const Vec numbers = mul(raw, load(tokens.scale + first_number + at));
          store(scaled + at, min(splat(tokens.limit), max(splat(-tokens.limit), numbers)));
          used |= std::uint64_t{nonzero(numbers)} << at;
        }
        float* const vectors = weight + first_number * tokens.weight.stride;
        if (tokens.numbers <= kFewNumbers) {
          for (Size at = 0; at < count; ++at) {
            exchange(vectors + at * tokens.weight.stride, splat(scaled[at]), kLanes);
          }
          break;
        }
        for (used &= ~std::uint64_t{0} >> (kWord - count); used != 0; used &= used - 1) {
          const int at = lowest_bit(used);
          exchange(vectors + at * tokens.weight.stride, splat(scaled[at]), kLanes);
        }
      }
    }

    for (Size at = 0; at < tokens.summand_count; ++at) {
      const Summand& summand = tokens.summands[at];
      Size entry = summand.entry == Summand::Entry::Token ? token : 0;
      if (summand.entry == Summand::Entry::Listed) {
        entry = summand.index[token];
        if (entry == -1) continue;
      } else if (summand.entry == Summand::Entry::Column) {
        if (record < 0) continue;
        const float id = reader.value(record, summand.column);
        entry = id >= 0 && id < 1e18f ? static_cast<Size>(id) : -1;
      }
      if (entry < 0 || entry >= summand.entries) {
        refuse("An id lies outside its table. Check the observation and the indices.");
      }
      exchange(summand.table + row * summand.row_stride + entry * summand.entry_stride + column,
               splat(1), tail);
    }

    if constexpr (!Backward) {
      SPARRING_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Vec value = tokens.relu ? relu(total[v]) : total[v];
        store(tokens.vectors.data + place + v * kLanes, value, lanes(v));
        if (tokens.only_occupied) {
          float* const sums = tokens.pooled.data + pool + v * kLanes;
          store(sums, add(load(sums, lanes(v)), value), lanes(v));
        }
      }
    }
  }
}

// Takes the columns in the widest passes that they fill.
template <int Vectors, int... Narrower>
void passes(const Tokens& tokens, Size column) {
  for (; tokens.vectors.columns - column > (Vectors - 1) * kLanes; column += Vectors * kLanes) {
    tokens.backward ? pass<Vectors, true>(tokens, column) : pass<Vectors, false>(tokens, column);
  }
  if constexpr (sizeof...(Narrower) > 0) passes<Narrower...>(tokens, column);
}

}  // namespace

template <Level>
void compute(const Tokens& tokens) {
  passes<8, 6, 4, 3, 2, 1>(tokens, 0);
}

template void compute<kLevel>(const Tokens&);

}  // namespace kernels
