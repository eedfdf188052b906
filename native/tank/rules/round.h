#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "core/fixed_list.h"
#include "core/seeds.h"
#include "tank/rules/pieces.h"
#include "tank/rules/scores.h"

namespace tank {

// The capacities that Round is built for.
inline constexpr int kDuelBots = 2;
inline constexpr int kMeleeBots = 10;
inline constexpr int kMostBots = 128;

// A bullet in flight.
struct Flight {
  Bullet bullet;
  Point start, way;
  Point next;  // where it will be after another turn
  int seat;    // its owner's
  int age;
  bool spent;

  Point at(int turns) const { return start + way * (bullet_speed(bullet.power) * turns); }
  Segment step() const { return {bullet.place, next}; }
};

// One round. A seat is a place in the bot order, in which every step of a turn is taken.
template <int MostBots>
class Round {
 public:
  static constexpr int kMostBullets = 128 * MostBots;
  static constexpr int kMostEvents = 2 * MostBots * MostBots + 16 * MostBots;
  using Events = core::FixedList<Event, kMostEvents>;
  // A bot hears twice of two of its own bullets that meet.
  using Told = std::array<const Event*, 2 * kMostEvents>;

  // Empties the arena. `seed` is for the places that the round draws.
  void begin(const Setup& setup, std::uint64_t seed);
  void add(const Bot& bot, bool droid);
  // Adds a bot in a free cell of the arena, with the next id. There must be such a cell.
  void add_at_random(bool droid);
  int cells() const { return (setup_.width / kCellSide) * (setup_.height / kCellSide); }

  // These three take up a round part of the way through. A bot that is added dead stays so.
  void skip_to(int turn, int inactivity) {
    turn_ = turn;
    inactivity_ = inactivity;
  }
  // `age` is the turns for which it has flown from `start`.
  void add_bullet(int seat, double power, Point start, double heading, int age);
  Ledger<MostBots>& ledger(int seat) { return seats_[seat].ledger; }

  // An intent stands until the next one.
  void intend(int seat, const Intent& intent) { seats_[seat].intent = intent; }
  // The server's choice among several scans is arbitrary. Ours is the first, unless this is called.
  void assist_towards(int seat, Point place) {
    if (seats_[seat].scanned) seats_[seat].scanned = place;
  }
  void play_turn();

  const Setup& setup() const { return setup_; }
  int turn() const { return turn_; }
  int inactivity() const { return inactivity_; }
  bool over() const { return over_; }
  int size() const { return seats_.size(); }
  int living() const { return living_.size(); }
  const Bot& bot(int seat) const { return seats_[seat].bot; }
  // Whether the bot was in the last turn, as it is in the one in which it dies.
  bool took_part(int seat) const { return bot(seat).alive() || seats_[seat].died_on == turn_; }
  const core::FixedList<Flight, kMostBullets>& flights() const { return flights_; }
  // The last turn's, as an observer hears them.
  const Events& events() const { return events_; }
  // The last turn as one bot is told it. The tick lasts as long as `told`, or until the next turn.
  Tick tick(int seat, Told& told) const {
    const Bot& self = bot(seat);
    std::size_t count = 0;
    for (const Event& event : events_) {
      // The server sends no bot a death, not even its own.
      told[count] = &event;
      count += (event.bot == self.id) & (event.kind != Event::Kind::Died);
      told[count] = &event;
      count += (event.other == self.id) & ((event.kind == Event::Kind::BulletHitBot) |
                                           (event.kind == Event::Kind::BulletHitBullet));
    }
    return {turn_, self, seats_[seat].way, living() - self.alive(), {told.data(), count}};
  }

  Score score(int seat) const { return seats_[seat].ledger.score(); }
  // From 1, and shared in a tie. It is 0 if nobody has scored.
  int rank(int seat) const;

 private:
  static constexpr int kCellSide = 50;

  struct Seat {
    Bot bot;
    Point way;  // its heading as a unit vector
    Intent intent{};
    Point came_from{};
    std::optional<Point> scanned{};  // in the last turn, for fire assist
    bool droid = false;
    bool turned = false;
    bool told_of_wall = false;
    int died_on = -1;
    Ledger<MostBots> ledger{};
  };

  void work_gun(int seat);
  void move(Seat& seat);
  void stop_at_wall(Seat& seat);
  void collide_bots();
  void scan(Seat& seat);
  void fly_bullets();
  void collide_bullets();
  void hit(Flight& flight, int victim);
  void bury();

  bool is_outside(Point place) const;
  Point pulled_back(const Seat& seat) const;
  double fraction() { return static_cast<double>(random_.next() >> 11) * 0x1p-53; }
  Event& report(Event::Kind kind, int bot, int other = 0);

  Setup setup_;
  core::Random random_;
  int turn_ = 0;
  int inactivity_ = 0;
  int bullets_fired_ = 0;
  bool over_ = false;
  core::FixedList<int, MostBots> living_;  // as the turn began
  core::FixedList<Seat, MostBots> seats_;
  Events events_;
  core::FixedList<Flight, kMostBullets> flights_;
};

extern template class Round<kDuelBots>;
extern template class Round<kMeleeBots>;
extern template class Round<kMostBots>;

}  // namespace tank
