#pragma once

#include <array>
#include <cstdint>
#include <memory>

#include "core/action_space.h"
#include "royale/env/decks.h"
#include "royale/env/legality.h"
#include "royale/env/records.h"

namespace royale {

// What all battles of a process share.
class Host {
 public:
  explicit Host(Catalogue known) : catalogue(std::move(known)) {}
  virtual ~Host() = default;
  virtual std::unique_ptr<Engine> lend_engine() = 0;

  const Catalogue catalogue;
  Zones zones;
};

struct Options {
  std::shared_ptr<Host> host;
  std::shared_ptr<const DeckSources> decks;
  int ticks_per_step = 1;
  // Whether a seat that can only wait is left out of a step.
  bool skip_waits = false;
  // The batch's cap on steps.
  int most_steps = 0;
};

// royale/Battle-v0: an episode is a battle, and a step is a few ticks of it.
struct Game {
  using Space = core::ActionSpace<core::Component{kActions}>;
  using Feature = std::uint8_t;
  using Options = royale::Options;

  struct State {
    std::shared_ptr<Host> host;
    std::unique_ptr<Engine> engine;
    std::shared_ptr<const DeckSources> decks;
    int ticks_per_step = 1;
    bool skip_waits = false;
    int steps_left = 0;
    bool has_buttons = false;
    // Out of date during steps that are skipped, which nobody sees.
    Position position;
    Legality legality;
    Memory memory;
  };

  static constexpr bool kWrapsEngine = true;
  static constexpr int kSeats = royale::kSeats;
  static constexpr int kFeatures = kFeatureCount;
  static constexpr int kDecisionCap = 10'000;
  static constexpr std::array kTerms{"win", "loss", "crowns", "dealt", "taken", "lead"};
  static constexpr std::array kStats{"seconds", "blue_crowns", "red_crowns"};
  static constexpr std::array kAgents{"noop", "heuristic"};

  static void start(State& state, const Options& options, std::uint64_t seed);
  static bool acts(const State& state, int seat);
  static void legal(const State& state, int seat, Space::Mask& mask);
  static void apply(State& state, const std::array<Space::Action, kSeats>& actions);
  static int observe(const State& state, int seat, Feature* features);
  static std::array<float, kTerms.size()> totals(const State& state, int seat);
  static bool episode_over(const State& state) { return state.position.over; }
  static int outcome(const State& state, int seat);
  static std::array<float, kStats.size()> stats(const State& state);
  static Space::Action choose(const State& state, int seat, int agent);
  static void copy(const State& from, State& to);
  // Copies all but the engine's battle. That is enough to observe it and to resample it.
  static void copy_view(const State& from, State& to);
  // A battle set up from what the seat sees. royale/env/imagine.h says what that leaves out.
  static void resample(const State& from, State& to, int seat, std::uint64_t seed);
  // In seconds.
  static int clock(const State& state) {
    return static_cast<int>(state.position.seconds(state.position.tick));
  }
  static float quick_value(const State& state, int seat);

 protected:
  static void begin(State& state, const Options& options, std::uint64_t seed, bool has_buttons);
};

// royale/Battle-v1: the same battle, seen as records, and with actions for the abilities.
struct RecordsGame : Game {
  using Space = core::ActionSpace<core::Component{kActions + kButtons}>;

  static constexpr int kFeatures = kRecordBytes;

  static void start(State& state, const Options& options, std::uint64_t seed);
  static void legal(const State& state, int seat, Space::Mask& mask);
  static int observe(const State& state, int seat, Feature* features);
};

}  // namespace royale
