#pragma once

#include <initializer_list>

#include "slay/run/events.h"
#include "slay/run/rules.h"

// How events are written: a table for each pool, of small functions.
namespace slay::rules {

struct EventScript {
  EventId event;
  EventPage (*page)(const Run&) = nullptr;
  void (*begin)(Run&) = nullptr;  // rolls made on arrival; may go straight to another screen
  bool (*can_occur)(const Run&) = nullptr;
};

std::span<const EventScript> neow_scripts();
std::span<const EventScript> act1_scripts();
std::span<const EventScript> act2_scripts();
std::span<const EventScript> act3_scripts();
std::span<const EventScript> shrine_scripts();
std::span<const EventScript> once_per_run_scripts();

inline EventPage page(std::initializer_list<EventOption> options) {
  EventPage result;
  for (const EventOption& option : options) result.push(option);
  return result;
}

inline constexpr EventOption kLeave{.label = "Leave"};

// From Ascension 15 events are less kind.
template <class Number>
Number by_ascension(const Run& run, Number kind, Number harsh) {
  return from_ascension(run, 15) ? harsh : kind;
}

inline int share(const Run& run, float kind, float harsh, Rounding rounding = Rounding::Down) {
  return share_of_max_hp(run.hero, by_ascension(run, kind, harsh), rounding);
}

inline bool can_remove(const Run& run, int count = 1) {
  return cards_where(run.hero, is_removable).size() >= count;
}
inline bool can_smith(const Run& run) { return any_card(run.hero, is_upgradable); }

template <int Gold>
bool has_gold(const Run& run) {
  return run.hero.gold >= Gold;
}

void gain_random_relic(Run& run, CardId curse = CardId::None);

// A fight whose gold and relic are settled before it. A potion and a card are rolled after it.
void fight_for(Run& run, EncounterId encounter, GoldRange gold, RelicId relic);

}  // namespace slay::rules
