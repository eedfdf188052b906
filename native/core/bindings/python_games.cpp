// The search of games that Python plays, through `Copies` in envs/search/simulator.py.

#include <nanobind/stl/map.h>
#include <nanobind/stl/unique_ptr.h>
#include <nanobind/stl/vector.h>

#include "core/bindings/forest.h"

namespace core::search {
namespace {

constexpr int kMaxSeats = 256;
// What a copy of a game is taken to hold.
constexpr std::size_t kCopyBytes = 64 << 10;

// The methods of `Copies`, and what they are about.
struct Games {
  nb::object aim, mask, show, play_out;
  MaskLayout layout;
  int seats;
  bool guided;
};

class PythonProblem {
 public:
  struct State {
    nb::object copy = nb::none();
    std::vector<bool> acting;
    std::vector<std::vector<std::uint8_t>> masks;  // by seat, and empty until it is asked for
  };

  explicit PythonProblem(const Games& games) : games_(games), lister_(games.layout) {}

  std::uint64_t aim(int slot, int seat) {
    const auto found = nb::cast<nb::tuple>(games_.aim(slot));
    simulator_ = found[0];
    certain_ = nb::cast<bool>(found[2]);
    seat_ = seat;
    return nb::cast<std::uint64_t>(found[1]);
  }

  int seats() const { return games_.seats; }
  int width() const { return static_cast<int>(games_.layout.components()); }

  void sample(State& state, std::uint64_t seed) const {
    const nb::object spare = std::exchange(state.copy, nb::none());
    state.copy = simulator_.attr("sample")(seat_, seed, spare);
    look(state);
  }

  bool acts(const State& state, int seat) const { return state.acting[seat]; }

  bool is_out(const State& state, int seat) const {
    const int found =
        PySequence_Contains(nb::object(state.copy.attr("out")).ptr(), nb::int_(seat).ptr());
    if (found < 0) throw nb::python_error();
    return found > 0;
  }

  std::uint64_t key(State& state, int seat) const {
    nb::bytes seen;
    if (!nb::try_cast(state.copy.attr("key")(seat), seen)) {
      throw std::invalid_argument(
          "A copy of the game gave a key of another type. Give it as bytes.");
    }
    return hash_bytes(seen.c_str(), seen.size());
  }

  bool play(State& state, std::span<const Move> moves, std::span<Paid> paid) const {
    std::vector<std::vector<int>> actions;
    for (const Move move : moves) actions.emplace_back(move.begin(), move.end()).resize(width());
    const nb::object answer = state.copy.attr("play")(actions);
    if (answer.is_none()) return false;
    const std::vector<float> rewards = by_seat(answer);
    for (int seat = 0; seat < seats(); ++seat) {
      paid[seat].reward = rewards[seat];
      paid[seat].certain = certain_;
    }
    look(state);
    return true;
  }

  void judge(State& state, std::span<float> values, Random& random) const {
    if (games_.guided) return;
    std::ranges::copy(by_seat(games_.play_out(state.copy, random.next())), values.begin());
  }

  const std::uint8_t* mask(State& state, int seat) const {
    if (state.masks[seat].empty()) keep_mask(state, seat, games_.mask(state.copy, seat));
    return state.masks[seat].data();
  }

  void show(State& state, int seat, nb::handle observations, std::size_t leaf) const {
    keep_mask(state, seat, games_.show(state.copy, seat, observations, leaf));
  }

  void list_moves(State& state, const Leaf& leaf, const float* scores, const Shortlist& wanted,
                  Moves& moves) {
    lister_.list(mask(state, leaf.seat), scores, wanted, moves);
  }

 private:
  void keep_mask(State& state, int seat, const nb::object& array) const {
    const std::size_t size = games_.layout.bytes();
    const Values<const std::uint8_t> given(array, size, "A copy's mask");
    state.masks[seat].assign(given.data(), given.data() + size);
  }

  std::vector<float> by_seat(const nb::object& given) const {
    std::vector<float> values;
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (!nb::try_cast(given, values) || std::ssize(values) != seats() ||
        !std::all_of(values.begin(), values.end(), is_finite)) {
      throw std::invalid_argument("A copy of the game gave " +
                                  std::string(nb::repr(given).c_str()) +
                                  ". The search needs a finite number for each seat.");
    }
    return values;
  }

  void look(State& state) const {
    state.acting.clear();
    for (const nb::handle acts : nb::object(state.copy.attr("acting"))) {
      state.acting.push_back(static_cast<bool>(nb::bool_(acts)));
    }
    state.acting.resize(seats());
    state.masks.resize(seats());
    for (auto& legal : state.masks) legal.clear();
  }

  const Games& games_;
  MoveLister lister_;
  nb::object simulator_;
  int seat_ = 0;
  bool certain_ = false;
};

class PythonHost {
 public:
  using Problem = PythonProblem;

  explicit PythonHost(Games games) : games_(std::move(games)) {}

  const Games& make() const { return games_; }

  template <class Work>
  void with_games(const Work& work) {
    work([](Problem& problem, int slot, int seat) { return problem.aim(slot, seat); });
  }

  auto viewer(nb::handle observations, std::size_t) {
    return [observations](Problem& problem, Problem::State& state, int seat, std::size_t leaf) {
      problem.show(state, seat, observations, leaf);
    };
  }

  template <class Work>
  void for_each(int count, const Work& work) {
    for (int index = 0; index < count; ++index) work(index);
  }

 private:
  Games games_;
};

std::unique_ptr<Forest> python_forest(const nb::object& copies, std::size_t slots, int seats,
                                      const std::vector<int>& components,
                                      const std::map<int, int>& depends_on,
                                      std::size_t observation_bytes, bool guided,
                                      const Settings& settings, int simulations) {
  if (seats < 1 || seats > kMaxSeats || observation_bytes > kForestBytes) {
    throw std::invalid_argument("The game has too many seats, or too large a view, to search.");
  }
  if (components.empty()) throw std::invalid_argument("A search needs discrete actions.");
  Games games{copies.attr("aim"),
              copies.attr("mask"),
              copies.attr("show"),
              copies.attr("play_out"),
              MaskLayout(components, depends_on, 0),
              seats,
              guided};
  const Forest::Shape shape =
      shape_of(games.layout, slots, seats, kCopyBytes + seats * observation_bytes, guided);
  return std::make_unique<ForestOf<PythonHost>>(shape, settings, simulations, std::move(games));
}

}  // namespace

void bind_python_games(nb::module_ module) {
  using namespace nb::literals;
  module.def("python_forest", python_forest, "copies"_a, "slots"_a, "seats"_a, "components"_a,
             "depends_on"_a, "observation_bytes"_a, "guided"_a, "settings"_a, "simulations"_a);
}

}  // namespace core::search
