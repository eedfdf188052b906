#include "core/kernels/attention.h"

#include <functional>
#include <iterator>

#include "core/kernels/blocks.h"
#include "core/kernels/softmax.h"

namespace kernels {
namespace {

// Tokens are taken about this many at a time, so that each step finds the last one's in the cache.
constexpr Size kChunk = 256;

// An attention that has been checked, with room for one group's weights.
class Groups {
 public:
  explicit Groups(const Attention& attention)
      : tokens(attention.vectors.rows),
        width(attention.vectors.columns),
        keys(attention.key_width),
        values(attention.mix.columns - width),
        points_(attention.points),
        starts_(attention.starts) {
    require(width > 0 && keys > 0 && keys < attention.project.rows && values > 0 &&
                same_shape(attention.project, 2 * keys + values, width) &&
                attention.mix.rows == width,
            "The attention's weights do not fit its vectors.");
    require(std::ssize(attention.project_bias) == attention.project.rows &&
                std::ssize(attention.mix_bias) == width,
            "A bias does not fit its weight.");
    require(same_shape(points_, 2, tokens), "The points are not an x and a y for each token.");
    require(!starts_.empty() && starts_.front() == 0 && starts_.back() == tokens &&
                std::ranges::adjacent_find(starts_, std::greater_equal{}) == starts_.end(),
            "The groups' starts do not rise from 0 to the number of tokens.");
    Size largest = 0;
    for (std::size_t at = 1; at < starts_.size(); ++at) {
      largest = std::max(largest, starts_[at] - starts_[at - 1]);
    }
    most_rows = std::min(tokens, kChunk + largest);
    const Size padded = (largest + kSoftmaxPadding - 1) / kSoftmaxPadding * kSoftmaxPadding;
    weights_ = Matrix(largest, padded), spare_ = Matrix(largest, padded);
  }

  // Calls `visit(starts)` with those of a few whole groups at a time, and the end of the last.
  template <class Visit>
  void in_chunks(const Visit& visit) const {
    for (std::size_t first = 0, last = 1; last < starts_.size(); ++last) {
      if (starts_[last] - starts_[first] < kChunk && last + 1 < starts_.size()) continue;
      visit(starts_.subspan(first, last - first + 1));
      first = last;
    }
  }

  // Of some tokens' projections.
  template <class Value>
  View<Value> queries_in(View<Value> all) const {
    return columns_of(all, 0, keys);
  }
  template <class Value>
  View<Value> keys_in(View<Value> all) const {
    return columns_of(all, keys, keys);
  }
  template <class Value>
  View<Value> values_in(View<Value> all) const {
    return columns_of(all, 2 * keys, values);
  }

  // [key, query], for the group that starts at token `first` and has these projections.
  In weights(In projected, Size first) const {
    const Out scores{weights_.data(), projected.rows, projected.rows, weights_.columns()};
    multiply(keys_in(projected), transposed(queries_in(projected)), scores);
    run(NearSoftmax{scores, points_.data + first, points_.data + points_.stride + first});
    return readable(scores);
  }

  Out spare(Size count) const { return {spare_.data(), count, count, spare_.columns()}; }

  const Size tokens, width, keys, values;
  Size most_rows;  // of a chunk

