#include "orbit/rules/rules.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <new>
#include <stdexcept>

#include "orbit/rules/world.h"

namespace orbit {
namespace {

constexpr int kHomeShips = 10;
constexpr int kShipsAtTopSpeed = 1000;
constexpr int kFlying = -3;  // Beside the places of a `Landing`.

using PlanetSet = std::uint64_t;
using Sweeps = std::array<Sweep, kMaxPlanets>;

// Which planets a fleet could touch in this tick, found from the middle of its move. Each axis is
// cut into strips, and a strip lists the planets that come near it.
class Neighbours {
 public:
  Neighbours(const State& state, const Sweeps& sweeps) {
    const double half_move = state.settings.ship_speed / 2 + kRoundingMargin;
    for (int planet = 0; planet < state.planets.size(); ++planet) {
      const auto [from, to] = sweeps[planet];
      // This is how the game tells a comet's first move, in which nothing hits it.
      if (state.planets[planet].motion == Motion::Comet && from.x < 0) continue;
      const double reach = state.planets[planet].radius + half_move;
      const auto mark_ends = [&](Strips& strips, double a, double b) {
        strips[strip(std::min(a, b) - reach)] ^= PlanetSet{1} << planet;
        strips[strip(std::max(a, b) + reach) + 1] ^= PlanetSet{1} << planet;
      };
      mark_ends(columns_, from.x, to.x);
      mark_ends(rows_, from.y, to.y);
    }
    for (int at = 1; at < kStrips; ++at) {
      columns_[at] ^= columns_[at - 1];
      rows_[at] ^= rows_[at - 1];
    }
  }

  PlanetSet of(const Sweep& move) const {
    return columns_[strip((move.from.x + move.to.x) / 2)] &
           rows_[strip((move.from.y + move.to.y) / 2)];
  }

 private:
  static constexpr int kStrips = 48;
  using Strips = std::array<PlanetSet, kStrips + 1>;

  static int strip(double coordinate) {
    return static_cast<int>(
        std::min(kStrips - 1.0, std::max(0.0, coordinate * (kStrips / kBoard))));
  }

