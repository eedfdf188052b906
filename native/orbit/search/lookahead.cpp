#include "orbit/search/lookahead.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "core/search/halving.h"
#include "core/seeds.h"
#include "orbit/env/heuristic.h"

namespace orbit::search {
namespace {

using env::Action;

// Further ahead or behind than this, a game is settled, and the policy plays it out alone.
constexpr float kSettled = 0.6f;
// However unlikely an order is, it is charged for no more than this, so that a clear gain wins.
constexpr float kMostSurprise = 4;
// Each order of a planet that is tried makes its next look this much less likely.
constexpr float kCrowding = 1;
// The rollouts that each finalist should get, and how many are played at a time.
constexpr int kSamplesPerFinalist = 4;
constexpr int kAtATime = 16;
constexpr int kMostFinalists = 32;
constexpr int kDrawsPerSample = 4;

// One planet's order, in place of the policy's likeliest.
struct Change {
  int row;
  int order;
  float surprise;  // How much lower its log-probability is.
  float rank = 0;
  double gain = 0;
};

class Search {
 public:
  Search(const Root& root, const Lookahead& settings, Network network, core::Budget& budget)
      : root_(root),
        settings_(settings),
        budget_(budget),
        adviser_(network),
        rollouts_(root, settings.rollout, adviser_, budget) {
    adviser_.add(root.state, root.outlook, root.seat, root.choices);
    likings_ = adviser_.likings()[0];
    base_ = likeliest(root.choices, likings_);
  }

  Action run() {
    if (std::abs(standing_value(root_.state, root_.outlook, root_.seat)) > kSettled) return base_;
    list_changes();
    finalists_ = {base_};
    // With no hesitation, every sample is the same.
    const bool varies = settings_.rollout.hesitation > 0;
    const int room =
        budget_.left() / (varies ? kSamplesPerFinalist : 1) / (settings_.per_planet ? 2 : 1);
    room_ = static_cast<std::size_t>(std::clamp(room, 2, kMostFinalists));
    // The rollouts go on with the heuristic, so its move keeps what the last search counted on.
    if (settings_.joint) {
      add(env::heuristic_action(root_.state, root_.outlook, root_.seat, root_.choices), room_);
    }
    if (settings_.per_planet) try_each_planet();
    if (settings_.joint) add_draws();
    const auto best = core::best_by_halving_together(
        static_cast<int>(finalists_.size()), budget_,
        [&](std::span<const int> chosen, int sample, std::span<double> values) {
          std::vector<Action> actions;
          for (const int index : chosen) actions.push_back(finalists_[index]);
          // Sample 0 picked the changes, so it would flatter them.
          return play(actions, sample + settings_.per_planet, values);
        },
        varies ? budget_.left() : 1);
    return finalists_[best.candidate];
  }

 private:
  // Plays as many as the budget allows, and returns how many that was.
  std::size_t play(std::span<const Action> actions, int sample, std::span<double> values) {
    std::size_t done = 0;
    while (done < actions.size() && !budget_.spent()) {
      std::size_t count = 0;
      while (count < kAtATime && done + count < actions.size() && budget_.take()) ++count;
      count = rollouts_.play(actions.subspan(done, count), sample, values.subspan(done, count));
      for (; count > 0; --count, ++done) values[done] -= settings_.trust * surprise(actions[done]);
    }
    return done;
  }

  float surprise(const Action& action) const {
    float total = 0;
    for (const Change& change : changes_) {
      if (action[change.row] == change.order) total += std::min(change.surprise, kMostSurprise);
    }
    return total;
  }

  void list_changes() {
    const auto& list = root_.choices.list;
    env::ByPlanet<float> best{};
    for (int index = 0; index < list.size(); ++index) {
      best[list[index].row] = std::max(best[list[index].row], likings_[index]);
    }
    for (int index = 0; index < list.size(); ++index) {
      const int row = list[index].row;
      const bool chosen = base_[row] == list[index].order;
      changes_.push_back({row, chosen ? env::kHold : list[index].order,
                          best[row] - (chosen ? 0 : likings_[index])});
    }
    std::ranges::stable_sort(changes_, {}, &Change::surprise);
    env::ByPlanet<float> crowding{};
    for (Change& change : changes_) {
      change.rank = change.surprise + crowding[change.row];
      crowding[change.row] += kCrowding;
    }
    std::ranges::stable_sort(changes_, {}, &Change::rank);
  }

  void try_each_planet() {
    const int afforded = std::max(budget_.left() / 2 - 1, 0);
    std::vector tried(changes_.begin(),
                      changes_.begin() + std::min<std::ptrdiff_t>(afforded, std::ssize(changes_)));
    std::vector actions(tried.size() + 1, base_);
    for (std::size_t at = 0; at < tried.size(); ++at)
      actions[at + 1][tried[at].row] = tried[at].order;
    std::vector<double> values(actions.size());
    tried.resize(std::max<std::size_t>(play(actions, 0, values), 1) - 1);
    for (std::size_t at = 0; at < tried.size(); ++at) tried[at].gain = values[at + 1] - values[0];
    std::erase_if(tried, [](const Change& change) { return change.gain <= 0; });
    std::ranges::stable_sort(tried, std::greater{}, &Change::gain);

    const std::size_t room = room_ - (settings_.joint ? room_ / 4 : 0);
    Action joined = base_;
    for (const Change& change : tried) {
      Action alone = base_;
      alone[change.row] = change.order;
      add(alone, room);
      if (joined[change.row] != base_[change.row]) continue;
      joined[change.row] = change.order;
      add(joined, room);
    }
  }

  // Whole moves, drawn from the policy.
  void add_draws() {
    core::Random random(static_cast<std::uint64_t>(root_.state.step));
    const auto gumbel = [&] {
      constexpr int kSteps = 1 << 24;
      return -std::log(-std::log((random.below(kSteps) + 0.5) / kSteps));
    };
    for (std::size_t draw = 0; draw < room_ * kDrawsPerSample; ++draw) {
      env::ByPlanet<double> hold;
      std::ranges::generate(hold, gumbel);
      Likings drawn = likings_;
      for (int index = 0; index < root_.choices.list.size(); ++index) {
        drawn[index] += static_cast<float>(gumbel() - hold[root_.choices.list[index].row]);
      }
      add(likeliest(root_.choices, drawn), room_);
    }
  }

  void add(const Action& action, std::size_t room) {
    if (finalists_.size() < room && std::ranges::find(finalists_, action) == finalists_.end()) {
      finalists_.push_back(action);
    }
  }

  const Root& root_;
  const Lookahead& settings_;
  core::Budget& budget_;
  Adviser adviser_;
  Rollouts rollouts_;
  Likings likings_;
  Action base_;
  std::vector<Change> changes_;
  std::vector<Action> finalists_;
  std::size_t room_ = 0;
};

}  // namespace

Action best_action(const Root& root, const Lookahead& settings, Network network,
                   core::Budget& budget) {
  return Search(root, settings, network, budget).run();
}

}  // namespace orbit::search
