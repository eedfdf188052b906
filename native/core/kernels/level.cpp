#include "core/kernels/level.h"

#include <atomic>
#include <stdexcept>

#if defined(SPARRING_X86) && defined(_MSC_VER)
#include <intrin.h>
#endif

namespace kernels {
namespace {

Level detect() {
#if defined(SPARRING_X86) && defined(_MSC_VER)
  const auto has = [](unsigned long long word, unsigned bits) { return (word & bits) == bits; };
  int basic[4], extended[4];
  __cpuid(basic, 1);
  __cpuidex(extended, 7, 0);
  // FMA, OSXSAVE and AVX. The system must also save the wide registers.
  if (!has(basic[2], 1u << 12 | 1u << 27 | 1u << 28)) return Level::Baseline;
  const bool avx2 = has(_xgetbv(0), 0x6) && has(extended[1], 1u << 3 | 1u << 5 | 1u << 8);
  const bool avx512 =
      has(_xgetbv(0), 0xE6) && has(extended[1], 1u << 16 | 1u << 17 | 1u << 30 | 1u << 31);
#elif defined(SPARRING_X86)
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi");
  const bool avx512 = __builtin_cpu_supports("avx512f");
#else
  const bool avx2 = false, avx512 = false;
#endif
  return !avx2 ? Level::Baseline : avx512 ? Level::Avx512 : Level::Avx2;
}

std::atomic<Level>& chosen() {
  static std::atomic<Level> current = best_level();
  return current;
}

}  // namespace

Level best_level() {
  static const Level best = detect();
  return best;
}

Level level() { return chosen().load(std::memory_order_relaxed); }

void set_level(Level wanted) {
  if (wanted < Level::Baseline || wanted > best_level()) {
    refuse("This CPU lacks those instructions. Choose a lower level.");
  }
  chosen() = wanted;
}

void refuse(const char* message) { throw std::invalid_argument(message); }

}  // namespace kernels
