#pragma once

#include "core/fixed_list.h"
#include "core/seeds.h"
#include "tank/duel/history.h"
#include "tank/env/tracker.h"

namespace tank {

// A wave in the air, with the guesses that were made as it was fired.
struct Shot : Wave {
  Traits traits{};
  bool spent = false;  // its bullet has hit something
  float aim = 0;       // the bullet's offset, if it is ours
  Span covered;        // by the target so far
  core::FixedList<Shadow, 8> shadows;
  Density density;

  // For an enemy's, without what lies in a shadow.
  Chances chances() const;
};

// All that is known of one of the two guns.
struct Gun {
  // More are in the air only where guns cool fast or the arena is huge. They are not followed.
  static constexpr int kMostShots = 6;

  History history;
  Trust trust;
  // Over the battle: its shots that have ended, their hits, and the hits that luck would have had.
  float shots = 0, hits = 0, lucky_hits = 0;
  float recent_hit_rate = 0;
  double power = 2;  // of its last shot
  int fired_on = 0;
  double round_damage = 0;
  core::FixedList<Shot, kMostShots> in_air;

  float hit_rate() const { return (hits + 1) / (shots + 8); }
};

// Follows both guns' waves through a battle, from one bot's own ticks alone. The enemy is the
// tracker's target.
class Scout {
 public:
  void begin_battle();
  void begin_round(const Setup& setup);
  void see(const Tick& tick, Pages pages);
  // Guesses for a shot that leaves after the next turn. There must be a target.
  void take_sight(Pages pages);
  // Becomes what the enemy would know. `tracker` is its own, and its shots' aims are drawn.
  void change_sides(const Tracker& tracker, core::Random& random);

  const Tracker& tracker() const { return tracker_; }
  const Gun& own() const { return own_; }
  const Gun& enemy() const { return enemy_; }
  const Motion& own_motion() const { return own_motion_[0]; }
  const Motion& enemy_motion() const { return enemy_motion_[0]; }
  const Shot& sight() const { return sight_; }
  // The sight's wave, for a shot of that power.
  Wave sight_for(double power) const;
  // The two of the enemy's shots that will reach the bot first. Null stands for none.
  std::array<const Shot*, 2> threats() const {
    return {threats_[0] < 0 ? nullptr : &enemy_.in_air[threats_[0]],
            threats_[1] < 0 ? nullptr : &enemy_.in_air[threats_[1]]};
  }

 private:
  // Now, a turn ago when a shot left, and two turns ago when it was aimed.
  using Motions = std::array<Motion, 3>;

  double enemy_power(const Track& before, const Tick& tick, bool drained) const;
  void follow_motions(bool new_target);
  void guess(const Gun& gun, const Motion& target, Pages pages, Shot& shot) const;
  Shot* launch(Gun& gun, Point origin, const Motion& target, double power);
  void own_fired(const Bullet& bullet, Pages pages);
  void enemy_fired(double power, Pages pages);
  void cast_shadow(const Shot& own, Shot& theirs) const;
  void bullet_ended(const Bullet& bullet, bool hit, Pages pages);
  void follow_shots(Gun& gun, Point target, Pages pages);
  void rank_threats();

  Tracker tracker_;
  Motions own_motion_, enemy_motion_;
  std::array<int, 2> threats_{-1, -1};
  bool drained_ = false;  // by inactivity, at the end of the last turn
  Motion sighted_;
  Gun own_, enemy_;
  Shot sight_;
};

}  // namespace tank
