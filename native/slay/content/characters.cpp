#include "slay/content/characters.h"

#include <stdexcept>
#include <string>

namespace slay {

std::optional<Character> character_named(std::string_view text) {
  std::string letters;
  for (const char letter : text) {
    if (letter == ' ' || letter == '_' || letter == '-') continue;
    letters += letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  if (letters.starts_with("the")) letters.erase(0, 3);
  for (const CharacterInfo& character : kCharacters) {
    if (character.name == letters) return character.key;
  }
  return std::nullopt;
}

Character parse_character(std::string_view text) {
  if (const auto character = character_named(text)) return *character;
  throw std::invalid_argument("There is no character '" + std::string(text) +
                              "'. Use ironclad, silent, defect or watcher.");
}

}  // namespace slay
