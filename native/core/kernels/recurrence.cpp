#include "core/kernels/recurrence.h"

namespace kernels {
namespace {

struct Shape {
  Size rows, length, width, gates, state;

  Shape(const Sequences& given, Size count)
      : rows(count),
        length(given.length),
        width(given.weight.columns),
        gates(times(given.cell == Cell::Lstm ? 4 : 3, width)),
        state(given.cell == Cell::Lstm ? 2 * width : width) {
    require(width > 0 && given.weight.rows == gates, "The cell's weight has the wrong shape.");
    require(length > 0 && static_cast<Size>(given.follows.size()) >= rows,
            "The cell needs a sequence's length, and a flag for each row.");
    length = std::min(length, std::max<Size>(rows, 1));
  }

  // The first `columns` of the row that each sequence has at this step.
  template <class Value>
  View<Value> at(Size step, View<Value> all, Size columns) const {
    return {all.data + step * all.stride, (rows - step + length - 1) / length, columns,
            length * all.stride};
  }
  template <class Value>
  View<Value> at(Size step, View<Value> all) const {
    return at(step, all, all.columns);
  }
};

template <class... Matrices>
std::vector<Matrix> listed(Matrices&... matrices) {
  std::vector<Matrix> all;
  (all.push_back(std::move(matrices)), ...);
  return all;
}

}  // namespace

std::vector<Matrix> recur(const Sequences& given, In inputs, In states) {
  const Shape shape(given, inputs.rows);
  const auto [rows, length, width, gate_count, state] = shape;
  require(inputs.columns == gate_count && same_shape(states, rows, state),
          "The cell's inputs or states have the wrong shape.");
  Matrix after(rows, state), before(rows, state), gates(rows, kGateParts * width);
  Matrix transposed(width, gate_count);
  run(Transpose{given.weight, transposed.out()});
  for (Size step = 0; step < std::min(length, rows); ++step) {
    for (Size row = step; row < rows; row += length) {
      const bool follows = step > 0 && given.follows[row];
      const float* from =
          follows ? after.data() + (row - 1) * state : states.data + row * states.stride;
      std::copy_n(from, state, before.data() + row * state);
    }
    run(Product{shape.at(step, before.in(), width), false, transposed.in(), false, nullptr, In{},
                false, shape.at(step, gates.out(), gate_count)});
    run(CellStep{given.cell, width, shape.at(step, inputs), shape.at(step, before.in()),
                 shape.at(step, gates.out()), shape.at(step, after.out())});
  }
  return listed(after, before, gates);
}

std::vector<Matrix> recur_backward(const Sequences& given, In after, In before, In gates,
                                   In of_after) {
  const Shape shape(given, after.rows);
  const auto [rows, length, width, gate_count, state] = shape;
  require(same_shape(after, rows, state) && same_shape(before, rows, state) &&
              same_shape(of_after, rows, state) && same_shape(gates, rows, kGateParts * width),
          "The cell's states, gates or gradient have the wrong shape.");
  Matrix of_state(rows, state), of_inputs(rows, gate_count), of_product(rows, gate_count);
  for (Size step = std::min(length, rows) - 1; step >= 0; --step) {
    for (Size row = step; row < rows; row += length) {
      float* const own = of_state.data() + row * state;
      std::copy_n(of_after.data + row * of_after.stride, state, own);
      if (step + 1 < length && row + 1 < rows && given.follows[row + 1]) {
        for (Size column = 0; column < state; ++column) own[column] += own[state + column];
      }
    }
    run(CellGradient{given.cell, width, shape.at(step, gates), shape.at(step, before),
                     shape.at(step, after), shape.at(step, of_state.out()),
                     shape.at(step, of_inputs.out()), shape.at(step, of_product.out())});
    if (step == 0) break;
    run(Product{shape.at(step, of_product.in()), false, given.weight, false, nullptr,
                shape.at(step, of_state.in(), width), false,
                shape.at(step, of_state.out(), width)});
  }
  Matrix of_weight(gate_count, width);
  const In hidden{before.data, rows, width, before.stride};
  run(Product{of_product.in(), true, hidden, false, nullptr, In{}, false, of_weight.out()});
  return listed(of_inputs, of_weight);
}

}  // namespace kernels
