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

// A scene holds no spell in flight, no last card for a Mirror to copy, and no hero. It may
// have several buttons in another order.
bool suits_a_scene(const Game::State& state, int seat) {
  for (int slot = 0; slot < kHandSize; ++slot) {
    const int id = state.position.player(seat).hand[slot];
    if (!state.legality.of(seat)[slot].any()) continue;
    if (state.host->catalogue.card(id).placement == Card::kCopiesPlacement) return false;
  }
  const Player& own = state.position.player(seat);
  for (int button = 0; button < own.abilities.size(); ++button) {
    const Form form = state.position.loadouts[seat].entry(own.abilities[button].card).form;
    const bool is_lost = form == Form::Hero || own.abilities.size() > 1;
    if (is_lost && state.legality.buttons(seat)[button]) return false;
  }
  return state.position.spells.empty();
}

// Waiting, each ability, and each card at its likeliest places. The best has a logit of 0, and is
// what greedy play chooses: see `group_scores` in envs/masks.py.
void list_plays(const Moves& legal, bool with_places, Moves& moves) {
  const float highest = std::ranges::max(legal.logits);
  std::array<std::vector<Option>, kSources> by_card;
  std::array<double, kSources> totals{};
  for (int at = 1; at < legal.size(); ++at) {
    const Option option{legal.numbers[at], std::exp(legal.logits[at] - highest)};
    by_card[hand_slot_of(option.action)].push_back(option);
    totals[hand_slot_of(option.action)] += option.weight;
  }
  const double all = std::reduce(totals.begin(), totals.end());
  const double share = all > 0 ? std::ranges::max(totals) / all : 1;
  std::vector<Option> options{
      {kWait, std::exp(legal.logits[0] - highest) * share * (1 - kWaitsAbove) / kWaitsAbove}};
  for (int slot = 0; slot < kSources; ++slot) {
    std::vector<Option>& tiles = by_card[slot];
    double first = 0;
    for (int place = 0; place < (with_places ? kPlacesPerCard : 1) && !tiles.empty(); ++place) {
      const Option best = *std::ranges::max_element(tiles, {}, &Option::weight);
      if (!(best.weight > 0)) break;
      first = std::max(first, best.weight);
      options.push_back({best.action, totals[slot] * (best.weight / first)});
      if (!with_places) break;
      std::erase_if(tiles, [&](const Option& other) {
        return distance(spot_of(tile_of(other.action)), spot_of(tile_of(best.action))) < kSamePlace;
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

}  // namespace

template <class G>
void Problem<G>::aim(const Game::State& real, int seat) {
  Game::copy_view(real, real_);
  seat_ = seat;
}

template <class G>
void Problem<G>::sample(State& state, std::uint64_t seed) const {
  Game::copy_view(real_, state.game);
  state.over = state.failed = false;
  state.has_mask = state.has_view = {};
  state.luck = seed;
  state.at_root = true;
  state.ends_on = std::numeric_limits<int>::max();
}

template <class G>
bool Problem<G>::acts(const State& state, int seat) const {
  return state.at_root ? seat == seat_ : Base::acts(state, seat);
}

template <class G>
void Problem<G>::play(State& state, std::span<const Move> moves, std::span<Paid> paid) const {
  if (!state.at_root) {
    state.game.ticks_per_step = kStride * real_.ticks_per_step;
    return Base::play(state, moves, paid);
  }
  this->guarded(state, [&] { Base::sample(state, state.luck); });
  if (state.over) return this->moved(state, moves, paid);
  state.game.skip_waits = true;
  state.game.steps_left = Game::kDecisionCap;
  Base::play(state, moves, paid);
}

template <class G>
void Problem<G>::list_moves(State& state, const core::search::Leaf& leaf, const float* scores,
                            const core::search::Shortlist& wanted, Moves& moves) {
  if (!scores || wanted.noise > 0 || this->is_leaf(state)) {
    return Base::list_moves(state, leaf, scores, wanted, moves);
  }
  const bool searches = leaf.is_root && suits_a_scene(state.game, seat_);
  lister_.read_values(this->layout().parts()[0], 0, this->mask(state, leaf.seat), scores, values_);
  list_plays(values_, searches, moves);
  lister_.cut({searches ? wanted.most : 1, 0, wanted.random}, moves);
}

template class Problem<Game>;
template class Problem<RecordsGame>;

}  // namespace royale
