#include "core/kernels/simd/records.h"

namespace kernels {
namespace {

constexpr int kWord = 64;
// Up to this many numbers, a loop of a fixed length is faster than skipping the zeros.
constexpr int kFewNumbers = 16;

struct Token {
  Size number, row, record;
};

// The tokens go a block at a time, through three loops: finding them, reading their numbers, and
// adding up. So a branch that is mispredicted never waits for a record.
struct Block {
  Token tokens[Tokens::kMostInBlock];
  Size count;
};

// Lists the tokens from `first` up to `end` that are there.
void find_tokens(const Tokens& given, Size first, Size end, Block& block) {
  const Tokens tokens = given;
  const Records records = tokens.records;
  const Reader reader(records);
  const Size span = tokens.reach == 0 ? 0 : (tokens.reach - 1) * records.column_stride + 1;
  Size count = 0;
  if (tokens.rows) {
    for (Size token = first; token < end; ++token) {
      const Size row = tokens.rows[token], start = tokens.starts ? tokens.starts[token] : -1;
      if (row < 0 || row >= records.rows || start < -1 ||
          (start >= 0 && start > records.columns - tokens.reach)) {
        refuse("A record lies outside the observations. Check its row and its start.");
      }
      const Size record = start < 0 ? -1 : row * records.row_stride + start * records.column_stride;
      if (record >= 0) reader.ask_for_values(record, span);
      block.tokens[count++] = {token, row, record};
    }
    block.count = count;
    return;
  }
  const Size row_span = span == 0 ? 0 : (records.slots - 1) * records.slot_stride + span;
  const Size ahead = tokens.block / records.slots + 1;
  Size row = first / records.slots, slot = first % records.slots;
  for (Size token = first; token < end; ++row, slot = 0) {
    Size record = row * records.row_stride + slot * records.slot_stride;
    if (slot == 0 && row + ahead < records.rows) {
      reader.ask_for_values(record + ahead * records.row_stride, row_span);
    }
    for (const Size last = least(end, token + records.slots - slot); token < last; ++token) {
      block.tokens[count] = {token, row, record};
      count += !tokens.only_occupied || reader.is_positive(record);
      record += records.slot_stride;
    }
  }
  block.count = count;
}

// Scales each token's numbers, and marks those that are not zero.
void read_numbers(const Tokens& tokens, const Block& block) {
  const Reader reader(tokens.records);
  const Size numbers = tokens.numbers, count = block.count;
  const Vec most = splat(tokens.limit), lowest = splat(-tokens.limit);
  const float* const scale = tokens.scale;
  float* scaled = tokens.scaled;
  std::uint64_t* words = tokens.words;
  for (Size at = 0; at < count; ++at) {
    const Size record = block.tokens[at].record;
    if (record < 0) continue;
    for (Size first = 0; first < numbers; first += kWord) {
      const Size length = least(kWord, numbers - first);
      std::uint64_t used = 0;
      for (Size lane = 0; lane < length; lane += kLanes, scaled += kLanes) {
        const Vec raw = reader.values(record, first + lane, length - lane);
        const Vec values = mul(raw, load(scale + first + lane));
        store(scaled, min(most, max(lowest, values)));
        used |= std::uint64_t{nonzero(values)} << lane;
      }
      *words++ = used & ~std::uint64_t{0} >> (kWord - length);
    }
  }
}

// The tokens' columns from `column` on: `Wanted` whole registers, or with 0 what is left.
template <int Wanted, bool Backward>
void add_up(const Tokens& given, const Block& block, const Size column) {
  constexpr int kVectors = Wanted == 0 ? 1 : Wanted;
  const Tokens tokens = given;
  const Reader reader(tokens.records);
  const Size tail = tokens.vectors.columns - column, stride = tokens.weight.stride;
  const auto read = [=](const float* from) { return Wanted == 0 ? load(from, tail) : load(from); };
  const auto write = [=](float* to, Vec value) {
    Wanted == 0 ? store(to, value, tail) : store(to, value);
  };
  float* const weight = tokens.weight.data + column;
  const Size numbers = tokens.numbers, padded = (numbers + kLanes - 1) / kLanes * kLanes;
  const float* scaled = tokens.scaled;
  const std::uint64_t* words = tokens.words;

  for (Size listed = 0, count = block.count; listed < count; ++listed) {
    const Token token = block.tokens[listed];
    float* const place = tokens.vectors.data + token.number * tokens.vectors.stride + column;
    const Size pool = token.row * tokens.pooled.stride + column;

    // Forward it is the sum so far, and backward that sum's gradient.
    Vec total[kVectors];
    SPARRING_UNROLL
    for (int v = 0; v < kVectors; ++v) {
      total[v] = splat(0);
      if constexpr (Backward) {
        const Size at = v * kLanes;
        total[v] = read(tokens.gradient.data + token.number * tokens.gradient.stride + column + at);
        if (tokens.only_occupied) total[v] = add(total[v], read(tokens.pooled.data + pool + at));
        if (tokens.relu) total[v] = keep_above(total[v], read(place + at), splat(0));
      }
    }
    const auto exchange = [&](float* vector, Vec factor) {
      SPARRING_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        if constexpr (Backward) {
          write(vector + v * kLanes, fma(factor, total[v], read(vector + v * kLanes)));
        } else {
          total[v] = fma(factor, read(vector + v * kLanes), total[v]);
        }
      }
    };

    if (token.record >= 0) {
      exchange(weight + numbers * stride, splat(1));
      if (numbers <= kFewNumbers) {
        Size at = 0;
        // One chain of additions would wait on each in turn.
        if constexpr (!Backward && kVectors <= 2) {
          for (; at + 3 <= numbers; at += 3) {
            SPARRING_UNROLL
            for (int v = 0; v < kVectors; ++v) {
              const float* from = weight + at * stride + v * kLanes;
              Vec part = mul(splat(scaled[at]), load(from));
              part = fma(splat(scaled[at + 1]), load(from + stride), part);
              total[v] = add(total[v], fma(splat(scaled[at + 2]), load(from + 2 * stride), part));
            }
          }
        }
        for (; at < numbers; ++at) exchange(weight + at * stride, splat(scaled[at]));
      } else {
        for (Size first = 0; first < numbers; first += kWord) {
          for (std::uint64_t used = *words++; used != 0; used &= used - 1) {
            const Size at = first + lowest_bit(used);
            exchange(weight + at * stride, splat(scaled[at]));
          }
        }
      }
      scaled += padded;
    }

    for (Size at = 0; at < tokens.summand_count; ++at) {
      const Summand& summand = tokens.summands[at];
      const auto add_entry = [&](Size entry) {
        const Size offset = checked(entry, summand.entries) * summand.entry_stride;
        exchange(summand.table + token.row * summand.row_stride + offset + column, splat(1));
      };
      if (summand.entry == Summand::Entry::Column) {
        for (Size id = 0; token.record >= 0 && id < summand.columns; ++id) {
          add_entry(reader.id(token.record, summand.column + id));
        }
      } else if (summand.entry != Summand::Entry::Listed) {
        add_entry(summand.entry == Summand::Entry::Token ? token.number : 0);
      } else if (const Size entry = summand.index[token.number]; entry != -1) {
        add_entry(entry);
      }
    }

    if constexpr (!Backward) {
      SPARRING_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Vec value = tokens.relu ? relu(total[v]) : total[v];
        write(place + v * kLanes, value);
        if (tokens.only_occupied) {
          float* const sums = tokens.pooled.data + pool + v * kLanes;
          write(sums, add(read(sums), value));
        }
      }
    }
  }
}

