#include "core/large_pages.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <utility>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace core {
namespace {

constexpr std::size_t kMaxKeptBytes = std::size_t{128} << 20;
constexpr std::align_val_t kAlignment{kLargePageBytes};

struct Block {
  void* memory = nullptr;
  std::size_t bytes = 0;
};

// Nobody waits for it: a process that was forked while a thread held it could wait for ever.
std::mutex kept_mutex;
std::array<Block, 4> kept;  // the newest first

void release(Block& block) { ::operator delete(std::exchange(block, {}).memory, kAlignment); }

}  // namespace

void* allocate_large(std::size_t bytes) {
  if (const std::unique_lock lock(kept_mutex, std::try_to_lock); lock) {
    const auto found = std::ranges::find(kept, bytes, &Block::bytes);
    if (found != kept.end()) return std::exchange(*found, {}).memory;
  }
  void* memory = ::operator new(bytes, kAlignment);
#ifdef __linux__
  madvise(memory, bytes, MADV_HUGEPAGE);
#endif
  return memory;
}

void free_large(void* memory, std::size_t bytes) noexcept {
  Block freed{memory, bytes};
  const std::unique_lock lock(kept_mutex, std::try_to_lock);
  std::size_t total = 0;
  if (lock && bytes <= kMaxKeptBytes) {
    for (Block& block : kept) {
      if (freed.memory != nullptr) std::swap(block, freed);
      total += block.bytes;
      if (total > kMaxKeptBytes) release(block);
    }
  }
  release(freed);
}

}  // namespace core
