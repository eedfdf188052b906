#include "core/kernels/dense.h"

#include "core/kernels/simd/simd.h"

namespace kernels {
namespace {

// A product takes `b` a panel at a time: a copy that is aligned, padded and fits the nearest cache.
// A tile of the result then stays in registers for the panel's whole depth.
constexpr int kPanelVectors = kRegisters / 8, kPanelWidth = kPanelVectors * kLanes;
constexpr int kPanelDepth = kPanelWidth > 16 ? 128 : 256;

struct Panel {
  Size first, depth, column, width;
  bool is_last;
};

template <int Vectors>
void multiply_panel(const Product& product, const Panel& panel) {
  constexpr int kWidth = Vectors * kLanes, kRows = 2 * Vectors > kPanelVectors ? 6 : 8;
  const Size tail = panel.width - (kWidth - kLanes), depth = panel.depth;
  const auto lanes = [=](int vector) { return vector + 1 < Vectors ? kLanes : tail; };
  const In a = product.a, b = product.b;
  const Out out = product.out;

  alignas(64) float packed[kPanelDepth * kWidth];
  for (Size k = 0; k < depth; ++k) {
    for (int v = 0; v < Vectors; ++v) {
      float* to = packed + k * kWidth + v * kLanes;
      if (!product.transpose_b) {
        store(to,
              load(b.data + (panel.first + k) * b.stride + panel.column + v * kLanes, lanes(v)));
      } else if (lanes(v) < kLanes) {
        store(to, splat(0));
      }
    }
  }
  if (product.transpose_b) {
    const float* from = b.data + panel.column * b.stride + panel.first;
    transpose(from, b.stride, panel.width, depth, packed, kWidth);
  }

  if (product.gain != 1) {
    const Vec gain = splat(product.gain);
    for (Size at = 0; at < depth * kWidth; at += kLanes)
      store(packed + at, mul(gain, load(packed + at)));
  }

  Vec bias[Vectors];
  const bool has_bias = product.bias != nullptr && panel.first == 0;
  for (int v = 0; v < Vectors; ++v) {
    bias[v] = has_bias ? load(product.bias + panel.column + v * kLanes, lanes(v)) : splat(0);
  }
  const float* earlier = panel.first == 0 ? product.add.data : out.data;
  const Size earlier_stride = panel.first == 0 ? product.add.stride : out.stride;
  const bool rectify = product.relu && panel.is_last;
  const Size row_step = product.transpose_a ? 1 : a.stride;
  const Size step = product.transpose_a ? a.stride : 1;

  for (Size row = 0; row < out.rows; row += kRows) {
    // A tile that reaches past the end repeats the last row.
    const float* from[kRows];
    Vec tile[kRows][Vectors];
    for (int r = 0; r < kRows; ++r) {
      from[r] = a.data + least(row + r, out.rows - 1) * row_step + panel.first * step;
      for (int v = 0; v < Vectors; ++v) tile[r][v] = bias[v];
    }
    for (Size k = 0; k < depth; ++k) {
      Vec across[Vectors];
      for (int v = 0; v < Vectors; ++v) across[v] = load(packed + k * kWidth + v * kLanes);
      for (int r = 0; r < kRows; ++r) {
        const Vec factor = splat(from[r][k * step]);
        for (int v = 0; v < Vectors; ++v) tile[r][v] = fma(factor, across[v], tile[r][v]);
      }
    }
    SPARRING_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (row + r >= out.rows) continue;
      SPARRING_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        const Size column = panel.column + v * kLanes;
        Vec value = tile[r][v];
        if (earlier)
          value = add(value, load(earlier + (row + r) * earlier_stride + column, lanes(v)));
        store(out.data + (row + r) * out.stride + column, rectify ? relu(value) : value, lanes(v));
      }
    }
  }
}

template <int Vectors = kPanelVectors>
void multiply_narrowest(const Product& product, const Panel& panel) {
  if constexpr (Vectors > 1) {
    if (panel.width <= (Vectors - 1) * kLanes)
      return multiply_narrowest<Vectors - 1>(product, panel);
  }
  multiply_panel<Vectors>(product, panel);
}

