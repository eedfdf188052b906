#include "tank/duel/scout.h"

#include <tuple>
#include <utility>

namespace tank {
namespace {

using Kind = Event::Kind;

// What each model is trusted with before any evidence, and for how many waves that counts.
constexpr ByModel kOwnPrior{0.3f, 0.15f, 0.15f, 0.02f, 0.02f, 0.08f, 0.18f, 0.1f};
constexpr ByModel kEnemyPrior{0.05f, 0.04f, 0.04f, 0.3f, 0.15f, 0.17f, 0.13f, 0.12f};
constexpr float kOwnPriorWaves = 5, kEnemyPriorWaves = 0.5f;
constexpr float kRecentShots = 40;
// A gun that is far off takes this long from its sight to its shot.
constexpr int kSightLasts = 3;
constexpr double kRounding = 1e-6;

constexpr auto kAllOpen = [] {
  std::array<float, kBins> open;
  open.fill(1);
  return open;
}();

std::array<float, kBins> open_bins(const Shot& shot) {
  auto open = kAllOpen;
  for (const Shadow& shadow : shot.shadows) {
    const float low = shot.bin_at(shadow.span.low), high = shot.bin_at(shadow.span.high);
    for (int bin = static_cast<int>(low); bin < high; ++bin) {
      const float shaded = std::min<float>(high, bin + 1) - std::max<float>(low, bin);
      open[bin] = std::max(open[bin] - shaded, 0.0f);
    }
  }
  return open;
}

const ByModel& density_at(const Shot& shot, float offset) {
  return shot.density[static_cast<int>(shot.bin_at(offset))];
}

float drawn_aim(const Shot& shot, const ByModel& weights, core::Random& random) {
  const auto fraction = [&] { return static_cast<float>(random.next() >> 40) * 0x1p-24f; };
  const Chances chances = shot.chances();
  const float wanted = fraction() * blend(chances.between(0, kBins - 0.001f), weights);
  int bin = 0;
  while (bin < kBins - 1 && blend(chances.between(0, bin + 1), weights) < wanted) ++bin;
  return shot.offset_at((bin + fraction()) * (2 * kWidestFactor / kBins) - kWidestFactor);
}

}  // namespace

Chances Shot::chances() const { return {*this, density, open_bins(*this)}; }

void Scout::begin_battle() {
  int half = 0;
  for (Gun* gun : {&own_, &enemy_}) {
    gun->history = History(half++);
    gun->shots = gun->hits = gun->lucky_hits = gun->recent_hit_rate = 0;
    gun->power = 2;
  }
  own_.trust = Trust(kOwnPrior, kOwnPriorWaves);
  enemy_.trust = Trust(kEnemyPrior, kEnemyPriorWaves);
}

void Scout::begin_round(const Setup& setup) {
  tracker_.begin(setup);
  own_motion_ = enemy_motion_ = {};
  threats_ = {-1, -1};
  drained_ = false;
  sight_.fired_on = -kSightLasts;
  for (Gun* gun : {&own_, &enemy_}) {
    gun->in_air.clear();
    gun->fired_on = 0;
    gun->round_damage = 0;
  }
}

void Scout::see(const Tick& tick, Pages pages) {
  const Track before = tracker_.target() ? *tracker_.target() : Track{};
  const bool first = tracker_.turn() == 0;
  tracker_.see(tick);
  if (!tick.self.alive() && tick.events.empty()) return;  // The server sends no such tick.
  const Track* target = tracker_.target();
  const bool same_target = target && target->id == before.id;
  follow_motions(!same_target);
  if (first) own_motion_[2] = own_motion_[1] = own_motion_[0];
  if (!same_target) own_.in_air.clear();

  const int last_hit = std::max({tracker_.hit_on(), tracker_.scored_on(), 1});
  const bool drained =
      std::exchange(drained_, tick.turn - last_hit > tracker_.setup().inactivity_turns);
  if (const double power = same_target ? enemy_power(before, tick, drained) : 0; power > 0) {
    enemy_fired(power, pages);
  }
  for (const Event* event : tick.events) {
    if (event->kind == Kind::Fired && target) own_fired(event->bullet, pages);
    if (event->kind == Kind::BulletHitBot) {
      (event->bot == tick.self.id ? own_ : enemy_).round_damage += event->damage;
      bullet_ended(event->bullet, true, pages);
    }
    if (event->kind == Kind::BulletHitBullet) {
      for (const Bullet& bullet : {event->bullet, event->struck})
        bullet_ended(bullet, false, pages);
    }
  }
  follow_shots(own_, enemy_motion().place, pages);
  follow_shots(enemy_, tick.self.place, pages);
  rank_threats();
}

// What its drop in energy says that it fired, or 0.
double Scout::enemy_power(const Track& before, const Tick& tick, bool drained) const {
  double drop = before.energy - drained * kInactivityDamage;
  const Event* scan = nullptr;
  for (const Event* event : tick.events) {
    if (event->other != before.id) continue;
    if (event->kind == Kind::HitBot) drop -= kRamDamage;
    if (event->kind == Kind::Scanned) scan = event;
  }
  if (scan == nullptr) return 0;
  drop -= scan->energy;
  const Setup& setup = tracker_.setup();
  const Point ahead = scan->place + before.way * std::copysign(0.01, before.speed);
  if (scan->speed == 0 && before.speed != 0 && ahead != inside(setup, ahead)) {
    // It hit a wall, most likely while it was speeding up.
    drop -= wall_damage(std::min(std::abs(before.speed) + kAcceleration, kTopSpeed));
  }
  const bool is_power = between(drop, kLeastPower - kRounding, kMostPower + kRounding);
  return is_power ? drop : 0;
}

void Scout::follow_motions(bool new_target) {
  const Bot& self = tracker_.self();
  const Track* target = tracker_.target();
  const Point other = target ? target->place : self.place;
  // A disabled bot keeps its speed, but stays where it is.
  const auto moving = [](double speed, double energy) {
    return energy < kLeastEnabledEnergy ? 0 : speed;
  };
  own_motion_ = {own_motion_[0].next(self.place, tracker_.way(), moving(self.speed, self.energy),
                                     self.turn_rate, other),
                 own_motion_[0], own_motion_[1]};
  if (target == nullptr) return;
  enemy_motion_ = {enemy_motion_[0].next(other, target->way, moving(target->speed, target->energy),
                                         target->turn_rate, self.place),
                   enemy_motion_[0], enemy_motion_[1]};
  if (new_target) enemy_motion_[2] = enemy_motion_[1] = enemy_motion_[0];
}

void Scout::guess(const Gun& gun, const Motion& target, Pages pages, Shot& shot) const {
  const Shot* earlier = std::ranges::find_if(gun.in_air, [&](const Shot& each) {
    return &each != &shot && each.turns_to(target.place, shot.fired_on) > 0;
  });
  shot.traits = traits_of(shot, target, earlier == gun.in_air.end() ? nullptr : earlier);
  gun.history.guess(pages, tracker_.setup(), shot, target, shot.traits, &gun == &enemy_,
                    shot.density);
}

void Scout::take_sight(Pages pages) {
  const Motion& self = own_motion();
  sighted_ = enemy_motion();
  static_cast<Wave&>(sight_) = Wave::towards(tracker_.setup(), self.place + self.way * self.speed,
                                             sighted_, own_.power, tracker_.turn() + 2);
  sight_.shadows.clear();
  guess(own_, sighted_, pages, sight_);
}

Wave Scout::sight_for(double power) const {
  return Wave::towards(tracker_.setup(), sight_.origin, sighted_, power, sight_.fired_on);
}

Shot* Scout::launch(Gun& gun, Point origin, const Motion& target, double power) {
  const Wave wave = Wave::towards(tracker_.setup(), origin, target, power, tracker_.turn());
  gun.power = wave.power;
  gun.fired_on = wave.fired_on;
  if (gun.in_air.full()) return nullptr;
  gun.in_air.resize(gun.in_air.size() + 1);
  Shot& shot = gun.in_air.back();
  static_cast<Wave&>(shot) = wave;
  shot.spent = false;
  shot.aim = 0;
  shot.covered = {};
  shot.shadows.clear();
  return &shot;
}

void Scout::own_fired(const Bullet& bullet, Pages pages) {
  const bool sighted = between(tracker_.turn() - sight_.fired_on, 0, kSightLasts);
  const Motion& target = sighted ? sighted_ : enemy_motion_[2];
  Shot* shot = launch(own_, own_motion_[1].place, target, bullet.power);
  if (shot == nullptr) return;
  shot->aim = dot(shot->side, unit(bullet.heading));
  if (sighted) {
    shot->traits = sight_.traits;
    shot->density = sight_.density;
  } else {
    guess(own_, target, pages, *shot);
  }
  // An offset cannot tell a bullet that flies away from the target.
  if (dot(shot->bearing, unit(bullet.heading)) <= 0) shot->spent = true;
  for (Shot& theirs : enemy_.in_air) cast_shadow(*shot, theirs);
}

void Scout::enemy_fired(double power, Pages pages) {
  Shot* shot = launch(enemy_, enemy_motion_[1].place, own_motion_[2], power);
  if (shot == nullptr) return;
  guess(enemy_, own_motion_[2], pages, *shot);
  for (const Shot& own : own_.in_air) cast_shadow(own, *shot);
}

void Scout::cast_shadow(const Shot& own, Shot& theirs) const {
  if (own.spent || theirs.shadows.full()) return;
  const Shadow shadow = shadow_on(theirs, own, own.way_at(own.aim), tracker_.turn());
  if (!shadow.span.empty()) theirs.shadows.push(shadow);
}

// A bullet belongs to the wave that has come as far as it has.
void Scout::bullet_ended(const Bullet& bullet, bool hit, Pages pages) {
  const bool ours = bullet.owner == tracker_.self().id;
  Gun& gun = ours ? own_ : enemy_;
  Shot* shot = nullptr;
  double least = 2 * bullet_speed(0);
  for (Shot& each : gun.in_air) {
    const double off = std::abs(length(bullet.place - each.origin) - each.radius(tracker_.turn()));
    if (!each.spent && off < least) std::tie(shot, least) = std::pair(&each, off);
  }
  if (shot == nullptr) return;
  shot->spent = true;
  const float offset = dot(shot->side, unit(bullet.heading));
  gun.history.add_shot(pages, shot->traits, shot->bin_at(offset));
  if (hit) {
    ++gun.hits;
    gun.recent_hit_rate += 1 / kRecentShots;
  }
  if (!ours) return gun.trust.found(density_at(*shot, offset));
  for (Shot& theirs : enemy_.in_air) {
    for (int index = theirs.shadows.size() - 1; index >= 0; --index) {
      const Shadow& shadow = theirs.shadows[index];
      if (shadow.fired_on == shot->fired_on && shadow.turn > tracker_.turn()) {
        theirs.shadows.take(index);
      }
    }
  }
}

void Scout::follow_shots(Gun& gun, Point target, Pages pages) {
  for (int index = gun.in_air.size() - 1; index >= 0; --index) {
    Shot& shot = gun.in_air[index];
    const double inner = shot.radius(tracker_.turn()), outer = inner + shot.speed();
    if (!within(target, shot.origin, outer + kBotRadius)) continue;
    const double distance = std::max(length(target - shot.origin), kBotRadius);
    const double gap = std::max({inner - distance, distance - outer, 0.0});
    const float offset = shot.offset_of(target);
    const float half = std::sqrt(std::max(kBotRadius * kBotRadius - gap * gap, 0.0)) / distance;
    Span& covered = shot.covered;
    covered = {std::min(covered.low, offset - half), std::max(covered.high, offset + half)};
    if (outer < distance + kBotRadius) continue;

    gun.history.add_visit(pages, shot.traits, shot.bin_at(covered.middle()));
    ++gun.shots;
    gun.lucky_hits += std::min((covered.high - covered.low) / (shot.ahead + shot.behind), 1.0f);
    gun.recent_hit_rate *= 1 - 1 / kRecentShots;
    // Our own wave shows where its target went. An enemy's bullet shows only if it meets something.
    const Chances chances = shot.chances();
    ByModel looked = chances.of(covered);
    if (&gun == &own_) gun.trust.found(looked);
    const ByModel open = chances.between(0, kBins - 0.001f);
    for (int model = 0; model < kModels; ++model) {
      looked[model] = &gun == &own_ ? 1 : looked[model] + std::max(1 - open[model], 0.0f);
    }
    gun.trust.looked(looked);
    gun.in_air.take(index);
  }
}

void Scout::rank_threats() {
  threats_ = {-1, -1};
  std::array<double, 2> soonest{};
  for (int index = 0; index < enemy_.in_air.size(); ++index) {
    const Shot& shot = enemy_.in_air[index];
    double turns = shot.turns_to(tracker_.self().place, tracker_.turn());
    if (shot.spent || !(turns > 0)) continue;
    for (int rank = 0, placed = index; rank < 2 && placed >= 0; ++rank) {
      if (threats_[rank] >= 0 && turns >= soonest[rank]) continue;
      std::swap(threats_[rank], placed);
      std::swap(soonest[rank], turns);
    }
  }
}

void Scout::change_sides(const Tracker& tracker, core::Random& random) {
  for (Shot& shot : enemy_.in_air) {
    shot.aim = drawn_aim(shot, enemy_.trust.weights(), random);
    shot.shadows.clear();
  }
  tracker_ = tracker;
  std::swap(own_, enemy_);
  // Each kind of mixture stays with its side.
  std::swap(own_.trust, enemy_.trust);
  std::swap(own_motion_, enemy_motion_);
  own_motion_[0].place = tracker.self().place;
  sight_.fired_on = -kSightLasts;
  for (Shot& theirs : enemy_.in_air) {
    for (const Shot& own : own_.in_air) cast_shadow(own, theirs);
  }
  rank_threats();
}

}  // namespace tank
