// Copies a step's observations into a rollout, past the caches.
//
// A large rollout is not read again until it has left them. Written in the usual way, each line
// would first be fetched, and would push out the envs' state.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__) || defined(_M_X64)
#include <emmintrin.h>
#define SPARRING_CAN_STREAM
#endif

namespace core::ppo {

// The source's rows are `stride` bytes apart, and the target's are side by side.
inline void stream_rows(const std::uint8_t* source, std::ptrdiff_t stride, std::size_t rows,
                        std::size_t bytes, std::uint8_t* target) {
#ifdef SPARRING_CAN_STREAM
  constexpr std::size_t kLine = 64, kVector = sizeof(__m128i);
  const auto stream_line = [&](const std::uint8_t* from) {
    for (std::size_t at = 0; at < kLine; at += kVector) {
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(from + at)));
    }
    target += kLine;
  };
  // Only whole lines are streamed, so one that spans two rows is put together here.
  std::uint8_t line[kLine];
  std::size_t held = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint8_t* from = source + static_cast<std::ptrdiff_t>(row) * stride;
    const std::uint8_t* const end = from + bytes;
    for (; from < end && reinterpret_cast<std::uintptr_t>(target) % kLine != 0; ++from) {
      *target++ = *from;
    }
    const std::size_t joined = std::min<std::size_t>(kLine - held, end - from);
    std::memcpy(line + held, from, joined);
    from += joined, held += joined;
    if (held < kLine) continue;
    stream_line(line);
    for (; static_cast<std::size_t>(end - from) >= kLine; from += kLine) stream_line(from);
    held = end - from;
    std::memcpy(line, from, held);
  }
  std::memcpy(target, line, held);
  _mm_sfence();
#else
  for (std::size_t row = 0; row < rows; ++row) {
    std::memmove(target + row * bytes, source + static_cast<std::ptrdiff_t>(row) * stride, bytes);
  }
#endif
}

}  // namespace core::ppo
