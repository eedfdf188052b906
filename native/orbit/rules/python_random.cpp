#include "orbit/rules/python_random.h"

#include <algorithm>

#include "orbit/rules/sha512.h"

namespace orbit {

PythonRandom::PythonRandom(std::uint64_t seed) {
  const std::array key{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)};
  seed_from(std::span(key).first(key[1] == 0 ? 1 : 2));
}

// The seed is the text followed by its digest, read as one big-endian integer.
PythonRandom::PythonRandom(std::string_view text) {
  const Digest digest = sha512(text);
  std::array<std::uint32_t, (kLongestHashed + sizeof(Digest) + 3) / 4> key{};
  std::size_t filled = 0;
  const auto append = [&](auto byte) {
    key[filled / 4] |= std::uint32_t{static_cast<std::uint8_t>(byte)} << (filled % 4 * 8);
    ++filled;
  };
  std::for_each(digest.rbegin(), digest.rend(), append);
  std::for_each(text.rbegin(), text.rend(), append);
  seed_from(std::span(key).first((filled + 3) / 4));
}

// The reference generator's `init_by_array`, for keys no longer than the state.
void PythonRandom::seed_from(std::span<const std::uint32_t> key) {
  constexpr auto spread = [](std::uint32_t word) { return word ^ (word >> 30); };
  static constexpr auto kUnkeyed = [spread] {
    std::array<std::uint32_t, kWords> words{19650218};
    for (std::uint32_t at = 1; at < kWords; ++at) {
      words[at] = 1812433253 * spread(words[at - 1]) + at;
    }
    return words;
  }();
  words_ = kUnkeyed;
  std::uint32_t at = 1;
  std::uint32_t previous = words_[0];
  const auto mix = [&](std::uint32_t multiplier, std::uint32_t added) {
    previous = words_[at] = (words_[at] ^ (spread(previous) * multiplier)) + added;
    if (++at == kWords) at = 1;
  };
  for (std::uint32_t round = 0, part = 0; round < kWords; ++round) {
    mix(1664525, key[part] + part);
    if (++part == key.size()) part = 0;
  }
  for (std::uint32_t round = 1; round < kWords; ++round) mix(1566083941, 0 - at);
  words_[0] = 0x80000000;
}

void PythonRandom::twist() {
  constexpr std::size_t kShift = 397;
  const auto renew = [&](std::size_t at, std::size_t after, std::size_t shifted) {
    const std::uint32_t joined = (words_[at] & 0x80000000) | (words_[after] & 0x7fffffff);
    words_[at] = words_[shifted] ^ (joined >> 1) ^ ((0 - (joined & 1)) & 0x9908b0df);
  };
  for (std::size_t at = 0; at < kWords - kShift; ++at) renew(at, at + 1, at + kShift);
  for (std::size_t at = kWords - kShift; at < kWords - 1; ++at) {
    renew(at, at + 1, at + kShift - kWords);
  }
  renew(kWords - 1, 0, kShift - 1);
  used_ = 0;
}

}  // namespace orbit
