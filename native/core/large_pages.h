#pragma once

#include <cstddef>
#include <new>

namespace core {

// Blocks of at least this size are asked for as huge pages. A step touches a few lines of each of
// thousands of states, so with small pages much of its time goes into translating addresses.
inline constexpr std::size_t kLargePageBytes = std::size_t{2} << 20;

// The last blocks to be freed are kept for reuse, up to 128 MB. A search forks again and again, and
// the system takes longer to clear new pages than a fork takes to fill them.
void* allocate_large(std::size_t bytes);
void free_large(void* memory, std::size_t bytes) noexcept;

template <class Item>
struct LargePages {
  using value_type = Item;

  LargePages() = default;
  template <class Other>
  LargePages(const LargePages<Other>&) {}

  Item* allocate(std::size_t count) {
    const std::size_t bytes = count * sizeof(Item);
    if (bytes >= kLargePageBytes) return static_cast<Item*>(allocate_large(bytes));
    return static_cast<Item*>(::operator new(bytes, std::align_val_t{alignof(Item)}));
  }

  void deallocate(Item* items, std::size_t count) {
    const std::size_t bytes = count * sizeof(Item);
    if (bytes >= kLargePageBytes) return free_large(items, bytes);
    ::operator delete(items, std::align_val_t{alignof(Item)});
  }

  bool operator==(const LargePages&) const = default;
};

}  // namespace core
