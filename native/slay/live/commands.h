#pragma once

#include <string>

#include "slay/live/json.h"

// The mod's commands, as text.
namespace slay::live {

// Half a second, which is enough for a card or a relic to arrive, or for an icon to be drawn.
inline const std::string kWait = "wait 30";

inline std::string choose(int place) { return "choose " + std::to_string(place); }

inline bool offers(const Json& message, std::string_view command) {
  return message["available_commands"].lists(command);
}

// The game's right-hand or left-hand button as the message spells it, or "" if it is not there.
inline std::string right_button(const Json& message) {
  return offers(message, "proceed") ? "proceed" : offers(message, "confirm") ? "confirm" : "";
}
inline std::string left_button(const Json& message) {
  for (const char* spelling : {"skip", "leave", "cancel", "return"}) {
    if (offers(message, spelling)) return spelling;
  }
  return "";
}

}  // namespace slay::live
