#pragma once

#include <array>
#include <vector>

#include "royale/env/position.h"

// The arena as one seat sees it, in its own frame. Hitpoints and damage are relative to the level
// of its towers, so a battle at any one level looks the same.
namespace royale {

inline constexpr int kLanes = 2;
inline constexpr float kMiddle = kColumns / 2.0f, kRiver = kRows / 2.0f;
// From the middle to a bridge or a princess tower.
inline constexpr float kLaneFromMiddle = 5.5f;

inline int lane_of(Spot spot) { return spot.x >= kMiddle; }
inline float outward(Spot spot) { return spot.x < kMiddle ? -1.0f : 1.0f; }

// A profile at some level.
struct Fighting {
  const Profile* profile = nullptr;
  float strength = 1;

  float operator[](Named<kFigures> figure) const {
    return (*profile)[figure] * (kFigures[figure.index].grows_with_level ? strength : 1);
  }
  bool has(Named<kFigures> figure) const { return profile->has(figure); }
};

struct Body {
  const Unit* unit = nullptr;
  Fighting does;
  Spot spot;
  Spot velocity;  // in tiles a second
  float hitpoints = 1;
  float worth = 0;
  // For an enemy: how far it is from the nearest of ours that it could attack.
  float target_gap = 0;
  bool attacks_tower = false;

  bool is_building() const { return unit->kind != Unit::Kind::Troop; }
  Spot after(float seconds) const {
    return {spot.x + velocity.x * seconds, spot.y + velocity.y * seconds};
  }
};

inline bool can_hit(Fighting attacker, bool airborne, bool building) {
  return attacker.has("damage_per_second") && (!airborne || attacker.has("hits_air")) &&
         (building || !attacker.has("seeks_buildings"));
}

inline bool can_hit(Fighting attacker, const Body& target) {
  return can_hit(attacker, target.unit->airborne, target.is_building());
}

struct Sight {
  Sight(const Position& position, const Catalogue& catalogue, int seat);

  // A card as `owner` plays it.
  Fighting card(int owner, int id) const;
  Spot spot_of(Point place) const;

  const Position& position;
  const Catalogue& catalogue;
  const int seat;
  // What an amount of hitpoints is multiplied by.
  const float scale;
  std::vector<Body> friends, enemies, own_towers, enemy_towers;
};

}  // namespace royale
