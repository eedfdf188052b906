#include "royale/env/legality.h"

#include <algorithm>

namespace royale {
namespace {

int zone_key(const Position& position, int seat, const Card& card) {
  int key = card.placement * kSeats + seat;
  for (const Player& player : position.players) {
    for (const int hitpoints : player.towers) key = key * 2 + (hitpoints > 0);
  }
  return key;
}

// Adds the tiles that share some area with `box`.
void cover(Tiles& tiles, int seat, Box box) {
  const auto [first, last] = std::minmax({tile_for(seat, {box.low.x + 1, box.low.y + 1}),
                                          tile_for(seat, {box.high.x - 1, box.high.y - 1})});
  for (int row = first / kColumns; row <= last / kColumns; ++row) {
    for (int column = first % kColumns; column <= last % kColumns; ++column) {
      tiles.set(row * kColumns + column, true);
    }
  }
}

// The engine judges the time and the elixir before the place, so any tile will do.
Verdict judge_anywhere(Engine& engine, int seat, int hand_slot) {
  return engine.judge({seat, hand_slot, tile_centre(seat, 0)});
}

Tiles find_bounds(Engine& engine, int seat, int hand_slot) {
  Tiles bounds;
  for (int tile = 0; tile < kTiles; ++tile) {
    bounds.set(tile,
               engine.judge({seat, hand_slot, tile_centre(seat, tile)}) != Verdict::OutOfBounds);
  }
  return bounds;
}

}  // namespace

void Legality::update(Engine& engine, const Position& position, const Catalogue& catalogue,
                      Zones& zones) {
  note_obstacles(position);
  hands_ = {};
  for (int seat = 0; seat < kSeats; ++seat) {
    const Player& player = position.player(seat);
    for (std::size_t slot = 0; slot < kHandSize; ++slot) {
      const auto hand_slot = static_cast<int>(slot);
      const int id = player.played_by(hand_slot, catalogue);
      // The engine would only refuse a card that costs more than the seat has.
      if (id == kNoCard || player.elixir < static_cast<float>(player.costs[slot])) continue;
      const Verdict anywhere = judge_anywhere(engine, seat, hand_slot);
      if (anywhere == Verdict::NotNow || anywhere == Verdict::Over) continue;
      const Card& card = catalogue.card(id);
      const int key = zone_key(position, seat, card);
      auto answer = std::ranges::find(answers_, key, [](const auto& each) { return each.first; });
      if (answer == answers_.end()) {
        auto zone = zones.find(key);
        if (zone == zones.end()) {
          zone = zones.emplace(key, Zone{find_bounds(engine, seat, hand_slot), {}}).first;
        }
        answer = answers_.emplace(answer, key, ask(engine, seat, hand_slot, card, zone->second));
      }
      hands_[static_cast<std::size_t>(seat)][slot] = answer->second;
    }
  }
}

void Legality::update_buttons(Engine& engine, const Position& position) {
  buttons_ = {};
  for (int seat = 0; seat < kSeats; ++seat) {
    button_counts_[seat] = position.player(seat).abilities.size();
    for (int button = 0; button < button_counts_[seat]; ++button) {
      buttons_[seat][button] =
          judge_anywhere(engine, seat, kHandSize + button) == Verdict::Accepted;
    }
  }
}

bool Legality::all_must_wait(Engine& engine) {
  for (int seat = 0; seat < kSeats; ++seat) {
    for (int hand_slot = 0; hand_slot < kHandSize + button_counts_[seat]; ++hand_slot) {
      if (judge_anywhere(engine, seat, hand_slot) != Verdict::NotNow) return false;
    }
  }
  hands_ = {};
  buttons_ = {};
  return true;
}

void Legality::note_obstacles(const Position& position) {
  latest_.clear();
  for (const Unit& unit : position.units) {
    if (unit.kind == Unit::Kind::Troop) continue;
    latest_.push_back({unit.footprint, unit.place, unit.seat, unit.is_tower()});
  }
  if (latest_ == obstacles_) return;
  obstacles_.swap(latest_);
  answers_.clear();
}

Tiles Legality::ask(Engine& engine, int seat, int hand_slot, const Card& card, Zone& zone) const {
  Tiles built_on, covered;
  for (const Obstacle& obstacle : obstacles_) {
    cover(covered, seat, obstacle.box);
    if (!obstacle.tower) cover(built_on, seat, obstacle.box);
  }
  const bool clear = !(built_on & zone.bounds).any();
  if (clear && zone.clear) return *zone.clear;
  // Only what stands on a tile can refuse a troop there. A building needs room around it too.
  const Tiles doubtful = card.kind == Card::Kind::Building ? zone.bounds : covered & zone.bounds;
  Tiles accepted = zone.bounds;
  doubtful.each([&](int tile) {
    accepted.set(tile,
                 engine.judge({seat, hand_slot, tile_centre(seat, tile)}) == Verdict::Accepted);
  });
  if (clear) zone.clear = accepted;
  return accepted;
}

}  // namespace royale
