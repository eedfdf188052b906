#include "core/kernels/convolution.h"

#include "core/kernels/simd/simd.h"

namespace kernels {
namespace {

// For the points 0, 1, -1, 2 and infinity. convolver.cpp has the weights' matrix.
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

// A group's patches lie as [vector of channels, point, block, lane].
constexpr int kPointFloats = kGroupBlocks * kLanes, kVectorFloats = kPatchPoints * kPointFloats;

// One vector's channels of one block. Rows and columns count from the block's first tile.
template <bool Whole>
struct Block {
  Size rows_left, columns_left, row_stride, channels, first_tile, channel, tail;
  bool at_top, at_left;
  Size patch;

  SPARRING_INLINE bool has(int row, int column) const {
    return (row < 0 ? !at_top : row == 0 || row < rows_left) &&
           (column < 0 ? !at_left : column == 0 || column < columns_left);
  }
  SPARRING_INLINE Size tile(int row, int column) const {
    return first_tile + row * row_stride + column * channels;
  }
  SPARRING_INLINE Size point(int row, int column) const {
    return patch + (row * kPatchSide + column) * kPointFloats;
  }
  SPARRING_INLINE Vec get(const float* from) const { return Whole ? load(from) : load(from, tail); }
  SPARRING_INLINE void put(float* to, Vec value) const {
    Whole ? store(to, value) : store(to, value, tail);
  }
};

// Up to kGroupBlocks blocks, in the order of the boards and their tiles.
class Group {
 public:
  explicit Group(const Convolved& given) : given_(given) {}

  // Moves on to the next blocks, or returns false if there are none.
  bool next() {
    for (count_ = 0; count_ < kGroupBlocks && next_.board < given_.boards; ++count_) {
      corners_[count_] = next_;
      if ((next_.left += kBlockSide) < given_.width) continue;
      next_.left = 0;
      if ((next_.top += kBlockSide) >= given_.height) next_.top = 0, ++next_.board;
    }
    return count_ > 0;
  }

  // The border is 1 for a block's inputs, and 0 for its outputs.
  template <class M, int Border>
  void spread(const float* tiles, float* patches) const {
    if (count_ < kGroupBlocks) std::memset(patches, 0, vectors() * kVectorFloats * sizeof(float));
    each_block([=](const auto block) {
      transform<M>(
          [&](int row, int column) {
            row -= Border, column -= Border;
            return block.has(row, column) ? block.get(tiles + block.tile(row, column)) : splat(0);
          },
          [&](int row, int column, Vec value) {
            store(patches + block.point(row, column), value);
          });
    });
  }

  template <class M, int Border, class Write>
  void gather(const float* patches, const Write write) const {
    each_block([=](const auto block) {
      transform<M>([&](int row, int column) { return load(patches + block.point(row, column)); },
                   [&](int row, int column, Vec value) {
                     row -= Border, column -= Border;
                     if (block.has(row, column)) write(block, block.tile(row, column), value);
                   });
    });
  }

  // At each point, out = patches weights.
  void multiply(const float* patches, const float* weights, float* out) const {
    const Size count = vectors(), padded = given_.padded;
    for (int point = 0; point < kPatchPoints; ++point) {
      for (Size output = 0; output < count; ++output) {
        Vec totals[kGroupBlocks];
        for (Vec& total : totals) total = splat(0);
        const float* weight = weights + point * padded * padded + output * kLanes;
        for (Size input = 0; input < count; ++input) {
          const float* from = patches + input * kVectorFloats + point * kPointFloats;
          for (int lane = 0; lane < kLanes; ++lane, weight += padded) {
            const Vec across = load(weight);
            for (int at = 0; at < kGroupBlocks; ++at) {
              totals[at] = fma(splat(from[at * kLanes + lane]), across, totals[at]);
            }
          }
        }
        float* const to = out + output * kVectorFloats + point * kPointFloats;
        for (int at = 0; at < kGroupBlocks; ++at) store(to + at * kLanes, totals[at]);
      }
    }
  }

