#include "core/seeds.h"

namespace core {

std::uint64_t next_seed(std::uint64_t seed) {
  constexpr std::uint64_t kWithinRange = ~std::uint64_t{0} >> 2;
  return (seed & ~kWithinRange) | (Random(seed).next() & kWithinRange);
}

}  // namespace core
