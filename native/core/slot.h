#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <vector>

#include "core/fixed_list.h"
#include "core/game.h"
#include "core/prefetch.h"
#include "core/seeds.h"

namespace core {

// Where results are written: the arrays of envs/buffers.py, or one slot's row of each.
template <Game G>
struct Outputs {
  typename G::Feature* observations = nullptr;
  std::uint8_t* routes = nullptr;
  std::uint8_t* masks = nullptr;
  bool* acting = nullptr;
  float* rewards = nullptr;
  float* reward_terms = nullptr;
  std::int32_t* elapsed = nullptr;
  bool* terminated = nullptr;
  bool* truncated = nullptr;
  bool* failed = nullptr;
  bool* game_over = nullptr;
  std::int8_t* outcomes = nullptr;
  float* stats = nullptr;
  std::int32_t* seat_moves = nullptr;  // Batch.seat_moves in envs/batch.py
  std::size_t features = 0;            // of one seat

  Outputs row(std::size_t slot) const {
    const std::size_t seat = slot * G::kSeats;
    return {observations + seat * features,
            routes + seat,
            masks + seat * kShownMaskBytes<G>,
            acting + seat,
            rewards + seat,
            reward_terms + seat * G::kTerms.size(),
            elapsed + slot,
            terminated + slot,
            truncated + slot,
            failed + slot,
            game_over + slot,
            outcomes + seat,
            stats + slot * G::kStats.size(),
            seat_moves + seat,
            features};
  }

  // For two slots' rows.
  void copy_from(const Outputs& other) const {
    std::copy_n(other.observations, G::kSeats * features, observations);
    std::copy_n(other.routes, G::kSeats, routes);
    std::copy_n(other.masks, G::kSeats * kShownMaskBytes<G>, masks);
    std::copy_n(other.rewards, G::kSeats, rewards);
    std::copy_n(other.reward_terms, G::kSeats * G::kTerms.size(), reward_terms);
    std::copy_n(other.seat_moves, G::kSeats, seat_moves);
    std::copy_n(other.acting, G::kSeats, acting);
    std::copy_n(other.outcomes, G::kSeats, outcomes);
    std::copy_n(other.stats, G::kStats.size(), stats);
    *elapsed = *other.elapsed;
    for (const auto flag :
         {&Outputs::terminated, &Outputs::truncated, &Outputs::failed, &Outputs::game_over}) {
      *(this->*flag) = *(other.*flag);
    }
  }
};

// What all of a batch's slots have in common.
template <Game G>
struct Settings {
  typename G::Options options{};
  std::array<float, G::kTerms.size()> weights{};
  bool skip_forced = false;
  int max_decisions = G::kDecisionCap;
};

enum class Phase : std::uint8_t { Unstarted, Playing, BetweenEpisodes, GameOver };

// A game with a large state may have `prefetch(state)`, which asks for the parts that a step reads.
// A learner's work between two steps leaves none of them in the cache.
template <class G>
concept Prefetches = requires(const typename G::State& seen) { G::prefetch(seen); };

// One game after another, with its own stream of seeds.
template <Game G>
class Slot {
 public:
  using Action = typename G::Space::Action;
  using Actions = core::Actions<G>;
  using Mask = typename G::Space::Mask;
  using History = std::vector<Actions>;

  Slot() {
    if constexpr (!HasSparseState<G>) construct_state();
  }
  Slot(const Slot&) = delete;
  ~Slot() {
    if (is_constructed_) std::destroy_at(&state_);
  }

  Phase phase() const { return phase_; }
  std::uint64_t seed() const { return seed_; }
  const typename G::State& state() const { return state_; }
  bool acts(int seat) const { return phase_ == Phase::Playing && G::acts(state_, seat); }
  const std::string& failure() const { return failure_; }
  // The steps of this game. With the seed, they are the slot's saved state.
  History history() const {
    History steps = inherited_ ? *inherited_ : History();
    steps.insert(steps.end(), history_.begin(), history_.end());
    return steps;
  }
  std::size_t steps() const { return steps_; }
  // It changes whenever the slot goes anywhere but on through its episode.
  std::uint64_t episode() const { return episode_; }

  // It is worked out when it is first asked for, since a built-in agent may never need its own.
  const Mask& mask(int seat) const {
    if (!has_mask_[seat]) {
      masks_[seat] = {};
      if (!G::episode_over(state_) && G::acts(state_, seat)) G::legal(state_, seat, masks_[seat]);
      has_mask_[seat] = true;
    }
    return masks_[seat];
  }

  // Starts to load what a step reads and writes.
  void prefetch(const Outputs<G>& out) const {
    core::prefetch(this, &state_);
    G::prefetch(state_);
    core::prefetch(out.observations, out.observations + G::kSeats * out.features);
    core::prefetch(out.masks, out.masks + G::kSeats * kShownMaskBytes<G>);
  }

