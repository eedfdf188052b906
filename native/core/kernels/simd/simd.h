// Vectors of floats, for the files of this folder. Each is compiled once for each Level.
//
// The linker keeps one copy of an inline function, which might be the one with AVX-512 in it. So
// these files use nothing of the C++ library, and keep their own functions in an unnamed namespace.
#pragma once

#include <cstdint>
#include <cstring>

#include "core/kernels/level.h"

#ifdef SPARRING_X86
#if defined(__GNUC__) && !defined(__clang__)
// GCC 12 warns of its own headers' undefined vectors: GCC bug 105593.
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#pragma GCC diagnostic ignored "-Wuninitialized"
#endif
#include <immintrin.h>
#elif defined(__ARM_NEON)
#include <arm_neon.h>
#endif

#ifdef _MSC_VER
#include <intrin.h>
#define SPARRING_INLINE __forceinline
#define SPARRING_UNROLL
#else
#define SPARRING_INLINE [[gnu::always_inline]] inline
// An array of vectors stays in registers only if every loop over it is unrolled.
#define SPARRING_UNROLL _Pragma("GCC unroll 8")
#endif

namespace kernels {
namespace {

constexpr Level kLevel = Level::SPARRING_LEVEL;

// On every level:
// - `load` and `store` with a count touch only that many floats, from 1 to kLanes.
// - `max` and `min` pass on a NaN in their second argument.
// - `keep_above(value, test, bound)` is 0 where test <= bound, and elsewhere the value.
// - `nonzero` has a bit for each lane.
// - `low_bits_as_exponent` moves a float's lowest bits into its exponent.
#if defined(SPARRING_LEVEL_Avx512)

using Vec = __m512;
constexpr int kLanes = 16, kRegisters = 32;

inline __mmask16 first(Size count) { return static_cast<__mmask16>((1u << count) - 1); }
inline Vec splat(float value) { return _mm512_set1_ps(value); }
inline Vec load(const float* from) { return _mm512_loadu_ps(from); }
inline Vec load(const float* from, Size count) { return _mm512_maskz_loadu_ps(first(count), from); }
inline Vec load(const std::int16_t* from) {
  const __m256i packed = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from));
  return _mm512_cvtepi32_ps(_mm512_cvtepi16_epi32(packed));
}
inline Vec load(const std::int8_t* from) {
  const __m128i packed = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(packed));
}
inline Vec load(const std::uint8_t* from) {
  const __m128i packed = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return _mm512_cvtepi32_ps(_mm512_cvtepu8_epi32(packed));
}
inline void store(float* to, Vec value) { _mm512_storeu_ps(to, value); }
inline void store(float* to, Vec value, Size count) {
  count == kLanes ? store(to, value) : _mm512_mask_storeu_ps(to, first(count), value);
}
inline Vec add(Vec a, Vec b) { return _mm512_add_ps(a, b); }
inline Vec mul(Vec a, Vec b) { return _mm512_mul_ps(a, b); }
inline Vec fma(Vec a, Vec b, Vec c) { return _mm512_fmadd_ps(a, b, c); }
inline Vec max(Vec a, Vec b) { return _mm512_max_ps(a, b); }
inline Vec min(Vec a, Vec b) { return _mm512_min_ps(a, b); }
inline Vec keep_above(Vec value, Vec test, Vec bound) {
  return _mm512_maskz_mov_ps(_mm512_cmp_ps_mask(test, bound, _CMP_NLE_UQ), value);
}
inline unsigned nonzero(Vec a) { return _mm512_cmp_ps_mask(a, splat(0), _CMP_NEQ_UQ); }
inline float sum(Vec a) { return _mm512_reduce_add_ps(a); }
inline Vec low_bits_as_exponent(Vec a) {
  return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23));
}

#elif defined(SPARRING_LEVEL_Avx2)

using Vec = __m256;
constexpr int kLanes = 8, kRegisters = 16;

inline __m256i first(Size count) {
  return _mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(count)),
                            _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}
