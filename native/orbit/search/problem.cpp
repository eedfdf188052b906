#include "orbit/search/problem.h"

#include <algorithm>
#include <cmath>
#include <ranges>
#include <stdexcept>

#include "orbit/env/heuristic.h"

namespace orbit::search {
namespace {

using core::search::Move, core::search::Moves, core::search::Paid;

// Further ahead or behind than this, a game is settled, and the policy plays it out alone.
constexpr float kSettled = 1.0f / 3;
// Each likelier change to a planet's order takes this from the next one's logit, so that the few
// that are tried are not all of one planet.
constexpr float kCrowding = 1;
constexpr int kDraws = 8;

int model_named(std::string_view name) {
  if (name == "policy") return kPolicy;
  const auto found = std::ranges::find(env::kAgentNames, name);
  if (found == env::kAgentNames.end()) throw std::invalid_argument("there is no such model");
  return static_cast<int>(found - env::kAgentNames.begin());
}

// Of moves that each change one planet's order in the first.
void spread_over_planets(Moves& moves) {
  const auto planet = [&](int at) { return std::ranges::mismatch(moves[0], moves[at]).in1; };
  const std::vector<float> logits = moves.logits;
  std::vector<Move::iterator> planets;
  for (int at = 0; at < moves.size(); ++at) planets.push_back(planet(at));
  for (int at = 1; at < moves.size(); ++at) {
    for (int other = 1; other < moves.size(); ++other) {
      const bool is_likelier = std::pair(logits[other], at) > std::pair(logits[at], other);
      if (is_likelier && planets[other] == planets[at]) moves.logits[at] -= kCrowding;
    }
  }
}

}  // namespace

Lookahead Lookahead::from(std::string_view own_model, std::string_view opponent_model,
                          double hesitation, double learned, bool per_planet, bool joint) {
  if (!(hesitation >= 0 && hesitation <= 1 && learned >= 0 && learned <= 1)) {
    throw std::invalid_argument("a share is not from 0 to 1");
  }
  return {model_named(own_model),
          model_named(opponent_model),
          static_cast<float>(hesitation),
          static_cast<float>(learned),
          per_planet,
          joint};
}

template <int Seats>
Problem<Seats>::Problem(const core::search::GameRules& rules, const Lookahead& options)
    : Base(rules), options_(options) {
  this->quick_share_ = 1 - options.learned;
  if (rules.script >= 0) options_.opponent_model = rules.script;
}

template <int Seats>
int Problem<Seats>::model(int seat) const {
  return seat == seat_ ? options_.own_model : options_.opponent_model;
}

template <int Seats>
bool Problem<Seats>::acts(const State& state, int seat) const {
  if (state.over) return false;
  if (this->is_due(state)) return seat == seat_;
  if (state.at_root && seat == seat_) return true;
  return model(seat) == kPolicy && !state.game.choices(seat).list.empty();
}

template <int Seats>
void Problem<Seats>::play(State& state, std::span<const Move> moves, std::span<Paid> paid) const {
  const bool is_first = state.at_root;
  const int began = state.game.game.step;
  const auto asks = [&](int seat) { return acts(state, seat); };
  state.at_root = false;
  Base::guarded(state, [&] {
    play_turn(state, moves, is_first);
    while (!state.over && std::ranges::none_of(std::views::iota(0, Seats), asks)) {
      play_turn(state, {}, false);
    }
  });
  state.has_mask = state.has_view = {};
  state.over = state.over || (this->is_due(state) && options_.learned == 0);
  // Now, while the thread's Outlook is of this position.
  for (int seat = 0; seat < Seats; ++seat) {
    if (asks(seat)) this->view(state, seat);
  }
  paid[seat_].reward = this->collect(state, seat_);
  paid[seat_].moves = state.game.game.step - began;
  state.at_root = is_first;
  this->moved(state, moves, paid);
}

// A seat with no move given has its model's, or holds if that is the policy.
template <int Seats>
void Problem<Seats>::play_turn(State& state, std::span<const Move> moves, bool is_first) const {
  auto& position = state.game;
  std::array<Launches, Seats> launches;
  for (int seat = 0; seat < Seats; ++seat) {
    if (!moves.empty() && !moves[seat].empty()) {
      launches[seat] = position.launches(seat, Base::action_of(moves[seat]));
    } else if (model(seat) != kPolicy) {
      launches[seat] = env::launches_of(static_cast<env::Agent>(model(seat)), position.game,
                                        position.outlook(), seat, position.random);
    }
    if (!is_first || seat != seat_) hesitate(state, launches[seat]);
  }
  orbit::step(position.game, launches);
  position.look();
  state.over = position.game.over;
}

// On the same planets and turns, whatever the root's move.
template <int Seats>
void Problem<Seats>::hesitate(const State& state, Launches& launches) const {
  for (int at = launches.size() - 1; options_.hesitation > 0 && at >= 0; --at) {
    const int place = state.game.game.step * kMaxPlanets + launches[at].planet;
    core::Random random(core::search::mix(~state.luck, place));
    if (core::search::uniform(random) < options_.hesitation) launches.take(at);
  }
}

template <int Seats>
void Problem<Seats>::list_moves(State& state, const core::search::Leaf& leaf, const float* scores,
                                const core::search::Shortlist& wanted, Moves& moves) {
  if (!leaf.is_root || wanted.noise > 0)
    return Base::list_moves(state, leaf, scores, wanted, moves);
  moves.clear();
  const bool is_open = std::abs(state.first_value) <= kSettled;
  if (is_open && options_.per_planet) {
    this->list_changes(state, scores, moves);
    spread_over_planets(moves);
  } else {
    moves.add(this->policy_move(state, seat_, scores, false));
  }
  if (is_open && options_.joint) add_joint_moves(state, scores, wanted.random, moves);
  this->lister_.cut(wanted, moves);
}

// The heuristic's move, and a few that are drawn from the policy.
template <int Seats>
void Problem<Seats>::add_joint_moves(State& state, const float* scores, core::Random& random,
                                     Moves& moves) {
  const auto add = [&](const auto& orders) {
    typename Base::Numbers move;
    std::ranges::copy(orders, move.begin());
    float logit = 0;
    for (int row = 0; row < kMaxPlanets; ++row) {
      if (move[row] == moves[0][row]) continue;
      const float* by_order = scores + row * env::kOrders;
      logit += by_order[move[row]] - by_order[moves[0][row]];
    }
    const auto is_same = [&](int at) { return std::ranges::equal(moves[at], move); };
    if (logit >= -core::search::kMostSurprise &&
        std::ranges::none_of(std::views::iota(0, moves.size()), is_same)) {
      moves.add(move, logit);
    }
  };
  const auto& position = state.game;
  const env::Choices& choices = position.choices(seat_);
  add(env::heuristic_action(position.game, position.outlook(), seat_, choices));
  const std::uint64_t luck = state.luck;
  for (int draw = 0; draw < kDraws; ++draw) {
    state.luck = random.next();
    add(this->policy_move(state, seat_, scores, true));
  }
  state.luck = luck;
}

template class Problem<2>;
template class Problem<kMaxSeats>;

}  // namespace orbit::search
