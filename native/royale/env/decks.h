#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/seeds.h"
#include "royale/env/arena.h"
#include "royale/env/catalogue.h"

namespace royale {

inline void shuffle(std::span<int> cards, core::Random& random) {
  for (std::size_t left = cards.size(); left > 1; --left) {
    std::swap(cards[left - 1],
              cards[static_cast<std::size_t>(random.below(static_cast<int>(left)))]);
  }
}

// Where a seat's deck comes from: one of these lists, and eight cards of it.
class DeckSource {
 public:
  DeckSource(std::vector<std::vector<int>> lists, const Catalogue& catalogue)
      : lists_(std::move(lists)) {
    const auto known = [&](int id) { return id >= 0 && std::cmp_less(id, catalogue.cards.size()); };
    const auto usable = [&](const std::vector<int>& cards) {
      return cards.size() >= kDeckSize && std::ranges::all_of(cards, known);
    };
    if (lists_.empty() || !std::ranges::all_of(lists_, usable)) {
      throw std::invalid_argument("A deck needs eight cards of the catalogue.");
    }
  }

  // A list of just eight keeps its order, so that a seed deals what it deals in the bare engine.
  Deck draw(core::Random& random, const Catalogue& catalogue) const {
    std::vector<int> cards =
        lists_[static_cast<std::size_t>(random.below(static_cast<int>(lists_.size())))];
    if (cards.size() > kDeckSize) {
      shuffle(cards, random);
      // As on the ladder, a deck has one champion, unless there is nothing else to fill it with.
      const auto champion = [&](int id) { return catalogue.card(id).champion; };
      if (const auto first = std::ranges::find_if(cards, champion); first != cards.end()) {
        std::stable_partition(first + 1, cards.end(), [&](int id) { return !champion(id); });
      }
    }
    Deck deck{};
    std::copy_n(cards.begin(), kDeckSize, deck.begin());
    return deck;
  }

  // A deck that holds all the cards `seen`, or if there is none such, those cards and any others.
  Deck draw_with(std::span<const int> seen, core::Random& random) const {
    const auto missing = [&](const std::vector<int>& list) {
      return std::ranges::count_if(seen, [&](int id) { return std::ranges::count(list, id) == 0; });
    };
    const auto fewest = missing(*std::ranges::min_element(lists_, {}, missing));
    std::vector<int> cards;
    int fitting = 0;
    for (const std::vector<int>& list : lists_) {
      if (missing(list) == fewest && random.below(++fitting) == 0) cards = list;
    }
    shuffle(cards, random);
    std::ranges::stable_partition(cards, [&](int id) { return std::ranges::count(seen, id) == 0; });
    cards.insert(cards.begin(), seen.begin(), seen.end());
    Deck deck{};
    std::copy_n(cards.begin(), kDeckSize, deck.begin());
    return deck;
  }

 private:
  std::vector<std::vector<int>> lists_;
};

using DeckSources = std::array<DeckSource, kSeats>;

}  // namespace royale
