#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "core/search/budget.h"
#include "core/search/hash.h"
#include "core/search/root.h"
#include "core/search/tree.h"

// The tree search. docs/search.md says how it works. Its caller answers the leaves:
//
//   search.start(seat, settings, budget, seed);
//   while (search.advance()) {
//     for (const Leaf& leaf : search.leaves()) search.expand(leaf, moves, value);
//   }
//   play(search.move(search.result().best));
namespace core::search {

// What one play gave a seat.
struct Paid {
  float reward = 0;
  int moves = 0;         // the discount's exponent, which starts at 1 if the seat acted
  bool certain = false;  // whether the move has this result in every sample, so can be solved
  int tried = 0;         // for `play` to read: how often the move has been made from this node
};

// What the search needs of a game. It never sees the true state, only samples of it. Optional:
//
//   bool may_stop(state)            Whether a simulation that has found a new node may end here.
//   bool is_out(state, seat)        Whether the seat has left a game that goes on without it.
//   judge(state, values, random)    Changes each seat's value where one ends. They are 0 if the
//                                   game is over, and else a NaN if no answer gave one.
//   int select(state, seat, edges)  Chooses every move, in place of halving and PUCT.
template <class P>
concept Problem = requires(P& problem, typename P::State& state, std::uint64_t seed, int seat,
                           std::span<const Move> moves, std::span<Paid> paid) {
  { problem.seats() } -> std::convertible_to<int>;
  // The numbers in a move.
  { problem.width() } -> std::convertible_to<int>;
  // A state that fits all that the searcher has seen, and otherwise follows from the seed alone.
  problem.sample(state, seed);
  // No seat acts in a game that is over.
  { problem.acts(state, seat) } -> std::same_as<bool>;
  // Of what the seat sees. Positions with one key share a node, so the same moves must be legal.
  { problem.key(state, seat) } -> std::same_as<std::uint64_t>;
  // Both are by seat. It may return false, to be called again after the next `advance`.
  problem.play(state, moves, paid);
};

// A decision that is waiting for its moves and its value.
struct Leaf {
  int seat;
  bool is_root;
  int node, walk;
};

template <Problem P>
class Search {
 public:
  using State = typename P::State;

  template <class... Arguments>
  explicit Search(Arguments&&... arguments) : problem_(std::forward<Arguments>(arguments)...) {}

  P& problem() { return problem_; }
  // Between two searches, it may be cleared or swapped for another that this problem has grown.
  Tree& tree() { return tree_; }
  Random& random() { return random_; }

  // The search follows from the seed and from what the seat sees.
  void start(int seat, const Settings& settings, Budget budget, std::uint64_t seed = 0) {
    if (stage_ != Stage::Done) tree_.clear();
    stage_ = Stage::Done;
    seat_ = seat;
    settings_ = settings;
    budget_ = budget;
    busy_ = 0;
    leaves_.clear();
    for (const auto& each : walks_) each->busy = false;
    State& first = walk(0).state;
    problem_.sample(first, seed);
    if (!problem_.acts(first, seat)) {
      throw std::invalid_argument("A seat that has no move to make cannot search. Reset the env.");
    }
    const std::uint64_t key = key_of(first, seat);
    stage_ = Stage::Root;
    root_ = tree_.start(key, seat, problem_.width(), settings.keep);
    // A position that comes round again, in a kept tree, must not meet the same samples again.
    seed_ = mix(seed, key) + static_cast<std::uint64_t>(tree_.node(root_).visits);
    random_ = Random(seed_);
  }

  // Runs simulations until each waits for a leaf. Returns false once the search is done. It also
  // returns now and then with no leaves, so that the caller can be interrupted.
  bool advance() {
    leaves_.clear();
    if (stage_ == Stage::Done) return false;
    if (stage_ == Stage::Root && !open_root()) return true;
    for (const auto& each : walks_) {
      if (each->busy) follow(*each);
    }
    int started = 0;
    for (int index = 0; index < settings_.walks; ++index) {
      while ((index >= std::ssize(walks_) || !walks_[index]->busy) && may_begin()) {
        begin(walk(index));
        if (++started == settings_.walks + kMaxWithoutLeaves) return true;
      }
    }
    if (busy_ > 0) return true;
    stage_ = Stage::Done;
    if (settings_.keep) root_ = tree_.prune(root_, settings_.kept_memory);
    return false;
  }

