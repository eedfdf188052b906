#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace orbit {

using Digest = std::array<std::uint8_t, 64>;

// What fits in one block, with its padding.
inline constexpr std::size_t kLongestHashed = 111;

// SHA-512 (FIPS 180-4) of a short text, which is how Python turns a string into a seed.
Digest sha512(std::string_view text);

}  // namespace orbit
