#pragma once

#include <cstddef>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace core {

// An allocator that asks for huge pages. A step touches a few lines of each of thousands of
// states, so with small pages much of its time goes into translating addresses.
template <class Item>
struct LargePages {
  using value_type = Item;

  LargePages() = default;
  template <class Other>
  LargePages(const LargePages<Other>&) {}

  Item* allocate(std::size_t count) {
    void* memory = ::operator new(count * sizeof(Item), alignment(count));
#ifdef __linux__
    if (count * sizeof(Item) >= kPageBytes) madvise(memory, count * sizeof(Item), MADV_HUGEPAGE);
#endif
    return static_cast<Item*>(memory);
  }

  void deallocate(Item* items, std::size_t count) { ::operator delete(items, alignment(count)); }

  bool operator==(const LargePages&) const = default;

 private:
  static constexpr std::size_t kPageBytes = std::size_t{2} << 20;

  static std::align_val_t alignment(std::size_t count) {
    return std::align_val_t{count * sizeof(Item) >= kPageBytes ? kPageBytes : alignof(Item)};
  }
};

}  // namespace core
