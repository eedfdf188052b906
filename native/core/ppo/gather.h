// Copies a shuffled minibatch out of a rollout.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>

namespace core::ppo {

struct Column {
  const std::uint8_t* source;
  std::uint8_t* target;
  std::size_t row_bytes, source_rows, target_rows;
};

inline void prefetch([[maybe_unused]] const std::uint8_t* bytes,
                     [[maybe_unused]] std::size_t size) {
#ifdef __GNUC__
  constexpr std::size_t kLine = 64, kMostBytes = 512;  // The CPU follows a longer row by itself.
  for (std::size_t at = 0; at < size && at < kMostBytes; at += kLine)
    __builtin_prefetch(bytes + at);
  __builtin_prefetch(bytes + size - 1);
#endif
}

template <std::size_t Bytes>
void gather_small(const Column& column, std::span<const std::int64_t> rows) {
  std::uint8_t* target = column.target;
  for (const std::int64_t row : rows) {
    std::memmove(target, column.source + row * Bytes, Bytes);
    target += Bytes;
  }
}

inline void gather_column(const Column& column, std::span<const std::int64_t> rows) {
  constexpr std::size_t kAhead = 8;
  const std::size_t bytes = column.row_bytes;
  if (bytes == 0) return;
  if (bytes == 1) return gather_small<1>(column, rows);
  if (bytes == 2) return gather_small<2>(column, rows);
  if (bytes == 4) return gather_small<4>(column, rows);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    if (at + kAhead < rows.size()) prefetch(column.source + rows[at + kAhead] * bytes, bytes);
    std::memmove(column.target + at * bytes, column.source + rows[at] * bytes, bytes);
  }
}

// Row i of each target becomes row `rows[i]` of its source. If any row is missing, it throws
// std::invalid_argument and copies nothing.
inline void gather(std::span<const Column> columns, std::span<const std::int64_t> rows) {
  if (rows.empty()) return;
  const auto [least, most] = std::ranges::minmax(rows);
  for (const Column& column : columns) {
    if (rows.size() > column.target_rows) {
      throw std::invalid_argument("There are more rows than the targets hold.");
    }
    if (least < 0 || static_cast<std::uint64_t>(most) >= column.source_rows) {
      throw std::invalid_argument("A row is out of range.");
    }
  }
  for (const Column& column : columns) gather_column(column, rows);
}

}  // namespace core::ppo
