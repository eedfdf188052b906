#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "royale/env/arena.h"

namespace royale {

struct Play {
  int seat = 0;
  int hand_slot = 0;
  Point place;
};

// What the engine says to a play.
enum class Verdict {
  Accepted,
  Occupied,     // something stands in the way
  OutOfBounds,  // not on this tile, whatever stands there
  NotNow,       // on no tile
  Over,         // never again
};

// One battle of the engine that has the rules. Its other methods are called while it is locked.
// They throw core::Overflow if the engine fails, which ends that slot's battle alone.
class Engine {
 public:
  virtual ~Engine() = default;

  virtual void lock() = 0;
  virtual void unlock() = 0;

  virtual void start(std::uint64_t seed, const std::array<Deck, kSeats>& decks) = 0;
  // Makes the plays, which must be legal, and runs for `ticks` or until the battle is over.
  virtual void advance(std::span<const Play> plays, int ticks) = 0;
  // The position as JSON, which lasts until the next call.
  virtual std::string_view state() = 0;
  virtual Verdict judge(const Play& play) = 0;
};

}  // namespace royale
