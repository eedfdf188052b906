#pragma once

#include "tank/rules/pieces.h"

namespace tank {

// The official bot API's commands, such as "forward 100", as one intent a turn.
class Driver {
 public:
  // Takes in a turn's result, and works out the rates that carry each command on.
  void follow(const Tick& tick);
  // The intent to send now.
  Intent take();

  const Bot& self() const { return self_; }
  double bearing_to(Point place) const { return off(self_.heading, place); }
  double gun_bearing_to(Point place) const { return off(self_.gun_heading, place); }

  void drive(double distance);
  void turn(double degrees) { intent_.turn_rate = limited(body_.left = degrees, kBodyRate); }
  void turn_gun(double degrees) { intent_.gun_turn_rate = limited(gun_.left = degrees, kGunRate); }
  void limit_speed(double speed) { top_speed_ = speed; }
  void fire(double power);
  void rescan() { intent_.rescan = true; }
  // As in the API, this holds the bot for one turn, and `resume` restores what was left to do.
  void stop();
  void resume();

  bool arrived() const { return distance_ == 0 && self_.speed == 0; }
  bool turned() const { return body_.left == 0; }
  bool gun_turned() const { return gun_.left == 0; }

 private:
  struct Swing {
    double left = 0;
    double heading = 0;

    void follow(double now);
  };

  struct Paused {
    Intent intent;
    Swing body, gun;
    double distance = 0;
  };

  double off(double heading, Point place) const {
    return relative(absolute(angle_of(place - self_.place)) - heading);
  }
  double speed_for(double speed, double distance) const;
  void follow_distance();

  Bot self_;
  Intent intent_;
  Swing body_, gun_;
  double distance_ = 0;
  double top_speed_ = kTopSpeed;
  bool overshooting_ = false;
  Paused paused_;
};

}  // namespace tank
