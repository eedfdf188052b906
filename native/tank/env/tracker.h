#pragma once

#include "core/fixed_list.h"
#include "tank/rules/pieces.h"

namespace tank {

// An enemy as it was last scanned, and what its scans add up to.
struct Track {
  int id = 0;
  int seen_on = 0;
  Point place{};
  Point way{};  // its heading as a unit vector
  double heading = 0;
  double speed = 0;
  double energy = 0;  // with the hits since then that the bot was told of
  double turn_rate = 0;
  double acceleration = 0;
  Point drift{};  // its velocity, averaged over the last turns
  int steady_since = 0;
  int fired_on = 0;
  double power = 0;  // of its last shot

  Point velocity() const { return way * speed; }
};

// A bullet that an enemy's drop in energy gave away, taken to be aimed at where the bot was.
struct Threat {
  Point start, way;
  double power;
  int fired_on;
  int shooter;     // its id
  Point velocity;  // the bot's own at the time, which the shooter may have led

  // How far it has come by the end of a turn's step ahead.
  double flown(int turn) const { return bullet_speed(power) * (turn - fired_on + 2); }
};

// Running totals of energy.
struct Tally {
  double dealt = 0;  // by its bullets
  double taken = 0;  // from bullets, rams and walls
  double fired = 0;
};

// What a bot can know, from its own ticks alone.
class Tracker {
 public:
  void begin(const Setup& setup);
  void see(const Tick& tick);
  // These add to what a bot that is only imagined is taken to know.
  void suppose(const Track& track) {
    if (!tracks_.full()) tracks_.push(track);
    rank_tracks();
  }
  void suppose(const Threat& threat) {
    if (!threats_.full()) threats_.push(threat);
  }
  void suppose(const Tally& tally, int hit_on, int scored_on) {
    tally_ = tally;
    hit_on_ = hit_on;
    scored_on_ = scored_on;
  }

  const Setup& setup() const { return setup_; }
  int turn() const { return turn_; }
  const Bot& self() const { return self_; }
  Point way() const { return way_; }  // its heading as a unit vector
  int enemies() const { return enemies_; }
  // The target comes first: the nearest, unless the one before it is almost as near.
  const auto& tracks() const { return tracks_; }
  const Track* target() const { return tracks_.empty() ? nullptr : &tracks_[0]; }
  const auto& threats() const { return threats_; }
  const Tally& tally() const { return tally_; }
  // The last turns on which these happened to the bot, or 0.
  int hit_on() const { return hit_on_; }
  int scored_on() const { return scored_on_; }
  int crashed_on() const { return crashed_on_; }

 private:
  Track* find(int id);
  void scanned(const Event& scan, Point own_last_place);
  void bullet_hit(const Event& hit);
  void forget();
  void rank_tracks();

  Setup setup_;
  int turn_ = 0;
  int enemies_ = 0;
  int hit_on_ = 0, scored_on_ = 0, crashed_on_ = 0;
  Bot self_;
  Point way_{1, 0};
  Tally tally_;
  core::FixedList<Threat, 12> threats_;
  core::FixedList<Track, 12> tracks_;
};

}  // namespace tank
