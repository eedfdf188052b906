#include "core/kernels/sparse.h"

#include "core/kernels/simd/simd.h"

namespace kernels {
namespace {

constexpr int kWord = 64;
// Up to this many numbers, a loop of a fixed length is faster than skipping the zeros.
constexpr int kFewNumbers = 16;

// How far ahead records are asked for, since a batch of them outgrows the nearer caches.
constexpr Size kRowsAhead = 3, kPairsAhead = 16, kLine = 64, kMostBytesAhead = 2048;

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

  // For values that lie inside the records.
  SPARRING_INLINE void ask_for(Size record, Size count) const {
    const Size size = type_ == Type::Float ? 4 : type_ == Type::Int16 ? 2 : 1;
    const char* first = static_cast<const char*>(data_) + record * size;
    const Size bytes = least(count * size, kMostBytesAhead);
    for (Size at = 0; at < bytes; at += kLine) prefetch(first + at);
    if (bytes > 0) prefetch(first + bytes - 1);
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

Size as_index(float id) { return id >= 0 && id < 1e18f ? static_cast<Size>(id) : -1; }

SPARRING_INLINE Size checked(Size index, Size count) {
  if (index < 0 || index >= count) {
    refuse("An id lies outside its table. Check the observation and the indices.");
  }
  return index;
}

// The tokens' columns from `column` on, as many as `Vectors` registers hold.
template <int Vectors, bool Backward>
void pass(const Tokens tokens, const Size column) {
  const Records records = tokens.records;
  const Reader reader(records);
  const Size tail = least(kLanes, tokens.vectors.columns - column - (Vectors - 1) * kLanes);
  const auto lanes = [=](int vector) { return vector + 1 < Vectors ? kLanes : tail; };
  float* const weight = tokens.weight.data + column;

  const Size span = tokens.reach == 0 ? 0
                                      : (records.slots - 1) * records.slot_stride +
                                            (tokens.reach - 1) * records.column_stride + 1;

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
      if (slot == 0 && row + kRowsAhead < records.rows)
        reader.ask_for(record + kRowsAhead * records.row_stride, span);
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
      const auto add_entry = [&](Size entry) {
        const Size offset = checked(entry, summand.entries) * summand.entry_stride;
        exchange(summand.table + row * summand.row_stride + offset + column, splat(1), tail);
      };
      if (summand.entry == Summand::Entry::Column) {
        for (Size id = 0; record >= 0 && id < summand.columns; ++id) {
          add_entry(as_index(reader.value(record, summand.column + id)));
        }
      } else if (summand.entry != Summand::Entry::Listed) {
        add_entry(summand.entry == Summand::Entry::Token ? token : 0);
      } else if (const Size entry = summand.index[token]; entry != -1) {
        add_entry(entry);
      }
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

// The same columns of the pairs' vectors.
template <int Vectors, bool Backward>
void pass(const Pairs pairs, const Size column) {
  using Kind = Source::Kind;
  const Records records = pairs.records;
  const Table items = pairs.items, selectors = pairs.selectors, cases = pairs.cases;
  const Reader reader(records);
  const Size width = pairs.width, tail = least(kLanes, width - column - (Vectors - 1) * kLanes);
  const auto lanes = [=](int vector) { return vector + 1 < Vectors ? kLanes : tail; };
  const auto add_to = [&](float* to, Vec factor, const Vec(&vector)[Vectors]) {
    SPARRING_UNROLL
    for (int v = 0; v < Vectors; ++v) {
      float* const at = to + column + v * kLanes;
      store(at, fma(factor, vector[v], load(at, lanes(v))), lanes(v));
    }
  };

  for (Size pair = 0; pair < pairs.count; ++pair) {
    if (pair + kPairsAhead < pairs.count) {
      const Size row = checked(pairs.rows[pair + kPairsAhead], records.rows);
      const Size action = checked(pairs.actions[pair + kPairsAhead], items.rows);
      const Size item = items.columns > 0 ? items.data[action * items.stride] : -1;
      if (item >= 0) {
        const Size at = selectors.data[checked(item, selectors.rows) * selectors.stride];
        const Size first = checked(at, records.columns);
        reader.ask_for(row * records.row_stride + first * records.column_stride, 1);
      }
    }
    const Size row = checked(pairs.rows[pair], records.rows), record = row * records.row_stride;
    const std::int32_t* listed =
        items.data + checked(pairs.actions[pair], items.rows) * items.stride;
    const float* shift = pairs.projected.data + row * pairs.projected.stride + column;

    for (Size member = 0; member < items.columns && listed[member] >= 0; ++member) {
      const std::int32_t* selector =
          selectors.data + checked(listed[member], selectors.rows) * selectors.stride;
      const Size value = as_index(reader.value(record, checked(selector[0], records.columns)));
      const Size chosen = checked(checked(value, cases.rows) + selector[1], cases.rows);
      const std::int32_t* numbers = cases.data + chosen * cases.stride;
      // Calls visit(source, entry, factor) for each vector that the item adds.
      const auto each_vector = [&](const auto& visit) {
        for (Size at = 0; at < cases.columns; ++at) {
          const Size number = numbers[at];
          if (number == -1) continue;
          const Source& source = pairs.sources[at];
          if (source.kind == Kind::Numbers) {
            checked(number, records.columns - source.entries + 1);
            for (Size entry = 0; entry < source.entries; ++entry) {
              const Vec scaled = splat(reader.value(record, number + entry) * source.scale[entry]);
              visit(source, entry, min(splat(source.limit), max(splat(-source.limit), scaled)));
            }
          } else {
            const bool is_id = source.kind == Kind::Id;
            const Size entry =
                is_id ? as_index(reader.value(record, checked(number, records.columns))) : number;
            visit(source, checked(entry, source.entries), splat(1));
          }
        }
      };

      Vec total[Vectors];
      SPARRING_UNROLL
      for (int v = 0; v < Vectors; ++v) total[v] = load(shift + v * kLanes, lanes(v));
      each_vector([&](const Source& source, Size entry, Vec factor) {
        const float* from =
            source.table + row * source.row_stride + entry * source.entry_stride + column;
        SPARRING_UNROLL
        for (int v = 0; v < Vectors; ++v)
          total[v] = fma(factor, load(from + v * kLanes, lanes(v)), total[v]);
      });
      Vec score = splat(0), slope[Vectors];
      SPARRING_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Vec query = load(shift + width + v * kLanes, lanes(v));
        total[v] = relu(total[v]);
        if constexpr (Backward) {
          slope[v] = keep_above(mul(query, splat(pairs.gradient[pair])), total[v], splat(0));
        } else {
          score = fma(total[v], query, score);
        }
      }
      if constexpr (Backward) {
        add_to(pairs.of_projected + 2 * row * width, splat(1), slope);
        add_to(pairs.of_projected + (2 * row + 1) * width, splat(pairs.gradient[pair]), total);
        each_vector([&](const Source& source, Size entry, Vec factor) {
          const Size first = source.kind == Kind::Slot ? row * source.entries : 0;
          add_to(source.gradient + (first + entry) * width, factor, slope);
        });
      } else {
        pairs.scores[pair] += sum(score);
      }
    }
  }
}

// Takes `width` columns in the widest passes that they fill.
template <int Vectors, int... Narrower, class Job>
void passes(const Job& job, Size width, Size column = 0) {
  for (; width - column > (Vectors - 1) * kLanes; column += Vectors * kLanes) {
    job.backward ? pass<Vectors, true>(job, column) : pass<Vectors, false>(job, column);
  }
  if constexpr (sizeof...(Narrower) > 0) passes<Narrower...>(job, width, column);
}

}  // namespace

template <Level>
void compute(const Tokens& tokens) {
  passes<8, 6, 4, 3, 2, 1>(tokens, tokens.vectors.columns);
}

template <Level>
void compute(const Pairs& pairs) {
  passes<4, 2, 1>(pairs, pairs.width);
}

template void compute<kLevel>(const Tokens&);
template void compute<kLevel>(const Pairs&);

}  // namespace kernels
