#include "royale/env/decks.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace royale {
namespace {

std::vector<int> cards_of(const std::vector<Entry>& list) {
  std::vector<int> cards(list.size());
  std::ranges::transform(list, cards.begin(), &Entry::card);
  return cards;
}

// As on the ladder, a deck has one champion, unless there is nothing else to fill it with.
void put_off_champions(std::vector<int>& cards, const Catalogue& catalogue) {
  const auto champion = [&](int id) { return catalogue.card(id).champion; };
  if (const auto first = std::ranges::find_if(cards, champion); first != cards.end()) {
    std::stable_partition(first + 1, cards.end(), [&](int id) { return !champion(id); });
  }
}

int count_buttons(const Loadout& loadout, const Catalogue& catalogue) {
  return static_cast<int>(std::ranges::count_if(loadout.entries, [&](const Entry& entry) {
    return entry.form == Form::Hero || catalogue.card(entry.card).champion;
  }));
}

}  // namespace

void shuffle(std::span<int> cards, core::Random& random) {
  for (std::size_t left = cards.size(); left > 1; --left) {
    std::swap(cards[left - 1],
              cards[static_cast<std::size_t>(random.below(static_cast<int>(left)))]);
  }
}

DeckSource::DeckSource(std::vector<std::vector<Entry>> lists, int tower_level, float form_chance,
                       const Catalogue& catalogue)
    : lists_(std::move(lists)), tower_level_(tower_level), form_chance_(form_chance) {
  const auto known = [&](const Entry& entry) {
    return entry.card >= 0 && std::cmp_less(entry.card, catalogue.cards.size());
  };
  const auto usable = [&](const std::vector<Entry>& list) {
    return list.size() >= kDeckSize && std::ranges::all_of(list, known);
  };
  if (lists_.empty() || !std::ranges::all_of(lists_, usable)) {
    throw std::invalid_argument("A deck needs eight cards of the catalogue.");
  }
}

Loadout DeckSource::draw(core::Random& random, const Catalogue& catalogue) const {
  const auto& list =
      lists_[static_cast<std::size_t>(random.below(static_cast<int>(lists_.size())))];
  std::vector<int> cards = cards_of(list);
  if (cards.size() == kDeckSize) return first_eight(cards, list, catalogue);
  shuffle(cards, random);
  put_off_champions(cards, catalogue);
  Loadout loadout = first_eight(cards, list, catalogue);
  if (form_chance_ > 0) add_forms(loadout, random, catalogue);
  return loadout;
}

Loadout DeckSource::draw_with(std::span<const int> seen, core::Random& random,
                              const Catalogue& catalogue) const {
  const auto missing = [&](const std::vector<Entry>& list) {
    return std::ranges::count_if(
        seen, [&](int id) { return std::ranges::count(list, id, &Entry::card) == 0; });
  };
  const std::vector<Entry>* chosen = &*std::ranges::min_element(lists_, {}, missing);
  const auto fewest = missing(*chosen);
  int fitting = 0;
  for (const std::vector<Entry>& list : lists_) {
    if (missing(list) == fewest && random.below(++fitting) == 0) chosen = &list;
  }
  std::vector<int> cards = cards_of(*chosen);
  const bool is_drawn = cards.size() > kDeckSize;
  shuffle(cards, random);
  std::erase_if(cards, [&](int id) { return std::ranges::count(seen, id) > 0; });
  cards.insert(cards.begin(), seen.begin(), seen.end());
  if (is_drawn) {
    const auto champion = [&](int id) { return catalogue.card(id).champion; };
    if (std::ranges::count_if(seen, champion) < 2) put_off_champions(cards, catalogue);
  }
  return first_eight(cards, *chosen, catalogue);
}

// Each card has its form and level from the list. Heroes past the last button are plain cards.
Loadout DeckSource::first_eight(std::span<const int> cards, const std::vector<Entry>& list,
                                const Catalogue& catalogue) const {
  Loadout loadout{{}, tower_level_};
  for (std::size_t at = 0; at < kDeckSize; ++at) {
    const auto found = std::ranges::find(list, cards[at], &Entry::card);
    loadout.entries[at] = found == list.end() ? Entry{cards[at]} : *found;
  }
  for (Entry& entry : loadout.entries) {
    if (entry.form == Form::Hero && count_buttons(loadout, catalogue) > kButtons) {
      entry.form = Form::Plain;
    }
  }
  return loadout;
}

// The game's slots: one for an evolution, one for a hero or a champion, and one for either.
void DeckSource::add_forms(Loadout& loadout, core::Random& random,
                           const Catalogue& catalogue) const {
  constexpr int kSteps = 1 << 20, kMostButtons = 2;
  const auto fill = [&](Form form) {
    if (static_cast<float>(random.below(kSteps)) >= form_chance_ * kSteps) return;
    if (form == Form::Hero && count_buttons(loadout, catalogue) >= kMostButtons) return;
    const auto found = std::ranges::find_if(loadout.entries, [&](const Entry& entry) {
      const Card& card = catalogue.card(entry.card);
      return entry.form == Form::Plain && (form == Form::Hero ? card.has_hero : card.evolves);
    });
    if (found != loadout.entries.end()) found->form = form;
  };
  if (count_buttons(loadout, catalogue) == 0) fill(Form::Hero);
  fill(Form::Evolution);
  fill(random.below(2) ? Form::Hero : Form::Evolution);
}

}  // namespace royale
