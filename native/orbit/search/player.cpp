#include "orbit/search/player.h"

#include <algorithm>
#include <cmath>
#include <memory>
#include <stdexcept>
#include <vector>

#include "core/bits.h"

namespace orbit::search {
namespace {

using core::search::Leaf;

// Observations, and the legal pairs of those that are to be scored.
struct Question {
  std::vector<env::Feature> features;
  std::vector<std::int64_t> rows, bits;
  int count = 0;

  std::vector<float> ask(Network network) const {
    std::vector<float> answers(bits.empty() ? count : bits.size());
    const auto is_finite = [](float each) { return std::isfinite(each); };
    if (count > 0 && (network(count, features.data(), static_cast<int>(bits.size()), rows.data(),
                              bits.data(), answers.data()) != 0 ||
                      !std::ranges::all_of(answers, is_finite))) {
      throw std::runtime_error("the policy gave no finite answer");
    }
    return answers;
  }
};

template <int Seats>
void answer_leaves(core::search::Search<Problem<Seats>>& search, Network network,
                   const core::search::GameRules& rules) {
  Problem<Seats>& problem = search.problem();
  Question scored, valued;
  for (const Leaf& leaf : search.leaves()) {
    auto& state = search.state(leaf);
    Question& question = problem.is_leaf(state) ? valued : scored;
    question.features.resize(question.features.size() + rules.features);
    problem.show(state, leaf.seat, &question.features[question.count * rules.features]);
    const std::uint8_t* mask = problem.mask(state, leaf.seat);
    for (int byte = 0; &question == &scored && byte < env::Space::kMaskBytes; ++byte) {
      for (const int bit : core::Bits(mask[byte])) scored.bits.push_back(8 * byte + bit);
    }
    question.rows.resize(question.bits.size(), question.count++);
  }
  const std::vector<float> scores = scored.ask(network), values = valued.ask(network);

  std::vector<float> by_bit(env::Space::kMaskBits);
  core::search::Moves moves;
  std::size_t pair = 0, value = 0;
  for (std::int64_t row = 0; const Leaf& leaf : search.leaves()) {
    auto& state = search.state(leaf);
    if (problem.is_leaf(state)) {
      search.expand(leaf, {}, values[value++]);
      continue;
    }
    for (; pair < scores.size() && scored.rows[pair] == row; ++pair) {
      by_bit[scored.bits[pair]] = scores[pair];
    }
    ++row;
    problem.list_moves(state, leaf, by_bit.data(), {rules.settings.max_moves, 0, search.random()},
                       moves);
    search.expand(leaf, moves, core::search::kNoValue);
  }
}

template <int Seats>
env::Action search_with(const Request& request, Network network, core::Budget budget) {
  const auto position = std::make_unique<typename env::OrbitGame<Seats>::State>();
  position->layout = request.layout;
  position->take(request.state, request.memory);
  const auto search =
      std::make_unique<core::search::Search<Problem<Seats>>>(request.rules, request.lookahead);
  search->problem().aim(*position, request.seat);
  search->start(request.seat, request.rules.settings, budget);
  // Nothing is taken from this copy of the budget, so only time spends it.
  for (bool has_root = false; search->advance() && !(has_root && budget.spent()); has_root = true) {
    answer_leaves(*search, network, request.rules);
  }
  env::Action action;
  std::ranges::copy(search->move(search->result().best), action.begin());
  return action;
}

}  // namespace

env::Action best_action(const Request& request, Network network, core::Budget budget) {
  if (request.state.seats == 2) return search_with<2>(request, network, budget);
  return search_with<kMaxSeats>(request, network, budget);
}

}  // namespace orbit::search
