#include "royale/env/sight.h"

#include <algorithm>

namespace royale {
namespace {

// The length of the engine's `facing`.
constexpr float kFacing = 256;

Spot velocity_of(const Unit& unit, float speed, int seat) {
  if (unit.attacking || unit.held) return {};
  const float step = (seat == 0 ? speed : -speed) / kFacing;
  const auto part = [&](int along) {
    return step * std::clamp(static_cast<float>(along), -kFacing, kFacing);
  };
  return {part(unit.facing.x), part(unit.facing.y)};
}

}  // namespace

Sight::Sight(const Position& seen, const Catalogue& known, int viewer)
    : position(seen),
      catalogue(known),
      seat(viewer),
      scale(1 / known.strength(seen.loadouts[viewer].tower_level)) {
  for (const Unit& unit : position.units) {
    if (!unit.seen_by(seat) || unit.hitpoints <= 0) continue;
    const Fighting does{&catalogue.fighter(unit.fighter).profile, unit.strength * scale};
    auto& list = unit.seat == seat ? (unit.is_tower() ? own_towers : friends)
                                   : (unit.is_tower() ? enemy_towers : enemies);
    list.push_back({&unit, does, spot_of(unit.place), velocity_of(unit, does["speed"], seat),
                    static_cast<float>(unit.hitpoints) * scale, worth(unit, catalogue)});
  }
  const auto note_targets = [](std::vector<Body>& bodies, const std::vector<Body>& towers) {
    for (Body& body : bodies) {
      body.attacks_tower = body.unit->attacking && std::ranges::any_of(towers, [&](const Body& at) {
                             return at.unit->uid == body.unit->target;
                           });
    }
  };
  note_targets(friends, enemy_towers);
  note_targets(enemies, own_towers);
  for (Body& enemy : enemies) {
    enemy.target_gap = kRows;
    for (const auto* own : {&own_towers, &friends}) {
      for (const Body& target : *own) {
        if (!can_hit(enemy.does, target)) continue;
        enemy.target_gap = std::min(enemy.target_gap, distance(enemy.spot, target.spot));
      }
    }
  }
}

Fighting Sight::card(int owner, int id) const {
  return {&catalogue.card(id).fighter.profile,
          catalogue.strength(position.loadouts[owner].entry(id).level) * scale};
}

Spot Sight::spot_of(Point place) const { return spot_for(seat, within_arena(place)); }

}  // namespace royale
