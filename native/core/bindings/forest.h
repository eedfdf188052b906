#pragma once

#include <nanobind/nanobind.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <unordered_map>
#include <vector>

#include "core/bindings/memory.h"
#include "core/search/search.h"

// The searches of many games, which share each call of the network. envs/search/search.py drives
// them. A row is one seat's decision in one slot.
namespace core::search {

// What the searches under way may take together. More rows than that wait their turn.
inline constexpr std::size_t kForestBytes = std::size_t{1} << 30;

class Forest {
 public:
  struct Shape {
    std::size_t slots, seats, width, mask_bits, mask_bytes;
    std::size_t actions;     // in the space, as far as that can be counted
    std::size_t walk_bytes;  // of one simulation's state and its leaves
    bool guided;             // whether a network answers the leaves
  };

  Forest(const Shape& shape, const Settings& settings, int simulations);
  Forest(const Forest&) = delete;
  virtual ~Forest() = default;

  // These are bound, so they check all that they are given.
  std::size_t max_rows() const { return max_rows_; }
  std::size_t max_leaves() const { return max_rows_ * settings_.walks * shape_.seats; }
  std::size_t max_moves() const { return static_cast<std::size_t>(settings_.max_moves); }
  void start(nb::handle slots, nb::handle seats, nb::handle seeds);
  // Takes the last leaves' scores and values, and returns how many leaves follow, or -1 at the end.
  std::int64_t advance(nb::handle scores, nb::handle values, nb::handle observations,
                       nb::handle masks);
  void write_results(const nb::dict& arrays);
  void forget();

 protected:
  struct Row {
    int slot, seat;
    std::uint64_t seed;
  };

  struct Answers {
    std::span<const float> scores, values;
    bool sparse = false;  // whether there are scores only for the legal bits
  };

  struct Found {
    const Tree& tree;
    const Result& result;
    std::span<const Edge> edges;
  };

  virtual void begin() = 0;
  virtual std::size_t count_legal() = 0;
  // Returns whether any search goes on, and sets `leaves_`.
  virtual bool go_on(const Answers& answers, nb::handle observations, std::uint8_t* masks) = 0;
  virtual Found found(std::size_t row) = 0;
  virtual void drop_trees() = 0;

  const Shape shape_;
  const int simulations_;
  Settings settings_;
  std::vector<Row> rows_;
  std::size_t leaves_ = 0;

 private:
  enum class Stage { Idle, Searching, Done };
  class Entered;

  std::size_t max_rows_;
  Stage stage_ = Stage::Idle;
  bool in_use_ = false;
};

Forest::Shape shape_of(const MaskLayout& layout, std::size_t slots, std::size_t seats,
                       std::size_t walk_bytes, bool guided);

// `Host` is where the games live. It has:
//
//   Problem, make()                  A problem that also has `mask` and `list_moves`.
//   with_games(work)                 Calls `work(aim)`. `aim(problem, slot, seat)` points a problem
//                                    at a decision, and returns a number for that slot's episode.
//   viewer(observations, leaves)     Returns `show(problem, state, seat, leaf)`.
//   for_each(count, work)
template <class Host>
class ForestOf final : public Forest {
 public:
  template <class... Arguments>
  ForestOf(const Shape& shape, const Settings& settings, int simulations, Arguments&&... arguments)
      : Forest(shape, settings, simulations), host_(std::forward<Arguments>(arguments)...) {}

 private:
  using Clock = std::chrono::steady_clock;
  // With no network to ask, the searches stop this often for Python to see a Ctrl-C.
  static constexpr std::chrono::milliseconds kSlice{50};

  struct Kept {
    std::uint64_t episode = 0;
    Tree tree;
  };

  struct Worker {
    explicit Worker(Host& host) : search(host.make()) {}

    Search<typename Host::Problem> search;
    Kept* lender = nullptr;
    bool searching = false;
    std::size_t first_leaf = 0, first_score = 0;
    Moves moves;
    std::vector<float> scores;
  };

  void begin() override {
    return_trees();
    while (workers_.size() < rows_.size()) workers_.push_back(std::make_unique<Worker>(host_));
    std::vector<std::uint64_t> episodes;
    host_.with_games([&](const auto& aim) {
      for (std::size_t at = 0; at < rows_.size(); ++at) {
        episodes.push_back(aim(workers_[at]->search.problem(), rows_[at].slot, rows_[at].seat));
      }
    });
    for (std::size_t at = 0; at < rows_.size() && settings_.keep; ++at) {
      borrow_tree(*workers_[at], rows_[at], episodes[at]);
    }
    each_worker([&](Worker& worker, const Row& row) {
      worker.searching = true;
      worker.search.start(row.seat, settings_, Budget(simulations_), row.seed);
    });
  }

