#pragma once

#include <span>

#include "core/fixed_list.h"
#include "core/seeds.h"
#include "tank/env/tracker.h"
#include "tank/rules/round.h"

namespace tank {

// A round that fits what one bot knows. It is built from that bot's tracker and its own bullets, so
// nothing hidden can get into it. Drawn afresh are the enemies that it has not scanned, every
// enemy's gun and radar, and where their bullets were aimed.
class Imagination {
 public:
  Imagination(const Tracker& known, int seats, core::Random random);

  // Of `flights`, it takes the bot's own, which the server tells it of.
  template <int MostBots>
  void fill(Round<MostBots>& round, std::span<const Flight> flights);
  // The same, with none of the enemies' bullets.
  template <int MostBots>
  void fill_unthreatened(Round<MostBots>& round, std::span<const Flight> flights);
  // Sets up an enemy's tracker, as if it had just scanned every bot and noticed every shot.
  void inform(Tracker& tracker, int seat, std::span<const Flight> flights) const;

 private:
  double fraction() { return static_cast<double>(random_.next() >> 11) * 0x1p-53; }
  Track dead_reckoned(Track track) const;
  Track unseen(int id);
  Bot bot_of(const Track& track);
  double heading_of(const Threat& threat);

  const Tracker& known_;
  const int seat_;
  core::Random random_;
  // By seat: each bot, and how it looks to the others.
  core::FixedList<Bot, kMeleeBots> bots_;
  core::FixedList<Track, kMeleeBots> tracks_;
};

}  // namespace tank