 private:
  In points_;
  Indices starts_;
  Matrix weights_, spare_;
};

// Adds a gradient's column sums to `sums`, after a ReLU's gate if there is an `activation`.
void gate_and_sum(In gradient, In activation, Out gated, float* sums, const Matrix& spare) {
  run(Gate{gradient, activation, gated, spare.data()});
  std::transform(sums, sums + gradient.columns, spare.data(), sums, std::plus{});
}

}  // namespace

std::vector<Matrix> attend(const Attention& attention) {
  const Groups groups(attention);
  const Size width = groups.width;
  std::vector<Matrix> results;
  const Out sums = results.emplace_back(groups.tokens, width).out();
  const Out projected = results.emplace_back(groups.tokens, attention.project.rows).out();
  const Out heard = results.emplace_back(groups.tokens, groups.values).out();
  const Out mixed = results.emplace_back(groups.tokens, width).out();
  const Matrix project(width, attention.project.rows), mix(attention.mix.columns, width);
  run(Transpose{attention.project, project.out()});
  run(Transpose{attention.mix, mix.out()});

  groups.in_chunks([&](Indices starts) {
    const auto here = [&](auto view) {
      return rows_of(view, starts.front(), starts.back() - starts.front());
    };
    const In vectors = here(attention.vectors);
    multiply(vectors, project.in(), here(projected), {}, attention.project_bias.data());
    for (std::size_t at = 1; at < starts.size(); ++at) {
      const Size first = starts[at - 1], count = starts[at] - first;
      const In own = rows_of(readable(projected), first, count);
      multiply(transposed(groups.weights(own, first)), groups.values_in(own),
               rows_of(heard, first, count));
    }
    const Out out = here(mixed);
    multiply(vectors, rows_of(mix.in(), 0, width), out, {}, attention.mix_bias.data());
    multiply(here(heard), rows_of(mix.in(), width, groups.values), out, readable(out), nullptr,
             true);
    for (Size row = 0; row < out.rows; ++row) {
      const float* own = vectors.data + row * vectors.stride;
      std::transform(own, own + width, out.data + row * width, here(sums).data + row * width,
                     std::plus{});
    }
  });
  return results;
}

std::vector<Matrix> attend_backward(const Attention& attention, In projected, In heard, In mixed,
                                    In gradient) {
  const Groups groups(attention);
  const Size tokens = groups.tokens, width = groups.width, parts = attention.project.rows;
  require(same_shape(projected, tokens, parts) && same_shape(heard, tokens, groups.values) &&
              same_shape(mixed, tokens, width),
          "The activations are not those of this attention.");
  require(same_shape(gradient, tokens, width), "A gradient has the wrong shape.");
  std::vector<Matrix> results;
  const Out of_vectors = results.emplace_back(tokens, width).out();
  const Out of_project = results.emplace_back(Matrix::zeros(parts, width)).out();
  float* const of_project_bias = results.emplace_back(Matrix::zeros(1, parts)).data();
  const Out of_mix = results.emplace_back(width, attention.mix.columns).out();
  float* const of_mix_bias = results.emplace_back(Matrix::zeros(1, width)).data();
  // Transposed, since the width fills whole vectors more often than the other side does.
  const Matrix of_mix_inputs = Matrix::zeros(attention.mix.columns, width);
  const Matrix all_gated(groups.most_rows, width), all_of_heard(groups.most_rows, groups.values);
  const Matrix all_of_projected(groups.most_rows, parts), spare(1, std::max(parts, width));

  groups.in_chunks([&](Indices starts) {
    const Size rows = starts.back() - starts.front();
    const auto here = [&](auto view) { return rows_of(view, starts.front(), rows); };
    const Out gated = rows_of(all_gated.out(), 0, rows);
    const Out of_heard = rows_of(all_of_heard.out(), 0, rows);
    const Out of_projected = rows_of(all_of_projected.out(), 0, rows);
    const In vectors = here(attention.vectors);
    const auto add_product = [](Factor a, Factor b, Out out) {
      multiply(a, b, out, readable(out));
    };

    gate_and_sum(here(gradient), here(mixed), gated, of_mix_bias, spare);
    add_product(transposed(vectors), gated, rows_of(of_mix_inputs.out(), 0, width));
    add_product(transposed(here(heard)), gated, rows_of(of_mix_inputs.out(), width, groups.values));
    multiply(gated, columns_of(attention.mix, width, groups.values), of_heard);
    for (std::size_t at = 1; at < starts.size(); ++at) {
      const Size first = starts[at - 1], count = starts[at] - first;
      const In own = rows_of(projected, first, count), weights = groups.weights(own, first);
      const Out of_own = rows_of(of_projected, first - starts.front(), count);
      const Out of_own_heard = rows_of(of_heard, first - starts.front(), count);
      const Out of_scores = groups.spare(count);
      multiply(weights, of_own_heard, groups.values_in(of_own));
      multiply(groups.values_in(own), transposed(of_own_heard), of_scores);
      run(SoftmaxGradient{weights, of_scores});
      multiply(of_scores, groups.queries_in(own), groups.keys_in(of_own));
      multiply(transposed(of_scores), groups.keys_in(own), groups.queries_in(of_own));
    }
    gate_and_sum(readable(of_projected), {}, {}, of_project_bias, spare);
    add_product(transposed(of_projected), vectors, of_project);
    multiply(gated, columns_of(attention.mix, 0, width), here(of_vectors), here(gradient));
    add_product(of_projected, attention.project, here(of_vectors));
  });
  run(Transpose{of_mix_inputs.in(), of_mix});
  return results;
}

}  // namespace kernels