  // Each seat has its own, since a tree holds what its searcher knows.
  void borrow_tree(Worker& worker, const Row& row, std::uint64_t episode) {
    Kept& kept = kept_[row.slot * shape_.seats + row.seat];
    if (std::exchange(kept.episode, episode) != episode) kept.tree = {};
    worker.search.tree() = std::exchange(kept.tree, {});
    worker.lender = &kept;
  }

  void return_trees() {
    for (const auto& worker : workers_) {
      Kept* kept = std::exchange(worker->lender, nullptr);
      if (kept && !worker->searching) kept->tree = std::exchange(worker->search.tree(), {});
    }
  }

  void drop_trees() override {
    return_trees();
    kept_.clear();
  }

  std::size_t count_legal() override {
    std::size_t count = 0;
    for (std::size_t at = 0; at < rows_.size(); ++at) {
      Worker& worker = *workers_[at];
      worker.first_score = count;
      for (const Leaf& leaf : worker.search.leaves()) {
        each_legal(worker, leaf, [&](std::size_t) { ++count; });
      }
    }
    return count;
  }

  bool go_on(const Answers& answers, nb::handle observations, std::uint8_t* masks) override {
    if (shape_.guided) {
      const auto show = host_.viewer(observations, max_leaves());
      each_worker([&](Worker& worker, const Row&) { answer_and_advance(worker, answers); });
      leaves_ = 0;
      for (std::size_t at = 0; at < rows_.size(); ++at) {
        workers_[at]->first_leaf = leaves_;
        leaves_ += workers_[at]->search.leaves().size();
      }
      each_worker([&](Worker& worker, const Row&) { write_leaves(worker, show, masks); });
    } else {
      const Clock::time_point pause = Clock::now() + kSlice;
      each_worker([&](Worker& worker, const Row&) {
        while (worker.searching && Clock::now() < pause) {
          answer_and_advance(worker, answers);
          if (worker.search.leaves().empty()) break;  // A move may be waiting to be sent.
        }
      });
    }
    return std::any_of(workers_.begin(), workers_.begin() + std::ssize(rows_),
                       [](const auto& worker) { return worker->searching; });
  }

  void answer_and_advance(Worker& worker, const Answers& answers) {
    auto& search = worker.search;
    std::size_t row = worker.first_leaf;
    for (const Leaf& leaf : search.leaves()) {
      // With even scores, a short list is a random one.
      const float noise = !shape_.guided ? 1 : leaf.is_root ? settings_.noise : 0;
      const float* scores = shape_.guided ? scores_of(worker, leaf, answers, row) : nullptr;
      search.problem().list_moves(search.state(leaf), leaf, scores,
                                  {settings_.max_moves, noise, search.random()}, worker.moves);
      search.expand(leaf, worker.moves, shape_.guided ? answers.values[row] : kNoValue);
      ++row;
    }
    worker.searching = search.advance();
  }

  const float* scores_of(Worker& worker, const Leaf& leaf, const Answers& answers,
                         std::size_t row) {
    if (!answers.sparse) return &answers.scores[row * shape_.mask_bits];
    worker.scores.resize(shape_.mask_bits);
    each_legal(worker, leaf,
               [&](std::size_t bit) { worker.scores[bit] = answers.scores[worker.first_score++]; });
    return worker.scores.data();
  }

  template <class Visit>
  void each_legal(Worker& worker, const Leaf& leaf, const Visit& visit) {
    const std::uint8_t* mask = worker.search.problem().mask(worker.search.state(leaf), leaf.seat);
    for (std::size_t at = 0; at < shape_.mask_bytes; ++at) {
      for (unsigned byte = mask[at]; byte != 0; byte &= byte - 1) {
        if (const std::size_t bit = 8 * at + std::countr_zero(byte); bit < shape_.mask_bits) {
          visit(bit);
        }
      }
    }
  }

  template <class Show>
  void write_leaves(Worker& worker, const Show& show, std::uint8_t* masks) {
    auto& search = worker.search;
    std::size_t row = worker.first_leaf;
    for (const Leaf& leaf : search.leaves()) {
      show(search.problem(), search.state(leaf), leaf.seat, row);
      std::copy_n(search.problem().mask(search.state(leaf), leaf.seat), shape_.mask_bytes,
                  masks + row++ * shape_.mask_bytes);
    }
  }

  Found found(std::size_t row) override {
    auto& search = workers_[row]->search;
    return {search.tree(), search.result(), search.edges()};
  }

  template <class Work>
  void each_worker(const Work& work) {
    host_.for_each(static_cast<int>(rows_.size()), [&](int at) { work(*workers_[at], rows_[at]); });
  }

  Host host_;
  std::vector<std::unique_ptr<Worker>> workers_;
  std::unordered_map<std::size_t, Kept> kept_;
};

void bind_forest(nb::module_ module);
void bind_python_games(nb::module_ module);

}  // namespace core::search
