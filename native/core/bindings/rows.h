#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/bindings/direct.h"
#include "core/bindings/memory.h"
#include "core/mask_layout.h"

namespace core {

// The arrays of envs/buffers.py, for any batch: in C++, in Python or in another process. Their
// sizes are checked once, here. A row is one seat of one slot.
//
// Neither this nor the classes over it keep a batch, which each call is given, since Python's
// collector cannot see a cycle through them.
struct Rows {
  // Booleans are read as bytes, since a NumPy boolean can hold any of them.
  using Flags = Values<std::uint8_t>;

  struct Field {
    nb::object name, array;
    Memory memory;
    std::size_t row_bytes = 0;

    std::byte* at(std::size_t row) const { return memory.data() + row * row_bytes; }
  };

  Rows(nb::handle buffers, nb::handle spec);
  Rows(const Rows&) = delete;

  bool ended(std::size_t slot) const { return terminated[slot] || truncated[slot]; }
  bool anyone_acts(std::size_t slot) const;
  std::uint8_t* mask(std::size_t row) const { return masks.data() + row * layout.bytes(); }
  std::size_t row_of(std::size_t slot, std::size_t seat) const;  // Throws if there is none.

  // An action is `width` numbers: its components' values, and then the bits of each real. Python
  // has it as int64, or if it has reals as float32. `held` keeps what the result points to.
  struct Held {
    std::optional<Values<const std::int64_t>> given;
    std::vector<std::int64_t> converted;
  };
  const std::int64_t* read_actions(nb::handle array, std::size_t count, Held& held) const;
  bool allows(std::size_t row, const std::int64_t* action) const;
  // Whether just one action is legal, which is then left in `action`.
  bool only(std::size_t row, std::int64_t* action) const {
    return low.empty() && layout.only(mask(row), action);
  }

  // Throws unless every slot in `where` is live and every action played there is legal.
  void check(const std::int64_t* actions, const std::uint8_t* where,
             const std::uint8_t* started) const;

  // The engine behind `batch.direct`, or null. `owner` keeps it alive.
  DirectBatch* direct(nb::handle batch, nb::object& owner) const;
  // Steps the batch whose arrays these are.
  void step(nb::handle batch, const std::int64_t* actions,
            const std::uint8_t* where = nullptr) const;

  const MaskLayout layout;
  // The bounds of the reals.
  const std::vector<float> low, high;
  const std::size_t width, slots, seats, terms, stat_count;
  std::vector<Field> fields;
  const Flags routes, masks, acting, terminated, truncated, failed, game_over;
  const Values<float> rewards, reward_terms, stats;
  const Values<std::int32_t> elapsed;
  const Values<std::int8_t> outcomes;
  const ArrayMaker slot_flags, action_arrays;

 private:
  nb::object python_actions(const std::int64_t* actions) const;
  // The first real that is a NaN or out of bounds, or else how many there are.
  std::size_t first_outside(const std::int64_t* action) const;

  const nb::object direct_name_;
};

// A name that Python finds in a dict by its address.
nb::object interned(const char* name);

// The submodule `batches`, and its parts.
void bind_batches(nb::module_ module);
void bind_autoplay(nb::module_ module);
void bind_copier(nb::module_ module);
void bind_env_writer(nb::module_ module);
void bind_info_sums(nb::module_ module);
void bind_record_writer(nb::module_ module);

}  // namespace core
