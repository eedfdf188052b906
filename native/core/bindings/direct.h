#pragma once

#include <cstddef>
#include <cstdint>

#include "core/game.h"

namespace core {

// Any game's batch, for native code that steps it without going through Python. `Batch.direct` in
// envs/batch.py gives it. It is called with the GIL, and with arrays of the size that it states.
class DirectBatch {
 public:
  struct Size {
    std::size_t slots = 0, seats = 0, components = 0;
    bool operator==(const Size&) const = default;
  };

  virtual ~DirectBatch() = default;
  virtual Size size() const = 0;
  // As Batch::step.
  virtual void step_directly(const std::uint8_t* where, const std::int64_t* values,
                             Seating* seating) = 0;
};

}  // namespace core
