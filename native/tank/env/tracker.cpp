#include "tank/env/tracker.h"

#include <algorithm>
#include <cmath>

namespace tank {
namespace {

using Kind = Event::Kind;

// Nobody is told of a death, so a bot that two whole sweeps have missed is taken for gone.
constexpr int kForgottenAfter = 20;
constexpr double kDriftTurns = 24;
// Another enemy becomes the target once it is this much nearer.
constexpr double kSwitchRatio = 0.8;
// A drop in energy is a shot between these. Inactivity takes less.
constexpr double kLeastDrop = 0.11;
constexpr double kMostDrop = kMostPower + 0.11;

}  // namespace

void Tracker::begin(const Setup& setup) {
  setup_ = setup;
  turn_ = enemies_ = hit_on_ = scored_on_ = crashed_on_ = 0;
  self_ = {};
  way_ = unit(self_.heading);
  tally_ = {};
  threats_.clear();
  tracks_.clear();
}

void Tracker::see(const Tick& tick) {
  const Bot& last = turn_ == 0 ? tick.self : self_;
  const Point last_place = last.place;
  const double last_speed = last.speed;
  turn_ = tick.turn;
  way_ = tick.way;
  self_ = tick.self;
  enemies_ = tick.enemies;
  // In their order, a scan shows energy after crashes and before bullets.
  for (const Event* event : tick.events) {
    if (event->kind == Kind::Scanned) {
      scanned(*event, last_place);
    } else if (event->kind == Kind::Fired) {
      tally_.fired += event->bullet.power;
    } else if (event->kind == Kind::BulletHitBot) {
      bullet_hit(*event);
    } else if (event->kind == Kind::HitWall) {
      crashed_on_ = turn_;
      tally_.taken += wall_damage(last_speed);
    } else if (event->kind == Kind::HitBot) {
      crashed_on_ = turn_;
      tally_.taken += kRamDamage;
      if (Track* track = find(event->other)) track->energy -= kRamDamage;
    }
  }
  forget();
  if (tracks_.size() > 1) rank_tracks();
}

Track* Tracker::find(int id) {
  Track* found = std::ranges::find(tracks_, id, &Track::id);
  return found == tracks_.end() ? nullptr : found;
}

void Tracker::scanned(const Event& scan, Point own_last_place) {
  Track* track = find(scan.other);
  if (track == nullptr) {
    if (tracks_.full()) tracks_.pop();
    tracks_.push({.id = scan.other, .steady_since = turn_});
    track = &tracks_.back();
  } else {
    const double turns = std::max(turn_ - track->seen_on, 1);
    const double drop = track->energy - scan.energy;
    const auto hit_wall = [&] {
      const Point ahead = scan.place + track->velocity();
      return scan.speed == 0 && wall_damage(track->speed) > 0 && ahead != inside(setup_, ahead);
    };
    if (between(drop, kLeastDrop, kMostDrop) && !hit_wall()) {
      track->fired_on = turn_;
      track->power = std::min(drop, kMostPower);
      const Point line = own_last_place - track->place;
      if (threats_.full()) threats_.take(0);
      threats_.push({track->place, line * (1 / std::max(length(line), 1.0)), track->power, turn_,
                     track->id, way_ * self_.speed});
    }
    const Point velocity = (scan.place - track->place) * (1 / turns);
    track->drift = track->drift + (velocity - track->drift) * std::min(turns / kDriftTurns, 1.0);
    track->turn_rate = relative(scan.heading - track->heading) / turns;
    track->acceleration = (scan.speed - track->speed) / turns;
    if (scan.speed != track->speed) track->steady_since = turn_;
  }
  track->seen_on = turn_;
  track->place = scan.place;
  track->heading = scan.heading;
  track->way = scan.way;
  track->speed = scan.speed;
  track->energy = scan.energy;
}

void Tracker::bullet_hit(const Event& hit) {
  if (hit.other == self_.id) {
    hit_on_ = turn_;
    tally_.taken += hit.damage;
    if (Track* shooter = find(hit.bot)) shooter->energy += hit_refund(hit.bullet.power);
  } else {
    scored_on_ = turn_;
    tally_.dealt += std::clamp(hit.energy + hit.damage, 0.0, std::max(hit.damage, 0.0));
    if (Track* victim = find(hit.other)) victim->energy -= hit.damage;
  }
}

void Tracker::forget() {
  for (int index = tracks_.size() - 1; index >= 0; --index) {
    const Track& track = tracks_[index];
    const bool killed = track.energy < 0 && tracks_.size() > enemies_;
    if (killed || turn_ - track.seen_on > kForgottenAfter) tracks_.take(index);
  }
  for (int index = threats_.size() - 1; index >= 0; --index) {
    const Threat& threat = threats_[index];
    const double reach = std::max(threat.flown(turn_) - kBotRadius, 0.0);
    if (within(threat.start, self_.place, reach)) threats_.take(index);
  }
}

void Tracker::rank_tracks() {
  const int target = tracks_[0].id;
  const auto remoteness = [&](const Track& track) {
    return length(track.place - self_.place) * (track.id == target ? kSwitchRatio : 1);
  };
  for (int next = 1; next < tracks_.size(); ++next) {
    for (int at = next; at > 0 && remoteness(tracks_[at]) < remoteness(tracks_[at - 1]); --at) {
      std::swap(tracks_[at], tracks_[at - 1]);
    }
  }
}

}  // namespace tank
