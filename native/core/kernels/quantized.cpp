#include "core/kernels/quantized.h"

#if defined(SPARRING_X86) && defined(_MSC_VER)
#include <intrin.h>
#endif

namespace kernels {

bool has_vnni() {
  static const bool has = [] {
#if defined(SPARRING_X86) && defined(_MSC_VER)
    int extended[4];
    __cpuidex(extended, 7, 0);
    return (extended[2] >> 11 & 1) != 0;
#elif defined(SPARRING_X86)
    __builtin_cpu_init();
    return __builtin_cpu_supports("avx512vnni") != 0;
#else
    return false;
#endif
  }();
  return has;
}

}  // namespace kernels
