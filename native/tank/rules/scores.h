#pragma once

#include <algorithm>
#include <array>

#include "tank/rules/physics.h"

namespace tank {

struct Score {
  double survival = 0;
  double last_survivor_bonus = 0;
  double bullet_damage = 0;
  double bullet_kill_bonus = 0;
  double ram_damage = 0;
  double ram_kill_bonus = 0;

  double total() const {
    return bullet_damage + bullet_kill_bonus + ram_damage + ram_kill_bonus + survival +
           last_survivor_bonus;
  }
};

// What one bot has earned in a round. Victims are places in the round's bot order.
template <int MostBots>
class Ledger {
 public:
  void shot(int victim, double damage, bool kills) {
    harm_[victim].by_bullets += damage;
    harm_[victim].bullet_kill |= kills;
  }

  void rammed(int victim, bool kills) {
    ++harm_[victim].rams;
    harm_[victim].ram_kill |= kills;
  }

  void outlived_a_death() { ++deaths_outlived_; }
  void survived_last(int dead) { dead_at_end_ = dead; }

  Score score() const {
    double by_bullets = 0, to_shot_dead = 0, to_rammed_dead = 0;
    int rams = 0;
    for (const Harm& harm : harm_) {
      const double all = harm.by_bullets + harm.rams * kRamDamage;
      by_bullets += harm.by_bullets;
      rams += harm.rams;
      if (harm.bullet_kill) to_shot_dead += all;
      if (harm.ram_kill) to_rammed_dead += all;
    }
    return {.survival = kForOutliving * deaths_outlived_,
            .last_survivor_bonus = kForEachDead * dead_at_end_,
            .bullet_damage = by_bullets,
            .bullet_kill_bonus = kBulletKillShare * to_shot_dead,
            .ram_damage = kForRamDamage * (rams * kRamDamage),
            .ram_kill_bonus = kRamKillShare * to_rammed_dead};
  }

 private:
  static constexpr double kForOutliving = 50;
  static constexpr double kForEachDead = 10;
  static constexpr double kForRamDamage = 2;
  static constexpr double kBulletKillShare = 0.2;
  static constexpr double kRamKillShare = 0.3;

  struct Harm {
    double by_bullets = 0;
    int rams = 0;
    bool bullet_kill = false;
    bool ram_kill = false;
  };

  std::array<Harm, MostBots> harm_{};
  int deaths_outlived_ = 0;
  int dead_at_end_ = 0;
};

}  // namespace tank