  std::span<const Leaf> leaves() const { return leaves_; }
  State& state(const Leaf& leaf) { return walks_[leaf.walk]->state; }
  // The value is the seat's return from there, or kNoValue. With no moves, simulations end there.
  void expand(const Leaf& leaf, const Moves& moves, float value) {
    const bool searches = leaf.seat == seat_ || settings_.rivals == Rivals::Search;
    tree_.expand(leaf.node, moves, value, searches ? settings_.even_share : 0);
  }

  // These need the root to have been expanded, and `advance` called since.
  std::span<const Edge> edges() const { return tree_.edges(tree_.node(root_)); }
  Move move(int place) const { return tree_.move(tree_.node(root_).first_edge + place); }
  const Result& result() {
    const int best =
        kSelects ? tree_.most_visited(tree_.node(root_)) : halving_.best(tree_, root_, settings_);
    result_.read(tree_, root_, settings_, best);
    return result_;
  }

 private:
  static constexpr int kMaxWithoutLeaves = 256;
  static constexpr bool kSelects = requires(P& problem, State& state, std::span<const Edge> edges) {
    problem.select(state, 0, edges);
  };

  enum class Stage { Root, Simulating, Done };

  // A move in a simulation, and what its seat was paid from then until its next.
  struct Step {
    int seat, node, edge;
    int tried = 0;
    bool certain = false;
    double reward = 0, discount = 1;
    // For two seats in turn: the other's last step, and its reward before this one.
    int other = kNone;
    double other_reward = 0;
  };

  // A simulation, which can wait for an answer and then go on.
  struct Walk {
    int index = 0;
    bool busy = false, found_new = false, has_chosen = false;
    std::size_t first_step = 0;  // of the latest play
    int first_place = 0, depth = 0, own_moves = 0;
    Random luck;
    std::vector<Step> path;
    std::vector<int> nodes, last_steps;  // by seat
    State state{};
  };

  Walk& walk(int index) {
    if (index == std::ssize(walks_)) walks_.emplace_back(std::make_unique<Walk>())->index = index;
    return *walks_[index];
  }

  std::uint64_t key_of(State& state, int seat) {
    return mix(problem_.key(state, seat), static_cast<std::uint64_t>(seat));
  }

  bool is_mirrored() const { return settings_.zero_sum && problem_.seats() == 2; }

  // The other seat's value. Its step will be discounted as a whole round, of which half has passed.
  double mirrored(double value) const {
    return settings_.discount > 0 ? -value / std::sqrt(settings_.discount) : 0;
  }

  bool open_root() {
    if (!tree_.node(root_).expanded()) {
      leaves_.push_back({seat_, true, root_, 0});
      return false;
    }
    if (edges().empty()) throw std::invalid_argument("The seat that searches has no legal action.");
    if (!kSelects) halving_.start(tree_, root_, settings_, budget_.left(), random_);
    stage_ = Stage::Simulating;
    return true;
  }

  // Halving and pruning wait for the simulations under way. A vector that grows is copied, so the
  // tree is held to half of its memory.
  bool may_begin() {
    if (budget_.spent() || tree_.node(root_).solved || !(kSelects || find_trial())) return false;
    if (tree_.bytes() > settings_.memory / 2) {
      if (busy_ > 0) return false;
      root_ = tree_.prune(root_, settings_.memory / 4);
    }
    return budget_.take();
  }

  bool find_trial() {
    for (;; halving_.pass()) {
      const bool round_ends = halving_.round_over() || edges()[halving_.peek().place].lost;
      if (round_ends && (busy_ > 0 || !halving_.halve(tree_, root_, settings_, budget_.left()))) {
        return false;
      }
      if (settings_.backup == Backup::Mean || !edges()[halving_.peek().place].solved) return true;
    }
  }

  void begin(Walk& walk) {
    const Root::Trial trial = kSelects ? Root::Trial{0, budget_.left()} : halving_.peek();
    halving_.pass();
    walk.luck = Random(mix(seed_, static_cast<std::uint64_t>(trial.sample)));
    problem_.sample(walk.state, walk.luck.next());
    walk.first_place = trial.place;
    walk.depth = walk.own_moves = 0;
    walk.found_new = walk.has_chosen = false;
    walk.first_step = 0;
    walk.path.clear();
    walk.nodes.resize(problem_.seats());
    walk.last_steps.assign(problem_.seats(), kNone);
    walk.busy = true;
    ++busy_;
    arrive(walk);
    follow(walk);
  }

