#include "core/kernels/quantized.h"

#include <math.h>

#include "core/kernels/simd/simd.h"

#if defined(__GNUC__) || defined(__clang__)
#define SPARRING_VNNI [[gnu::target("avx512vnni")]]
#else
#define SPARRING_VNNI
#endif

namespace kernels {
namespace {

constexpr float kNormEpsilon = 1e-5f;  // torch's

struct Range {
  float lowest, highest;
};

Range range_of(const float* row, Size count) {
  Vec low = load(row), high = low;
  for (Size at = kLanes; at < count; at += kLanes) {
    low = min(low, load(row + at));
    high = max(high, load(row + at));
  }
#ifdef SPARRING_LEVEL_Avx512
  return {_mm512_reduce_min_ps(low), _mm512_reduce_max_ps(high)};
#else
  float lows[kLanes], highs[kLanes];
  store(lows, low), store(highs, high);
  Range range{lows[0], highs[0]};
  for (int lane = 1; lane < kLanes; ++lane) {
    range.lowest = lows[lane] < range.lowest ? lows[lane] : range.lowest;
    range.highest = highs[lane] > range.highest ? highs[lane] : range.highest;
  }
  return range;
#endif
}

void round_row(const float* row, Size count, float lowest, float per_unit, std::uint8_t* levels) {
  for (Size at = 0; at < count; at += kLanes) {
    const Vec scaled = fma(add(load(row + at), splat(-lowest)), splat(per_unit), splat(0.5f));
    // In this order a NaN becomes 0.
    const Vec level = min(max(scaled, splat(0)), splat(kHighestLevel));
#ifdef SPARRING_LEVEL_Avx512
    _mm_storeu_si128(reinterpret_cast<__m128i*>(levels + at),
                     _mm512_cvtepi32_epi8(_mm512_cvttps_epi32(level)));
#else
    float lanes[kLanes];
    store(lanes, level);
    for (int lane = 0; lane < kLanes; ++lane)
      levels[at + lane] = static_cast<std::uint8_t>(static_cast<int>(lanes[lane]));
#endif
  }
}

SPARRING_INLINE void finish(const QuantizedProduct& product, Size row, Size column, Vec dots) {
  float* out = product.out.data + row * product.out.stride + column;
  const Vec bias = load(product.bias + column);
  const Vec base = fma(splat(product.in.lowest[row]), load(product.sums + column),
                       product.adds ? add(bias, load(out)) : bias);
  store(out, fma(mul(dots, splat(product.in.step[row])), load(product.scales + column), base));
}

#if defined(SPARRING_LEVEL_Avx512) || defined(SPARRING_LEVEL_Avx2)

constexpr Size kBytesInBlock = 4 * kQuantizedBlock;

SPARRING_INLINE int four_levels(const std::uint8_t* levels) {
  int word;
  std::memcpy(&word, levels, sizeof word);
  return word;
}

// A tile that reaches past the end repeats the last row.
SPARRING_INLINE const std::uint8_t* levels_of(const QuantizedProduct& product, Size row) {
  return product.in.levels + least(row, product.out.rows - 1) * product.depth;
}

void multiply_with_avx2(const QuantizedProduct& product) {
  constexpr int kRows = 4;
  const __m256i ones = _mm256_set1_epi16(1);
  for (Size column = 0; column < product.out.columns; column += kQuantizedBlock) {
    for (Size row = 0; row < product.out.rows; row += kRows) {
      const std::uint8_t* from[kRows];
      __m256i tile[kRows][2];
      for (int r = 0; r < kRows; ++r) {
        from[r] = levels_of(product, row + r);
        tile[r][0] = tile[r][1] = _mm256_setzero_si256();
      }
      const std::int8_t* block = product.in_blocks + column * product.depth;
      for (Size k = 0; k < product.depth; k += 4, block += kBytesInBlock) {
        for (int r = 0; r < kRows; ++r) {
          const __m256i levels = _mm256_set1_epi32(four_levels(from[r] + k));
          for (int half = 0; half < 2; ++half) {
            const __m256i weights =
                _mm256_loadu_si256(reinterpret_cast<const __m256i*>(block) + half);
            const __m256i dots = _mm256_madd_epi16(_mm256_maddubs_epi16(levels, weights), ones);
            tile[r][half] = _mm256_add_epi32(tile[r][half], dots);
          }
        }
      }
      SPARRING_UNROLL
      for (int r = 0; r < kRows; ++r) {
        if (row + r >= product.out.rows) continue;
        float dots[kQuantizedBlock];
        _mm256_storeu_ps(dots, _mm256_cvtepi32_ps(tile[r][0]));
        _mm256_storeu_ps(dots + 8, _mm256_cvtepi32_ps(tile[r][1]));
        for (int at = 0; at < kQuantizedBlock; at += kLanes)
          finish(product, row + r, column + at, load(dots + at));
      }
    }
  }
}

#endif

#ifdef SPARRING_LEVEL_Avx512

template <int Vectors>
SPARRING_VNNI void multiply_with_vnni(const QuantizedProduct& product, Size column) {
  constexpr int kRows = 6;
  const Size depth = product.depth;
  for (Size row = 0; row < product.out.rows; row += kRows) {
    const std::uint8_t* from[kRows];
    __m512i tile[kRows][Vectors];
    SPARRING_UNROLL
    for (int r = 0; r < kRows; ++r) {
      from[r] = levels_of(product, row + r);
      SPARRING_UNROLL
      for (int v = 0; v < Vectors; ++v) tile[r][v] = _mm512_setzero_si512();
    }
    const std::int8_t* block = product.in_blocks + column * depth;
    for (Size k = 0; k < depth; k += 4, block += kBytesInBlock) {
      __m512i weights[Vectors];
      SPARRING_UNROLL
      for (int v = 0; v < Vectors; ++v) weights[v] = _mm512_loadu_si512(block + v * kLanes * depth);
      SPARRING_UNROLL
      for (int r = 0; r < kRows; ++r) {
        const __m512i levels = _mm512_set1_epi32(four_levels(from[r] + k));
        SPARRING_UNROLL
        for (int v = 0; v < Vectors; ++v) {
#if defined(__GNUC__) && !defined(__clang__)
          // GCC 12 copies each sum to another register and back around the intrinsic.
          asm("vpdpbusd %2, %1, %0" : "+v"(tile[r][v]) : "v"(levels), "v"(weights[v]));
#else
          tile[r][v] = _mm512_dpbusd_epi32(tile[r][v], levels, weights[v]);
#endif
        }
      }
    }
    SPARRING_UNROLL
    for (int r = 0; r < kRows; ++r) {
      if (row + r >= product.out.rows) continue;
      SPARRING_UNROLL
      for (int v = 0; v < Vectors; ++v)
        finish(product, row + r, column + v * kLanes, _mm512_cvtepi32_ps(tile[r][v]));
    }
  }
}

void multiply(const QuantizedProduct& product) {
  if (!has_vnni()) return multiply_with_avx2(product);
  const Size columns = product.out.columns;
  Size column = 0;
  for (; column + 4 * kLanes <= columns; column += 4 * kLanes)
    multiply_with_vnni<4>(product, column);
  for (; column + 2 * kLanes <= columns; column += 2 * kLanes)
    multiply_with_vnni<2>(product, column);
  if (column < columns) multiply_with_vnni<1>(product, column);
}

#elif defined(SPARRING_LEVEL_Avx2)

void multiply(const QuantizedProduct& product) { multiply_with_avx2(product); }

#else

// Compilers know this loop, and give it ARM's products of bytes.
void multiply(const QuantizedProduct& product) {
  const Size depth = product.depth;
  for (Size column = 0; column < product.out.columns; column += kLanes) {
    const std::int8_t* weights = product.by_column + column * depth;
    for (Size row = 0; row < product.out.rows; ++row) {
      const auto* levels = reinterpret_cast<const std::int8_t*>(product.in.levels + row * depth);
      std::int32_t dots[kLanes] = {};
      for (Size k = 0; k < depth; ++k) {
        SPARRING_UNROLL
        for (int lane = 0; lane < kLanes; ++lane)
          dots[lane] += levels[k] * weights[lane * depth + k];
      }
      finish(product, row, column, load(dots));
    }
  }
}

#endif

template <int Vectors>
void add_rows(const float* const* rows, const float* amounts, int count, Size column, float* out) {
  Vec sums[Vectors];
  SPARRING_UNROLL
  for (int v = 0; v < Vectors; ++v) sums[v] = load(out + column + v * kLanes);
  for (int k = 0; k < count; ++k) {
    SPARRING_UNROLL
    for (int v = 0; v < Vectors; ++v)
      sums[v] = fma(splat(amounts[k]), load(rows[k] + column + v * kLanes), sums[v]);
  }
  SPARRING_UNROLL
  for (int v = 0; v < Vectors; ++v) store(out + column + v * kLanes, sums[v]);
}

}  // namespace

template <Level>
void compute(const Quantize& arguments) {
  const auto [in, after, out] = arguments;
  // In passes, so that one row's divisions overlap the next one's.
  for (Size row = 0; row < in.rows; ++row) {
    const Range range = range_of(in.data + row * in.stride, in.columns);
    out.lowest[row] = after == Quantize::After::Relu ? 0 : range.lowest;
    const float step = (range.highest - out.lowest[row]) * (1.0f / kHighestLevel);
    out.step[row] = step > 1e-20f ? step : 1e-20f;
  }
  for (Size row = 0; row < in.rows; ++row) {
    round_row(in.data + row * in.stride, in.columns, out.lowest[row], 1 / out.step[row],
              out.levels + row * in.columns);
  }
  // The levels' own mean and variance, which are exact in any order of adding.
  const float share = 1 / static_cast<float>(in.columns);
  for (Size row = 0; row < in.rows && after == Quantize::After::LayerNorm; ++row) {
    Vec total = splat(0), squares = splat(0);
    for (Size at = 0; at < in.columns; at += kLanes) {
      const Vec level = load(out.levels + row * in.columns + at);
      total = add(total, level);
      squares = fma(level, level, squares);
    }
    const float mean = sum(total) * share, step = out.step[row];
    const float variance = (sum(squares) * share - mean * mean) * step * step;
    out.step[row] = step / sqrtf((variance > 0 ? variance : 0) + kNormEpsilon);
    out.lowest[row] = -mean * out.step[row];
  }
}

template <Level>
void compute(const QuantizedProduct& product) {
  multiply(product);
}

template <Level>
void compute(const SparseSum& arguments) {
  constexpr int kAtOnce = 64;
  const auto [features, scales, table, out] = arguments;
  const float* rows[kAtOnce + kLanes];
  float amounts[kAtOnce + kLanes];
  for (Size first = 0; first < table.rows;) {
    int count = 0;
    for (; first < table.rows && count < kAtOnce; first += kLanes) {
      unsigned held = first + kLanes <= table.rows ? nonzero(load(features + first))
                                                   : (1u << (table.rows - first)) - 1;
      for (; held != 0; held &= held - 1) {
        const Size at = first + lowest_bit(held);
        const float amount = scales ? features[at] * scales[at] : features[at];
        amounts[count] = scales ? amount / (1 + fabsf(amount)) : amount;
        rows[count] = table.data + at * table.stride;
        count += features[at] != 0;
      }
    }
    Size column = 0;
    for (; column + 8 * kLanes <= table.columns; column += 8 * kLanes)
      add_rows<8>(rows, amounts, count, column, out);
    for (; column + 4 * kLanes <= table.columns; column += 4 * kLanes)
      add_rows<4>(rows, amounts, count, column, out);
    for (; column < table.columns; column += kLanes) add_rows<1>(rows, amounts, count, column, out);
  }
}

template void compute<kLevel>(const Quantize&);
template void compute<kLevel>(const QuantizedProduct&);
template void compute<kLevel>(const SparseSum&);

}  // namespace kernels
