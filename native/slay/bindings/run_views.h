#pragma once

#include <nanobind/nanobind.h>

#include <string>

#include "slay/run/events.h"
#include "slay/run/run.h"

// A run as Python values, in the words of the reference traces.
namespace slay {

const char* screen_text(Screen screen);
const char* room_symbol(Room room);  // null for a floor that is not on the map
const char* kind_text(ChoiceKind kind);
const char* perk_text(Perk perk);  // null for none
const char* gift_text(NeowBonus gift);
std::string choice_text(const Run& run, Choice choice);

nanobind::dict run_state(const Run& run);
nanobind::dict run_offer(const Run& run);
nanobind::list event_options(const Run& run);
nanobind::dict act_plan(const Run& run);
nanobind::dict relic_pools(const Run& run);

}  // namespace slay