  // Apart from the above, since only the thread that has the slot may read its history.
  void prefetch_history() const { prefetch_line(history_.data() + history_.size()); }

  // The next reset starts a game from this seed.
  void reseed(std::uint64_t seed) {
    seed_ = seed;
    phase_ = Phase::Unstarted;
  }

  void reset(const Settings<G>& settings, const typename G::Options& options,
             const Outputs<G>& out) {
    // An episode of nothing but forced moves has no decision to show, so the next one is tried.
    for (int attempt = 1;; ++attempt) {
      begin_episode(options);
      const bool last = attempt == kResetAttempts;
      guarded(out, [&] {
        reach_decision(settings.skip_forced && !last, settings.max_decisions, out, kEverySeat);
      });
      if (phase_ == Phase::Playing || last) break;
    }
    std::fill_n(out.rewards, G::kSeats, 0.0f);
    std::fill_n(out.reward_terms, G::kSeats * G::kTerms.size(), 0.0f);
    *out.elapsed = 0;
  }

  // With a `watcher`, only that seat's observation and mask are written, if it is to act. An
  // episode that ends is still shown to every seat.
  void step(const Settings<G>& settings, const Actions& actions, const Outputs<G>& out,
            int watcher = kEverySeat) {
    history_.push_back(actions);
    ++steps_;
    const int decisions_before = decisions_;
    const auto totals_before = totals_;
    seat_moves_ = {};
    guarded(out, [&] {
      apply(actions);
      reach_decision(settings.skip_forced, settings.max_decisions, out, watcher);
    });
    *out.elapsed = decisions_ - decisions_before;
    std::ranges::copy(seat_moves_, out.seat_moves);
    float* term_out = out.reward_terms;
    for (int seat = 0; seat < G::kSeats; ++seat) {
      float reward = 0;
      for (std::size_t term = 0; term < G::kTerms.size(); ++term) {
        *term_out = totals_[seat][term] - totals_before[seat][term];
        reward += settings.weights[term] * *term_out++;
      }
      out.rewards[seat] = reward;
    }
  }

  // Becomes a copy of a slot that has been shown to every seat. `past` is its history.
  void copy_from(const Slot& source, const Outputs<G>& shown, const Outputs<G>& out,
                 std::shared_ptr<const History> past) {
    if (source.phase_ != Phase::Unstarted) copy_state<G>(source.state_, state_);
    take_over(source, shown, out);
    inherited_ = std::move(past);
  }

  // The same for a slot that is playing, with what `seat` cannot see drawn anew. The true seed and
  // history would tell it.
  void resample_from(const Slot& source, const Outputs<G>& shown, const Outputs<G>& out, int seat,
                     std::uint64_t seed) {
    resample_state<G>(source.state_, state_, seat, seed);
    take_over(source, shown, out);
    seed_ = seed;
    if constexpr (!HasOpenInformation<G>) {
      guarded(out, [&] {
        for (int each = 0; each < G::kSeats; ++each) {
          // Another program's engine is set up anew, which can show even to this seat.
          if (each != seat || WrapsEngine<G>) observe_seat(out, each);
          totals_[each] = G::totals(state_, each);
        }
        report(false, out);
      });
    }
  }

  // Writes the observations that a step with a watcher left out.
  void show_every_seat(const Outputs<G>& out) {
    if (partly_shown_ && phase_ == Phase::Playing) observe(out, kEverySeat);
  }

  // The random agent's draw follows from the game so far, so it has no state to save.
  static Action random_action(const Mask& mask, std::uint64_t seed, std::size_t steps, int seat) {
    Random random(Random(~seed).next() + steps * G::kSeats + seat);
    return mask.sample(random);
  }

  Action random_action(int seat) const { return random_action(mask(seat), seed_, steps_, seat); }

 private:
  static constexpr std::size_t kHistoryReserved = 2048;
  static constexpr int kResetAttempts = 8;

  void construct_state() {
    std::construct_at(&state_);
    is_constructed_ = true;
  }

  void begin_episode(const typename G::Options& options) {
    if (phase_ != Phase::BetweenEpisodes) {
      if (!is_constructed_) construct_state();
      if (phase_ != Phase::Unstarted) seed_ = next_seed(seed_);
      history_.clear();
      history_.reserve(kHistoryReserved);
      inherited_.reset();
      steps_ = 0;
      phase_ = Phase::GameOver;  // Where the slot stays if the game cannot start.
      G::start(state_, options, seed_);
    }
    phase_ = Phase::Playing;
    decisions_ = 0;
    seat_moves_ = {};
    failure_.clear();
    ++episode_;
  }

