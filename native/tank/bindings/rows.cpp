#include "tank/bindings/rows.h"

#include <array>
#include <cmath>
#include <stdexcept>

namespace tank {

namespace nb = nanobind;

BotRow to_row(const Bot& bot) {
  return {bot.id,      bot.energy,      bot.place.x,       bot.place.y,
          bot.heading, bot.gun_heading, bot.radar_heading, bot.radar_sweep,
          bot.speed,   bot.turn_rate,   bot.gun_turn_rate, bot.radar_turn_rate,
          bot.heat};
}

BulletRow to_row(const Bullet& bullet) {
  return {bullet.id, bullet.owner, bullet.power, bullet.place.x, bullet.place.y, bullet.heading};
}

IntentRow to_row(const Intent& intent) {
  return {intent.target_speed,
          intent.turn_rate,
          intent.gun_turn_rate,
          intent.radar_turn_rate,
          intent.firepower,
          intent.adjust_gun_for_body,
          intent.adjust_radar_for_body,
          intent.adjust_radar_for_gun,
          intent.rescan,
          intent.fire_assist};
}

nb::dict to_object(const Event& event) {
  nb::dict object;
  const auto other_bot = [&] {
    object["energy"] = event.energy;
    object["x"] = event.place.x;
    object["y"] = event.place.y;
  };
  switch (event.kind) {
    case Event::Kind::Fired:
      object["type"] = "BulletFiredEvent";
      object["bullet"] = to_row(event.bullet);
      break;
    case Event::Kind::HitWall:
      object["type"] = "BotHitWallEvent";
      object["victimId"] = event.bot;
      break;
    case Event::Kind::HitBot:
      object["type"] = "BotHitBotEvent";
      object["victimId"] = event.other;
      object["botId"] = event.bot;
      other_bot();
      object["rammed"] = event.rammed;
      break;
    case Event::Kind::Scanned:
      object["type"] = "ScannedBotEvent";
      object["scannedByBotId"] = event.bot;
      object["scannedBotId"] = event.other;
      other_bot();
      object["direction"] = event.heading;
      object["speed"] = event.speed;
      break;
    case Event::Kind::BulletHitWall:
      object["type"] = "BulletHitWallEvent";
      object["bullet"] = to_row(event.bullet);
      break;
    case Event::Kind::BulletHitBullet:
      object["type"] = "BulletHitBulletEvent";
      object["bullet"] = to_row(event.bullet);
      object["hitBullet"] = to_row(event.struck);
      break;
    case Event::Kind::BulletHitBot:
      object["type"] = "BulletHitBotEvent";
      object["victimId"] = event.other;
      object["bullet"] = to_row(event.bullet);
      object["damage"] = event.damage;
      object["energy"] = event.energy;
      break;
    case Event::Kind::Died:
      object["type"] = "BotDeathEvent";
      object["victimId"] = event.bot;
      break;
  }
  return object;
}

Bot read_bot(const BotRow& row) {
  static constexpr double kLargest = 1e12;  // No sum of such numbers overflows.
  const auto finite = [](auto... values) { return ((std::abs(1.0 * values) < kLargest) && ...); };
  if (!std::apply(finite, row))
    throw std::invalid_argument("A bot's numbers must be finite, and under 1e12.");
  const auto [id, energy, x, y, body, gun, radar, sweep, speed, turning, gun_turning, radar_turning,
              heat] = row;
  return {id,    energy, {x, y},  body,        gun,           radar,
          sweep, speed,  turning, gun_turning, radar_turning, heat};
}

Intent read_intent(const IntentRow& row) {
  const auto any_nan = [](auto... values) { return (std::isnan(+values) || ...); };
  if (std::apply(any_nan, row)) throw std::invalid_argument("An intent cannot hold a NaN.");
  return std::apply([](auto... values) { return Intent{values...}; }, row);
}

}  // namespace tank
