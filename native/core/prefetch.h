#pragma once

#include <cstddef>

#if defined(_MSC_VER) && !defined(__GNUC__)
#include <intrin.h>
#endif

namespace core {

// Starts to load the cache line of an address, which need not be valid.
inline void prefetch_line([[maybe_unused]] const void* address) {
#if defined(__GNUC__)
  __builtin_prefetch(address);
  __asm__ volatile("");  // GCC drops a function that does nothing but prefetch.
#elif defined(_M_X64)
  _mm_prefetch(static_cast<const char*>(address), _MM_HINT_T0);
#endif
}

// The same for all from `begin` up to `end`, which are of one object and not equal.
inline void prefetch(const void* begin, const void* end) {
  constexpr std::ptrdiff_t kLineBytes = 64;
  const char* first = static_cast<const char*>(begin);
  const std::ptrdiff_t last = static_cast<const char*>(end) - first - 1;
  for (std::ptrdiff_t at = 0; at < last; at += kLineBytes) prefetch_line(first + at);
  prefetch_line(first + last);
}

template <class Object>
void prefetch(const Object& object) {
  prefetch(&object, &object + 1);
}

}  // namespace core
