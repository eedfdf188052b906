// Distributions over legal actions, and PPO's loss. training/networks/heads.py and loss.py define
// them in torch. They check their arguments, and throw std::invalid_argument.
#pragma once

#include <utility>
#include <vector>

#include "core/kernels/matrix.h"

namespace kernels {

using Masks = View<const std::uint8_t>;
using Actions = View<const std::int64_t>;

// [2, k]: the row and the bit of every set bit, in order.
Array<std::int64_t> legal_pairs(Masks masks);

// A batch's masked categoricals: one for each row and component, or for a dependent component, one
// for each value of the earlier one. Only the legal values are kept.
class Categoricals {
 public:
  // By component: its size, and the earlier one that it depends on, or -1.
  using Space = std::vector<std::pair<Size, Size>>;

  // Logits and masks as envs/spec.py lays them out.
  Categoricals(const Space& space, In logits, Masks masks);
  // A score for each of `count` rows' legal pairs. No component depends on another.
  Categoricals(const Space& space, Floats scores, Indices rows, Indices bits, Size count);

  // Actions [row, component] and log-probabilities [1, row], by uniforms [row, component]. A row
  // with no legal action, or with a score that is not a number, gets -1s.
  std::pair<Array<std::int64_t>, Matrix> sample(In uniforms) const;
  // [2, row]: the actions' log-probabilities, and the entropies.
  Matrix evaluate(Actions actions) const;
  // The logits' gradient, or the scores' as [1, k], from those of `evaluate`'s two results.
  // `of_barriers` is that of every row's `Head.barrier`.
  Matrix backward(Actions actions, Floats of_log_probs, Floats of_entropies,
                  float of_barriers = 0) const;

 private:
  struct Component {
    Size size, earlier, start, table;
    bool has_dependents;
  };
  struct Group {
    std::int32_t component, given;  // given: the earlier component's value, or -1
    Size begin, end;                // among the entries
    float total, log_total;
    float entropy;  // with what is expected of the components that depend on this one
  };

  void lay_out(const Space& space);
  void close_group(Size component, Size given, Size begin, Size end, float most);
  void normalise();
  std::span<const Group> groups_of(Size row) const;
  bool is_taken(const Group& group, const std::int64_t* action) const;
  // Where, in a flat mask, the value is that a dependent component's group is given.
  Size given_bit(const Group& group) const;
  void check(Actions actions) const;

  std::vector<Component> components_;
  Size rows_, flat_bits_ = 0, bits_ = 0;
  bool is_dense_;
  std::vector<Size> first_groups_{0};
  std::vector<Group> groups_;
  // By entry: its value, its logit less its group's greatest, and that one's exponential.
  Array<std::int32_t> values_;
  Matrix shifted_, weights_;
};

struct Loss {
  // [1, 6]: the loss, the policy's, the values', the entropy, the KL divergence, the share clipped.
  Matrix measures;
  // [3, row]: the loss's gradient by the log-probabilities, the entropies and the values.
  Matrix gradients;
};

Loss clipped_loss(Floats log_probs, Floats entropies, Floats values, Floats old_log_probs,
                  Floats advantages, Floats targets, double clip, double value_coef,
                  double entropy_coef);

}  // namespace kernels
