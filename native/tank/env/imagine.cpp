#include "tank/env/imagine.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace tank {
namespace {

constexpr double kDead = -1;  // as an energy
// An enemy that no scan has shown is put at least this far from the others, if a few tries allow.
constexpr double kClearance = 4 * kBotRadius;
constexpr int kPlacings = 20;
// Of an enemy's shots, these shares are aimed where the bot was, and where it was heading. The rest
// go anywhere that it could have reached.
constexpr double kHeadOnShare = 0.35, kLeadingShare = 0.35;

}  // namespace

Imagination::Imagination(const Tracker& known, int seats, core::Random random)
    : known_(known), seat_(known.self().id - 1), random_(random) {
  for (int seat = 0; seat < seats; ++seat) tracks_.push({.id = seat + 1, .energy = kDead});
  const Bot& self = known.self();
  tracks_[seat_] = {.id = self.id,
                    .seen_on = known.turn(),
                    .place = self.place,
                    .way = known.way(),
                    .heading = self.heading,
                    .speed = self.speed,
                    .energy = self.energy,
                    .turn_rate = self.turn_rate,
                    .drift = known.way() * (self.speed * fraction()),
                    .steady_since = known.turn()};

  // Nobody is told of a death. The living are those that were scanned last, and then any others.
  auto scanned = known.tracks();
  std::ranges::sort(scanned, {}, [](const Track& track) {
    return std::tuple(track.energy < 0, -track.seen_on, track.id);
  });
  int left = std::min(known.enemies(), seats - 1);
  for (const Track& track : scanned) {
    if (left == 0 || track.energy < 0) break;
    tracks_[track.id - 1] = dead_reckoned(track);
    --left;
  }
  for (; left > 0; --left) {
    int seat = random_.below(seats);
    while (seat == seat_ || tracks_[seat].energy >= 0) seat = (seat + 1) % seats;
    tracks_[seat] = unseen(seat + 1);
  }
  for (const Track& track : tracks_) bots_.push(track.id == self.id ? self : bot_of(track));
}

Track Imagination::dead_reckoned(Track track) const {
  const double turns = known_.turn() - track.seen_on;
  track.place = inside(known_.setup(), track.place + track.velocity() * turns);
  track.seen_on = known_.turn();
  return track;
}

Track Imagination::unseen(int id) {
  const Setup& setup = known_.setup();
  Track track{.id = id, .seen_on = known_.turn(), .steady_since = known_.turn()};
  const auto is_near = [&](const Track& other) {
    return other.energy >= 0 && within(other.place, track.place, kClearance);
  };
  for (int tries = 0; tries == 0 || (tries < kPlacings && std::ranges::any_of(tracks_, is_near));
       ++tries) {
    track.place.x = kBotRadius + fraction() * (setup.width - 2 * kBotRadius);
    track.place.y = kBotRadius + fraction() * (setup.height - 2 * kBotRadius);
  }
  track.heading = 360 * fraction();
  track.way = unit(track.heading);
  // It has been in the round for as long as the bot has.
  track.energy = std::lerp(std::max(known_.self().energy, 0.0), kStartEnergy, fraction());
  return track;
}

// Its gun and its radar are on the nearest other bot.
Bot Imagination::bot_of(const Track& track) {
  const Point* nearest = &track.place;
  for (const Track& other : tracks_) {
    if (other.id == track.id || other.energy < 0) continue;
    const bool nearer = length(other.place - track.place) < length(*nearest - track.place);
    if (nearest == &track.place || nearer) nearest = &other.place;
  }
  const double bearing = angle_of(*nearest - track.place);
  const double heat = track.fired_on > 0 ? gun_heat(track.power) : kStartHeat;
  const double cooled = known_.setup().gun_cooling * (known_.turn() - track.fired_on);
  return {.id = track.id,
          .energy = track.energy,
          .place = track.place,
          .heading = track.heading,
          .gun_heading = absolute(bearing + kGunRate * (fraction() - 0.5)),
          .radar_heading = absolute(bearing),
          .speed = track.speed,
          .turn_rate = track.turn_rate,
          .heat = std::max(heat - cooled, 0.0)};
}

