#pragma once

#include <map>
#include <string>

#include "slay/combat/combat.h"
#include "slay/live/ids.h"

namespace slay::live {

// Follows cards through a fight, by giving each uuid a serial.
struct Serials {
  std::map<std::string, std::uint16_t, std::less<>> by_uuid;
  std::uint16_t next = kMaxDeck;
};

// Reads every card that the message shows. Each has this turn's cost as its lasting one. The draw
// pile comes sorted, so that nothing is left of its true order.
void read_piles(const Json& state, Serials& serials, Combat& combat, Notes& notes);

// With no serial.
Card card_as_shown(const Json& card, Notes& notes);

// A card outside the piles: offered, in play or in Stasis.
Card read_loose_card(const Json& card, Serials& serials, Notes& notes);

// The card with this serial, in any pile, or null.
const Card* find_card(const Combat& combat, std::uint16_t serial);

// Gives each card that is seen for the first time, whose serial is `first_new` or more, the serial
// of one like it that was expected to be made.
void match_new_cards(const Combat& expected, std::uint16_t first_new, Serials& serials,
                     Combat& combat);

// Adds what the mod leaves out of a card: its lasting cost, its growth and its marks. Cards that
// the player has seen or put on top of the draw pile go there.
// `expected` may be null. `rerolled` says that the hand's costs have just been changed for good.
void recall_cards(Combat& combat, const Combat* expected, bool rerolled);

// Moves a card of the draw pile to its top. False if it is not in that pile.
bool raise_to_top(Combat& combat, std::uint16_t serial);

// Numbers the cards afresh from where they lie, so that nothing tells two alike cards apart.
void forget_serials(Combat& combat, const Hero& hero);

}  // namespace slay::live
