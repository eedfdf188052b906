#include "core/kernels/simd/records.h"

namespace kernels {
namespace {

constexpr int kWord = 64;
// Up to this many numbers, a loop of a fixed length is faster than skipping the zeros.
constexpr int kFewNumbers = 16;

// The tokens' columns from `column` on, as many as `Vectors` registers hold.
template <int Vectors, bool Backward>
struct TokenPass {
  static void run(Tokens tokens, Size column);
};

template <int Vectors, bool Backward>
void TokenPass<Vectors, Backward>::run(const Tokens tokens, const Size column) {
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
      if (slot == 0 && row + kRowsAhead < records.rows) {
        reader.ask_for_values(record + kRowsAhead * records.row_stride, span);
        const Size later = token + kRowsAhead * records.slots;
        if (tokens.only_occupied && tokens.vectors.stride == tokens.vectors.columns) {
          ask_for(tokens.vectors.data + later * tokens.vectors.stride,
                  records.slots * tokens.vectors.stride);
          if (Backward && tokens.gradient.stride == tokens.vectors.stride) {
            ask_for(tokens.gradient.data + later * tokens.gradient.stride,
                    records.slots * tokens.gradient.stride);
          }
        }
      }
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
          Size at = 0;
          // One chain of additions would wait on each in turn.
          if constexpr (!Backward && Vectors <= 2) {
            for (; at + 3 <= count; at += 3) {
              SPARRING_UNROLL
              for (int v = 0; v < Vectors; ++v) {
                const auto vector = [&](Size k) {
                  return load(vectors + k * tokens.weight.stride + v * kLanes);
                };
                Vec part = mul(splat(scaled[at]), vector(at));
                part = fma(splat(scaled[at + 1]), vector(at + 1), part);
                total[v] = add(total[v], fma(splat(scaled[at + 2]), vector(at + 2), part));
              }
            }
          }
          for (; at < count; ++at) {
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
          add_entry(reader.id(record, summand.column + id));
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

}  // namespace

template <Level>
void compute(const Tokens& tokens) {
  passes<TokenPass, 8, 6, 4, 3, 2, 1>(tokens, tokens.vectors.columns);
}

template void compute<kLevel>(const Tokens&);

}  // namespace kernels
