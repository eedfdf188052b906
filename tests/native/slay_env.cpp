// Plays slay/Combat-v2 through the batch, with observations and masks, in every act.

#include "driver.h"
#include "slay/env/combat_game.h"

int main(int count, char** arguments) {
  core::Settings<slay::env::CombatGame> settings;
  settings.options.final_act = slay::kLastAct;
  for (const std::uint8_t ascension : {0, 0, 10, 20}) settings.options.ascensions.push(ascension);
  driver::play_batch("slay_env", driver::actions_wanted(count, arguments), settings);
}
