#pragma once

#include <cstdint>
#include <string_view>

#include "core/fixed_list.h"
#include "slay/content/cards.h"
#include "slay/run/screens.h"

namespace slay {

struct Run;

// What an option gives beyond its plain numbers. `EventOption::count` says how many.
enum class Perk : std::uint8_t {
  None,
  RandomRelic,
  Remove,
  Upgrade,
  UpgradeRandom,
  Transform,
  Duplicate,
  Potions,
};

// One button of an event, as terms that a player can read and that choosing it carries out.
struct EventOption {
  std::string_view label = {};
  bool enabled = true;
  int max_hp = 0;  // gained, or lost if negative
  int damage = 0;
  int heal = 0;
  int gold = 0;             // gained, or paid if negative
  bool paid_first = false;  // the gold comes before the damage, which matters to Bloody Idol
  RelicId lose_relic = RelicId::None;
  int lose_card = -1;    // a deck index
  int lose_potion = -1;  // a slot
  RelicId relic = RelicId::None;
  CardId card = CardId::None;
  Perk perk = Perk::None;
  int count = 1;                     // copies of the card, or uses of the perk
  bool stays = false;                // the event goes on to its next stage
  std::string_view note = {};        // in words, what `then` does
  void (*then)(Run& run) = nullptr;  // whatever the terms above cannot say
};

// An option keeps its place on the page whether or not it is enabled.
using EventPage = core::FixedList<EventOption, 6>;

// The options of the current event. Empty for Match and Keep, whose choices are pairs of cards.
EventPage event_page(const Run& run);

}  // namespace slay
