#include "royale/env/problem.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <vector>

namespace royale {
namespace {

using core::search::Move, core::search::Moves, core::search::Paid;

// Tiles this near to a likelier one, in tiles, are the same play.
constexpr float kSamePlace = 3;
constexpr int kPlacesPerCard = 3;
// After its first step, a rollout decides once in this many.
constexpr int kStride = 2;

struct Option {
  int action;
  double weight;
};

// A scene holds no spell in flight, and no last card for a Mirror to copy.
bool suits_a_scene(const Game::State& state, int seat) {
  for (int slot = 0; slot < kHandSize; ++slot) {
    const int id = state.position.player(seat).hand[slot];
    if (!state.legality.of(seat)[slot].any()) continue;
    if (state.host->catalogue.card(id).placement == Card::kCopiesPlacement) return false;
  }
  return state.position.spells.empty();
}

}  // namespace

void Problem::aim(const Game::State& real, int seat) {
  Game::copy_view(real, real_);
  seat_ = seat;
}

void Problem::sample(State& state, std::uint64_t seed) const {
  Game::copy_view(real_, state.game);
  state.over = state.failed = false;
  state.has_mask = state.has_view = {};
  state.luck = seed;
  state.at_root = true;
  state.ends_on = std::numeric_limits<int>::max();
}

bool Problem::acts(const State& state, int seat) const {
  return state.at_root ? seat == seat_ : RolloutProblem::acts(state, seat);
}

void Problem::play(State& state, std::span<const Move> moves, std::span<Paid> paid) const {
  if (!state.at_root) {
    state.game.ticks_per_step = kStride * real_.ticks_per_step;
    return RolloutProblem::play(state, moves, paid);
  }
  guarded(state, [&] { RolloutProblem::sample(state, state.luck); });
  if (state.over) return moved(state, moves, paid);
  state.game.skip_waits = true;
  state.game.steps_left = Game::kDecisionCap;
  RolloutProblem::play(state, moves, paid);
}

void Problem::list_moves(State& state, const core::search::Leaf& leaf, const float* scores,
                         const core::search::Shortlist& wanted, Moves& moves) {
  if (!scores || wanted.noise > 0 || is_leaf(state)) {
    return RolloutProblem::list_moves(state, leaf, scores, wanted, moves);
  }
  const bool searches = leaf.is_root && suits_a_scene(state.game, seat_);
  list_plays(state, leaf.seat, scores, searches, moves);
  lister_.cut({searches ? wanted.most : 1, 0, wanted.random}, moves);
}

// Waiting, and each card at its likeliest places. The best has a logit of 0, and is what greedy
// play chooses: see `group_scores` in envs/masks.py.
void Problem::list_plays(State& state, int seat, const float* scores, bool with_places,
                         Moves& moves) {
  lister_.read_values(layout().parts()[0], 0, mask(state, seat), scores, values_);
  const float highest = std::ranges::max(values_.logits);
  std::array<std::vector<Option>, kHandSize> by_card;
  std::array<double, kHandSize> totals{};
  for (int at = 1; at < values_.size(); ++at) {
    const Option option{values_.numbers[at], std::exp(values_.logits[at] - highest)};
    by_card[hand_slot_of(option.action)].push_back(option);
    totals[hand_slot_of(option.action)] += option.weight;
  }
  const double all = std::reduce(totals.begin(), totals.end());
  const double share = all > 0 ? std::ranges::max(totals) / all : 1;
  std::vector<Option> options{
      {kWait, std::exp(values_.logits[0] - highest) * share * (1 - kWaitsAbove) / kWaitsAbove}};
  for (int slot = 0; slot < kHandSize; ++slot) {
    std::vector<Option>& tiles = by_card[slot];
    double first = 0;
    for (int place = 0; place < (with_places ? kPlacesPerCard : 1) && !tiles.empty(); ++place) {
      const Option best = *std::ranges::max_element(tiles, {}, &Option::weight);
      if (!(best.weight > 0)) break;
      first = std::max(first, best.weight);
      options.push_back({best.action, totals[slot] * (best.weight / first)});
      const auto spot = [](int action) { return spot_for(0, tile_centre(0, tile_of(action))); };
      if (!with_places) break;
      std::erase_if(tiles, [&](const Option& other) {
        return distance(spot(other.action), spot(best.action)) < kSamePlace;
      });
    }
  }
  const double most = std::ranges::max(options, {}, &Option::weight).weight;
  moves.clear();
  for (const auto& [action, weight] : options) {
    const auto logit = static_cast<float>(std::log(weight / most));
    if (logit >= -core::search::kMostSurprise) moves.add(action, logit);
  }
}

}  // namespace royale
