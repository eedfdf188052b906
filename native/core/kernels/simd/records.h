// What the kernels that read packed records share.
#pragma once

#include "core/kernels/simd/simd.h"
#include "core/kernels/sparse.h"

namespace kernels {
namespace {

// Records are asked for ahead of their use, since a batch of them outgrows the nearer caches.
constexpr Size kLine = 64, kMostBytesAhead = 2048;

template <class Value>
SPARRING_INLINE void ask_for(const Value* values, Size count) {
  const char* first = reinterpret_cast<const char*>(values);
  const Size bytes = least(count * static_cast<Size>(sizeof(Value)), kMostBytesAhead);
  for (Size at = 0; at < bytes; at += kLine) prefetch(first + at);
  if (bytes > 0) prefetch(first + bytes - 1);
}

// Reads the records' values, by their offsets from the first.
class Reader {
 public:
  explicit Reader(const Records& records)
      : data_(records.data),
        type_(records.type),
        size_(type_ == Type::Float   ? 4
              : type_ == Type::Int16 ? 2
                                     : 1),
        step_(records.column_stride),
        end_((records.rows - 1) * records.row_stride + (records.slots - 1) * records.slot_stride +
             (records.columns - 1) * step_ + 1) {}

  SPARRING_INLINE float value(Size record, Size column) const {
    const Size at = record + column * step_;
    if (type_ == Type::Int16) return static_cast<const std::int16_t*>(data_)[at];
    if (type_ == Type::UInt8) return static_cast<const std::uint8_t*>(data_)[at];
    if (type_ == Type::Int8) return static_cast<const std::int8_t*>(data_)[at];
    return static_cast<const float*>(data_)[at];
  }

  SPARRING_INLINE bool is_positive(Size at) const {
    return type_ == Type::Int16 ? static_cast<const std::int16_t*>(data_)[at] > 0
                                : value(at, 0) > 0;
  }

  // Negative for what can be no index.
  SPARRING_INLINE Size id(Size record, Size column) const {
    if (type_ == Type::Int16)
      return static_cast<const std::int16_t*>(data_)[record + column * step_];
    const float id = value(record, column);
    return id >= 0 && id < 1e18f ? static_cast<Size>(id) : -1;
  }

  // The lanes past `count` hold anything.
  SPARRING_INLINE Vec values(Size record, Size column, Size count) const {
    const Size at = record + column;
    if (step_ != 1 || at + kLanes > end_) return one_by_one(record, column, count);
    if (type_ == Type::Int16) return load(static_cast<const std::int16_t*>(data_) + at);
    if (type_ == Type::UInt8) return load(static_cast<const std::uint8_t*>(data_) + at);
    if (type_ == Type::Int8) return load(static_cast<const std::int8_t*>(data_) + at);
    return load(static_cast<const float*>(data_) + at);
  }

  // For values that lie inside the records.
  SPARRING_INLINE void ask_for_value(Size at) const { prefetch(address(at)); }
  SPARRING_INLINE void ask_for_values(Size at, Size count) const {
    ask_for(address(at), count * size_);
  }

 private:
  SPARRING_INLINE const char* address(Size at) const {
    return static_cast<const char*>(data_) + at * size_;
  }

  SPARRING_INLINE Vec one_by_one(Size record, Size column, Size count) const {
    float lanes[kLanes] = {};
    for (Size lane = 0; lane < least(count, kLanes); ++lane)
      lanes[lane] = value(record, column + lane);
    return load(lanes);
  }

  const void* data_;
  Type type_;
  Size size_, step_, end_;
};

// For a count of 0 or more.
SPARRING_INLINE Size checked(Size index, Size count) {
  if (static_cast<std::uint64_t>(index) >= static_cast<std::uint64_t>(count)) {
    refuse("An id lies outside its table. Check the observation and the indices.");
  }
  return index;
}

}  // namespace
}  // namespace kernels
