#pragma once

namespace tank {

// Whoever plays some of a round's bots from outside the engine, a turn at a time.
template <class Field>
class Outsider {
 public:
  // It may replace the intents for the coming turn.
  virtual void steer(Field& round) = 0;
  virtual void watch(const Field& round) = 0;

  // `outsider` may be null.
  static void play_turn(Field& round, Outsider* outsider) {
    if (outsider) outsider->steer(round);
    round.play_turn();
    if (outsider) outsider->watch(round);
  }

 protected:
  ~Outsider() = default;
};

}  // namespace tank
