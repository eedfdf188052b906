#include "core/kernels/layers.h"

#include <iterator>
#include <utility>

namespace kernels {
namespace {

void check(In input, std::span<const Layer> layers) {
  require(!layers.empty(), "An MLP has no layers. Give it one.");
  Size width = input.columns;
  const Layer* previous = nullptr;
  for (const Layer& layer : layers) {
    require(layer.weight.columns == width, "A layer's weight does not fit its input's width.");
    width = layer.weight.rows;
    require(!layer.bias || std::ssize(*layer.bias) == width, "A bias does not fit its weight.");
    const bool closes =
        previous && previous->skip == Skip::None && previous->weight.columns == width;
    require(layer.skip == Skip::None || (layer.skip == Skip::Block && closes) ||
                (layer.skip == Skip::After && layer.weight.columns == width),
            "A skip connection joins two different widths, or overlaps another.");
    previous = &layer;
  }
}

template <class Value>
const Value* data_of(const std::optional<std::span<const Value>>& values) {
  return values ? values->data() : nullptr;
}

}  // namespace

std::vector<Matrix> mlp(In input, std::span<const Layer> layers, std::optional<In> add) {
  check(input, layers);
  require(!add || same_shape(*add, input.rows, layers[0].weight.rows),
          "What an MLP adds does not fit its first layer.");
  std::vector<Matrix> activations;
  In previous = add.value_or(In{});
  for (const auto& [weight, bias, relu, skip, gain] : layers) {
    const bool adds = activations.empty() || skip == Skip::Block;
    const Out out = activations.emplace_back(input.rows, weight.rows).out();
    run(Product{input, false, weight, true, data_of(bias), adds ? previous : In{}, relu, out,
                gain});
    if (skip == Skip::After) {
      const Out sum = activations.emplace_back(out.rows, out.columns).out();
      for (Size row = 0; row < out.rows; ++row) {
        const float* from = input.data + row * input.stride;
        std::transform(from, from + out.columns, out.data + row * out.stride,
                       sum.data + row * sum.stride, [](float a, float b) { return a + b; });
      }
    }
    previous = std::exchange(input, activations.back().in());
  }
  return activations;
}

std::vector<Matrix> mlp_backward(In input, std::span<const Layer> layers,
                                 std::span<const In> activations, In gradient, bool to_input,
                                 bool to_add) {
  check(input, layers);
  std::vector<std::pair<In, In>> passes;  // by layer: its input, and its ReLU's output
  auto next = activations.begin();
  for (const Layer& layer : layers) {
    const auto take = [&] {
      require(next != activations.end() && same_shape(*next, input.rows, layer.weight.rows),
              "The activations are not those of this MLP.");
      return *next++;
    };
    passes.emplace_back(input, take());
    input = layer.skip == Skip::After ? take() : passes.back().second;
  }
  require(same_shape(gradient, input.rows, input.columns), "A gradient has the wrong shape.");

  std::vector<Matrix> results(2 + 2 * layers.size());
  Matrix gated, held[2];  // `held` keeps alive what `skipped` shows
  In skipped{};           // what a block's end sends past the layer before it
  for (std::size_t at = layers.size(); at-- > 0;) {
    const Layer& layer = layers[at];
    const auto [seen, activation] = passes[at];
    const Matrix& of_weight = results[2 + 2 * at] = Matrix(layer.weight.rows, seen.columns);
    const Matrix& of_bias = results[3 + 2 * at] = Matrix(1, layer.weight.rows);
    if (layer.relu) gated = Matrix(seen.rows, layer.weight.rows);
    run(Gate{gradient, layer.relu ? activation : In{}, gated.out(), of_bias.data()});
    const In inner = layer.relu ? gated.in() : gradient;
    run(Product{inner, true, seen, false, nullptr, {}, false, of_weight.out(), layer.gain});
    if (at == 0 && to_add && !layer.relu) results[1] = add_rows(inner, {}, {}, {}, inner.rows);
    if (at == 0 && !to_input) break;

    Matrix of_input(seen.rows, seen.columns);
    const In added = layer.skip == Skip::After ? gradient : skipped;
    run(Product{inner, false, layer.weight, false, nullptr, added, false, of_input.out(),
                layer.gain});
    skipped = layer.skip == Skip::Block ? inner : In{};
    if (layer.skip == Skip::Block) held[0] = std::move(gated), held[1] = std::move(results[0]);
    results[0] = std::move(of_input);
    gradient = results[0].in();
  }
  if (to_add && layers[0].relu) results[1] = std::move(gated);
  if (!to_input) results[0] = Matrix();
  return results;
}

Matrix add_rows(In in, std::optional<Indices> from, std::optional<Indices> to,
                std::optional<Floats> scales, Size count) {
  const Size terms = from ? std::ssize(*from) : in.rows;
  require((to ? std::ssize(*to) : count) == terms && (!scales || std::ssize(*scales) == terms),
          "The indices and the vectors differ in number.");
  Matrix sums = Matrix::zeros(count, in.columns);
  run(AddRows{terms, in, data_of(from), data_of(to), data_of(scales), sums.out()});
  return sums;
}

Matrix dots(In vectors, In queries, std::optional<Indices> rows) {
  require(vectors.columns == queries.columns, "The vectors and the queries differ in width.");
  require((rows ? std::ssize(*rows) : queries.rows) == vectors.rows,
          "The rows and the vectors differ in number.");
  Matrix scores(1, vectors.rows);
  run(Dots{vectors, queries, data_of(rows), scores.data()});
  return scores;
}

}  // namespace kernels
