#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/seeds.h"
#include "royale/env/catalogue.h"

namespace royale {

void shuffle(std::span<int> cards, core::Random& random);

// Where a seat's deck comes from: one of these lists, and eight cards of it.
class DeckSource {
 public:
  // A deck that is drawn from a longer list fills each of its slots for an evolution or a hero with
  // the chance `form_chance`. Throws std::invalid_argument for what the catalogue does not have.
  DeckSource(std::vector<std::vector<Entry>> lists, int tower_level, float form_chance,
             const Catalogue& catalogue);

  // A list of just eight keeps its order, so that a seed deals what it deals in the bare engine.
  Loadout draw(core::Random& random, const Catalogue& catalogue) const;

  // A deck that holds all the cards `seen`, or if there is none such, those cards and any others.
  Loadout draw_with(std::span<const int> seen, core::Random& random,
                    const Catalogue& catalogue) const;

 private:
  Loadout first_eight(std::span<const int> cards, const std::vector<Entry>& list,
                      const Catalogue& catalogue) const;
  void add_forms(Loadout& loadout, core::Random& random, const Catalogue& catalogue) const;

  std::vector<std::vector<Entry>> lists_;
  int tower_level_;
  float form_chance_;
};

using DeckSources = std::array<DeckSource, kSeats>;

}  // namespace royale