  // Finds the node of each seat that acts.
  void arrive(Walk& walk) {
    const int likely = walk.path.empty() ? kNone : tree_.edge(walk.path.back().edge).next;
    int lead = kNone;
    for (int seat = 0; seat < problem_.seats(); ++seat) {
      int& node = walk.nodes[seat] = seat == seat_ && walk.depth == 0 ? root_ : kNone;
      if (node != kNone || !problem_.acts(walk.state, seat)) continue;
      const int known = tree_.size();
      node = tree_.find_or_add(key_of(walk.state, seat), seat, likely);
      if (node == known) {
        leaves_.push_back({seat, false, node, walk.index});
        walk.found_new = walk.depth > 0;
      }
      if (lead == kNone || seat == seat_) lead = node;
    }
    for (std::size_t at = walk.first_step; at < walk.path.size() && lead != kNone; ++at) {
      int& next = tree_.edge(walk.path[at].edge).next;
      if (next == kNone || tree_.node(next).visits < tree_.node(lead).visits) next = lead;
    }
  }

  void follow(Walk& walk) {
    while (!walk.has_chosen || play(walk)) {
      int acting = 0;
      bool settled = true, valued = is_mirrored();
      bool stuck = walk.depth >= settings_.max_depth ||
                   (walk.depth > 0 && tree_.bytes() > settings_.memory / 4 * 3);
      for (const int index : walk.nodes) {
        if (index == kNone) continue;
        const Node& node = tree_.node(index);
        if (!node.expanded()) return;
        ++acting;
        settled = settled && (node.edge_count == 0 || (node.solved && !has_own_rivals(walk)));
        stuck = stuck || node.edge_count == 0 || (node.seat == seat_ && returns_to(walk, index));
        valued = valued || node.seat == seat_ || std::isnan(node.value);
      }
      if (settled || stuck || is_far_enough(walk, valued)) {
        value_end(walk, acting == 0);
        return back_up(walk, settled);
      }
      choose_moves(walk, acting > 1);
    }
  }

  bool returns_to(const Walk& walk, int node) const {
    return tree_.node(node).pending > 0 && std::ranges::count(walk.path, node, &Step::node) > 0;
  }

  // Whether a rival has moved whose return does not follow from the searcher's. A proof tells it
  // nothing, so the walk has to play the proved line out.
  bool has_own_rivals(const Walk& walk) const {
    return !is_mirrored() && settings_.rivals == Rivals::Search &&
           std::ranges::any_of(walk.path, [&](const Step& step) { return step.seat != seat_; });
  }

  bool is_out(Walk& walk, int seat) {
    if constexpr (requires { problem_.is_out(walk.state, seat); }) {
      return walk.nodes[seat] == kNone && problem_.is_out(walk.state, seat);
    }
    return false;
  }

  // `valued` is whether the position gives the searcher a value.
  bool is_far_enough(Walk& walk, bool valued) {
    if (!walk.found_new) return false;
    if (!(valued && walk.own_moves >= settings_.depth) && !is_out(walk, seat_)) return false;
    if constexpr (requires { problem_.may_stop(walk.state); }) return problem_.may_stop(walk.state);
    return true;
  }

  // A rival that moves at the same time draws its move. By PUCT, it would fall into step with the
  // searcher's choices, and so seem to see them.
  int choose(Walk& walk, int seat, const Node& node, bool at_once) {
    if constexpr (kSelects) {
      return problem_.select(walk.state, seat, tree_.edges(node));
    } else {
      if (seat == seat_ && walk.depth == 0) return walk.first_place;
      const Rivals rule = seat == seat_ ? Rivals::Search : settings_.rivals;
      if (rule == Rivals::Greedy) return tree_.likeliest(node);
      if (rule == Rivals::Sample) return tree_.draw_from_prior(node, uniform(walk.luck));
      if (node.solved) return tree_.best_solved(node);
      if (seat == seat_ || !at_once) return tree_.highest_bound(node, settings_);
      return tree_.draw_from_improved(node, settings_, uniform(walk.luck));
    }
  }

  void choose_moves(Walk& walk, bool at_once) {
    walk.first_step = walk.path.size();
    walk.has_chosen = true;
    for (int seat = 0; seat < problem_.seats(); ++seat) {
      if (walk.nodes[seat] == kNone) continue;
      Node& node = tree_.node(walk.nodes[seat]);
      const int edge = node.first_edge + choose(walk, seat, node, at_once);
      Edge& taken = tree_.edge(edge);
      ++node.pending;
      walk.last_steps[seat] = static_cast<int>(walk.path.size());
      Step& step = walk.path.emplace_back(Step{seat, walk.nodes[seat], edge});
      step.tried = taken.visits + static_cast<int>(taken.pending++);
      if (is_mirrored() && !at_once && (step.other = walk.last_steps[1 - seat]) != kNone) {
        step.other_reward = walk.path[step.other].reward;
      }
    }
  }

