#include "core/search/moves.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <stdexcept>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace core::search {
namespace {

// Scores are held within this, so that sums of them stay finite.
constexpr float kMaxScore = 1e30f;

float log_sum(float one, float other) {
  return std::max(one, other) + std::log1p(std::exp(-std::abs(one - other)));
}

void normalise(std::vector<float>& logits) {
  if (logits.empty()) return;
  const float highest = std::ranges::max(logits);
  float total = 0;
  for (float& logit : logits) total += std::exp(logit -= highest);
  const float shift = std::log(total);
  for (float& logit : logits) logit -= shift;
}

float noise_for(const Shortlist& wanted) {
  return wanted.noise > 0 ? wanted.noise * static_cast<float>(gumbel(wanted.random)) : 0;
}

}  // namespace

double uniform(Random& random) {
  return (static_cast<double>(random.next() >> 12) + 0.5) * 0x1p-52;
}

double gumbel(Random& random) { return -std::log(-std::log(uniform(random))); }

void MoveLister::list(const std::uint8_t* mask, const float* scores, const Shortlist& wanted,
                      Moves& moves) {
  if (layout_.components() == 1) {
    read_values(layout_.parts()[0], 0, mask, scores, moves);
    return cut(wanted, moves);
  }
  moves.numbers.assign(layout_.components(), 0);
  moves.logits.assign(1, 0);
  ranks_.assign(1, 0);
  for (std::size_t component = 0; component < layout_.components(); ++component) {
    extend(component, mask, scores, wanted, moves);
  }
}

void MoveLister::merge(std::span<const int> groups, Moves& moves) {
  std::unordered_map<int, std::size_t> places;
  branches_.clear();
  for (int move = 0; move < moves.size(); ++move) {
    const float logit = moves.logits[move];
    const auto [place, is_new] = places.try_emplace(groups[move], branches_.size());
    if (is_new) {
      branches_.push_back({move, 0, logit, 0});
      continue;
    }
    Branch& group = branches_[place->second];
    if (logit > moves.logits[group.move]) group.move = move;
    group.logit = log_sum(group.logit, logit);
  }
  spare_.clear();
  for (const Branch& group : branches_) spare_.add(moves[group.move], group.logit);
  std::swap(moves, spare_);
}

void MoveLister::cut(const Shortlist& wanted, Moves& moves) {
  if (moves.size() <= wanted.most) return;
  branches_.clear();
  for (int move = 0; move < moves.size(); ++move) {
    branches_.push_back({move, 0, moves.logits[move], moves.logits[move] + noise_for(wanted)});
  }
  keep_highest(wanted.most);
  spare_.clear();
  for (const Branch& kept : branches_) spare_.add(moves[kept.move], kept.logit);
  std::swap(moves, spare_);
}

// A dependent component's logit is the sum of its own and its table's, as in envs/masks.py.
void MoveLister::read_values(const MaskLayout::Part& part, int earlier, const std::uint8_t* mask,
                             const float* scores, Moves& values) const {
  const bool depends = part.depends_on >= 0;
  const int begin = depends ? part.table + earlier * part.size : part.flat;
  const int end = begin + part.size;
  values.clear();
  for (int base = begin / 8 * 8; base < end; base += 8) {
    for (unsigned byte = mask[base / 8]; byte != 0; byte &= byte - 1) {
      const int bit = base + std::countr_zero(byte);
      if (bit < begin || bit >= end) continue;
      float score = 0;
      if (scores != nullptr) score = scores[bit] + (depends ? scores[part.flat + bit - begin] : 0);
      if (!(score < std::numeric_limits<float>::infinity())) {
        throw std::invalid_argument(
            "The policy's scores are not finite. Check the observation for a NaN.");
      }
      values.add(bit - begin, std::clamp(score, -kMaxScore, kMaxScore));
    }
  }
}

void MoveLister::extend(std::size_t component, const std::uint8_t* mask, const float* scores,
                        const Shortlist& wanted, Moves& moves) {
  const MaskLayout::Part& part = layout_.parts()[component];
  const std::size_t width = layout_.components();
  branches_.clear();
  for (int move = 0, read_for = -1; move < moves.size(); ++move) {
    const int earlier = part.depends_on >= 0 ? moves.numbers[move * width + part.depends_on] : 0;
    if (std::exchange(read_for, earlier) != earlier) {
      read_values(part, earlier, mask, scores, values_);
      if (part.depends_on < 0 && values_.size() == 1) {
        for (int each = 0; each < moves.size(); ++each) {
          moves.numbers[each * width + component] = values_.numbers[0];
        }
        return;
      }
      normalise(values_.logits);
      noises_.resize(values_.logits.size());
      for (float& noise : noises_) noise = noise_for(wanted);
    }
    for (int at = 0; at < values_.size(); ++at) {
      const float logit = values_.logits[at];
      branches_.push_back({move, values_.numbers[at], moves.logits[move] + logit,
                           ranks_[move] + logit + noises_[at]});
    }
  }
  keep_highest(wanted.most);
  spare_.clear();
  ranks_.clear();
  for (const Branch& kept : branches_) {
    spare_.add(Move(moves.numbers).subspan(kept.move * width, width), kept.logit);
    spare_.numbers[spare_.numbers.size() - width + component] = kept.value;
    ranks_.push_back(kept.rank);
  }
  std::swap(moves, spare_);
}

// Ties go to the earlier, and the order stays, so that no library's sorting shows in the result.
void MoveLister::keep_highest(int most) {
  if (std::ssize(branches_) <= most) return;
  std::ranges::nth_element(branches_, branches_.begin() + most, {}, [](const Branch& each) {
    return std::tuple(-each.rank, each.move, each.value);
  });
  branches_.resize(static_cast<std::size_t>(most));
  std::ranges::sort(branches_, {},
                    [](const Branch& each) { return std::pair(each.move, each.value); });
}

}  // namespace core::search
