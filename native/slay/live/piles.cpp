#include "slay/live/piles.h"

#include <bitset>
#include <set>
#include <tuple>

#include "slay/combat/rules.h"
#include "slay/env/observation.h"

namespace slay::live {
namespace {

std::uint16_t unused_serial(Serials& serials) {
  if (serials.next == UINT16_MAX) throw Unreadable("the fight has had too many cards");
  return serials.next++;
}

std::uint16_t serial_of(const Json& listed, Serials& serials) {
  const std::string& uuid = listed["uuid"].text();
  if (const auto known = serials.by_uuid.find(uuid); known != serials.by_uuid.end()) {
    return known->second;
  }
  return serials.by_uuid[uuid] = unused_serial(serials);
}

auto face(const Card& card) {
  return std::tuple<CardId, int, int, int, int, int>(card.id, card.upgrades, card.cost,
                                                     card.turn_cost, card.free_once, card.extra);
}

class PileReader {
 public:
  PileReader(Serials& serials, Notes& notes) : serials_(serials), notes_(notes) {}

  template <class Cards>
  void read(const Json& listed, Cards& cards) {
    cards.clear();
    for (const Json& card : listed) cards.push(numbered(card_as_shown(card, notes_), card));
  }

  // Sorted before new cards are numbered, or their serials would keep the order.
  void read_sorted(const Json& listed, Pile& pile) {
    std::vector<std::pair<Card, const Json*>> cards;
    for (const Json& card : listed) cards.emplace_back(card_as_shown(card, notes_), &card);
    std::ranges::sort(cards, {}, [](const auto& entry) {
      return std::pair(face(entry.first), std::string_view((*entry.second)["uuid"].text()));
    });
    pile.clear();
    for (const auto& [card, shown] : cards) pile.push(numbered(card, *shown));
  }

 private:
  // The rules need each serial once, even where a uuid is repeated.
  Card numbered(Card card, const Json& listed) {
    card.serial = serial_of(listed, serials_);
    if (!taken_.insert(card.serial).second) card.serial = unused_serial(serials_);
    return card;
  }

