#pragma once

#include <cstdint>

namespace slay {

// What each starts with is in characters.h.
enum class Character : std::uint8_t { Ironclad, Silent, Defect, Watcher };
inline constexpr int kCharacterCount = 4;

}  // namespace slay
