#include "tank/rules/round.h"

#include <algorithm>
#include <utility>

#include "tank/rules/beam.h"

namespace tank {
namespace {

using Kind = Event::Kind;

// Bullets whose next places are further apart than this cannot meet.
constexpr double kBulletReach = 2 * bullet_speed(kLeastPower);

bool drives_into(const Bot& bot, const Bot& other) {
  const double off = std::abs(relative(angle_of(other.place - bot.place) - bot.heading));
  return (bot.speed > 0 && off < 90) || (bot.speed < 0 && off > 90);
}

// Returns whether this blow is the one that kills.
bool wound(Bot& bot, double damage) {
  const bool was_alive = bot.alive();
  bot.energy -= damage;
  return was_alive && !bot.alive();
}

template <class List, class Gone>
void remove_where(List& list, const Gone& gone) {
  for (int index = list.size() - 1; index >= 0; --index) {
    if (gone(list[index])) list.take(index);
  }
}

template <class Flights>
void remove_spent(Flights& flights) {
  remove_where(flights, [](const Flight& flight) { return flight.spent; });
}

}  // namespace

template <int N>
void Round<N>::begin(const Setup& setup, std::uint64_t seed) {
  setup_ = setup;
  random_ = core::Random(seed);
  turn_ = inactivity_ = bullets_fired_ = 0;
  over_ = false;
  living_.clear();
  seats_.clear();
  events_.clear();
  flights_.clear();
}

template <int N>
void Round<N>::add(const Bot& bot, bool droid) {
  if (bot.alive()) living_.push(size());
  seats_.push(
      {.bot = bot, .way = unit(bot.heading), .droid = droid, .died_on = bot.alive() ? -1 : 0});
}

template <int N>
void Round<N>::add_bullet(int seat, double power, Point start, double heading, int age) {
  const Bullet bullet{++bullets_fired_, bot(seat).id, power, start, heading};
  flights_.push({bullet, start, unit(heading), start, seat, age, false});
  Flight& flight = flights_.back();
  if (age > 0) flight.bullet.place = flight.at(age);
  flight.next = flight.at(age + 1);
}

template <int N>
void Round<N>::add_at_random(bool droid) {
  const int columns = setup_.width / kCellSide;
  const int width = setup_.width / columns, height = setup_.height / (setup_.height / kCellSide);
  int cell = 0;
  const auto stands_there = [&](const Seat& seat) {
    const auto [x, y] = seat.bot.place;
    return static_cast<int>(x / width) + static_cast<int>(y / height) * columns == cell;
  };
  do {
    cell = random_.below(cells());
  } while (std::ranges::any_of(seats_, stands_there));

  Bot bot{.id = size() + 1, .energy = droid ? kDroidEnergy : kStartEnergy};
  bot.place.x = cell % columns * width + kBotRadius + fraction() * (width - 2 * kBotRadius);
  bot.place.y = cell / columns * height + kBotRadius + fraction() * (height - 2 * kBotRadius);
  bot.heading = bot.gun_heading = bot.radar_heading = 360 * fraction();
  add(bot, droid);
}

template <int N>
void Round<N>::play_turn() {
  ++turn_;
  events_.clear();
  for (const int seat : living_) work_gun(seat);
  for (const int seat : living_) move(seats_[seat]);
  if (turn_ > 1) {
    for (const int seat : living_) stop_at_wall(seats_[seat]);
  }
  collide_bots();
  for (const int seat : living_) {
    if (is_outside(seats_[seat].bot.place)) seats_[seat].bot.place = pulled_back(seats_[seat]);
  }
  for (const int seat : living_) scan(seats_[seat]);
  if (!flights_.empty()) {
    fly_bullets();
    collide_bullets();
  }
  if (inactivity_++ > setup_.inactivity_turns) {
    for (const int seat : living_) seats_[seat].bot.energy -= kInactivityDamage;
  }
  bury();
}

template <int N>
void Round<N>::work_gun(int index) {
  Seat& seat = seats_[index];
  Bot& bot = seat.bot;
  if (bot.heat != 0 || !bot.enabled()) {
    bot.heat = std::max(bot.heat - setup_.gun_cooling, 0.0);
    return;
  }
  const double asked = seat.intent.firepower;
  if (asked < kLeastPower || asked >= bot.energy) return;
  const bool assisted =
      seat.intent.fire_assist && seat.scanned && bot.gun_heading == bot.radar_heading;
  const double heading = assisted ? absolute(angle_of(*seat.scanned - bot.place)) : bot.gun_heading;
  add_bullet(index, std::min(asked, kMostPower), bot.place, heading, 0);
  const Bullet bullet = flights_.back().bullet;
  report(Kind::Fired, bot.id).bullet = bullet;
  bot.heat = gun_heat(bullet.power);
  bot.energy -= asked;  // All of it, even above the most power.
}

template <int N>
void Round<N>::move(Seat& seat) {
  Bot& bot = seat.bot;
  const Intent& intent = seat.intent;
  seat.came_from = bot.place;
  seat.turned = false;
  if (!bot.enabled()) return;

  bot.speed = next_speed(bot.speed, intent.target_speed);
  if (bot.speed != 0) bot.place = bot.place + seat.way * bot.speed;

  const double body = bot.turn_rate = limited(intent.turn_rate, body_rate(bot.speed));
  bot.gun_turn_rate = limited(intent.gun_turn_rate, kGunRate);
  bot.radar_turn_rate = limited(intent.radar_turn_rate, kRadarRate);
  double gun = body + bot.gun_turn_rate;
  if (intent.adjust_gun_for_body) gun -= body;
  double radar = gun + bot.radar_turn_rate;
  if (intent.adjust_radar_for_gun) radar -= bot.gun_turn_rate;
  if (intent.adjust_radar_for_gun && intent.adjust_gun_for_body) radar += body;
  if (intent.adjust_radar_for_body) radar -= body;
  bot.radar_sweep = radar;

  const auto swing = [&](double& heading, double by) {
    const double before = std::exchange(heading, absolute(heading + by));
    seat.turned |= heading != before;
  };
  swing(bot.heading, body);
  if (seat.turned) seat.way = unit(bot.heading);
  swing(bot.gun_heading, gun);
  swing(bot.radar_heading, radar);
}

template <int N>
bool Round<N>::is_outside(Point place) const {
  return (std::min(place.x, place.y) < kBotRadius) | (place.x + kBotRadius > setup_.width) |
         (place.y + kBotRadius > setup_.height);
}

// Back along the bot's path. Where it crossed two walls, only the top or bottom one counts.
template <int N>
Point Round<N>::pulled_back(const Seat& seat) const {
  const Point from = seat.came_from, to = seat.bot.place, path = to - from;
  const Point edge = inside(setup_, to);
  Point place = to;
  if (to.x < kBotRadius || to.x + kBotRadius > setup_.width) {
    place.x = edge.x;
    if (path.x != 0) place.y = from.y + path.y * (edge.x - from.x) / path.x;
  }
  if (to.y < kBotRadius || to.y + kBotRadius > setup_.height) {
    place.y = edge.y;
    if (path.y != 0) place.x = from.x + path.x * (edge.y - from.y) / path.y;
  }
  return place;
}

template <int N>
void Round<N>::stop_at_wall(Seat& seat) {
  Bot& bot = seat.bot;
  const Point place = is_outside(bot.place) ? pulled_back(seat) : bot.place;
  const bool stopped = place != bot.place;
  seat.told_of_wall = stopped && !seat.told_of_wall;
  if (seat.told_of_wall) {
    report(Kind::HitWall, bot.id);
    bot.energy -= wall_damage(bot.speed);
  }
  if (stopped) bot.speed = 0;
  bot.place = place;
}

template <int N>
void Round<N>::collide_bots() {
  struct Party {
    int seat;
    bool rams;
  };
  // All are found before any bot is put back or stopped.
  core::FixedList<std::array<Party, 2>, N*(N - 1) / 2> crashes;
  for (const int* a = living_.begin(); a != living_.end(); ++a) {
    for (const int* b = a + 1; b != living_.end(); ++b) {
      if (!within(bot(*a).place, bot(*b).place, 2 * kBotRadius)) continue;
      crashes.push({{{*a, drives_into(bot(*a), bot(*b))}, {*b, drives_into(bot(*b), bot(*a))}}});
    }
  }
  for (const auto& pair : crashes) {
    for (const int side : {0, 1}) {
      const auto [own, rams] = pair[side];
      const int other = pair[1 - side].seat;
      Seat& seat = seats_[own];
      const bool kills = wound(seats_[other].bot, kRamDamage);
      if (rams) {
        seat.ledger.rammed(other, kills);
        seat.bot.speed = 0;
      }
      seat.bot.place = seat.came_from;
      if (turn_ == 1 && side == 1) {
        seat.bot.place.x = kBotRadius + fraction() * (setup_.width - 2 * kBotRadius);
        seat.bot.place.y = kBotRadius + fraction() * (setup_.height - 2 * kBotRadius);
      }
    }
    for (const int side : {0, 1}) {
      const Bot& other = bot(pair[1 - side].seat);
      Event& event = report(Kind::HitBot, bot(pair[side].seat).id, other.id);
      event.energy = other.energy;
      event.place = other.place;
      event.rammed = pair[side].rams;
    }
  }
}

template <int N>
void Round<N>::scan(Seat& seat) {
  const Bot& self = seat.bot;
  seat.scanned.reset();
  if (seat.droid || !(seat.turned || seat.intent.rescan || self.place != seat.came_from)) return;
  const Beam beam(self.place, self.radar_heading, self.radar_sweep);
  for (const int index : living_) {
    const Bot& other = bot(index);
    if (&other == &self || !beam.sees(other.place)) continue;
    if (!seat.scanned) seat.scanned = other.place;
    Event& event = report(Kind::Scanned, self.id, other.id);
    event.energy = other.energy;
    event.place = other.place;
    event.heading = other.heading;
    event.way = seats_[index].way;
    event.speed = other.speed;
  }
}

template <int N>
void Round<N>::fly_bullets() {
  const int reported = events_.size();
  const double width = setup_.width, height = setup_.height;
  for (Flight& flight : flights_) {
    const auto [x, y] = flight.bullet.place = flight.next;
    flight.next = flight.at(++flight.age + 1);
    flight.spent = (std::min(x, y) <= 0) | (x >= width) | (y >= height);
    if (flight.spent) report(Kind::BulletHitWall, flight.bullet.owner).bullet = flight.bullet;
  }
  if (events_.size() > reported) remove_spent(flights_);
}

// A bullet hits what lies on its next step, and all that does: it is removed only afterwards.
template <int N>
void Round<N>::collide_bullets() {
  const int count = flights_.size(), reported = events_.size();
  for (int a = 0; a < count; ++a) {
    for (int b = a + 1; b < count; ++b) {
      Flight &first = flights_[a], &second = flights_[b];
      if (!within(first.next, second.next, kBulletReach)) continue;
      if (!crosses(first.step(), second.step())) continue;
      first.spent = second.spent = true;
      Event& event = report(Kind::BulletHitBullet, first.bullet.owner, second.bullet.owner);
      event.bullet = first.bullet;
      event.struck = second.bullet;
    }
  }
  for (Flight& flight : flights_) {
    for (const int seat : living_) {
      const Point place = bot(seat).place;
      if ((seat == flight.seat) | !within(flight.next, place, kBulletReach)) continue;
      if (touches(flight.step(), place, kBotRadius)) hit(flight, seat);
    }
  }
  if (events_.size() > reported) remove_spent(flights_);
}

template <int N>
void Round<N>::hit(Flight& flight, int seat) {
  Bot& victim = seats_[seat].bot;
  Seat& shooter = seats_[flight.seat];
  const double damage = bullet_damage(flight.bullet.power);
  const double scored = std::clamp(victim.energy, 0.0, damage);
  shooter.ledger.shot(seat, scored, wound(victim, damage));
  if (shooter.died_on < 0) shooter.bot.energy += hit_refund(flight.bullet.power);
  flight.spent = true;
  inactivity_ = 0;
  Event& event = report(Kind::BulletHitBot, shooter.bot.id, victim.id);
  event.bullet = flight.bullet;
  event.damage = damage;
  event.energy = victim.energy;
}

template <int N>
void Round<N>::bury() {
  int dead = 0, enabled = 0;
  for (const int index : living_) {
    Seat& seat = seats_[index];
    if (seat.bot.enabled()) {
      ++enabled;
    } else if (seat.bot.alive()) {
      Intent& intent = seat.intent;
      intent.target_speed = intent.firepower = 0;
      intent.turn_rate = intent.gun_turn_rate = intent.radar_turn_rate = 0;
    } else {
      ++dead;
      seat.died_on = turn_;
      report(Kind::Died, seat.bot.id);
    }
  }
  if (dead > 0) {
    const int left = living() - dead;
    for (const int index : living_) {
      Seat& seat = seats_[index];
      if (seat.bot.alive()) seat.ledger.outlived_a_death();
      if (left == 0 || (left == 1 && seat.bot.alive())) seat.ledger.survived_last(size() - left);
    }
    remove_where(living_, [&](int seat) { return !bot(seat).alive(); });
  }
  over_ = living() <= 1 || (enabled == 0 && flights_.empty());
}

template <int N>
Event& Round<N>::report(Kind kind, int bot, int other) {
  events_.push({kind, false, bot, other, 0, 0, 0, 0, {}, {}, {}, {}});
  return events_.back();
}

template <int N>
int Round<N>::rank(int seat) const {
  const double own = score(seat).total();
  int ahead = 0;
  for (int other = 0; other < size(); ++other) ahead += score(other).total() > own;
  return own == 0 && ahead == 0 ? 0 : ahead + 1;
}

template class Round<kDuelBots>;
template class Round<kMeleeBots>;
template class Round<kMostBots>;

}  // namespace tank
