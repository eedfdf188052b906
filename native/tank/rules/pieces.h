#pragma once

#include <cstdint>
#include <span>

#include "tank/rules/physics.h"

namespace tank {

// What a bot asks for in a turn, before any limit.
struct Intent {
  double target_speed = 0;
  double turn_rate = 0;
  double gun_turn_rate = 0;
  double radar_turn_rate = 0;
  double firepower = 0;
  bool adjust_gun_for_body = false;
  bool adjust_radar_for_body = false;
  bool adjust_radar_for_gun = false;
  bool rescan = false;
  bool fire_assist = true;
};

// All that a bot is told of itself.
struct Bot {
  int id = 0;
  double energy = kStartEnergy;
  Point place{};
  double heading = 0;
  double gun_heading = 0;
  double radar_heading = 0;
  double radar_sweep = 0;
  double speed = 0;
  double turn_rate = 0;
  double gun_turn_rate = 0;
  double radar_turn_rate = 0;
  double heat = kStartHeat;

  bool alive() const { return energy >= 0; }
  bool enabled() const { return energy >= kLeastEnabledEnergy; }
};

struct Bullet {
  int id;
  int owner;
  double power;
  Point place;
  double heading;
};

// `bot` is whom it happened to or who did it, and `other` is the second bot, if there is one.
struct Event {
  enum class Kind : std::uint8_t {
    Fired,            // bullet
    HitWall,          //
    HitBot,           // other, with its energy and place; rammed
    Scanned,          // other, with its energy, place, heading, way and speed
    BulletHitWall,    // bullet
    BulletHitBullet,  // bullet and struck, which is other's
    BulletHitBot,     // bullet and damage; other is the victim, with its energy
    Died,             //
  };

  Kind kind;
  bool rammed;
  int bot, other;
  double energy, heading, speed, damage;
  Point place, way;
  Bullet bullet, struck;
};

// What the server tells one bot after a turn. A `way` is `unit` of a heading, which is slow.
struct Tick {
  int turn;
  const Bot& self;
  Point way;
  int enemies;
  // In the order of their kinds, which is that of a turn's steps.
  std::span<const Event* const> events;
};

}  // namespace tank