  Strips columns_{};
  Strips rows_{};
};

// Of several planets in its way a fleet hits the lowest id, even one behind the sun.
int place_reached(const State& state, const Sweeps& sweeps, PlanetSet nearby, const Sweep& move) {
  for (; nearby != 0; nearby &= nearby - 1) {
    const int planet = std::countr_zero(nearby);
    if (touches(move, sweeps[planet], state.planets[planet].radius)) return planet;
  }
  if (!on_board(move.to)) return Landing::kOffBoard;
  const double sun_reach = kSunRadius + state.settings.ship_speed + kRoundingMargin;
  const bool burns = squared_distance(move.to, kSun) < sun_reach * sun_reach && crosses_sun(move);
  return burns ? Landing::kInSun : kFlying;
}

void fly_and_fight(State& state, const Sweeps& sweeps, Landings* landings) {
  const Neighbours neighbours(state, sweeps);
  std::array<Arrivals, kMaxPlanets> arrivals;
  PlanetSet reached = 0;
  int flying = 0;
  for (Fleet& fleet : state.fleets) {
    const Sweep move{fleet.at, {fleet.at.x + fleet.velocity.x, fleet.at.y + fleet.velocity.y}};
    const int place = place_reached(state, sweeps, neighbours.of(move), move);
    if (place == kFlying) {
      Fleet& kept = state.fleets[flying++];
      kept = fleet;
      kept.at = move.to;
      continue;
    }
    if (landings)
      landings->push({fleet.id, fleet.ships, fleet.owner, static_cast<std::int8_t>(place)});
    if (place < 0) continue;
    if ((reached >> place & 1) == 0) arrivals[place] = {};
    reached |= PlanetSet{1} << place;
    arrivals[place][fleet.owner] += fleet.ships;
  }
  while (state.fleets.size() > flying) state.fleets.pop();
  for (; reached != 0; reached &= reached - 1) {
    const int place = std::countr_zero(reached);
    fight(arrivals[place], state.planets[place].owner, state.planets[place].ships);
  }
}

void move_comets_on(State& state) {
  if (++state.comet_index < state.comet_path.size()) return;
  for (int copy = 0; copy < kCopies; ++copy) state.planets.pop();
  state.comet_path.clear();
  state.comet_index = 0;
}

double speed_share(int ships) {
  return libm::pow(libm::log(ships) / libm::log(kShipsAtTopSpeed), 1.5);
}

}  // namespace

void start(State& state, std::uint64_t seed, int seats, Settings settings) {
  if (seats != 2 && seats != kMaxSeats) throw std::invalid_argument("a game has 2 or 4 players");
  new (&state) State;
  state.settings = settings;
  state.seed = seed;
  state.knows_seed = true;
  state.seats = seats;
  PythonRandom random(seed);
  state.angular_velocity = random.uniform(0.025, 0.05);
  draw_planets(state, random);
  const int homes = random.randint(0, state.planets.size() / kCopies - 1) * kCopies;
  for (int seat = 0; seat < seats; ++seat) {
    // Two players face each other across the sun.
    Planet& home = state.planets[homes + (seats == 2 ? seat * (kCopies - 1) : seat)];
    home.owner = static_cast<std::int8_t>(seat);
    home.ships = kHomeShips;
  }
}

double fleet_speed(const Settings& settings, int ships) {
  static const auto kShares = [] {
    std::array<double, kShipsAtTopSpeed + 1> shares{};
    for (int size = 1; size <= kShipsAtTopSpeed; ++size) shares[size] = speed_share(size);
    return shares;
  }();
  const double share = kShares[std::clamp(ships, 1, kShipsAtTopSpeed)];
  return std::min(1.0 + (settings.ship_speed - 1.0) * share, settings.ship_speed);
}

Point position_after(const State& state, int planet, int ticks) {
  const Planet& body = state.planets[planet];
  if (ticks <= 0 || body.motion == Motion::Still) return body.at;
  if (body.motion == Motion::Orbit) {
    // Orbits lag a tick: the first one turns nothing.
    return around_sun(body.orbit_radius,
                      body.phase + state.angular_velocity * (state.step + ticks - 1));
  }
  return comet_after(state, planet, ticks);
}

bool launch(State& state, int seat, const Launch& move) {
  if (state.over || move.planet < 0 || move.planet >= state.planets.size()) return false;
  Planet& source = state.planets[move.planet];
  if (seat < 0 || source.owner != seat || move.ships <= 0 || move.ships > source.ships)
    return false;
  // A fleet aimed at NaN is off the board before anyone sees it.
  if (std::isfinite(move.angle)) {
    if (state.fleets.full()) throw core::Overflow("more than 2,048 fleets are in flight");
    const Point heading{libm::cos(move.angle), libm::sin(move.angle)};
    const double offset = source.radius + kLaunchGap;
    const double speed = fleet_speed(state.settings, move.ships);
    state.fleets.push({.at = {source.at.x + heading.x * offset, source.at.y + heading.y * offset},
                       .velocity = {heading.x * speed, heading.y * speed},
                       .angle = move.angle,
                       .id = state.next_fleet_id,
                       .ships = move.ships,
                       .owner = source.owner,
                       .source = static_cast<std::int8_t>(move.planet)});
  }
  source.ships -= move.ships;
  ++state.next_fleet_id;
  return true;
}

void advance(State& state, Landings* landings) {
  if (landings) landings->clear();
  if (state.over) return;
  if (state.knows_seed && comets_due(state.step + 1) && !state.has_comets()) draw_comets(state);
  Sweeps sweeps;
  for (int id = 0; id < state.planets.size(); ++id) {
    Planet& planet = state.planets[id];
    if (planet.owner != kNeutral) planet.ships += planet.production;
    sweeps[id] = {planet.at, position_after(state, id, 1)};
    planet.at = sweeps[id].to;
  }
  if (!state.fleets.empty()) fly_and_fight(state, sweeps, landings);
  if (state.has_comets()) move_comets_on(state);
  ++state.step;
  state.over = has_ended(state);
}

void step(State& state, std::span<const Launches> moves) {
  for (int seat = 0; seat < state.seats && seat < std::ssize(moves); ++seat) {
    for (const Launch& move : moves[seat]) launch(state, seat, move);
  }
  advance(state);
}

std::array<std::int32_t, kMaxSeats> scores(const State& state) {
  std::array<std::int32_t, kMaxSeats> ships{};
  for (const Planet& planet : state.planets) {
    if (planet.owner != kNeutral) ships[planet.owner] += planet.ships;
  }
  for (const Fleet& fleet : state.fleets) ships[fleet.owner] += fleet.ships;
  return ships;
}

unsigned living_seats(const State& state) {
  unsigned owners = 0;
  for (const Planet& planet : state.planets) owners |= 1u << (planet.owner - kNeutral);
  unsigned living = owners >> 1;
  if (living + 1 == 1u << state.seats) return living;
  for (const Fleet& fleet : state.fleets) living |= 1u << fleet.owner;
  return living;
}

bool has_ended(const State& state) {
  const unsigned living = living_seats(state);
  return state.step >= state.settings.episode_steps - 1 || (living & (living - 1)) == 0;
}

int official_reward(const State& state, int seat) {
  const auto ships = scores(state);
  return ships[seat] > 0 && ships[seat] == std::ranges::max(ships) ? 1 : -1;
}

int outcome(const State& state, int seat) {
  const auto ships = scores(state);
  if (ships[seat] < std::ranges::max(ships)) return -1;
  return std::ranges::count(ships, ships[seat]) == 1 ? 1 : 0;
}

}  // namespace orbit