inline Vec splat(float value) { return _mm256_set1_ps(value); }
inline Vec load(const float* from) { return _mm256_loadu_ps(from); }
inline Vec load(const float* from, Size count) {
  return count == kLanes ? load(from) : _mm256_maskload_ps(from, first(count));
}
inline Vec load(const std::int16_t* from) {
  const __m128i packed = _mm_loadu_si128(reinterpret_cast<const __m128i*>(from));
  return _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(packed));
}
inline Vec load(const std::int8_t* from) {
  const __m128i packed = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(packed));
}
inline Vec load(const std::uint8_t* from) {
  const __m128i packed = _mm_loadl_epi64(reinterpret_cast<const __m128i*>(from));
  return _mm256_cvtepi32_ps(_mm256_cvtepu8_epi32(packed));
}
inline void store(float* to, Vec value) { _mm256_storeu_ps(to, value); }
inline void store(float* to, Vec value, Size count) {
  count == kLanes ? store(to, value) : _mm256_maskstore_ps(to, first(count), value);
}
inline Vec add(Vec a, Vec b) { return _mm256_add_ps(a, b); }
inline Vec mul(Vec a, Vec b) { return _mm256_mul_ps(a, b); }
inline Vec fma(Vec a, Vec b, Vec c) { return _mm256_fmadd_ps(a, b, c); }
inline Vec max(Vec a, Vec b) { return _mm256_max_ps(a, b); }
inline Vec min(Vec a, Vec b) { return _mm256_min_ps(a, b); }
inline Vec keep_above(Vec value, Vec test, Vec bound) {
  return _mm256_and_ps(_mm256_cmp_ps(test, bound, _CMP_NLE_UQ), value);
}
inline unsigned nonzero(Vec a) {
  return static_cast<unsigned>(_mm256_movemask_ps(_mm256_cmp_ps(a, splat(0), _CMP_NEQ_UQ)));
}
inline float sum(Vec a) {
  __m128 half = _mm_add_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
  half = _mm_add_ps(half, _mm_movehl_ps(half, half));
  return _mm_cvtss_f32(_mm_add_ss(half, _mm_movehdup_ps(half)));
}
inline Vec low_bits_as_exponent(Vec a) {
  return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23));
}

#else

constexpr int kLanes = 4;
#ifdef __aarch64__
constexpr int kRegisters = 32;
#else
constexpr int kRegisters = 16;
#endif

#ifdef __GNUC__
using Vec = float __attribute__((vector_size(16)));
#else
struct Vec {
  float lanes[kLanes];
  float operator[](int lane) const { return lanes[lane]; }
};
#endif

template <class Lane>
SPARRING_INLINE Vec by_lane(const Lane& lane) {
  return Vec{lane(0), lane(1), lane(2), lane(3)};
}

