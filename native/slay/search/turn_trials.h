#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "slay/search/turn_lister.h"
#include "slay/search/turn_search.h"

namespace slay::search {

struct TurnLines {
  Position root;  // with all that is hidden drawn anew
  std::vector<Steps> lines;
  int searched = 0;  // the first so many are the agent's own, best first
  bool whole = true;
  // By slot: what using its potion costs beyond what the critic says.
  std::array<float, kMaxPotionSlots> potion_costs{};
};

// What the advisor does with a turn: it lists every line, where the agent lists the likely ones,
// and plays any of them out. The network's critic must predict stakes.
class TurnTrials {
 public:
  // The fight must not be over. `moves` is for the TurnLister, and `budget` for the TurnSearch.
  TurnLines list(const Position& position, int moves, int budget, const Network& network);
  // Plays the chosen lines in the same worlds, for so many turns. Sets how many `moves` that took.
  std::vector<Line> play(const TurnLines& turn, std::span<const int> chosen, int worlds, int turns,
                         std::uint64_t seed, const Network& network, std::int64_t& moves);

 private:
  void price_potions(TurnLines& turn, const Network& network);
  Line line_of(const Combat& root, const Steps& steps);

  TurnLister lister_;
  TurnSearch search_;
  Playouts playouts_;
  Questions questions_;
  Combat combat_;
};

}  // namespace slay::search
