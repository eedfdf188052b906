#pragma once

#include <cstddef>
#include <cstdint>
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

  // Throws unless every slot in `where` is live and every action played there is legal.
  void check(const std::int64_t* actions, const std::uint8_t* where,
             const std::uint8_t* started) const;

  // The engine behind `batch.direct`, or null. `owner` keeps it alive.
  DirectBatch* direct(nb::handle batch, nb::object& owner) const;
  // Steps the batch whose arrays these are.
  void step(nb::handle batch, const std::int64_t* actions,
            const std::uint8_t* where = nullptr) const;

  const MaskLayout layout;
  const std::size_t slots, seats, terms, stat_count;
  std::vector<Field> fields;
  const Flags routes, masks, acting, terminated, truncated, failed, game_over;
  const Values<float> rewards, reward_terms, stats;
  const Values<std::int32_t> elapsed;
  const Values<std::int8_t> outcomes;
  const ArrayMaker slot_flags, action_arrays;

 private:
  const nb::object direct_name_;
};

// A name that Python finds in a dict by its address.
nb::object interned(const char* name);

// The submodule `batches`, and its parts.
void bind_batches(nb::module_ module);
void bind_autoplay(nb::module_ module);
void bind_copier(nb::module_ module);
void bind_env_writer(nb::module_ module);
void bind_record_writer(nb::module_ module);

}  // namespace core
