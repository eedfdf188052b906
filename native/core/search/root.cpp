#include "core/search/root.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace core::search {
namespace {

// Visits follow a move's worth, but for where solved moves stop getting them.
int favourite(const Tree& tree, const Node& node, const Settings& settings) {
  if (!node.solved && settings.backup == Backup::Mean) return tree.most_visited(node);
  std::vector<double> logits;
  tree.improved_logits(node, settings, logits);
  return static_cast<int>(std::ranges::max_element(logits) - logits.begin());
}

}  // namespace

void Root::start(const Tree& tree, int root, const Settings& settings, int simulations,
                 Random& random) {
  admit_all(tree, root);
  noises_.assign(static_cast<std::size_t>(tree.node(root).edge_count), 0);
  if (settings.noise > 0) {
    for (double& noise : noises_) noise = settings.noise * gumbel(random);
  }
  first_sample_ = 0;
  rank(tree, root, settings);
  plan(settings.considered, simulations);
}

Root::Trial Root::peek() const {
  const int count = static_cast<int>(living_.size());
  return {living_[issued_ % count], first_sample_ + issued_ / count};
}

bool Root::halve(const Tree& tree, int root, const Settings& settings, int simulations) {
  const int count = static_cast<int>(living_.size());
  const int most = round_over() ? (count + 1) / 2 : count;
  first_sample_ += (issued_ + count - 1) / count;
  const auto is_lost = [&](int place) { return tree.edges(tree.node(root))[place].lost != 0; };
  if (std::ranges::any_of(living_, is_lost)) admit_all(tree, root);
  rank(tree, root, settings);
  plan(most, simulations);
  return !round_over();
}

int Root::best(const Tree& tree, int root, const Settings& settings) {
  rank(tree, root, settings);
  // A proof can bring back a move that was dropped.
  if (tree.node(root).solved || tree.edges(tree.node(root))[living_[0]].solved) {
    return static_cast<int>(std::ranges::max_element(scores_) - scores_.begin());
  }
  return living_[0];
}

void Root::rank(const Tree& tree, int root, const Settings& settings) {
  tree.improved_logits(tree.node(root), settings, scores_);
  for (std::size_t place = 0; place < scores_.size(); ++place) scores_[place] += noises_[place];
  std::ranges::sort(living_, {}, [&](int place) { return std::pair(-scores_[place], place); });
}

void Root::admit_all(const Tree& tree, int root) {
  const auto edges = tree.edges(tree.node(root));
  living_.clear();
  for (int place = 0; place < std::ssize(edges); ++place) {
    if (!edges[place].lost || tree.node(root).solved) living_.push_back(place);
  }
}

void Root::plan(int most, int simulations) {
  const int count = std::max(std::min({most, simulations, static_cast<int>(living_.size())}), 1);
  living_.resize(static_cast<std::size_t>(count));
  const auto rounds = static_cast<int>(std::bit_width(living_.size() - 1));
  issued_ = 0;
  // The one move that does not lose is still searched, for the position's value.
  const bool is_last_hope = most > 1 && noises_.size() > 1 && simulations > 1;
  trials_ =
      count > 1 ? count * std::max(simulations / rounds / count, 1) : is_last_hope * simulations;
}

void Result::read(const Tree& tree, int root, const Settings& settings, int chosen) {
  best = chosen;
  tree.completed_values(tree.node(root), values);
  tree.improved_logits(tree.node(root), settings, policy);
  softmax(policy);
  value = std::inner_product(policy.begin(), policy.end(), values.begin(), 0.0);
  line.assign(1, {tree.node(root).seat, tree.node(root).first_edge + best});
  while (std::ssize(line) < kMaxLine) {
    const int next = tree.edge(line.back().edge).next;
    if (next == kNone || tree.node(next).visits == 0) break;
    const Node& node = tree.node(next);
    const int edge = node.first_edge + favourite(tree, node, settings);
    if (next == root || std::ranges::count(line, edge, &Ply::edge) > 0) break;
    line.push_back({node.seat, edge});
  }
}

}  // namespace core::search