  Serials& serials_;
  Notes& notes_;
  std::set<std::uint16_t> taken_;
};

// Its own text lowers its cost for the rest of the fight.
bool cheapens_itself(CardId card) {
  using enum CardId;
  return card == BloodForBlood || card == ForceField || card == SandsOfTime || card == Streamline;
}

void recall(Card& card, const Combat& combat, const Combat* expected, bool may_be_discounted) {
  const Card* twin = expected != nullptr ? find_card(*expected, card.serial) : nullptr;
  if (twin != nullptr && twin->id != card.id) twin = nullptr;
  if (twin != nullptr && starting_misc(card.id) == 0) card.extra = twin->extra;
  // Most likely a whole turn's energy went into it.
  if (twin == nullptr && card.id == CardId::Expunger && card.extra == 0)
    card.extra = combat_rules::narrow(combat.player.energy_per_turn);
  if (twin != nullptr && twin->upgrades != card.upgrades) twin = nullptr;
  if (twin != nullptr) card.retained = twin->retained;
  if (card.cost < 0) return;
  if (twin != nullptr && twin->turn_cost == card.turn_cost) {
    card.cost = twin->cost;
    card.free_once = twin->free_once;
  } else if (may_be_discounted && !cheapens_itself(card.id)) {
    const Card usual = twin ? *twin : combat_rules::printed_card(card.id, card.upgrades);
    card.cost = std::max(card.cost, usual.cost);
  }
}

void recall_top(const Combat& expected, Combat& combat) {
  const int known = env::known_on_top(expected);
  // What a scry was expected to show is only imagined.
  if (expected.selection.task == Task::Scry && known <= expected.selection.offer.size()) return;
  for (const Card& card : std::span(expected.draw_pile).last(static_cast<std::size_t>(known))) {
    const bool there = raise_to_top(combat, card.serial);
    combat.known_top = there ? std::min(combat.known_top + 1, combat.draw_pile.size()) : 0;
  }
}

template <class AnyCombat>
auto piles_of(AnyCombat& combat) {
  using Cards = decltype(std::span(combat.hand));
  return std::array{Cards(combat.hand), Cards(combat.draw_pile), Cards(combat.discard_pile),
                    Cards(combat.exhaust_pile)};
}

}  // namespace

Card card_as_shown(const Json& listed, Notes& notes) {
  const DeckCard kept = read_card(listed, notes);
  Card card = combat_rules::printed_card(kept.id, kept.upgrades);
  if (listed["cost"].present()) card.set_cost(listed["cost"].within(kUnplayable, Card::kMaxCost));
  card.extra = combat_rules::narrow(kept.misc - starting_misc(kept.id) +
                                    listed["growth"].within(-kMaxStack, kMaxStack));
  return card;
}

void read_piles(const Json& state, Serials& serials, Combat& combat, Notes& notes) {
  const Json& fight = state["combat_state"];
  const Json& on_screen = state["screen_state"]["hand"];
  combat.card_triggers = ~0u;  // any card may have been made since the fight began
  combat.discounts_in_piles = true;
  combat.known_top = 0;
  PileReader reader(serials, notes);
  reader.read(state["screen_type"].text() == "HAND_SELECT" && on_screen.size() > 0 ? on_screen
                                                                                   : fight["hand"],
              combat.hand);
  reader.read(fight["discard_pile"], combat.discard_pile);
  reader.read(fight["exhaust_pile"], combat.exhaust_pile);
  reader.read_sorted(fight["draw_pile"], combat.draw_pile);
}

Card read_loose_card(const Json& listed, Serials& serials, Notes& notes) {
  Card card = card_as_shown(listed, notes);
  card.serial = serial_of(listed, serials);
  return card;
}

const Card* find_card(const Combat& combat, std::uint16_t serial) {
  for (const auto cards : piles_of(combat)) {
    const auto found = std::ranges::find(cards, serial, &Card::serial);
    if (found != cards.end()) return &*found;
  }
  return nullptr;
}

void match_new_cards(const Combat& expected, std::uint16_t first_new, Serials& serials,
                     Combat& combat) {
  std::map<std::uint16_t, std::uint16_t> renamed;
  std::set<std::uint16_t> taken;
  const auto shown = piles_of(combat);
  const auto foreseen = piles_of(expected);
  for (const auto cards : shown) {
    for (const Card& card : cards) {
      if (card.serial < first_new) taken.insert(card.serial);
    }
  }
  const auto match = [&](std::span<const Card> cards, std::span<const Card> twins, bool by_cost) {
    for (const Card& card : cards) {
      if (card.serial < first_new || renamed.contains(card.serial)) continue;
      const auto twin = std::ranges::find_if(twins, [&](const Card& other) {
        return other.id == card.id && other.upgrades == card.upgrades &&
               (!by_cost || other.turn_cost == card.turn_cost) && !taken.contains(other.serial);
      });
      if (twin != twins.end()) taken.insert(renamed[card.serial] = twin->serial);
    }
  };
  for (std::size_t pile = 0; pile < shown.size(); ++pile) match(shown[pile], foreseen[pile], true);
  for (const auto cards : shown) {
    for (const auto twins : foreseen) match(cards, twins, false);
  }

  serials.next = std::max(serials.next, expected.next_serial);
  for (const auto cards : shown) {
    for (Card& card : cards) {
      if (card.serial < first_new) continue;
      if (!renamed.contains(card.serial)) renamed[card.serial] = unused_serial(serials);
      card.serial = renamed[card.serial];
    }
  }
  for (auto& [uuid, serial] : serials.by_uuid) {
    if (renamed.contains(serial)) serial = renamed[serial];
  }
}

void recall_cards(Combat& combat, const Combat* expected, bool rerolled) {
  rerolled |= combat.player.powers.has(Power::Confusion);
  for (Card& card : combat.hand) recall(card, combat, expected, !rerolled);
  for (Pile* pile : {&combat.draw_pile, &combat.discard_pile, &combat.exhaust_pile}) {
    for (Card& card : *pile) {
      recall(card, combat, expected, false);
      card.retained = false;
    }
  }
  std::ranges::stable_sort(combat.draw_pile, {}, face);
  if (expected != nullptr) recall_top(*expected, combat);
}

bool raise_to_top(Combat& combat, std::uint16_t serial) {
  const int index = combat_rules::index_of(combat.draw_pile, serial);
  if (index >= 0) combat.draw_pile.push(combat.draw_pile.take(index));
  return index >= 0;
}

void forget_serials(Combat& combat, const Hero& hero) {
  std::map<std::uint16_t, std::uint16_t> renamed;
  std::bitset<kMaxDeck> given;
  combat.next_serial = kMaxDeck;
  const auto fresh_serial = [&](const Card& card) {
    for (int index = 0; index < hero.deck.size(); ++index) {
      if (given[static_cast<std::size_t>(index)] || hero.deck[index].id != card.id) continue;
      given.set(static_cast<std::size_t>(index));
      return static_cast<std::uint16_t>(index);
    }
    return combat_rules::new_serial(combat);
  };
  const auto rename = [&](Card& card) {
    const auto [entry, is_new] = renamed.emplace(card.serial, 0);
    if (is_new) entry->second = fresh_serial(card);
    card.serial = entry->second;
  };
  combat_rules::for_each_card(combat, rename);
  for (Card& card : combat.exhaust_pile) rename(card);
  for (Play& play : combat.plays) rename(play.card);
  for (Monster& monster : combat_rules::monsters(combat)) rename(monster.held);
  rename(combat.current.card);
  for (Card& card : combat.player.nightmares) card.serial = 0;
  if (combat.selection.task == Task::Scry) std::ranges::for_each(combat.selection.offer, rename);
  for (std::uint16_t& serial : combat.drawn) {
    if (renamed.contains(serial)) serial = renamed[serial];
  }
}

}  // namespace slay::live
