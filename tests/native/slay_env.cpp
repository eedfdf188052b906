// Plays slay/Combat-v2 through the batch, with observations and masks, in every act and for
// every character.

#include "driver.h"
#include "slay/env/combat_game.h"

int main(int count, char** arguments) {
  core::Settings<slay::env::CombatGame> settings;
  settings.options.final_act = slay::kLastAct;
  for (const std::uint8_t ascension : {0, 0, 10, 20}) settings.options.ascensions.push(ascension);
  const std::int64_t actions = driver::actions_wanted(count, arguments);
  for (const slay::CharacterInfo& character : slay::kCharacters) {
    settings.options.character = character.key;
    driver::play_batch("slay_env", actions / slay::kCharacterCount, settings);
  }
}
