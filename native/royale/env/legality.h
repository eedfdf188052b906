#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "royale/env/engine.h"
#include "royale/env/position.h"

// Masks come from the engine's own verdicts. Asking it about every tile for one card costs as much
// as a step, so its answers are kept for as long as what they rest on is unchanged.
namespace royale {

// Where a seat may play the cards of one placement, while certain towers stand.
struct Zone {
  // The tiles that are in bounds, whatever stands on them.
  Tiles bounds;
  // Those that are accepted with no building among them, once such a position has been seen.
  std::optional<Tiles> clear;
};

// Shared by all battles, and touched only while an engine is locked, which locks them all.
using Zones = std::map<int, Zone>;

// One battle's legal plays.
class Legality {
 public:
  // Asks the engine, which is locked and is at `position`.
  void update(Engine& engine, const Position& position, const Catalogue& catalogue, Zones& zones);
  // The same for abilities, of which none is legal otherwise.
  void update_buttons(Engine& engine, const Position& position);

  // Whether the battle goes on with nothing that either seat can play, which is then noted. It is
  // much cheaper than reading the position.
  bool all_must_wait(Engine& engine);

  // Leaves a seat only the plays that it has in `other` too.
  void narrow(int seat, const Legality& other) {
    for (int slot = 0; slot < kHandSize; ++slot) {
      hands_[seat][slot] = hands_[seat][slot] & other.of(seat)[slot];
    }
    for (int button = 0; button < kButtons; ++button) {
      buttons_[seat][button] = buttons_[seat][button] && other.buttons(seat)[button];
    }
  }

  void bar_buttons(int seat) { buttons_[seat] = {}; }

  const HandTiles& of(int seat) const { return hands_[static_cast<std::size_t>(seat)]; }
  const Buttons& buttons(int seat) const { return buttons_[static_cast<std::size_t>(seat)]; }
  bool any(int seat) const {
    return std::ranges::any_of(of(seat), &Tiles::any) || buttons(seat) != Buttons{};
  }

 private:
  struct Obstacle {
    Box box;
    Point place;
    int seat = 0;
    bool tower = false;
    bool operator==(const Obstacle&) const = default;
  };

  void note_obstacles(const Position& position);
  Tiles ask(Engine& engine, int seat, int hand_slot, const Card& card, Zone& zone) const;

  std::vector<Obstacle> obstacles_, latest_;
  // By zone, the answers given since the obstacles last changed.
  std::vector<std::pair<int, Tiles>> answers_;
  std::array<HandTiles, kSeats> hands_{};
  std::array<Buttons, kSeats> buttons_{};
  // By seat: how many buttons it has.
  std::array<int, kSeats> button_counts_{};
};

}  // namespace royale