inline Vec splat(float value) { return Vec{value, value, value, value}; }
template <class Value>
inline Vec load(const Value* from) {
  return by_lane([&](int at) { return static_cast<float>(from[at]); });
}
inline Vec load(const float* from, Size count) {
  return count == kLanes ? load(from) : by_lane([&](int at) { return at < count ? from[at] : 0; });
}
inline void store(float* to, Vec value) { std::memcpy(to, &value, sizeof value); }
inline void store(float* to, Vec value, Size count) {
  if (count == kLanes) return store(to, value);
  for (int at = 0; at < count; ++at) to[at] = value[at];
}
#ifdef __GNUC__
inline Vec add(Vec a, Vec b) { return a + b; }
inline Vec mul(Vec a, Vec b) { return a * b; }
inline Vec max(Vec a, Vec b) { return a > b ? a : b; }
inline Vec min(Vec a, Vec b) { return a < b ? a : b; }
inline Vec keep_above(Vec value, Vec test, Vec bound) { return test <= bound ? splat(0) : value; }
#else
inline Vec add(Vec a, Vec b) {
  return by_lane([&](int at) { return a[at] + b[at]; });
}
inline Vec mul(Vec a, Vec b) {
  return by_lane([&](int at) { return a[at] * b[at]; });
}
inline Vec max(Vec a, Vec b) {
  return by_lane([&](int at) { return a[at] > b[at] ? a[at] : b[at]; });
}
inline Vec min(Vec a, Vec b) {
  return by_lane([&](int at) { return a[at] < b[at] ? a[at] : b[at]; });
}
inline Vec keep_above(Vec value, Vec test, Vec bound) {
  return by_lane([&](int at) { return test[at] <= bound[at] ? 0 : value[at]; });
}
#endif
#if defined(__GNUC__) && defined(__aarch64__)
inline Vec fma(Vec a, Vec b, Vec c) { return vfmaq_f32(c, a, b); }
#else
inline Vec fma(Vec a, Vec b, Vec c) { return add(mul(a, b), c); }
#endif
inline unsigned nonzero(Vec a) {
  return (a[0] != 0) + 2u * (a[1] != 0) + 4u * (a[2] != 0) + 8u * (a[3] != 0);
}
inline float sum(Vec a) { return (a[0] + a[2]) + (a[1] + a[3]); }
inline Vec low_bits_as_exponent(Vec a) {
  std::uint32_t bits[kLanes];
  std::memcpy(bits, &a, sizeof a);
  for (std::uint32_t& lane : bits) lane <<= 23;
  std::memcpy(&a, bits, sizeof a);
  return a;
}

#endif

inline Size least(Size a, Size b) { return a < b ? a : b; }
inline Vec relu(Vec a) { return max(splat(0), a); }

SPARRING_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifdef __GNUC__
  __builtin_prefetch(address);
#elif defined(SPARRING_X86)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

inline int lowest_bit(std::uint64_t word) {
#ifdef _MSC_VER
  unsigned long bit;
  _BitScanForward64(&bit, word);
  return static_cast<int>(bit);
#else
  return __builtin_ctzll(word);
#endif
}

// For x <= 88. It is exactly 0 from -87 down, so that no result is denormal.
inline Vec exp(Vec x) {
  // Adding 1.5 * 2^23 rounds to a whole number in the lowest bits, and 127 is an exponent's bias.
  constexpr float kRounder = 12582912.f + 127;
  const Vec rounded = fma(x, splat(1.44269504f), splat(kRounder));
  const Vec twos = add(rounded, splat(-kRounder));
  // ln 2 in two parts, the first so short that its product is exact.
  const Vec rest = fma(twos, splat(-1.42860682e-6f), fma(twos, splat(-0.693145751953125f), x));
  constexpr float kTaylor[] = {1.f / 720, 1.f / 120, 1.f / 24, 1.f / 6, 1.f / 2, 1, 1};
  Vec series = splat(1.f / 5040);
  for (const float coefficient : kTaylor) series = fma(series, rest, splat(coefficient));
  return keep_above(mul(series, low_bits_as_exponent(rounded)), x, splat(-87));
}

// to[column, row] = from[row, column]
inline void transpose(const float* from, Size from_stride, Size rows, Size columns, float* to,
                      Size to_stride) {
  const auto one_by_one = [&](Size row, Size end, Size first_column) {
    for (; row < end; ++row) {
      for (Size column = first_column; column < columns; ++column) {
        to[column * to_stride + row] = from[row * from_stride + column];
      }
    }
  };
  Size row = 0;
#ifdef SPARRING_X86
  for (; row + 4 <= rows; row += 4) {
    Size column = 0;
    for (; column + 4 <= columns; column += 4) {
      __m128 tile[4];
      for (int at = 0; at < 4; ++at)
        tile[at] = _mm_loadu_ps(from + (row + at) * from_stride + column);
      _MM_TRANSPOSE4_PS(tile[0], tile[1], tile[2], tile[3]);
      for (int at = 0; at < 4; ++at) _mm_storeu_ps(to + (column + at) * to_stride + row, tile[at]);
    }
    one_by_one(row, row + 4, column);
  }
#endif
  one_by_one(row, rows, 0);
}

}  // namespace
}  // namespace kernels
