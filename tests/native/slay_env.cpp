// Plays slay/Combat-v2 and slay/Climb-v0 through the batch, with observations and masks, in every
// act and for every character.

#include <memory>

#include "driver.h"
#include "slay/env/combat_game.h"
#include "slay/macro/climb_game.h"

namespace {

void play_whole_runs(std::int64_t actions) {
  core::Settings<slay::macro::ClimbGame> settings;
  settings.options.gifts = 0.5f;
  settings.options.run.final_acts.push(slay::kLastAct);
  for (const std::uint8_t ascension : {0, 20}) settings.options.run.ascensions.push(ascension);
  for (const std::uint8_t character : {0, 1, 2, 3}) settings.options.characters.push(character);
  driver::play_batch("slay_env", actions, settings);
}

void check_capped_fight() {
  using Game = slay::macro::ClimbGame;
  Game::Options options;
  options.characters.push(0), options.run.ascensions.push(0), options.run.final_acts.push(1);
  const auto state = std::make_unique<Game::State>();
  Game::start(*state, options, 1);
  while (Game::stage(*state) != slay::macro::Stage::Fight)
    Game::apply(*state, {Game::choose(*state, 0, 0)});
  state->fight_moves = slay::env::CombatGame::kDecisionCap - 1;
  state->run.combat.monsters[0].hp = 1;
  Game::apply(*state, {Game::Space::Action{slay::env::kEndTurn}});
  const bool lost = Game::episode_over(*state) && Game::outcome(*state, 0) < 0;
  const bool named = slay::macro::RunGame::stats(*state).back() == 1;
  if (!lost || !named || Game::totals(*state, 0).back() != 0)
    driver::fail("a capped fight must lose the run, name its cap and earn no near miss");
}

}  // namespace

int main(int count, char** arguments) {
  core::Settings<slay::env::CombatGame> settings;
  settings.options.final_act = slay::kLastAct;
  for (const std::uint8_t ascension : {0, 0, 10, 20}) settings.options.ascensions.push(ascension);
  const std::int64_t actions = driver::actions_wanted(count, arguments);
  for (const slay::CharacterInfo& character : slay::kCharacters) {
    settings.options.character = character.key;
    driver::play_batch("slay_env", actions / slay::kCharacterCount, settings);
  }
  play_whole_runs(actions / 4);
  check_capped_fight();
}
