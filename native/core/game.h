#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace core {

// A game whose rules are another program's sets `kWrapsEngine`. Its state may own that engine, and
// its steps are taken to be slow.
template <class G>
concept WrapsEngine = requires { requires G::kWrapsEngine; };

// What Batch needs of a game. docs/adding-a-game.md goes through it with an example.
template <class G>
concept Game = requires(typename G::State& state, const typename G::State& seen,
                        const typename G::Options& options, typename G::Space::Mask& mask,
                        const std::array<typename G::Space::Action, G::kSeats>& actions,
                        typename G::Feature* features, std::uint64_t seed, int seat, int agent) {
  requires std::is_trivially_copyable_v<typename G::State> || WrapsEngine<G>;
  // By default, an episode ends in truncation after this many decisions.
  { G::kDecisionCap } -> std::convertible_to<int>;
  // Leaves the game at its first decision.
  G::start(state, options, seed);
  { G::acts(seen, seat) } -> std::same_as<bool>;
  // Adds the legal actions, at least one, to an empty mask.
  G::legal(seen, seat, mask);
  G::apply(state, actions);
  // Fills `kFeatures` zeroed features, and returns the kind of decision.
  { G::observe(seen, seat, features) } -> std::same_as<int>;
  // The reward's terms as running totals: a step is paid their change.
  { G::totals(seen, seat) } -> std::same_as<std::array<float, G::kTerms.size()>>;
  { G::episode_over(seen) } -> std::same_as<bool>;
  // 1, -1 or 0, of a game that is over, or else of the episode that has just ended.
  { G::outcome(seen, seat) } -> std::same_as<int>;
  { G::stats(seen) } -> std::same_as<std::array<float, G::kStats.size()>>;
  // The choice of `kAgents[agent]`.
  { G::choose(seen, seat, agent) } -> std::same_as<typename G::Space::Action>;
};

template <class G>
using Actions = std::array<typename G::Space::Action, G::kSeats>;

template <Game G>
typename G::Space::Mask legal_mask(const typename G::State& state, int seat) {
  typename G::Space::Mask mask;
  G::legal(state, seat, mask);
  return mask;
}

// A game that can be searched and forked has `resample(state, seat, seed)`. That returns a state
// that fits all that the seat has seen, and whose other parts, and all luck to come, follow from
// the seed alone. A large state is better written in place, by `resample(from, to, seat, seed)`.
template <class G>
concept ResampledInPlace = requires(const typename G::State& from, typename G::State& to) {
  G::resample(from, to, 0, std::uint64_t{});
};

template <class G>
concept Resampled = Game<G> && (ResampledInPlace<G> || requires(const typename G::State& from) {
                      { G::resample(from, 0, std::uint64_t{}) } -> std::same_as<typename G::State>;
                    });

template <Resampled G>
void resample_state(const typename G::State& from, typename G::State& to, int seat,
                    std::uint64_t seed) {
  if constexpr (ResampledInPlace<G>) {
    G::resample(from, to, seat, seed);
  } else {
    to = G::resample(from, seat, seed);
  }
}

// `copy(from, to)` is for a state that assignment cannot copy, or copies slowly.
template <class G>
concept HasCopy =
    requires(const typename G::State& from, typename G::State& to) { G::copy(from, to); };

// A plain state with a `copy` has room that is seldom used. A fork leaves that memory untouched, so
// `copy` and `resample` must set all that is read afterwards.
template <class G>
concept HasSparseState = HasCopy<G> && std::is_trivially_copyable_v<typename G::State>;

template <class G>
concept Copied = Game<G> && (HasCopy<G> || std::is_copy_assignable_v<typename G::State>);

template <Copied G>
void copy_state(const typename G::State& from, typename G::State& to) {
  if constexpr (HasCopy<G>) {
    G::copy(from, to);
  } else {
    to = from;
  }
}

// Nothing is hidden or left to chance.
template <class G>
concept Deterministic = requires { requires G::kDeterministic; };

// Only the luck to come is hidden, so a resampled state looks the same to every seat.
template <class G>
concept HasOpenInformation = Deterministic<G> || requires { requires G::kOpenInformation; };

// An episode is what a learner sees end. Most games have just one; a Slay run has one for each
// fight.
template <class G>
concept HasEpisodes = requires(typename G::State& state) {
  // Moves on to the first decision of the game's next episode, or returns false if it has none.
  { G::next_episode(state) } -> std::same_as<bool>;
};

// A built-in agent may make moves that the action space cannot express. It then chooses a
// hand-over: an action outside the space, for which `apply` plays that agent's own move. A game
// that takes them sets `kHandsOver`. envs/masks.py has the same number.
inline constexpr int kFirstHandOver = 0xFF00;

template <class G>
inline constexpr int kHandOvers = [] {
  if constexpr (requires { requires G::kHandsOver; }) return static_cast<int>(G::kAgents.size());
  return 0;
}();

template <class Action>
constexpr Action hand_over(int agent) {
  return {static_cast<std::uint16_t>(kFirstHandOver + agent)};
}

// The agent that plays this action, or -1 for an ordinary one.
template <class Action>
constexpr int handed_to(const Action& action) {
  return action[0] >= kFirstHandOver ? action[0] - kFirstHandOver : -1;
}

// The size of one seat's observation. A game whose options decide it has `features(options)` in
// place of `kFeatures`.
template <Game G>
constexpr std::size_t feature_count([[maybe_unused]] const typename G::Options& options) {
  if constexpr (requires { G::kFeatures; }) {
    return G::kFeatures;
  } else {
    return static_cast<std::size_t>(G::features(options));
  }
}

// Stand in for an index into `kAgents`, and for a seat.
inline constexpr int kRandomAgent = -1, kNoAgent = -2;
inline constexpr int kEverySeat = -1;

// For a step in which the caller plays one seat of each slot, and built-in agents the others.
class Seating {
 public:
  // By slot: the caller's seat, and the agent in the others. With kNoAgent the caller plays all.
  const int* seats = nullptr;
  const int* agents = nullptr;

  // Called on the slot's own thread after each move in a slot that has an agent. `own` says whether
  // the caller's seat took part, and `last` whether that seat acts next or the episode has ended.
  virtual void moved(std::size_t slot, bool own, bool last) = 0;

 protected:
  ~Seating() = default;
};

// A game may have inner decisions, such as the fights of a Slay run, which a frozen agent makes
// through the game's own bindings. They are checked and saved like any other, but are never shown:
// no seat is acting, and they count towards neither `elapsed` nor the cap. The seat's own actions
// are the first `kShownActions`.
template <class G>
concept HasInnerDecisions = requires(const typename G::State& seen) {
  { G::inner(seen) } -> std::same_as<bool>;
  { G::kShownActions } -> std::convertible_to<int>;
};

template <Game G>
inline constexpr int kShownMaskBytes = G::Space::kMaskBytes;
template <Game G>
  requires HasInnerDecisions<G>
inline constexpr int kShownMaskBytes<G> = (G::kShownActions + 7) / 8;

}  // namespace core
