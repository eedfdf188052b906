#include "orbit/rules/observation.h"

#include <cfloat>
#include <cmath>
#include <cstdio>
#include <new>
#include <stdexcept>

#include "orbit/rules/rules.h"
#include "orbit/rules/world.h"

namespace orbit {
namespace {

// Far past any real game, and low enough that no count can overflow.
constexpr int kMostSteps = 100'000;
constexpr int kMostShips = 1'000'000'000;
constexpr int kMostProduction = 100;
constexpr double kFarthest = 10 * kBoard;

double within(const char* name, double value, double low, double high) {
  if (value >= low && value <= high) return value;
  char message[160];
  std::snprintf(message, sizeof message, "%s is %g, and must be from %g to %g", name, value, low,
                high);
  throw std::invalid_argument(message);
}

class Reader {
 public:
  explicit Reader(std::span<const double> numbers) : numbers_(numbers) {}

  double real(const char* name, double low, double high) {
    if (numbers_.empty()) throw std::invalid_argument("it is cut short");
    const double value = numbers_.front();
    numbers_ = numbers_.subspan(1);
    return within(name, value, low, high);
  }

  int whole(const char* name, int low, int high) { return static_cast<int>(real(name, low, high)); }

  std::int8_t small(const char* name, int low, int high) {
    return static_cast<std::int8_t>(whole(name, low, high));
  }

  Point point() {
    const double x = real("a position", -kFarthest, kFarthest);
    return {x, real("a position", -kFarthest, kFarthest)};
  }

  int ships(int fewest) {
    const int count = whole("a count of ships", fewest, ships_left_);
    ships_left_ -= count;
    return count;
  }

  bool finished() const { return numbers_.empty(); }

 private:
  std::span<const double> numbers_;
  int ships_left_ = kMostShips;
};

void read_comet_path(State& state, Reader& reader) {
  const int points = reader.whole("the length of a comet's path", 0, kMaxCometPoints);
  state.comet_index = reader.whole("path_index", 0, std::max(points - 1, 0));
  // The first comet's path, which is the drawn one mirrored.
  for (int index = 0; index < points; ++index) state.comet_path.push(copy_of(reader.point(), 0));
}

void read_planets(State& state, Reader& reader) {
  const int comets = state.has_comets() ? kCopies : 0;
  const int count =
      reader.whole("the number of planets", comets + 1, kMaxPlanets - kCopies + comets);
  for (int id = 0; id < count; ++id) {
    reader.whole("the id of the next planet", id, id);
    const std::int8_t owner = reader.small("a planet's owner", kNeutral, state.seats - 1);
    const Point at = reader.point();
    const double radius = reader.real("a planet's radius", 0, kCentre);
    const int ships = reader.ships(0);
    const int production = reader.whole("a planet's production", 0, kMostProduction);
    const Point initial = reader.point();
    Planet planet =
        make_planet(initial, radius, reader.whole("a count of ships", 0, kMostShips), production);
    planet.at = at;
    planet.ships = ships;
    planet.owner = owner;
    if (id >= count - comets) planet.motion = Motion::Comet;
    state.planets.push(planet);
  }
}

void read_fleets(State& state, Reader& reader) {
  for (int left = reader.whole("the number of fleets", 0, kMaxFleets); left > 0; --left) {
    Fleet fleet;
    fleet.id = reader.whole("a fleet's id", 0, kMostShips);
    fleet.owner = reader.small("a fleet's owner", 0, state.seats - 1);
    fleet.at = reader.point();
    fleet.angle = reader.real("a fleet's angle", -DBL_MAX, DBL_MAX);
    fleet.source = reader.small("a fleet's source", 0, kMaxPlanets - 1);
    fleet.ships = reader.ships(1);
    const double speed = fleet_speed(state.settings, fleet.ships);
    fleet.velocity = {libm::cos(fleet.angle) * speed, libm::sin(fleet.angle) * speed};
    state.fleets.push(fleet);
  }
}

}  // namespace

void check_settings(const Settings& settings) {
  within("episodeSteps", settings.episode_steps, 2, kMostSteps);
  within("shipSpeed", settings.ship_speed, 1, kBoard);
  within("cometSpeed", settings.comet_speed, 1, kBoard);
}

void read_observation(State& state, std::span<const double> numbers) {
  new (&state) State;
  Reader reader(numbers);
  state.settings.episode_steps = reader.whole("episodeSteps", 2, kMostSteps);
  state.settings.ship_speed = reader.real("shipSpeed", -DBL_MAX, DBL_MAX);
  state.settings.comet_speed = reader.real("cometSpeed", -DBL_MAX, DBL_MAX);
  check_settings(state.settings);
  state.seats = reader.whole("the number of players", 2, kMaxSeats);
  if (state.seats % 2 != 0) throw std::invalid_argument("a game has 2 or 4 players");
  state.step = reader.whole("step", 0, kMostSteps);
  state.angular_velocity = reader.real("angular_velocity", -1, 1);
  state.next_fleet_id = reader.whole("next_fleet_id", 0, kMostShips);
  read_comet_path(state, reader);
  read_planets(state, reader);
  read_fleets(state, reader);
  if (!reader.finished()) throw std::invalid_argument("it holds more than a game does");
  state.over = state.step > 0 && has_ended(state);
}

}  // namespace orbit
