// Picks a kernel's instruction set at run time, so that one build runs on any CPU.
//
// A kernel is a plain struct of arguments, and a `template <Level> void compute(const Arguments&)`
// whose body is in simd/. Kernels trust their shapes, which the operators above them check.
#pragma once

#include <cstdint>

#if defined(__x86_64__) || defined(_M_X64)
#define SPARRING_X86
#endif

namespace kernels {

using Size = std::int64_t;

// The baseline is SSE2 on x86-64, and NEON on ARM64.
enum class Level { Baseline, Avx2, Avx512 };

Level best_level();
Level level();
// Throws if this CPU lacks it.
void set_level(Level wanted);

// Throws std::invalid_argument.
[[noreturn]] void refuse(const char* message);

template <class Arguments>
void run(const Arguments& arguments) {
  switch (level()) {
#ifdef SPARRING_X86
    case Level::Avx512: return compute<Level::Avx512>(arguments);
    case Level::Avx2: return compute<Level::Avx2>(arguments);
#endif
    default: return compute<Level::Baseline>(arguments);
  }
}

}  // namespace kernels
