#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "royale/env/catalogue.h"

namespace royale {

struct Play {
  int seat = 0;
  int hand_slot = 0;  // or a button, which needs no place
  Point place;
};

// A battle part of the way through, in as much detail as the engine can start from.
struct Scene {
  struct Side {
    Loadout loadout;  // the hand, and then the rest in the order in which they come
    float elixir = 0;
    std::array<int, kTowers> towers{};  // hitpoints: the king's, then from the low x to the high
  };
  // One unit of a card, ready to fight.
  struct Piece {
    int seat = 0;
    int card = 0;
    Point place;
    int hitpoints = 0;
  };

  int tick = 0;
  std::array<Side, kSeats> sides;
  std::vector<Piece> pieces;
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

  virtual void start(std::uint64_t seed, const Loadouts& loadouts) = 0;
  virtual void start(std::uint64_t seed, const Scene& scene) = 0;
  // Becomes an exact copy of another engine of the same host.
  virtual void copy_from(const Engine& other) = 0;
  // Makes the plays, which must be legal, and runs for `ticks` or until the battle is over.
  virtual void advance(std::span<const Play> plays, int ticks) = 0;
  // The position as JSON, which lasts until the next call.
  virtual std::string_view state() = 0;
  virtual Verdict judge(const Play& play) = 0;
};

}  // namespace royale
