#include "core/search/tree.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

namespace core::search {
namespace {

constexpr std::size_t kSmallestTable = 128;
// Values closer than this are not told apart by stretching them.
constexpr double kLeastSpread = 1e-6;
constexpr double kRounding = 1e-6;  // of a float, with room to spare
// The share of a simultaneous rival's moves that follow its prior, so that none is written off.
constexpr double kPriorShare = 0.1;
// Taken from the logit of a move that is known to lose, or to be worse than a solved best one.
constexpr double kProof = 1e12;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class Weight>
int draw(int count, double chance, const Weight& weight) {
  int place = 0;
  while (place + 1 < count && (chance -= weight(place)) > 0) ++place;
  return place;
}

}  // namespace

void softmax(std::vector<double>& logits) {
  const double highest = std::ranges::max(logits);
  double total = 0;
  for (double& each : logits) total += each = std::exp(each - highest);
  for (double& each : logits) each /= total;
}

int Tree::start(std::uint64_t key, int seat, int width, bool keep) {
  if (!keep || nodes_.empty() || place_of(key) == kNone) clear();
  width_ = static_cast<std::size_t>(width);
  lowest_ = kInfinity;
  highest_ = -kInfinity;
  for (Node& each : nodes_) each.reached = false;
  const int root = find_or_add(key, seat, kNone);
  if (!node(root).expanded()) return root;
  for (const Edge& each : edges(node(root))) {
    if (each.visits > 0) widen(each.mean());
  }
  return root;
}

void Tree::clear() {
  nodes_.clear();
  edges_.clear();
  numbers_.clear();
  index_nodes();
}

int Tree::find_or_add(std::uint64_t key, int seat, int likely) {
  int found = likely;
  if (found == kNone || node(found).key != key) {
    int& place = place_of(key);
    if (place == kNone) {
      place = size();
      nodes_.push_back({.key = key, .seat = seat});
    }
    found = place;
    if (2 * nodes_.size() > table_.size()) index_nodes();
  }
  node(found).reached = true;
  return found;
}

void Tree::expand(int index, const Moves& moves, float value, float even_share) {
  Node& added = node(index);
  added.value = value;
  added.first_edge = static_cast<int>(edges_.size());
  added.edge_count = moves.size();
  if (moves.size() == 0) return;
  numbers_.insert(numbers_.end(), moves.numbers.begin(), moves.numbers.end());
  edges_.resize(edges_.size() + moves.logits.size());
  const std::span<Edge> fresh = std::span(edges_).last(moves.logits.size());
  const float highest = std::ranges::max(moves.logits);
  float total = 0;
  for (std::size_t at = 0; at < fresh.size(); ++at) {
    total += fresh[at].prior = std::exp(moves.logits[at] - highest);
  }
  const float scale = (1 - even_share) / total;
  const float least = std::max(even_share / moves.size(), std::numeric_limits<float>::min());
  for (Edge& each : fresh) each.prior = each.prior * scale + least;
}

// PUCT, with values scaled to a spread of one as in MuZero. A simulation under way counts as a
// visit, so that those which start together part ways.
int Tree::highest_bound(const Node& at, const Settings& settings) const {
  const double spread =
      settings.spread > 0 ? settings.spread : std::max(highest_ - lowest_, kLeastSpread);
  const double bonus = settings.exploration * spread * std::sqrt(at.visits + at.pending + 1.0);
  const double untried = at.mean_or_zero();
  const bool skips_solved = settings.backup == Backup::Best;
  int best = 0, place = 0;
  double highest = -kInfinity;
  for (const Edge& each : edges(at)) {
    const double mean = each.total / std::max(each.visits, 1) + (each.visits == 0) * untried;
    double bound = mean + bonus * each.prior / (1 + each.visits + static_cast<int>(each.pending));
    if (each.lost || (each.solved && skips_solved)) bound = -kInfinity;
    best = bound > highest ? place : best;
    highest = std::max(highest, bound);
    ++place;
  }
  return best;
}

int Tree::likeliest(const Node& at) const {
  const auto all = edges(at);
  return static_cast<int>(std::ranges::max_element(all, {}, &Edge::prior) - all.begin());
}

int Tree::best_solved(const Node& at) const {
  const auto all = edges(at);
  const auto rank = [](const Edge& each) { return each.solved ? each.mean() : -kInfinity; };
  return static_cast<int>(std::ranges::max_element(all, {}, rank) - all.begin());
}

int Tree::most_visited(const Node& at) const {
  const auto all = edges(at);
  const auto rank = [](const Edge& each) { return std::pair(each.visits, each.total); };
  return static_cast<int>(std::ranges::max_element(all, {}, rank) - all.begin());
}

int Tree::draw_from_prior(const Node& at, double chance) const {
  return draw(at.edge_count, chance, [&](int place) { return edges(at)[place].prior; });
}

int Tree::draw_from_improved(const Node& at, const Settings& settings, double chance) {
  improved_logits(at, settings, weights_);
  softmax(weights_);
  return draw(at.edge_count, chance, [&](int place) {
    return (1 - kPriorShare) * weights_[place] + kPriorShare * edges(at)[place].prior;
  });
}

void Tree::completed_values(const Node& at, std::vector<double>& values) const {
  double weighted = 0, weight = 0;
  for (const Edge& each : edges(at)) {
    if (each.visits == 0) continue;
    weighted += each.prior * each.mean();
    weight += each.prior;
  }
  double mixed = weight > 0 ? weighted / weight : 0;
  if (!std::isnan(at.value)) mixed = (at.value + at.visits * mixed) / (at.visits + 1);
  values.clear();
  for (const Edge& each : edges(at)) values.push_back(each.visits > 0 ? each.mean() : mixed);
}

void Tree::improved_logits(const Node& at, const Settings& settings,
                           std::vector<double>& logits) const {
  completed_values(at, logits);
  const auto [lowest, highest] = std::ranges::minmax(logits);
  const double spread =
      settings.spread > 0 ? settings.spread : std::max(highest - lowest, kLeastSpread);
  const auto all = edges(at);
  const double scale = (double{settings.visit_offset} + all[most_visited(at)].visits) *
                       settings.value_scale / spread;
  for (std::size_t place = 0; place < all.size(); ++place) {
    const Edge& each = all[place];
    const bool is_best = each.solved && each.mean() >= at.value - kRounding * std::abs(at.value);
    const bool is_out = at.solved ? !is_best : each.lost;
    logits[place] =
        std::log(each.prior) + scale * (logits[place] - highest) - (is_out ? kProof : 0);
    // Of moves that lose, the one that took longest to refute gives the rival most room to err.
    if (each.lost) logits[place] += each.visits;
  }
}

double Tree::improved_value(const Node& at, const Settings& settings) {
  if (at.solved) return at.value;
  completed_values(at, values_);
  improved_logits(at, settings, weights_);
  softmax(weights_);
  return std::inner_product(weights_.begin(), weights_.end(), values_.begin(), 0.0);
}

void Tree::record(int at, int taken, double result, Return kind, const Settings& settings) {
  Node& from = node(at);
  Edge& move = edge(taken);
  if (move.solved) result = move.mean();
  const bool replaces = kind != Return::Sample || move.solved;
  const double total = replaces ? result * (move.visits + 1) : move.total + result;
  from.total += total - std::exchange(move.total, total);
  ++from.visits;
  --from.pending;
  ++move.visits;
  --move.pending;
  widen(move.mean());
  if (kind != Return::Exact || move.solved) return;
  move.solved = true;
  move.lost = settings.zero_sum && result <= -settings.ceiling;
  try_to_solve(from, settings);
}

void Tree::try_to_solve(Node& at, const Settings& settings) {
  double best = -kInfinity;
  bool all_solved = true;
  for (const Edge& each : edges(at)) {
    all_solved = all_solved && each.solved;
    if (each.solved) best = std::max(best, each.mean());
  }
  if (at.solved || !(all_solved || best >= settings.ceiling)) return;
  at.solved = true;
  at.value = static_cast<float>(best);
}

std::size_t Tree::bytes_of(std::size_t nodes, std::size_t edges, std::size_t width) {
  constexpr std::size_t kPlacesPerNode = 4;  // just after the table has grown
  return nodes * (sizeof(Node) + kPlacesPerNode * sizeof(int)) +
         edges * (sizeof(Edge) + width * sizeof(std::int32_t));
}

int Tree::prune(int root, std::size_t limit) {
  std::vector<int> places(nodes_.size());
  std::size_t node_count = 0, edge_count = 0;
  for (int least = 0;; least = std::max(2 * least, 1)) {
    node_count = edge_count = 0;
    for (int index = 0; index < size(); ++index) {
      const Node& each = node(index);
      const bool stays = index == root || (each.reached && each.visits >= least);
      places[index] = stays ? static_cast<int>(node_count++) : kNone;
      edge_count += stays ? each.edge_count : 0;
    }
    if (node_count == 1 || bytes_of(node_count, edge_count, width_) <= limit) break;
  }
  Tree kept;
  kept.nodes_.reserve(node_count);
  kept.edges_.reserve(edge_count);
  kept.numbers_.reserve(edge_count * width_);
  for (int index = 0; index < size(); ++index) {
    if (places[index] == kNone) continue;
    const Node& old = node(index);
    kept.nodes_.emplace_back(old).first_edge = static_cast<int>(kept.edges_.size());
    for (const Edge& each : edges(old)) {
      kept.edges_.emplace_back(each).next = each.next == kNone ? kNone : places[each.next];
    }
    const auto first = numbers_.begin() + old.first_edge * static_cast<std::ptrdiff_t>(width_);
    kept.numbers_.insert(kept.numbers_.end(), first, first + old.edge_count * width_);
  }
  nodes_ = std::move(kept.nodes_);
  edges_ = std::move(kept.edges_);
  numbers_ = std::move(kept.numbers_);
  table_ = std::vector<int>();
  index_nodes();
  return places[root];
}

int& Tree::place_of(std::uint64_t key) {
  const std::size_t last = table_.size() - 1;
  std::size_t at = key & last;
  while (table_[at] != kNone && node(table_[at]).key != key) at = (at + 1) & last;
  return table_[at];
}

void Tree::index_nodes() {
  table_.assign(std::max(std::bit_ceil(2 * nodes_.size() + 1), kSmallestTable), kNone);
  for (int index = 0; index < size(); ++index) place_of(node(index).key) = index;
}

void Tree::widen(double mean) {
  lowest_ = std::min(lowest_, mean);
  highest_ = std::max(highest_, mean);
}

}  // namespace core::search