// Takes the columns in the widest passes that they fill.
template <bool Backward, int Vectors, int... Narrower>
void add_up_all(const Tokens& tokens, const Block& block, Size column = 0) {
  const Size width = tokens.vectors.columns;
  for (; width - column >= Vectors * kLanes; column += Vectors * kLanes) {
    add_up<Vectors, Backward>(tokens, block, column);
  }
  if constexpr (sizeof...(Narrower) > 0) {
    add_up_all<Backward, Narrower...>(tokens, block, column);
  } else if (column < width) {
    add_up<0, Backward>(tokens, block, column);
  }
}

}  // namespace

template <Level>
void compute(const Tokens& tokens) {
  Block block;
  const Out vectors = tokens.vectors;
  for (Size first = 0; first < tokens.count; first += tokens.block) {
    const Size end = least(first + tokens.block, tokens.count);
    find_tokens(tokens, first, end, block);
    if (tokens.only_occupied && tokens.backward) {
      for (Size at = 0; at < block.count; ++at) {
        const Size token = block.tokens[at].number;
        ask_for(vectors.data + token * vectors.stride, vectors.columns);
        ask_for(tokens.gradient.data + token * tokens.gradient.stride, vectors.columns);
      }
    } else if (tokens.only_occupied) {
      const Size floats = (end - first) * vectors.stride;
      std::memset(vectors.data + first * vectors.stride, 0, sizeof(float) * floats);
    }
    read_numbers(tokens, block);
    tokens.backward ? add_up_all<true, 8, 6, 4, 3, 2, 1>(tokens, block)
                    : add_up_all<false, 8, 6, 4, 3, 2, 1>(tokens, block);
  }
}

template void compute<kLevel>(const Tokens&);

}  // namespace kernels
