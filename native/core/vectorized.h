// Runs plain C++ with the widest vector instructions that the CPU has, chosen at run time. Floats
// are never fused or reordered, so the results are the same to the bit whichever are chosen.
#pragma once

// Windows' compilers lack the attributes, or misalign wide vectors on the stack.
#if defined(__x86_64__) && defined(__GNUC__) && !defined(_WIN32) && !defined(SPARRING_BASELINE)
#define SPARRING_WIDE_VECTORS
#endif

// GCC vectorises a short loop only if it has not unrolled it first, and an outer loop only if it
// has unrolled the inner one.
#if defined(__GNUC__) && !defined(__clang__)
#define SPARRING_KEEP_LOOP _Pragma("GCC unroll 1")
#define SPARRING_UNROLL_LOOP _Pragma("GCC unroll 32")
#else
#define SPARRING_KEEP_LOOP
#define SPARRING_UNROLL_LOOP
#endif

namespace core {

#ifdef SPARRING_WIDE_VECTORS

inline const bool kHasAvx2 = [] {
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi") &&
         __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("popcnt");
}();
inline const bool kHasAvx512 = kHasAvx2 && __builtin_cpu_supports("avx512vl") &&
                               __builtin_cpu_supports("avx512bw") &&
                               __builtin_cpu_supports("avx512dq");

template <class Work>
[[gnu::flatten, gnu::target("avx2,bmi,bmi2,popcnt")]] auto with_avx2(const Work& work) {
  return work();
}

template <class Work>
[[gnu::flatten, gnu::target("avx512vl,avx512bw,avx512dq,bmi,bmi2,popcnt")]] auto with_avx512(
    const Work& work) {
  return work();
}

#endif

// `work`, and all that it calls in its own file, is compiled once for each instruction set.
template <class Work>
auto vectorized(const Work& work) {
#ifdef SPARRING_WIDE_VECTORS
  if (kHasAvx512) return with_avx512(work);
  if (kHasAvx2) return with_avx2(work);
#endif
  return work();
}

}  // namespace core
