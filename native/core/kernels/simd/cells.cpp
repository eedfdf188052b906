#include "core/kernels/cells.h"

#include "core/kernels/simd/simd.h"

namespace kernels {
namespace {

SPARRING_INLINE Vec minus(Vec a, Vec b) { return fma(splat(-1), b, a); }

SPARRING_INLINE Vec sigmoid(Vec x) {
  float lanes[kLanes];
  store(lanes, add(splat(1), exp(min(splat(80), mul(splat(-1), x)))));
  for (float& lane : lanes) lane = 1 / lane;
  return load(lanes);
}

SPARRING_INLINE Vec tanh(Vec x) { return fma(splat(2), sigmoid(add(x, x)), splat(-1)); }

// The two functions' slopes, from their values.
SPARRING_INLINE Vec sigmoid_slope(Vec y) { return minus(y, mul(y, y)); }
SPARRING_INLINE Vec tanh_slope(Vec y) { return minus(splat(1), mul(y, y)); }

// Some lanes of each of the equal parts of a row.
struct Place {
  Size row, column, lanes, width;

  template <class Value>
  SPARRING_INLINE Vec get(const View<Value>& view, Size part = 0) const {
    return load(view.data + row * view.stride + part * width + column, lanes);
  }
  SPARRING_INLINE void put(const Out& view, Size part, Vec value) const {
    store(view.data + row * view.stride + part * width + column, value, lanes);
  }
};

template <class Work>
SPARRING_INLINE void for_each_place(Size rows, Size width, const Work& work) {
  for (Size row = 0; row < rows; ++row) {
    for (Size column = 0; column < width; column += kLanes) {
      work(Place{row, column, least(kLanes, width - column), width});
    }
  }
}

}  // namespace

template <Level>
void compute(const CellStep& step) {
  for_each_place(step.inputs.rows, step.width, [&](const Place& at) {
    const auto total = [&](Size part) {
      return add(at.get(step.inputs, part), at.get(step.gates, part));
    };
    const Vec first = sigmoid(total(0)), kept = sigmoid(total(1));
    Vec candidate, last;
    if (step.cell == Cell::Lstm) {
      candidate = tanh(total(2));
      last = sigmoid(total(3));
      const Vec cell = fma(kept, at.get(step.before, 1), mul(first, candidate));
      at.put(step.after, 0, mul(last, tanh(cell)));
      at.put(step.after, 1, cell);
    } else {
      last = at.get(step.gates, 2);
      candidate = tanh(fma(first, last, at.get(step.inputs, 2)));
      at.put(step.after, 0, fma(kept, minus(at.get(step.before), candidate), candidate));
    }
    at.put(step.gates, 0, first);
    at.put(step.gates, 1, kept);
    at.put(step.gates, 2, candidate);
    at.put(step.gates, 3, last);
  });
}

template <Level>
void compute(const CellGradient& step) {
  for_each_place(step.gates.rows, step.width, [&](const Place& at) {
    const auto pass_on = [&](Size part, Vec gradient) {
      at.put(step.of_inputs, part, gradient);
      at.put(step.of_product, part, gradient);
    };
    const Vec first = at.get(step.gates, 0), kept = at.get(step.gates, 1);
    const Vec candidate = at.get(step.gates, 2), last = at.get(step.gates, 3);
    const Vec of_hidden = at.get(step.of_state);
    if (step.cell == Cell::Lstm) {
      const Vec shown = tanh(at.get(step.after, 1));
      const Vec of_cell = fma(mul(of_hidden, last), tanh_slope(shown), at.get(step.of_state, 1));
      pass_on(0, mul(mul(of_cell, candidate), sigmoid_slope(first)));
      pass_on(1, mul(mul(of_cell, at.get(step.before, 1)), sigmoid_slope(kept)));
      pass_on(2, mul(mul(of_cell, first), tanh_slope(candidate)));
      pass_on(3, mul(mul(of_hidden, shown), sigmoid_slope(last)));
      at.put(step.of_state, 0, splat(0));
      at.put(step.of_state, 1, mul(of_cell, kept));
    } else {
      const Vec of_candidate = mul(mul(of_hidden, minus(splat(1), kept)), tanh_slope(candidate));
      pass_on(0, mul(mul(of_candidate, last), sigmoid_slope(first)));
      pass_on(1, mul(mul(of_hidden, minus(at.get(step.before), candidate)), sigmoid_slope(kept)));
      at.put(step.of_inputs, 2, of_candidate);
      at.put(step.of_product, 2, mul(of_candidate, first));
      at.put(step.of_state, 0, mul(of_hidden, kept));
    }
  });
}

template void compute<kLevel>(const CellStep&);
template void compute<kLevel>(const CellGradient&);

}  // namespace kernels
