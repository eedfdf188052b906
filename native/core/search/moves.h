#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/mask_layout.h"
#include "core/seeds.h"

namespace core::search {

// A move is a fixed count of whole numbers, such as an action's components.
using Move = std::span<const std::int32_t>;

// The moves of one decision, each with a finite logit.
struct Moves {
  std::vector<std::int32_t> numbers;
  std::vector<float> logits;

  int size() const { return static_cast<int>(logits.size()); }
  Move operator[](int index) const {
    const std::size_t width = numbers.size() / logits.size();
    return Move(numbers).subspan(static_cast<std::size_t>(index) * width, width);
  }

  void clear() {
    numbers.clear();
    logits.clear();
  }
  void add(Move move, float logit = 0) {
    numbers.insert(numbers.end(), move.begin(), move.end());
    logits.push_back(logit);
  }
  void add(std::int32_t move, float logit = 0) {
    numbers.push_back(move);
    logits.push_back(logit);
  }
};

// From 0 to 1, both excluded.
double uniform(Random& random);
double gumbel(Random& random);

// Which moves a decision keeps: the `most` likeliest, once their logits have had this much noise.
struct Shortlist {
  int most;
  float noise;
  Random& random;
};

// Lists the likeliest actions under a packed mask.
class MoveLister {
 public:
  explicit MoveLister(MaskLayout layout) : layout_(std::move(layout)) {}

  const MaskLayout& layout() const { return layout_; }

  // `scores` has a logit for each bit of the mask, or is null for even ones. Composite actions are
  // built a component at a time, by beam search. Throws for a legal action's score that is a NaN.
  void list(const std::uint8_t* mask, const float* scores, const Shortlist& wanted, Moves& moves);
  // Leaves one move for each number in `groups`: its likeliest, with the probability of them all.
  void merge(std::span<const int> groups, Moves& moves);
  void cut(const Shortlist& wanted, Moves& moves);
  // One component's legal values. `earlier` is the value of the one that it depends on, if any.
  void read_values(const MaskLayout::Part& part, int earlier, const std::uint8_t* mask,
                   const float* scores, Moves& values) const;

 private:
  // A move that is to be kept, with one more component's value.
  struct Branch {
    int move, value;
    float logit, rank;
  };

  void extend(std::size_t component, const std::uint8_t* mask, const float* scores,
              const Shortlist& wanted, Moves& moves);
  void keep_highest(int most);

  MaskLayout layout_;
  Moves values_, spare_;
  std::vector<Branch> branches_;
  std::vector<float> ranks_, noises_;
};

}  // namespace core::search
