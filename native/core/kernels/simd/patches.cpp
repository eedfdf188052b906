#include "core/kernels/patches.h"

#include "core/kernels/simd/simd.h"

namespace kernels {
namespace {

// For the points 0, 1, -1, 2 and infinity. tiles.cpp has the weights' matrix.
struct Inputs {
  static constexpr int kRows = kPatchSide, kColumns = kPatchSide;
  static constexpr float kAt[kRows][kColumns] = {
      {2, -1, -2, 1, 0}, {0, -2, -1, 1, 0}, {0, 2, -3, 1, 0}, {0, -1, 0, 1, 0}, {0, 2, -1, -2, 1}};
  static constexpr float at(int row, int column) { return kAt[row][column]; }
};

struct Outputs {
  static constexpr int kRows = kBlockSide, kColumns = kPatchSide;
  static constexpr float kAt[kRows][kColumns] = {
      {1, 1, 1, 1, 0}, {0, 1, -1, 2, 0}, {0, 1, 1, 4, 1}};
  static constexpr float at(int row, int column) { return kAt[row][column]; }
};

template <class M>
struct Transposed {
  static constexpr int kRows = M::kColumns, kColumns = M::kRows;
  static constexpr float at(int row, int column) { return M::at(column, row); }
};

// A row of M times a column of vectors. Its zeros and ones fold away once this is unrolled.
template <class M>
SPARRING_INLINE Vec combine(int row, const Vec (&column)[M::kColumns]) {
  Vec total = splat(0);
  bool started = false;
  SPARRING_UNROLL
  for (int at = 0; at < M::kColumns; ++at) {
    const float factor = M::at(row, at);
    if (factor == 0) continue;
    if (factor == 1) {
      total = started ? add(total, column[at]) : column[at];
    } else {
      total = started ? fma(splat(factor), column[at], total) : mul(splat(factor), column[at]);
    }
    started = true;
  }
  return total;
}

// write = M read M', where both take a row and a column.
template <class M, class Read, class Write>
SPARRING_INLINE void transform(const Read& read, const Write& write) {
  Vec half[M::kRows][M::kColumns];
  SPARRING_UNROLL
  for (int column = 0; column < M::kColumns; ++column) {
    Vec given[M::kColumns];
    SPARRING_UNROLL
    for (int row = 0; row < M::kColumns; ++row) given[row] = read(row, column);
    SPARRING_UNROLL
    for (int row = 0; row < M::kRows; ++row) half[row][column] = combine<M>(row, given);
  }
  SPARRING_UNROLL
  for (int row = 0; row < M::kRows; ++row) {
    SPARRING_UNROLL
    for (int column = 0; column < M::kRows; ++column)
      write(row, column, combine<M>(column, half[row]));
  }
}

// One vector's channels of one block. Rows and columns count from the block's first tile.
template <bool Whole>
struct Block {
  Size top, left, height, width, channels, first_tile, channel, tail;
  float* patch;
  Size point_stride;

  SPARRING_INLINE bool has(int row, int column) const {
    return static_cast<std::uint64_t>(top + row) < static_cast<std::uint64_t>(height) &&
           static_cast<std::uint64_t>(left + column) < static_cast<std::uint64_t>(width);
  }
  SPARRING_INLINE Size tile(int row, int column) const {
    return first_tile + (row * width + column) * channels;
  }
  SPARRING_INLINE float* point(int row, int column) const {
    return patch + (row * kPatchSide + column) * point_stride;
  }
  SPARRING_INLINE Vec get(const float* from) const { return Whole ? load(from) : load(from, tail); }
  SPARRING_INLINE void put(float* to, Vec value) const {
    Whole ? store(to, value) : store(to, value, tail);
  }
};

template <class Visit>
void each_block(const Patches& given, const Visit visit) {
  const auto [boards, height, width, channels, data, stride] = given;
  float* patch = data;
  for (Size board = 0; board < boards; ++board) {
    for (Size top = 0; top < height; top += kBlockSide) {
      for (Size left = 0; left < width; left += kBlockSide, patch += channels) {
        const Size tile = ((board * height + top) * width + left) * channels;
        Size at = 0;
        for (; at + kLanes <= channels; at += kLanes) {
          visit(Block<true>{top, left, height, width, channels, tile + at, at, 0, patch + at,
                            stride});
        }
        if (const Size tail = channels - at) {
          visit(Block<false>{top, left, height, width, channels, tile + at, at, tail, patch + at,
                             stride});
        }
      }
    }
  }
}

// The border is 1 for a block's inputs, and 0 for its outputs.
template <class M, int Border>
void spread(const float* tiles, const Patches& patches) {
  each_block(patches, [=](const auto block) {
    transform<M>(
        [&](int row, int column) {
          row -= Border, column -= Border;
          return block.has(row, column) ? block.get(tiles + block.tile(row, column)) : splat(0);
        },
        [&](int row, int column, Vec value) { block.put(block.point(row, column), value); });
  });
}

template <class M, int Border, class Write>
void gather(const Patches& patches, const Write write) {
  each_block(patches, [=](const auto block) {
    transform<M>([&](int row, int column) { return block.get(block.point(row, column)); },
                 [&](int row, int column, Vec value) {
                   row -= Border, column -= Border;
                   if (block.has(row, column)) write(block, block.tile(row, column), value);
                 });
  });
}

template <class Value>
void scale(const Scale& arguments) {
  const auto [given, type, count, scales, out] = arguments;
  const auto* values = static_cast<const Value*>(given);
  Size at = 0;
  for (; at + kLanes <= count; at += kLanes)
    store(out + at, mul(load(values + at), load(scales + at)));
  for (; at < count; ++at) out[at] = static_cast<float>(values[at]) * scales[at];
}

}  // namespace

template <Level>
void compute(const SpreadInputs& arguments) {
  spread<Inputs, 1>(arguments.tiles, arguments.patches);
}

template <Level>
void compute(const GatherOutputs& arguments) {
  gather<Outputs, 0>(arguments.patches, [arguments](const auto& block, Size tile, Vec value) {
    const Vec more =
        add(block.get(arguments.bias + block.channel), block.get(arguments.add + tile));
    block.put(arguments.out + tile, relu(add(value, more)));
  });
}

template <Level>
void compute(const SpreadGradient& arguments) {
  spread<Transposed<Outputs>, 0>(arguments.gradient, arguments.patches);
}

template <Level>
void compute(const GatherGradient& arguments) {
  float* const gradient = arguments.gradient;
  gather<Transposed<Inputs>, 1>(arguments.patches, [=](const auto& block, Size tile, Vec value) {
    block.put(gradient + tile, add(block.get(gradient + tile), value));
  });
}

template <Level>
void compute(const Scale& arguments) {
  switch (arguments.type) {
    case Type::Int8: return scale<std::int8_t>(arguments);
    case Type::UInt8: return scale<std::uint8_t>(arguments);
    case Type::Int16: return scale<std::int16_t>(arguments);
    case Type::Float: return scale<float>(arguments);
  }
}

template void compute<kLevel>(const SpreadInputs&);
template void compute<kLevel>(const GatherOutputs&);
template void compute<kLevel>(const SpreadGradient&);
template void compute<kLevel>(const GatherGradient&);
template void compute<kLevel>(const Scale&);

}  // namespace kernels
