#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <type_traits>

namespace core {

// A fixed capacity ran out. The batch reports it for that slot and truncates the episode.
struct Overflow : std::length_error {
  using std::length_error::length_error;
};

// A list stored in place, so that a state that holds one stays trivially copyable.
template <class Item, int Capacity>
class FixedList {
 public:
  static_assert(std::is_trivially_copyable_v<Item>);
  static constexpr int kCapacity = Capacity;

  constexpr int size() const { return size_; }
  constexpr bool empty() const { return size_ == 0; }
  constexpr bool full() const { return size_ == Capacity; }

  constexpr Item* begin() { return items_.data(); }
  constexpr Item* end() { return begin() + size_; }
  constexpr const Item* begin() const { return items_.data(); }
  constexpr const Item* end() const { return begin() + size_; }
  constexpr Item& operator[](int index) { return items_[static_cast<std::size_t>(index)]; }
  constexpr const Item& operator[](int index) const {
    return items_[static_cast<std::size_t>(index)];
  }
  constexpr Item& back() { return (*this)[size_ - 1]; }
  constexpr const Item& back() const { return (*this)[size_ - 1]; }

  constexpr bool contains(const Item& item) const {
    return std::find(begin(), end(), item) != end();
  }

  constexpr void clear() { size_ = 0; }

  // The caller sets any new items, before or after.
  constexpr void resize(int size) {
    if (size > Capacity) [[unlikely]] {
      throw Overflow("a pile, queue or list outgrew its fixed capacity");
    }
    size_ = size;
  }

  constexpr void push(Item item) {
    require_room();
    (*this)[size_++] = item;
  }

  constexpr void insert(int index, Item item) {
    require_room();
    for (int at = size_++; at > index; --at) (*this)[at] = (*this)[at - 1];
    (*this)[index] = item;
  }

  constexpr Item pop() { return (*this)[--size_]; }

  // Removes one item and closes the gap.
  constexpr Item take(int index) {
    const Item item = (*this)[index];
    for (int at = index + 1; at < size_; ++at) (*this)[at - 1] = (*this)[at];
    --size_;
    return item;
  }

 private:
  constexpr void require_room() const {
    if (full()) [[unlikely]] {
      throw Overflow("a pile, queue or list outgrew its fixed capacity");
    }
  }

  std::int32_t size_ = 0;
  std::array<Item, Capacity> items_;
};

}  // namespace core