double Imagination::heading_of(const Threat& threat) {
  const double kind = fraction(), anywhere = kTopSpeed * (2 * fraction() - 1);
  const double across = kind < kHeadOnShare                   ? 0
                        : kind < kHeadOnShare + kLeadingShare ? cross(threat.way, threat.velocity)
                                                              : anywhere;
  const double sine = across / bullet_speed(threat.power);
  return absolute(angle_of(rotated(threat.way, {std::sqrt(1 - sine * sine), sine})));
}

template <int MostBots>
void Imagination::fill_unthreatened(Round<MostBots>& round, std::span<const Flight> flights) {
  const int turn = known_.turn(), last_hit = std::max(known_.hit_on(), known_.scored_on());
  const int quiet = last_hit > 0 ? turn - last_hit + 1 : turn;
  round.begin(known_.setup(), random_.next());
  // In a melee, others may have hit each other since.
  round.skip_to(turn, known_.enemies() > 1 ? random_.below(quiet + 1) : quiet);
  for (const Bot& bot : bots_) round.add(bot, /*droid=*/false);
  for (const Flight& flight : flights) {
    if (flight.seat != seat_) continue;
    round.add_bullet(seat_, flight.bullet.power, flight.start, flight.bullet.heading, flight.age);
  }

  // The scores so far: the bot's own hits and wounds, shared evenly among its enemies.
  const double enemies = bots_.size() - 1;
  for (int seat = 0; seat < bots_.size(); ++seat) {
    const int deaths = bots_[seat].alive() ? bots_.size() - round.living() : 0;
    for (int death = 0; death < deaths; ++death) round.ledger(seat).outlived_a_death();
    if (seat == seat_) continue;
    round.ledger(seat_).shot(seat, known_.tally().dealt / enemies, /*kills=*/false);
    round.ledger(seat).shot(seat_, known_.tally().taken / enemies, /*kills=*/false);
  }
}

template <int MostBots>
void Imagination::fill(Round<MostBots>& round, std::span<const Flight> flights) {
  fill_unthreatened(round, flights);
  for (const Threat& threat : known_.threats()) {
    round.add_bullet(threat.shooter - 1, threat.power, threat.start, heading_of(threat),
                     known_.turn() - threat.fired_on + 1);
  }
}

void Imagination::inform(Tracker& tracker, int seat, std::span<const Flight> flights) const {
  const Bot& bot = bots_[seat];
  const auto living = static_cast<int>(std::ranges::count_if(bots_, &Bot::alive));
  tracker.begin(known_.setup());
  tracker.see({known_.turn(), bot, tracks_[seat].way, living - bot.alive(), {}});
  tracker.suppose(Tally{.dealt = known_.tally().taken, .taken = known_.tally().dealt},
                  known_.scored_on(), known_.hit_on());
  for (Track track : tracks_) {
    if (track.id == bot.id || track.energy < 0) continue;
    for (const Flight& flight : flights) {
      if (flight.bullet.owner != track.id) continue;
      track.fired_on = known_.turn() - flight.age + 1;
      track.power = flight.bullet.power;
      const Point line = bot.place - flight.start;
      const Threat threat{flight.start, line * (1 / std::max(length(line), 1.0)),
                          track.power,  track.fired_on,
                          track.id,     tracks_[seat].velocity()};
      if (threat.flown(known_.turn()) < length(line) + kBotRadius) tracker.suppose(threat);
    }
    tracker.suppose(track);
  }
}

template void Imagination::fill_unthreatened(Round<kDuelBots>&, std::span<const Flight>);
template void Imagination::fill(Round<kDuelBots>&, std::span<const Flight>);
template void Imagination::fill(Round<kMeleeBots>&, std::span<const Flight>);

}  // namespace tank
