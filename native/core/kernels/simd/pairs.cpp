#include "core/kernels/simd/records.h"

namespace kernels {
namespace {

// The pairs' vectors from `column` on, as many columns as `Vectors` registers hold.
//
// Which sources an item adds cannot be predicted. So the items go a block at a time, and each
// source has a loop of its own over those that add it.
template <int Vectors, bool Backward>
class PairPass {
 public:
  static void run(const Pairs& pairs, Size column) {
    PairPass pass(pairs, column);
    pass.take_all();
  }

 private:
  using Kind = Source::Kind;
  static constexpr int kBlock = 128;
  struct Item {
    Size pair, row;
    const std::int32_t* numbers;
  };

  PairPass(const Pairs& pairs, Size column)
      : pairs_(pairs),
        reader_(pairs.records),
        column_(column),
        tail_(least(kLanes, pairs.width - column - (Vectors - 1) * kLanes)) {}

  void take_all() {
    const Table items = pairs_.items, selectors = pairs_.selectors;
    const Records records = pairs_.records;
    int count = 0;
    for (Size pair = 0; pair < pairs_.count; ++pair) {
      const Size row = checked(pairs_.rows[pair], records.rows);
      const std::int32_t* listed =
          items.data + checked(pairs_.actions[pair], items.rows) * items.stride;
      for (Size member = 0; member < items.columns && listed[member] >= 0; ++member) {
        // Until the block is full, `numbers` is the item's selector.
        const std::int32_t* selector =
            selectors.data + checked(listed[member], selectors.rows) * selectors.stride;
        items_[count++] = {pair, row, selector};
        const Size column = checked(selector[0], records.columns);
        reader_.ask_for_value(row * records.row_stride + column * records.column_stride);
        if (count == kBlock) take_block(count), count = 0;
      }
    }
    take_block(count);
  }

  void take_block(const int count) {
    const Table cases = pairs_.cases;
    const In projected = pairs_.projected;
    const Size width = pairs_.width;
    for (int at = 0; at < count; ++at) {
      Item& item = items_[at];
      const Size value = reader_.id(item.row * pairs_.records.row_stride,
                                    checked(item.numbers[0], pairs_.records.columns));
      const Size chosen = checked(checked(value, cases.rows) + item.numbers[1], cases.rows);
      item.numbers = cases.data + chosen * cases.stride;
      for (int v = 0; v < Vectors; ++v)
        totals_[at][v] = read(projected.data + item.row * projected.stride, v);
    }
    each_vector(count, [&](const Source& source, int at, Size entry, Vec factor) {
      const float* from =
          source.table + items_[at].row * source.row_stride + entry * source.entry_stride;
      for (int v = 0; v < Vectors; ++v) totals_[at][v] = fma(factor, read(from, v), totals_[at][v]);
    });

    for (int at = 0; at < count; ++at) {
      const Item item = items_[at];
      Vec score = splat(0);
      for (int v = 0; v < Vectors; ++v) {
        const Vec query = read(projected.data + item.row * projected.stride + width, v);
        const Vec vector = relu(totals_[at][v]);
        if constexpr (Backward) {
          const Vec gradient = splat(pairs_.gradient[item.pair]);
          totals_[at][v] = keep_above(mul(query, gradient), vector, splat(0));
          add_to(pairs_.of_projected + 2 * item.row * width, v, splat(1), totals_[at][v]);
          add_to(pairs_.of_projected + (2 * item.row + 1) * width, v, gradient, vector);
        } else {
          score = fma(vector, query, score);
        }
      }
      if constexpr (!Backward) pairs_.scores[item.pair] += sum(score);
    }

    if constexpr (Backward) {
      each_vector(count, [&](const Source& source, int at, Size entry, Vec factor) {
        const Size first = source.kind == Kind::Slot ? items_[at].row * source.entries : 0;
        float* const to = source.gradient + (first + entry) * width;
        for (int v = 0; v < Vectors; ++v) add_to(to, v, factor, totals_[at][v]);
      });
    }
  }

  // Calls visit(source, item, entry, factor) for each vector that the block's items add.
  template <class Visit>
  SPARRING_INLINE void each_vector(const int count, const Visit& visit) {
    const Records records = pairs_.records;
    const Reader reader = reader_;
    for (Size part = 0; part < pairs_.cases.columns; ++part) {
      const Source source = pairs_.sources[part];
      int users[kBlock], used = 0;
      for (int at = 0; at < count; ++at) users[used] = at, used += items_[at].numbers[part] != -1;
      for (int user = 0; user < used; ++user) {
        const int at = users[user];
        const Size number = items_[at].numbers[part], record = items_[at].row * records.row_stride;
        if (source.kind == Kind::Numbers) {
          checked(checked(number, records.columns + 1) + source.entries, records.columns + 1);
          for (Size entry = 0; entry < source.entries; ++entry) {
            const Vec scaled = splat(reader.value(record, number + entry) * source.scale[entry]);
            visit(source, at, entry, min(splat(source.limit), max(splat(-source.limit), scaled)));
          }
        } else {
          const Size entry = source.kind == Kind::Id
                                 ? reader.id(record, checked(number, records.columns))
                                 : number;
          visit(source, at, checked(entry, source.entries), splat(1));
        }
      }
    }
  }

  SPARRING_INLINE Vec read(const float* vector, int v) const {
    const float* from = vector + column_ + v * kLanes;
    return v + 1 < Vectors || tail_ == kLanes ? load(from) : load(from, tail_);
  }

  SPARRING_INLINE void add_to(float* vector, int v, Vec factor, Vec value) const {
    store(vector + column_ + v * kLanes, fma(factor, value, read(vector, v)),
          v + 1 < Vectors ? kLanes : tail_);
  }

  const Pairs pairs_;
  const Reader reader_;
  const Size column_, tail_;
  Item items_[kBlock];
  // Each item's vector, and then its gradient.
  Vec totals_[kBlock][Vectors];
};

// Takes the columns in the widest passes that they fill.
template <int Vectors, int... Narrower>
void passes(const Pairs& pairs, Size column = 0) {
  for (; pairs.width - column > (Vectors - 1) * kLanes; column += Vectors * kLanes) {
    pairs.backward ? PairPass<Vectors, true>::run(pairs, column)
                   : PairPass<Vectors, false>::run(pairs, column);
  }
  if constexpr (sizeof...(Narrower) > 0) passes<Narrower...>(pairs, column);
}

}  // namespace

template <Level>
void compute(const Pairs& pairs) {
  passes<4, 2, 1>(pairs);
}

template void compute<kLevel>(const Pairs&);

}  // namespace kernels
