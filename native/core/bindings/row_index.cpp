// Numbers the distinct rows of some arrays, for training/alphazero/memo.py.

#include <nanobind/nanobind.h>

#include <algorithm>
#include <bit>
#include <vector>

#include "core/bindings/games.h"
#include "core/bindings/memory.h"
#include "core/search/hash.h"

namespace core {
namespace {

// Rows are told apart by a 64-bit hash, as a search's nodes are.
class RowIndex {
 public:
  explicit RowIndex(std::size_t capacity) : capacity_(capacity) {
    if (capacity > kMaxCapacity) throw std::invalid_argument("An index cannot be so large.");
    entries_.resize(std::bit_ceil(2 * capacity + 1));
  }

  // Writes each row's number, and lists the rows that were new. Returns how many those are. If the
  // rows might not fit, all the earlier ones are forgotten first.
  std::size_t find(const nb::list& arrays, nb::handle numbers, nb::handle fresh) {
    const std::size_t rows = nb::len(numbers);
    const Values<std::int64_t> number(numbers, rows, "numbers"), listed(fresh, rows, "fresh");
    if (rows > capacity_) throw std::invalid_argument("There are more rows than the index holds.");
    std::vector<std::uint64_t> keys(rows);
    for (const nb::handle array : arrays) {
      const Memory memory(array);
      if (memory.shape().empty() || static_cast<std::size_t>(memory.shape()[0]) != rows) {
        throw std::invalid_argument("An array is not contiguous, or has other rows.");
      }
      for (std::size_t row = 0; row < rows; ++row) {
        const std::size_t size = memory.bytes() / rows;
        keys[row] = search::hash_bytes(memory.data() + row * size, size, keys[row]);
      }
    }
    if (size_ + rows > capacity_) {
      std::ranges::fill(entries_, Entry{});
      size_ = 0;
    }
    std::size_t count = 0;
    for (std::size_t row = 0; row < rows; ++row) {
      Entry& entry = entry_for(keys[row]);
      if (entry.number < 0) {
        entry = {keys[row], static_cast<std::int64_t>(size_++)};
        listed[count++] = static_cast<std::int64_t>(row);
      }
      number[row] = entry.number;
    }
    return count;
  }

 private:
  static constexpr std::size_t kMaxCapacity = std::size_t{1} << 24;

  struct Entry {
    std::uint64_t key = 0;
    std::int64_t number = -1;
  };

  Entry& entry_for(std::uint64_t key) {
    const std::size_t last = entries_.size() - 1;
    std::size_t at = key & last;
    while (entries_[at].number >= 0 && entries_[at].key != key) at = (at + 1) & last;
    return entries_[at];
  }

  std::vector<Entry> entries_;
  std::size_t capacity_, size_ = 0;
};

void bind(nb::module_ module) {
  using namespace nb::literals;
  nb::class_<RowIndex>(module, "RowIndex")
      .def(nb::init<std::size_t>(), "capacity"_a)
      .def("find", &RowIndex::find, "arrays"_a, "numbers"_a, "fresh"_a);
}

const GameModule registered("row_index", "Finds the rows that have been seen before", bind);

}  // namespace
}  // namespace core