  // At each point, sums += patches' gradients.
  void correlate(const float* patches, const float* gradients, float* sums) const {
    constexpr int kTogether = kLanes < 8 ? kLanes : 8;
    const Size count = vectors(), padded = given_.padded;
    for (int point = 0; point < kPatchPoints; ++point) {
      for (Size output = 0; output < count; ++output) {
        const float* gradient = gradients + output * kVectorFloats + point * kPointFloats;
        for (Size input = 0; input < count * kLanes; input += kTogether) {
          const float* from =
              patches + input / kLanes * kVectorFloats + point * kPointFloats + input % kLanes;
          float* const to = sums + (point * padded + input) * padded + output * kLanes;
          Vec totals[kTogether];
          for (int lane = 0; lane < kTogether; ++lane) totals[lane] = load(to + lane * padded);
          for (int at = 0; at < kGroupBlocks; ++at) {
            const Vec across = load(gradient + at * kLanes);
            for (int lane = 0; lane < kTogether; ++lane) {
              totals[lane] = fma(splat(from[at * kLanes + lane]), across, totals[lane]);
            }
          }
          for (int lane = 0; lane < kTogether; ++lane) store(to + lane * padded, totals[lane]);
        }
      }
    }
  }

  float* scratch(int which) const {
    return given_.scratch + which * kPatchPoints * kGroupBlocks * given_.padded;
  }

 private:
  struct Corner {
    Size board, top, left;
  };

  Size vectors() const { return (given_.channels + kLanes - 1) / kLanes; }

  template <class Visit>
  void each_block(const Visit visit) const {
    const Size height = given_.height, width = given_.width, channels = given_.channels;
    for (int at = 0; at < count_; ++at) {
      const Corner corner = corners_[at];
      const Size tile = ((corner.board * height + corner.top) * width + corner.left) * channels;
      for (Size channel = 0; channel < channels; channel += kLanes) {
        const auto block = [&]<bool Whole>() {
          return Block<Whole>{height - corner.top, width - corner.left,
                              width * channels,    channels,
                              tile + channel,      channel,
                              channels - channel,  corner.top == 0,
                              corner.left == 0,    channel / kLanes * kVectorFloats + at * kLanes};
        };
        if (channel + kLanes <= channels) {
          visit(block.template operator()<true>());
        } else {
          visit(block.template operator()<false>());
        }
      }
    }
  }

  const Convolved given_;
  Corner next_{}, corners_[kGroupBlocks];
  int count_ = 0;
};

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
void compute(const Convolve& arguments) {
  const float *tiles = arguments.given.tiles, *bias = arguments.bias, *added = arguments.add;
  float* const out = arguments.out;
  for (Group group(arguments.given); group.next();) {
    group.spread<Inputs, 1>(tiles, group.scratch(0));
    group.multiply(group.scratch(0), arguments.weights, group.scratch(1));
    group.gather<Outputs, 0>(group.scratch(1), [=](const auto& block, Size tile, Vec value) {
      const Vec more = add(block.get(bias + block.channel), block.get(added + tile));
      block.put(out + tile, relu(add(value, more)));
    });
  }
}

template <Level>
void compute(const ConvolveBackward& arguments) {
  float* const of_tiles = arguments.of_tiles;
  for (Group group(arguments.given); group.next();) {
    float *inputs = group.scratch(0), *of_outputs = group.scratch(1);
    group.spread<Inputs, 1>(arguments.given.tiles, inputs);
    group.spread<Transposed<Outputs>, 0>(arguments.gradient, of_outputs);
    group.correlate(inputs, of_outputs, arguments.of_weights);
    group.multiply(of_outputs, arguments.weights, inputs);
    group.gather<Transposed<Inputs>, 1>(inputs, [=](const auto& block, Size tile, Vec value) {
      block.put(of_tiles + tile, add(block.get(of_tiles + tile), value));
    });
  }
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

template void compute<kLevel>(const Convolve&);
template void compute<kLevel>(const ConvolveBackward&);
template void compute<kLevel>(const Scale&);

}  // namespace kernels
