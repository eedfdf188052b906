#include "core/kernels/policy.h"

#include <bit>
#include <cmath>
#include <cstring>
#include <iterator>

namespace kernels {
namespace {

constexpr Size kMostBits = Size{1} << 30;
constexpr float kLowest = -std::numeric_limits<float>::infinity();
// As in training/networks/heads.py.
constexpr float kIllegal = -1e30f;

// Calls visit(bit - begin) for each set bit from `begin` up to `end`.
template <class Visit>
void each_bit(const std::uint8_t* mask, Size bytes, Size begin, Size end, const Visit& visit) {
  static_assert(std::endian::native == std::endian::little);
  for (Size base = begin / 8 * 8; base < end; base += 64) {
    std::uint64_t word = 0;
    if (base / 8 + 8 <= bytes) {
      std::memcpy(&word, mask + base / 8, 8);
    } else {
      for (Size at = base / 8; at < bytes; ++at) word |= std::uint64_t{mask[at]} << (8 * at - base);
    }
    if (word == 0) continue;
    if (base < begin) word &= ~std::uint64_t{0} << (begin - base);
    if (end - base < 64) word &= ~(~std::uint64_t{0} << (end - base));
    for (; word != 0; word &= word - 1) visit(base + std::countr_zero(word) - begin);
  }
}

// std::popcount is a call where the baseline has no such instruction.
Size bits_in(std::uint64_t word) {
  word -= word >> 1 & 0x5555555555555555;
  word = (word & 0x3333333333333333) + (word >> 2 & 0x3333333333333333);
  return static_cast<Size>(((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101 >> 56);
}

Size count_bits(Masks masks) {
  Size count = 0;
  for (Size row = 0; row < masks.rows; ++row) {
    const std::uint8_t* mask = masks.data + row * masks.stride;
    Size at = 0;
    for (std::uint64_t word; at + 8 <= masks.columns; at += 8) {
      std::memcpy(&word, mask + at, 8);
      if (word != 0) count += bits_in(word);
    }
    for (; at < masks.columns; ++at) count += mask[at] != 0 ? bits_in(mask[at]) : 0;
  }
  return count;
}

constexpr const char* kMasksChanged = "The masks changed while they were being read.";

}  // namespace

Array<std::int64_t> legal_pairs(Masks masks) {
  const Size count = count_bits(masks);
  Array<std::int64_t> pairs(2, count);
  std::int64_t *const rows = pairs.data(), *const bits = rows + count;
  Size found = 0;
  for (Size row = 0; row < masks.rows; ++row) {
    each_bit(masks.data + row * masks.stride, masks.columns, 0, 8 * masks.columns, [&](Size bit) {
      require(found < count, kMasksChanged);
      rows[found] = row, bits[found++] = bit;
    });
  }
  require(found == count, kMasksChanged);
  return pairs;
}

Categoricals::Categoricals(const Space& space, In logits, Masks masks)
    : rows_(logits.rows), is_dense_(true) {
  lay_out(space);
  require(logits.columns == bits_, "The network's logits do not fit the action space.");
  require(masks.rows == rows_ && masks.columns == (bits_ + 7) / 8,
          "The masks do not fit the logits.");
  const Size most_entries = count_bits(masks);
  values_ = Array<std::int32_t>(1, most_entries), shifted_ = Matrix(1, most_entries);
  groups_.reserve(std::min(most_entries, times(rows_, std::ssize(space))));
  Size end = 0;
  for (Size row = 0; row < rows_; ++row) {
    const float* scores = logits.data + row * logits.stride;
    const std::uint8_t* mask = masks.data + row * masks.stride;
    for (Size at = 0; at < std::ssize(components_); ++at) {
      const Component& component = components_[at];
      const auto add_group = [&](Size given) {
        const Size first = given < 0 ? component.start : component.table + given * component.size;
        const Size begin = end;
        float most = kLowest;
        each_bit(mask, masks.columns, first, first + component.size, [&](Size value) {
          require(end < most_entries, kMasksChanged);
          const float logit =
              scores[first + value] + (given < 0 ? 0 : scores[component.start + value]);
          most = std::max(most, logit);
          values_.data()[end] = static_cast<std::int32_t>(value), shifted_.data()[end++] = logit;
        });
        close_group(at, given, begin, end, most);
      };
      if (component.earlier < 0) {
        add_group(-1);
      } else if (const Component& earlier = components_[component.earlier]; earlier.earlier < 0) {
        each_bit(mask, masks.columns, earlier.start, earlier.start + earlier.size, add_group);
      } else {
        for (Size given = 0; given < earlier.size; ++given) add_group(given);
      }
    }
    first_groups_.push_back(std::ssize(groups_));
  }
  normalise();
}

Categoricals::Categoricals(const Space& space, Floats scores, Indices rows, Indices bits,
                           Size count)
    : rows_(count), is_dense_(false) {
  lay_out(space);
  require(bits_ == flat_bits_, "Scores of legal pairs cannot hold dependent components.");
  require(scores.size() == rows.size() && scores.size() == bits.size(),
          "The network's scores do not fit the legal pairs. Return one for each.");
  const Size pairs = std::ssize(scores);
  values_ = Array<std::int32_t>(1, pairs), shifted_ = Matrix(1, pairs);
  first_groups_.reserve(times(count, 1) + 1);
  groups_.reserve(std::min(pairs, times(count, std::ssize(space))));
  Size end = 0;
  for (Size row = 0; row < count; ++row) {
    for (Size at = 0; at < std::ssize(components_); ++at) {
      const Size begin = end, start = components_[at].start, size = components_[at].size;
      float most = kLowest;
      for (Size least = start; end < pairs && rows[end] == row; ++end) {
        const Size bit = bits[end];
        if (bit < least || bit >= start + size) break;
        least = bit + 1, most = std::max(most, scores[end]);
        values_.data()[end] = static_cast<std::int32_t>(bit - start);
        shifted_.data()[end] = scores[end];
      }
      close_group(at, -1, begin, end, most);
    }
    first_groups_.push_back(std::ssize(groups_));
  }
  require(end == pairs, "The legal pairs are out of order, or outside the action space.");
  normalise();
}

void Categoricals::lay_out(const Space& space) {
  require(!space.empty(), "An action needs a component.");
  for (const auto& [size, earlier] : space) {
    require(size > 0 && size <= kMostBits - flat_bits_ && earlier >= -1 &&
                earlier < std::ssize(components_),
            "A component needs a size, and may depend only on an earlier one.");
    components_.push_back({size, earlier, flat_bits_, 0, false});
    flat_bits_ += size;
  }
  bits_ = flat_bits_;
  for (Component& component : components_) {
    if (component.earlier < 0) continue;
    Component& earlier = components_[component.earlier];
    earlier.has_dependents = true, component.table = bits_;
    bits_ += earlier.size * component.size;
    require(bits_ <= kMostBits, "The action space is too large.");
  }
}

void Categoricals::close_group(Size component, Size given, Size begin, Size end, float most) {
  if (begin == end) return;
  for (Size entry = begin; entry < end; ++entry) shifted_.data()[entry] -= most;
  groups_.push_back({static_cast<std::int32_t>(component), static_cast<std::int32_t>(given), begin,
                     end, 0, 0, 0});
}

void Categoricals::normalise() {
  weights_ = Matrix(1, groups_.empty() ? 0 : groups_.back().end);
  run(Exponentials{shifted_.data(), weights_.columns(), weights_.data()});
  const float *const weights = weights_.data(), *const shifted = shifted_.data();
  // By flat bit: the entropy of what follows that value.
  std::vector<float> later(bits_ > flat_bits_ ? flat_bits_ : 0);
  for (Size row = 0; row < rows_; ++row) {
    std::ranges::fill(later, 0.f);
    for (Size at = first_groups_[row + 1]; at-- > first_groups_[row];) {
      Group& group = groups_[at];
      const Component& component = components_[group.component];
      float total = 0, expected = 0;
      for (Size entry = group.begin; entry < group.end; ++entry) {
        const float after =
            component.has_dependents ? later[component.start + values_.data()[entry]] : 0;
        total += weights[entry], expected += weights[entry] * (after - shifted[entry]);
      }
      group.total = total, group.log_total = std::log(total);
      group.entropy = group.log_total + expected / total;
      if (group.given >= 0) later[given_bit(group)] += group.entropy;
    }
  }
}

std::span<const Categoricals::Group> Categoricals::groups_of(Size row) const {
  return {groups_.data() + first_groups_[row], groups_.data() + first_groups_[row + 1]};
}

bool Categoricals::is_taken(const Group& group, const std::int64_t* action) const {
  return group.given < 0 || action[components_[group.component].earlier] == group.given;
}

Size Categoricals::given_bit(const Group& group) const {
  return components_[components_[group.component].earlier].start + group.given;
}

void Categoricals::check(Actions actions) const {
  require(actions.rows == rows_ && actions.columns == std::ssize(components_),
          "The actions have the wrong shape. Give one for each row and component.");
}

std::pair<Array<std::int64_t>, Matrix> Categoricals::sample(In uniforms) const {
  const Size count = std::ssize(components_);
  require(same_shape(uniforms, rows_, count), "Sampling needs a draw for each row and component.");
  Array<std::int64_t> actions(rows_, count);
  Matrix log_probs(1, rows_);
  for (Size row = 0; row < rows_; ++row) {
    std::int64_t* const action = actions.data() + row * count;
    std::fill_n(action, count, -1);
    float log_prob = 0;
    Size chosen = 0;
    for (const Group& group : groups_of(row)) {
      if (!is_taken(group, action)) continue;
      const float drawn = uniforms.data[row * uniforms.stride + group.component] * group.total;
      Size entry = group.begin;
      float below = 0;
      for (Size at = group.begin; at + 1 < group.end; ++at) {
        below += weights_.data()[at];
        entry += below <= drawn;
      }
      // Rounding can carry the greatest draw past the last value that has a chance.
      while (entry > group.begin && weights_.data()[entry] == 0) --entry;
      action[group.component] = values_.data()[entry];
      log_prob += shifted_.data()[entry] - group.log_total, ++chosen;
    }
    if (chosen < count || std::isnan(log_prob)) {
      std::fill_n(action, count, -1);
      log_prob = std::numeric_limits<float>::quiet_NaN();
    }
    log_probs.data()[row] = log_prob;
  }
  return {std::move(actions), std::move(log_probs)};
}

Matrix Categoricals::evaluate(Actions actions) const {
  check(actions);
  Matrix results(2, rows_);
  for (Size row = 0; row < rows_; ++row) {
    const std::int64_t* action = actions.data + row * actions.stride;
    float log_prob = 0, entropy = 0;
    Size missing = actions.columns;
    for (const Group& group : groups_of(row)) {
      if (group.given < 0) entropy += group.entropy;
      if (!is_taken(group, action)) continue;
      const std::int64_t value = action[group.component];
      Size entry = group.begin;
      for (Size at = group.begin; at + 1 < group.end; ++at) entry += values_.data()[at] < value;
      if (values_.data()[entry] != value) continue;
      log_prob += shifted_.data()[entry] - group.log_total, --missing;
    }
    results.data()[row] = missing > 0 ? kIllegal : log_prob;
    results.data()[rows_ + row] = entropy;
  }
  return results;
}

Matrix Categoricals::backward(Actions actions, Floats of_log_probs, Floats of_entropies,
                              float of_barriers) const {
  check(actions);
  require(std::ssize(of_log_probs) == rows_ && std::ssize(of_entropies) == rows_,
          "A gradient has the wrong shape.");
  Matrix gradient = is_dense_ ? Matrix::zeros(rows_, bits_) : Matrix(1, weights_.columns());
  // By flat bit: the entropy of what follows that value, and the chance of that value.
  std::vector<float> later(bits_ > flat_bits_ ? flat_bits_ : 0), chances(later);
  for (Size row = 0; row < rows_; ++row) {
    const std::int64_t* action = actions.data + row * actions.stride;
    if (!later.empty()) {
      std::ranges::fill(later, 0.f), std::ranges::fill(chances, 0.f);
      for (const Group& group : groups_of(row)) {
        if (group.given >= 0) later[given_bit(group)] += group.entropy;
      }
    }
    for (const Group& group : groups_of(row)) {
      const Component component = components_[group.component];
      const float reached = group.given < 0 ? 1 : chances[given_bit(group)];
      const float of_log_prob = is_taken(group, action) ? of_log_probs[row] : 0;
      const float of_entropy = of_entropies[row] * reached, share = 1 / group.total;
      const float of_barrier = is_taken(group, action) ? of_barriers : 0;
      const float even = 1 / static_cast<float>(group.end - group.begin);
      const std::int64_t taken = action[group.component];
      for (Size entry = group.begin; entry < group.end; ++entry) {
        const Size value = values_.data()[entry];
        const float chance = weights_.data()[entry] * share;
        float surprise = group.log_total - shifted_.data()[entry];
        if (component.has_dependents) {
          surprise += later[component.start + value];
          chances[component.start + value] += reached * chance;
        }
        const float slope = of_log_prob * (static_cast<float>(value == taken) - chance) +
                            of_entropy * chance * (surprise - group.entropy) +
                            of_barrier * (chance - even);
        if (!is_dense_) {
          gradient.data()[entry] = slope;
          continue;
        }
        float* const logits = gradient.data() + row * bits_;
        logits[component.start + value] += slope;
        if (group.given >= 0)
          logits[component.table + group.given * component.size + value] = slope;
      }
    }
  }
  return gradient;
}

Loss clipped_loss(Floats log_probs, Floats entropies, Floats values, Floats old_log_probs,
                  Floats advantages, Floats targets, double clip, double value_coef,
                  double entropy_coef) {
  for (const Floats each : {entropies, values, old_log_probs, advantages, targets}) {
    require(each.size() == log_probs.size(), "The loss needs one of each value for each sample.");
  }
  const Size count = std::ssize(log_probs);
  Loss loss{Matrix(1, 6), Matrix(3, count)};
  const auto low = static_cast<float>(1 - clip), high = static_cast<float>(1 + clip);
  const double share = 1 / static_cast<double>(count);
  double policy = 0, value = 0, entropy = 0, divergence = 0, clipped_count = 0;
  float* const gradients = loss.gradients.data();
  for (Size at = 0; at < count; ++at) {
    const float log_ratio = log_probs[at] - old_log_probs[at], ratio = std::exp(log_ratio);
    const float clipped = std::min(std::max(ratio, low), high), error = values[at] - targets[at];
    const float gain = advantages[at] * ratio, clipped_gain = advantages[at] * clipped;
    policy -= std::min(gain, clipped_gain), value += error * error, entropy += entropies[at];
    divergence += ratio - 1 - log_ratio, clipped_count += ratio != clipped;
    gradients[at] = clipped_gain < gain ? 0 : static_cast<float>(-gain * share);
    gradients[count + at] = static_cast<float>(-entropy_coef * share);
    gradients[2 * count + at] = static_cast<float>(2 * value_coef * share * error);
  }
  const double whole = policy + value_coef * value - entropy_coef * entropy;
  float* measure = loss.measures.data();
  for (const double total : {whole, policy, value, entropy, divergence, clipped_count}) {
    *measure++ = static_cast<float>(total * share);
  }
  return loss;
}

}  // namespace kernels