Size checked_row(const std::int64_t* index, Size k, Size rows) {
  const Size row = index ? index[k] : k;
  if (row < 0 || row >= rows) refuse("An index lies outside its table. Check the rows.");
  return row;
}

}  // namespace

template <Level>
void compute(const Product& product) {
  const Size depth = product.transpose_a ? product.a.rows : product.a.columns;
  for (Size first = 0; first == 0 || first < depth; first += kPanelDepth) {
    for (Size column = 0; column < product.out.columns; column += kPanelWidth) {
      const Size width = least(kPanelWidth, product.out.columns - column);
      const bool is_last = first + kPanelDepth >= depth;
      multiply_narrowest(product,
                         {first, least(kPanelDepth, depth - first), column, width, is_last});
    }
  }
}

template <Level>
void compute(const Gate& gate) {
  constexpr Size kBlock = 16;
  const In gradient = gate.gradient, activation = gate.activation;
  const Out out = gate.out;
  for (Size column = 0; column < gradient.columns; ++column) gate.sums[column] = 0;
  for (Size block = 0; block < gradient.rows; block += kBlock) {
    for (Size column = 0; column < gradient.columns; column += kLanes) {
      const Size lanes = least(kLanes, gradient.columns - column);
      Vec total = splat(0);
      for (Size row = block; row < least(block + kBlock, gradient.rows); ++row) {
        Vec value = load(gradient.data + row * gradient.stride + column, lanes);
        if (activation.data) {
          const Vec seen = load(activation.data + row * activation.stride + column, lanes);
          value = keep_above(value, seen, splat(0));
          store(out.data + row * out.stride + column, value, lanes);
        }
        total = add(total, value);
      }
      store(gate.sums + column, add(load(gate.sums + column, lanes), total), lanes);
    }
  }
}

template <Level>
void compute(const AddRows& arguments) {
  const auto [count, in, from, to, scales, out] = arguments;
  for (Size k = 0; k < count; ++k) {
    const float* source = in.data + checked_row(from, k, in.rows) * in.stride;
    float* target = out.data + checked_row(to, k, out.rows) * out.stride;
    const Vec scale = splat(scales ? scales[k] : 1);
    Size column = 0;
    for (; column + kLanes <= out.columns; column += kLanes) {
      store(target + column, fma(scale, load(source + column), load(target + column)));
    }
    if (const Size lanes = out.columns - column) {
      store(target + column, fma(scale, load(source + column, lanes), load(target + column, lanes)),
            lanes);
    }
  }
}

template <Level>
void compute(const Dots& arguments) {
  const auto [vectors, queries, rows, out] = arguments;
  for (Size k = 0; k < vectors.rows; ++k) {
    const float* vector = vectors.data + k * vectors.stride;
    const float* query = queries.data + checked_row(rows, k, queries.rows) * queries.stride;
    Vec total = splat(0);
    for (Size column = 0; column < vectors.columns; column += kLanes) {
      const Size lanes = least(kLanes, vectors.columns - column);
      total = fma(load(vector + column, lanes), load(query + column, lanes), total);
    }
    out[k] = sum(total);
  }
}

template <Level>
void compute(const Transpose& arguments) {
  // In blocks, so that the lines that are being written stay in the nearest cache.
  constexpr Size kBlock = 32;
  const auto [in, out] = arguments;
  for (Size column = 0; column < in.columns; column += kBlock) {
    transpose(in.data + column, in.stride, in.rows, least(kBlock, in.columns - column),
              out.data + column * out.stride, out.stride);
  }
}

template <Level>
void compute(const Exponentials& arguments) {
  const auto [in, count, out] = arguments;
  for (Size at = 0; at < count; at += kLanes) {
    const Size lanes = least(kLanes, count - at);
    store(out + at, exp(load(in + at, lanes)), lanes);
  }
}

template void compute<kLevel>(const Product&);
template void compute<kLevel>(const Gate&);
template void compute<kLevel>(const AddRows&);
template void compute<kLevel>(const Dots&);
template void compute<kLevel>(const Transpose&);
template void compute<kLevel>(const Exponentials&);

}  // namespace kernels
