#include "orbit/library/session.h"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <new>
#include <string_view>

#include "orbit/env/agents.h"
#include "orbit/env/observation.h"
#include "orbit/rules/observation.h"

using namespace orbit;
using namespace orbit::library;

namespace {

// The rules can play any board. The encoder turns it by quarters, and divides by production.
void check_board(const State& state) {
  if (state.planets.size() % kCopies != 0) {
    throw std::invalid_argument("planets must come in groups of four");
  }
  for (const Planet& planet : state.planets) {
    if (planet.production < 1) throw std::invalid_argument("a planet must produce 1 ship or more");
  }
}

}  // namespace

// The features of an observation, an action's components, the values of each, and the most fleets.
SPARRING_EXPORT void orbit_sizes(const Session* session, std::int32_t* sizes) {
  std::ranges::copy(
      std::array{env::feature_count(session->layout), kMaxPlanets, env::kOrders, kMaxFleets},
      sizes);
}

// `seed` is for the agents that draw random numbers. Returns null if there is no memory.
SPARRING_EXPORT Session* orbit_open(std::uint64_t seed, int wide) {
  Session* session = new (std::nothrow) Session{};
  if (!session) return nullptr;
  session->random = PythonRandom(seed);
  session->layout = wide != 0 ? env::Layout::Wide : env::Layout::Shortlist;
  return session;
}

SPARRING_EXPORT void orbit_close(Session* session) { delete session; }

SPARRING_EXPORT const char* orbit_error(const Session* session) { return session->error; }

// Takes in an observation. Returns how many launches the seat may choose between.
SPARRING_EXPORT int orbit_read(Session* session, const double* numbers, int count, int seat) {
  return guarded(*session, [&] {
    session->seat = -1;
    read_observation(session->state, {numbers, static_cast<std::size_t>(std::max(count, 0))});
    if (seat < 0 || seat >= session->state.seats) {
      throw std::invalid_argument("the game has no such player");
    }
    check_board(session->state);
    session->outlook.look(session->state, session->memory);
    env::list_choices(session->state, session->outlook, seat, session->layout, session->choices);
    session->seat = seat;
    return session->choices.list.size();
  });
}

// Writes what the env would show the seat: its features, and its packed mask.
SPARRING_EXPORT int orbit_observe(Session* session, env::Feature* features, std::uint8_t* mask) {
  return on_position(*session, [&] {
    std::fill_n(features, env::feature_count(session->layout), env::Feature{});
    env::observe(session->state, session->outlook, session->seat, session->layout, session->choices,
                 features);
    env::Space::Mask legal;
    env::allow(session->state, session->seat, session->choices, legal);
    std::memcpy(mask, legal.bytes(), env::Space::kMaskBytes);
    return 0;
  });
}

// Writes the launches of one of the env's actions, and returns their number.
SPARRING_EXPORT int orbit_decode(Session* session, const std::uint16_t* orders, double* moves) {
  return on_position(*session, [&] {
    env::Action action;
    std::copy_n(orders, action.size(), action.begin());
    return write_launches(
        env::decode(session->state, session->outlook, session->seat, session->choices, action),
        moves);
  });
}

// The same for the move of a built-in agent.
SPARRING_EXPORT int orbit_ask(Session* session, const char* name, double* moves) {
  return on_position(*session, [&] {
    const auto found = std::ranges::find(env::kAgentNames, std::string_view(name));
    if (found == env::kAgentNames.end()) throw std::invalid_argument("there is no such agent");
    const auto agent = static_cast<env::Agent>(found - env::kAgentNames.begin());
    return write_launches(
        env::launches_of(agent, session->state, session->outlook, session->seat, session->random),
        moves);
  });
}
