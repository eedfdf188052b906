#include "royale/env/prospect.h"

#include <algorithm>
#include <cmath>

namespace royale {
namespace {

constexpr Spot kOwnKing{kMiddle, 3};
constexpr float kDeploySeconds = 1, kCastSeconds = 0.3f;
// In tiles.
constexpr float kUnitRadius = 0.5f, kTowerRadius = 1, kNoticed = 10, kCompany = 5;
// The most units that one splash is taken to hit.
constexpr float kSplashed = 4;

// 1 at no gap, a half at `half`, and soon nothing.
float nearness(float gap, float half) {
  const float ratio = std::max(gap, 0.0f) / half;
  return 1 / (1 + ratio * ratio * ratio);
}

// Less what is wasted on a target that one hit more than kills.
float useful_damage(Fighting attacker, float hitpoints) {
  const float rate = std::max(attacker["damage_per_second"], attacker["ramped_damage_per_second"] *
                                                                 std::min(hitpoints / 5000, 0.6f));
  return rate * std::min(hitpoints / std::max(attacker["hit"], 1.0f), 1.0f);
}

void add_place(const Sight& sight, Fighting card, Spot spot, Prospect& out) {
  out["depth"] = spot.y;
  out["from_middle"] = std::abs(spot.x - kMiddle);
  out["across_river"] = spot.y > kRiver;
  const bool king_shoots = sight.position.player(sight.seat).king_awake;
  for (const Body& tower : sight.own_towers) {
    const float gap = distance(tower.spot, spot);
    out["near_own_tower"] = std::max(out["near_own_tower"], nearness(gap, 4));
    if (tower.unit->kind == Unit::Kind::KingTower && !king_shoots) continue;
    out["own_towers_in_range"] += nearness(gap - tower.does["range"], 1);
  }
  for (const Body& tower : sight.enemy_towers) {
    const float gap = distance(tower.spot, spot);
    out["near_enemy_tower"] = std::max(out["near_enemy_tower"], nearness(gap, 8));
    if (gap < card["range"] + kTowerRadius + kUnitRadius) out["reaches_enemy_tower"] = 1;
  }
  for (const Spell& spell : sight.position.spells) {
    if (spell.seat != sight.seat) continue;
    const float gap = distance(sight.spot_of(spell.aim), spot);
    out["near_own_spell"] = std::max(out["near_own_spell"], nearness(gap, 3));
  }
}

void add_nearest(const Sight& sight, Spot spot, float delay, Prospect& out) {
  float least = kNoticed;
  for (int at = 0; at < std::ssize(sight.enemies); ++at) {
    const float gap = distance(sight.enemies[at].after(delay), spot);
    if (gap < least) least = gap, out.enemy = at;
  }
  if (out.enemy < 0) return;
  const Spot enemy = sight.enemies[out.enemy].after(delay);
  out["near_enemy"] = nearness(least, 3);
  out["enemy_ahead"] = std::max(enemy.y - spot.y, 0.0f);
  out["enemy_behind"] = std::max(spot.y - enemy.y, 0.0f);
  out["enemy_aside"] = std::abs(enemy.x - spot.x);
}

void add_fight(const Sight& sight, Fighting card, Spot spot, float delay, Prospect& out) {
  const float count = std::max(card["count"], 1.0f);
  const float each = std::max(card["hitpoints"] + card["shield"], 1.0f);
  const float all = each * count + card["escort_hitpoints"];
  const bool flies = card.has("flies"), building = card.has("building");
  float targets = 0, rates = 0;
  for (const Body& enemy : sight.enemies) {
    const float apart = distance(enemy.after(delay), spot), gap = apart - 2 * kUnitRadius;
    if (can_hit(card, enemy) && gap >= card["least_range"]) {
      const float seen = nearness(gap - card["sight"], 2);
      out["prey_in_range"] += enemy.worth * nearness(gap - card["range"], 1);
      out["prey_in_sight"] += enemy.worth * seen;
      targets += seen;
      rates += seen * enemy.worth * useful_damage(card, enemy.hitpoints) / enemy.hitpoints;
    }
    if (!can_hit(enemy.does, flies, building)) continue;
    const float struck = enemy.does.has("splash") ? std::min(count, kSplashed) : 1;
    const float danger = struck * useful_damage(enemy.does, each) / all;
    const float seen = nearness(gap - enemy.does["sight"], 1);
    out["danger_in_range"] += danger * nearness(gap - enemy.does["range"], 1);
    out["danger_in_sight"] += danger * seen;
    if (!enemy.unit->attacking) {
      out["lured"] += enemy.worth * seen * nearness(apart - enemy.target_gap + 1, 1);
    }
  }
  const float struck = card.has("splash") ? kSplashed : 1;
  out["prey_per_second"] = count * rates * std::min(struck / std::max(targets, 1.0f), 1.0f);
  constexpr float kLeastDanger = 0.1f;
  out["trade"] = std::min(out["prey_in_sight"],
                          out["prey_per_second"] / std::max(out["danger_in_sight"], kLeastDanger));
}

void add_company(const Sight& sight, Spot spot, const Body* own, Prospect& out) {
  for (const Body& other : sight.friends) {
    if (&other == own) continue;
    const float gap = distance(other.spot, spot), near = nearness(gap, kCompany);
    if (other.spot.y > spot.y) {
      out["cover"] += other.hitpoints * near;
    } else {
      out["support"] += other.worth * near;
    }
    out["crowd"] += other.worth * nearness(gap, kCompany / 2);
  }
}

}  // namespace

float delay_of(Fighting card, Spot spot) {
  if (!card.has("spell")) return kDeploySeconds;
  if (card.has("roll")) return kDeploySeconds;
  if (!card.has("flight_speed")) return kCastSeconds + std::min(card["duration"] / 4, 1.0f);
  return kCastSeconds + distance(kOwnKing, spot) / std::max(card["flight_speed"], 1.0f);
}

void add_blast(const Sight& sight, Fighting card, Spot spot, Prospect& out) {
  if (!card.has("blast_radius")) return;
  const float delay = delay_of(card, spot);
  const auto within = [&](Spot place, float radius) {
    const float reach = card["blast_radius"] + radius;
    if (!card.has("roll")) return distance(place, spot) < reach;
    const float along = place.y - spot.y;
    return std::abs(place.x - spot.x) < reach && along > -1 && along < card["roll"] + radius + 0.5f;
  };
  for (const Body& enemy : sight.enemies) {
    if (enemy.unit->airborne && !card.has("blast_hits_air")) continue;
    if (!within(enemy.after(delay), kUnitRadius / 2)) continue;
    const float share = card["blast_damage"] / enemy.hitpoints;
    out["blast_touches"] += enemy.worth;
    out["blast_destroys"] += enemy.worth * std::min(share, 1.0f);
    if (share >= 1) out["blast_kills"] += enemy.worth;
  }
  for (const Body& own : sight.friends) {
    if (within(own.spot, kUnitRadius)) out["blast_touches_friends"] += own.worth;
  }
  for (const Body& tower : sight.enemy_towers) {
    if (!card.has("blast_tower_damage") || !within(tower.spot, kTowerRadius)) continue;
    const float share = card["blast_tower_damage"] / tower.hitpoints;
    out["blast_on_tower"] += share;
    if (share >= 1) out["blast_fells_tower"] = 1;
    if (tower.unit->kind == Unit::Kind::KingTower) {
      out["blast_wakes_king"] = !sight.position.player(1 - sight.seat).king_awake;
    }
  }
}

Prospect prospect_of(const Sight& sight, Fighting card, Spot spot, const Body* own) {
  Prospect out;
  const float delay = own ? 0 : delay_of(card, spot);
  add_place(sight, card, spot, out);
  add_nearest(sight, spot, delay, out);
  add_company(sight, spot, own, out);
  if (card.has("hitpoints")) add_fight(sight, card, spot, delay, out);
  if (!own) {
    add_blast(sight, card, spot, out);
  } else {
    const auto full = static_cast<float>(std::max(own->unit->full_hitpoints, 1));
    out["health"] = static_cast<float>(own->unit->hitpoints) / full;
    out["attacking"] = own->unit->attacking;
  }
  return out;
}

}  // namespace royale
