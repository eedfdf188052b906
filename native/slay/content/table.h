#pragma once

#include <cstddef>

namespace slay {

// A content table is indexed by its enum, so each row must sit at the value of its key.
template <class Table>
constexpr bool in_key_order(const Table& table) {
  for (std::size_t row = 0; row < table.size(); ++row) {
    if (static_cast<std::size_t>(table[row].key) != row) return false;
  }
  return true;
}

}  // namespace slay
