#include "royale/env/game.h"

#include <mutex>
#include <string_view>

#include "core/fixed_list.h"
#include "royale/env/heuristic.h"
#include "royale/env/imagine.h"

namespace royale {
namespace {

// Called with the engine locked.
void catch_up(Game::State& state) {
  Host& host = *state.host;
  state.position.read(state.engine->state(), host.catalogue);
  state.legality.update(*state.engine, state.position, host.catalogue, host.zones);
  if (state.has_buttons) state.legality.update_buttons(*state.engine, state.position);
  state.memory.note_time(state.position);
}

// What was read with another host's catalogue must not be looked up in this one's.
void join(Game::State& state, const std::shared_ptr<Host>& host) {
  if (state.host == host) return;
  state.engine.reset();  // While its host lives.
  state = {};
  state.host = host;
}

void take_engine(Game::State& state) {
  if (!state.engine) state.engine = state.host->lend_engine();
}

void copy_setting(const Game::State& from, Game::State& to) {
  join(to, from.host);
  to.decks = from.decks;
  to.ticks_per_step = from.ticks_per_step;
  to.skip_waits = from.skip_waits;
  to.steps_left = from.steps_left;
  to.has_buttons = from.has_buttons;
  to.memory = from.memory;
}

// In princess towers.
float damage_to(const Game::State& state, int seat) {
  const auto& full = state.memory.full_towers[seat];
  float damage = 0;
  for (std::size_t tower = 0; tower < kTowers; ++tower) {
    damage +=
        static_cast<float>(full[tower] - std::max(state.position.player(seat).towers[tower], 0));
  }
  return damage / static_cast<float>(full.back());
}

// A seat's elixir, in hand and on the field, less the other's. It is 0 at both ends of a battle,
// so paying its changes speeds learning and leaves the best policy as it was.
float elixir_lead(const Game::State& state, int seat) {
  const Position& position = state.position;
  if (position.over) return 0;
  float lead = position.player(seat).elixir - position.player(1 - seat).elixir;
  for (const Unit& unit : position.units) {
    lead += (unit.seat == seat ? 1.0f : -1.0f) * worth(unit, state.host->catalogue);
  }
  return lead;
}

template <class Mask>
void allow_plays(const HandTiles& hand, Mask& mask) {
  // One bit on from the hand's tiles, since waiting comes first.
  std::array<std::uint64_t, (kActions + 63) / 64> words{};
  auto word = words.begin();
  *word = 1;
  for (const Tiles& tiles : hand) {
    for (const std::uint64_t bits : tiles.words) {
      *word |= bits << 1;
      *++word = bits >> 63;
    }
  }
  mask.allow_values(0, 0, words);
}

}  // namespace

void Game::start(State& state, const Options& options, std::uint64_t seed) {
  begin(state, options, seed, false);
}

void RecordsGame::start(State& state, const Options& options, std::uint64_t seed) {
  begin(state, options, seed, true);
}

void Game::begin(State& state, const Options& options, std::uint64_t seed, bool has_buttons) {
  join(state, options.host);
  state.has_buttons = has_buttons;
  take_engine(state);
  state.decks = options.decks;
  state.ticks_per_step = options.ticks_per_step;
  state.skip_waits = options.skip_waits;
  state.steps_left = options.most_steps;
  core::Random random(seed);
  Loadouts& loadouts = state.position.loadouts;
  for (std::size_t seat = 0; seat < kSeats; ++seat) {
    loadouts[seat] = (*options.decks)[seat].draw(random, state.host->catalogue);
  }
  const std::lock_guard locked(*state.engine);
  state.engine->start(seed, loadouts);
  catch_up(state);
  state.memory.begin(state.position);
}

bool Game::acts(const State& state, int seat) {
  return !state.skip_waits || state.legality.any(seat);
}

void Game::legal(const State& state, int seat, Space::Mask& mask) {
  allow_plays(state.legality.of(seat), mask);
}

void RecordsGame::legal(const State& state, int seat, Space::Mask& mask) {
  allow_plays(state.legality.of(seat), mask);
  for (int button = 0; button < kButtons; ++button) {
    if (state.legality.buttons(seat)[button]) mask.allow(kActions + button);
  }
}

void Game::apply(State& state, const std::array<Space::Action, kSeats>& actions) {
  core::FixedList<Play, kSeats> plays;
  bool someone_holds_back = false;
  for (int seat = 0; seat < kSeats; ++seat) {
    const int action = actions[static_cast<std::size_t>(seat)][0];
    someone_holds_back = someone_holds_back || (action == kWait && acts(state, seat));
    if (action == kWait) continue;
    const int hand_slot = hand_slot_of(action);
    plays.push({seat, hand_slot, tile_centre(seat, tile_of(action))});
    const Player& player = state.position.player(seat);
    if (hand_slot < kHandSize) {
      state.memory.note_play(seat, player.hand[hand_slot], player.costs[hand_slot]);
    } else {
      state.memory.note_play(seat, kNoCard, player.abilities[hand_slot - kHandSize].cost);
    }
  }
  const std::lock_guard locked(*state.engine);
  state.engine->advance({plays.begin(), plays.end()}, state.ticks_per_step);
  // A seat that could play and did not still can, so there is then no need to ask.
  const bool may_skip = --state.steps_left > 0 && state.skip_waits && !someone_holds_back;
  if (!may_skip || !state.legality.all_must_wait(*state.engine)) catch_up(state);
}

int Game::observe(const State& state, int seat, Feature* features) {
  royale::observe(state.position, state.memory, state.legality.of(seat), state.host->catalogue,
                  seat, features);
  return 0;
}

int RecordsGame::observe(const State& state, int seat, Feature* features) {
  write_records(state.position, state.memory, state.legality, state.host->catalogue, seat,
                features);
  return 0;
}

std::array<float, Game::kTerms.size()> Game::totals(const State& state, int seat) {
  const Position& position = state.position;
  const int result = position.over ? outcome(state, seat) : 0;
  return {static_cast<float>(result > 0),
          static_cast<float>(result < 0),
          static_cast<float>(position.player(seat).crowns - position.player(1 - seat).crowns),
          damage_to(state, 1 - seat),
          damage_to(state, seat),
          elixir_lead(state, seat)};
}

int Game::outcome(const State& state, int seat) {
  return (state.position.winner == seat) - (state.position.winner == 1 - seat);
}

std::array<float, Game::kStats.size()> Game::stats(const State& state) {
  const Position& position = state.position;
  return {position.seconds(position.tick), static_cast<float>(position.player(0).crowns),
          static_cast<float>(position.player(1).crowns)};
}

Game::Space::Action Game::choose(const State& state, int seat, int agent) {
  if (std::string_view(kAgents[static_cast<std::size_t>(agent)]) == "noop") return {kWait};
  return {static_cast<std::uint16_t>(
      heuristic_action(state.position, state.legality.of(seat), state.host->catalogue, seat))};
}

void Game::copy_view(const State& from, State& to) {
  copy_setting(from, to);
  to.position = from.position;
  to.legality = from.legality;
}

void Game::copy(const State& from, State& to) {
  copy_view(from, to);
  if (!from.engine) return to.engine.reset();
  take_engine(to);
  const std::lock_guard locked(*to.engine);
  to.engine->copy_from(*from.engine);
}

void Game::resample(const State& from, State& to, int seat, std::uint64_t seed) {
  if (!from.decks || from.position.over) return copy(from, to);
  copy_setting(from, to);
  take_engine(to);
  core::Random random(seed);
  const Scene scene = imagine(from.position, from.memory, (*from.decks)[1 - seat],
                              from.host->catalogue, seat, random);
  to.position.loadouts = {scene.sides[0].loadout, scene.sides[1].loadout};
  const std::lock_guard locked(*to.engine);
  to.engine->start(random.next(), scene);
  catch_up(to);
  // Buttons follow the order of the deck, which a scene deals anew.
  if (!std::ranges::equal(to.position.player(seat).abilities, from.position.player(seat).abilities,
                          {}, &Ability::card, &Ability::card)) {
    to.legality.bar_buttons(seat);
  }
  keep_in_view(from.position, seat, to.position);
  to.legality.narrow(seat, from.legality);
}

// Towers and elixir, at about the rate at which a good push trades one for the other.
float Game::quick_value(const State& state, int seat) {
  constexpr float kPerTower = 0.5f, kPerElixir = 0.05f;
  return static_cast<float>(state.position.over ? outcome(state, seat) : 0) +
         kPerTower * (damage_to(state, 1 - seat) - damage_to(state, seat)) +
         kPerElixir * elixir_lead(state, seat);
}

}  // namespace royale
