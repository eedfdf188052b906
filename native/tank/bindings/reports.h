#pragma once

#include <nanobind/stl/map.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "tank/bindings/rows.h"
#include "tank/rules/round.h"

// What a server tells one bot, as Python holds it.
namespace tank {

// Of two bullets that meet, a bot is told of its own first.
inline std::vector<nanobind::dict> to_objects(const Tick& tick) {
  std::vector<nanobind::dict> listed;
  const Event* last = nullptr;
  for (const Event* told : tick.events) {
    Event event = *told;
    if (event.kind == Event::Kind::BulletHitBullet && (event.bot != tick.self.id || told == last)) {
      std::swap(event.bullet, event.struck);
      std::swap(event.bot, event.other);
    }
    listed.push_back(to_object(event));
    last = told;
  }
  return listed;
}

inline std::map<std::string, double> to_object(const Score& score) {
  return {{"total", score.total()},
          {"survival", score.survival},
          {"lastSurvivorBonus", score.last_survivor_bonus},
          {"bulletDamage", score.bullet_damage},
          {"bulletKillBonus", score.bullet_kill_bonus},
          {"ramDamage", score.ram_damage},
          {"ramKillBonus", score.ram_kill_bonus}};
}

// The fields of harnesses.tank.messages.Report, for the last turn.
template <int MostBots>
nanobind::tuple report(const Round<MostBots>& round, int seat, const Tick& tick) {
  std::vector<BulletRow> bullets;
  for (const Flight& flight : round.flights()) {
    if (flight.seat == seat) bullets.push_back(to_row(flight.bullet));
  }
  std::map<std::string, double> score;
  if (round.over()) score = to_object(round.score(seat));
  return nanobind::make_tuple(round.turn(), round.took_part(seat), to_row(tick.self), tick.enemies,
                              to_objects(tick), bullets, round.over() ? round.rank(seat) : 0,
                              score);
}

}  // namespace tank