  void take_over(const Slot& source, const Outputs<G>& shown, const Outputs<G>& out) {
    phase_ = source.phase_;
    partly_shown_ = false;
    decisions_ = source.decisions_;
    seed_ = source.seed_;
    totals_ = source.totals_;
    has_mask_ = {};
    history_.clear();
    inherited_.reset();
    steps_ = source.steps_;
    failure_ = source.failure_;
    ++episode_;
    out.copy_from(shown);
  }

  bool next_episode() {
    if constexpr (HasEpisodes<G>) return G::next_episode(state_);
    return false;
  }

  bool inner() const {
    if constexpr (HasInnerDecisions<G>) return G::inner(state_);
    return false;
  }

  // A game can have a cap of its own, beside the one on decisions. Either truncates the episode.
  bool at_cap(int max_decisions) const {
    if constexpr (requires { G::at_cap(state_); }) {
      if (G::at_cap(state_)) return true;
    }
    return decisions_ >= max_decisions;
  }

  void apply(const Actions& actions) {
    decisions_ += !inner();
    for (int seat = 0; seat < G::kSeats; ++seat) seat_moves_[seat] += G::acts(state_, seat);
    G::apply(state_, actions);
  }

  void reach_decision(bool skip_forced, int max_decisions, const Outputs<G>& out, int watcher) {
    bool over = false;
    for (Actions forced{};; apply(forced)) {
      over = G::episode_over(state_);
      has_mask_ = {};
      bool all_forced = skip_forced && !over && !at_cap(max_decisions);
      // The watcher's comes first, since that one will be needed anyway.
      for (int turn = 0; turn < G::kSeats && all_forced; ++turn) {
        const int seat = (std::max(watcher, 0) + turn) % G::kSeats;
        all_forced = !G::acts(state_, seat) || mask(seat).only(forced[seat]);
      }
      if (!all_forced) break;
    }
    if (inner()) {
      for (int seat = 0; seat < G::kSeats; ++seat)
        mask(seat);  // Here, where an overflow is caught.
      return report(false, out);
    }
    const bool capped = at_cap(max_decisions);
    show(out, over || capped ? kEverySeat : watcher);
    if (capped) phase_ = Phase::GameOver;
    if (over) phase_ = Phase::BetweenEpisodes;
    report(over, out);
    if (over && !next_episode()) {
      phase_ = Phase::GameOver;
      report(over, out);
    }
  }

  void observe(const Outputs<G>& out, int watcher) {
    partly_shown_ = watcher != kEverySeat;
    for (int seat = 0; seat < G::kSeats; ++seat) {
      if (partly_shown_ && !(seat == watcher && G::acts(state_, seat))) continue;
      observe_seat(out, seat);
    }
  }

  void observe_seat(const Outputs<G>& out, int seat) {
    const Mask& legal = mask(seat);
    typename G::Feature* features = out.observations + seat * out.features;
    std::fill_n(features, out.features, typename G::Feature{});
    out.routes[seat] = static_cast<std::uint8_t>(G::observe(state_, seat, features));
    std::memcpy(out.masks + seat * kShownMaskBytes<G>, legal.bytes(), kShownMaskBytes<G>);
  }

  void show(const Outputs<G>& out, int watcher) {
    observe(out, watcher);
    for (int seat = 0; seat < G::kSeats; ++seat) totals_[seat] = G::totals(state_, seat);
  }

  void report(bool terminated, const Outputs<G>& out) const {
    *out.terminated = terminated;
    *out.truncated = !terminated && phase_ != Phase::Playing;
    *out.failed = !failure_.empty();
    *out.game_over = phase_ == Phase::GameOver;
    for (int seat = 0; seat < G::kSeats; ++seat) {
      out.acting[seat] = acts(seat) && !inner();
      out.outcomes[seat] = static_cast<std::int8_t>(terminated ? G::outcome(state_, seat) : 0);
    }
    std::ranges::copy(G::stats(state_), out.stats);
  }

  // An overflow ends this slot's game alone, and leaves the last whole observation in place.
  template <class Work>
  void guarded(const Outputs<G>& out, const Work& work) {
    try {
      work();
    } catch (const Overflow& overflow) {
      failure_ = overflow.what();
      phase_ = Phase::GameOver;
      report(false, out);
    }
  }

  Phase phase_ = Phase::Unstarted;
  bool partly_shown_ = false, is_constructed_ = false;
  int decisions_ = 0;
  std::uint64_t seed_ = 0;
  std::array<std::array<float, G::kTerms.size()>, G::kSeats> totals_{};
  std::array<std::int32_t, G::kSeats> seat_moves_{};
  mutable std::array<bool, G::kSeats> has_mask_{};
  mutable std::array<Mask, G::kSeats> masks_{};
  History history_;
  std::shared_ptr<const History> inherited_;  // a copy's steps before those, shared with its twins
  std::size_t steps_ = 0;
  std::uint64_t episode_ = 0;
  std::string failure_;
  union {
    typename G::State state_;
  };
};

}  // namespace core
