#include "slay/rng.h"

#include <limits>

namespace slay {
namespace {

constexpr std::string_view kSeedDigits = "0123456789ABCDEFGHIJKLMNPQRSTUVWXYZ";

}  // namespace

std::string seed_text(std::uint64_t seed) {
  std::string text;
  do {
    text.insert(text.begin(), kSeedDigits[static_cast<std::size_t>(seed % kSeedDigits.size())]);
    seed /= kSeedDigits.size();
  } while (seed != 0);
  return text;
}

std::optional<std::uint64_t> parse_seed(std::string_view text) {
  if (text.empty()) return std::nullopt;
  std::uint64_t seed = 0;
  for (char letter : text) {
    if (letter >= 'a' && letter <= 'z') letter = static_cast<char>(letter - 'a' + 'A');
    const std::size_t digit = kSeedDigits.find(letter == 'O' ? '0' : letter);
    if (digit == std::string_view::npos) return std::nullopt;
    if (seed > (std::numeric_limits<std::uint64_t>::max() - digit) / kSeedDigits.size()) {
      return std::nullopt;
    }
    seed = seed * kSeedDigits.size() + digit;
  }
  return seed;
}

}  // namespace slay
