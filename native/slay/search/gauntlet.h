#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "slay/search/network.h"

namespace slay::search {

// Compares heroes by what the critic of fights makes of their first turn against each elite and
// boss of the last two acts. Before Act 3 that opinion would favour what helps soon over what
// wins, so it gives none.
class Gauntlet {
 public:
  // `runs` are what one decision may lead to. The network's critic must predict stakes.
  // Each gets a score in log-odds of winning, of which only the differences mean anything.
  void compare(std::span<const Run* const> runs, std::uint64_t seed, const Network& network,
               std::span<float> scores);

 private:
  void find_common_cards(std::span<const Run* const> runs);
  void ask(const Run& run, const FightSetup& fight);

  std::vector<DeckCard> common_, order_;
  std::vector<int> places_;
  Hero hero_;
  Position position_;
  Questions questions_;
};

}  // namespace slay::search
