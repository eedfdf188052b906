#pragma once

#include "slay/live/ids.h"
#include "slay/run/screens.h"

namespace slay::live {

// Neow's offers are rolled, and only their text says which they are. An option's place gives its
// kind, and its numbers and English words the rest. What they leave open reads as the least
// tempting offer of that place.
core::FixedList<NeowOffer, 4> read_blessings(const Json& options, const Hero& hero);

}  // namespace slay::live