  bool play(Walk& walk) {
    const std::span<Step> made = std::span(walk.path).subspan(walk.first_step);
    moves_.assign(walk.nodes.size(), {});
    paid_.assign(walk.nodes.size(), {});
    for (const Step& step : made) {
      moves_[step.seat] = tree_.move(step.edge);
      paid_[step.seat] = {.moves = 1, .tried = step.tried};
    }
    const auto attempt = [&] {
      return problem_.play(walk.state, std::span<const Move>(moves_), std::span(paid_));
    };
    if constexpr (std::same_as<decltype(attempt()), void>) {
      attempt();
    } else if (!attempt()) {
      return false;
    }
    for (int seat = 0; seat < problem_.seats(); ++seat) {
      if (walk.last_steps[seat] == kNone) continue;
      Step& step = walk.path[walk.last_steps[seat]];
      step.reward += paid_[seat].reward;
      for (int move = 0; move < paid_[seat].moves; ++move) step.discount *= settings_.discount;
    }
    if (made.size() == 1) made[0].certain = paid_[made[0].seat].certain;
    walk.has_chosen = false;
    walk.own_moves += walk.nodes[seat_] != kNone;
    ++walk.depth;
    arrive(walk);
    return true;
  }

  void value_end(Walk& walk, bool over) {
    bool solved = false;
    values_.resize(walk.nodes.size());
    for (int seat = 0; seat < problem_.seats(); ++seat) {
      const int node = walk.nodes[seat];
      values_[seat] = over || is_out(walk, seat) ? 0
                      : node == kNone            ? kNoValue
                                                 : tree_.node(node).mean();
      solved = solved || (node != kNone && tree_.node(node).solved);
    }
    if (is_mirrored()) {
      if (std::isnan(values_[0])) values_[0] = mirrored(values_[1]);
      if (std::isnan(values_[1])) values_[1] = mirrored(values_[0]);
    }
    if constexpr (requires { problem_.judge(walk.state, std::span(values_), walk.luck); }) {
      if (solved) return;
      problem_.judge(walk.state, std::span(values_), walk.luck);
      for (int seat = 0; seat < problem_.seats(); ++seat) {
        if (walk.nodes[seat] == kNone) continue;
        Node& node = tree_.node(walk.nodes[seat]);
        if (std::isnan(node.value)) node.value = values_[seat];
      }
    }
  }

  // A seat with no value at the end falls back on that of its last decision. `exact` holds for as
  // long as the returns are known exactly, and `latest` for as long as they are nodes' values.
  void back_up(Walk& walk, bool exact) {
    const bool best = settings_.backup == Backup::Best;
    bool latest = best;
    returns_.assign(values_.begin(), values_.end());
    for (auto step = walk.path.rbegin(); step != walk.path.rend(); ++step) {
      const Node& node = tree_.node(step->node);
      // Whether the seat chooses what is best for it, and that gives the searcher's value.
      const bool decides =
          step->seat == seat_ || (is_mirrored() && settings_.rivals == Rivals::Search);
      double& result = returns_[step->seat];
      const bool certain = decides && step->certain && !std::isnan(result);
      result = std::isnan(result) ? node.mean_or_zero() : step->reward + step->discount * result;
      using enum Tree::Return;
      const Tree::Return kind = certain && exact ? Exact : certain && latest ? Latest : Sample;
      tree_.record(step->node, step->edge, result, kind, settings_);
      exact = node.solved;
      latest = best && decides;
      if (!exact && !latest) continue;
      result = tree_.improved_value(node, settings_);
      if (step->other == kNone) continue;
      returns_[1 - step->seat] = mirrored(result);
      walk.path[step->other].reward = step->other_reward;
    }
    walk.busy = false;
    --busy_;
  }

  P problem_;
  Tree tree_;
  Root halving_;
  Result result_;
  Settings settings_;
  Budget budget_{0};
  Stage stage_ = Stage::Done;
  int seat_ = 0, root_ = 0, busy_ = 0;
  std::uint64_t seed_ = 0;
  Random random_;
  std::vector<std::unique_ptr<Walk>> walks_;
  std::vector<Leaf> leaves_;
  std::vector<Move> moves_;
  std::vector<Paid> paid_;
  std::vector<float> values_;
  std::vector<double> returns_;
};

}  // namespace core::search
