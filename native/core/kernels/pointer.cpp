#include "core/kernels/pointer.h"

#include <iterator>

namespace kernels {
namespace {

using Kind = Source::Kind;

// A pointer that has been checked, as the kernel takes it.
struct Checked {
  explicit Checked(const Pointer& pointer) {
    const auto& [records, rows, actions, items, selectors, cases, projected, parts] = pointer;
    require(records.slots == 1 && records.row_stride >= 0 && records.column_stride >= 0,
            "A pointer needs observations of two axes, with no negative stride.");
    require(rows.size() == actions.size(), "The rows and the actions differ in number.");
    require(projected.rows == records.rows && projected.columns % 2 == 0,
            "A pointer needs a shift and a query for each row.");
    require(selectors.columns == 2 && cases.columns == std::ssize(parts),
            "A pointer's tables do not fit its parts.");
    const Size width = projected.columns / 2;
    for (const Part& part : parts) {
      require(part.width == width, "A part's vectors have the wrong width.");
      require(part.kind != Kind::Slot || part.rows == records.rows,
              "A part has the wrong number of rows.");
      Source& source =
          sources.emplace_back(Source{part.kind, part.data, nullptr, part.entries, part.row_stride,
                                      part.entry_stride, part.scale.data(), part.limit});
      if (part.kind != Kind::Slot) source.row_stride = 0;
      if (part.kind != Kind::Numbers) continue;
      require(std::ssize(part.scale) == part.entries, "The scales do not fit the weight.");
      const Out transposed = weights.emplace_back(part.entries, width).out();
      run(Transpose{{part.data, width, part.entries, part.entry_stride}, transposed});
      source.table = transposed.data, source.entry_stride = width;
    }
    pairs.records = records, pairs.rows = rows.data(), pairs.actions = actions.data();
    pairs.count = std::ssize(rows), pairs.width = width, pairs.projected = projected;
    pairs.items = items, pairs.selectors = selectors, pairs.cases = cases;
    pairs.sources = sources.data();
  }

  std::vector<Matrix> weights;
  std::vector<Source> sources;
  Pairs pairs{};
};

}  // namespace

Matrix point(const Pointer& pointer) {
  Checked checked(pointer);
  Matrix scores = Matrix::zeros(1, checked.pairs.count);
  checked.pairs.scores = scores.data();
  run(checked.pairs);
  return scores;
}

std::vector<Matrix> point_backward(const Pointer& pointer, Floats gradient) {
  Checked checked(pointer);
  Pairs& pairs = checked.pairs;
  require(std::ssize(gradient) == pairs.count, "A gradient has the wrong shape.");
  std::vector<Matrix> results;
  pairs.backward = true, pairs.gradient = gradient.data();
  pairs.of_projected =
      results.emplace_back(Matrix::zeros(pairs.records.rows, 2 * pairs.width)).data();
  for (Source& source : checked.sources) {
    const Size entries = times(source.kind == Kind::Slot ? pairs.records.rows : 1, source.entries);
    source.gradient = results.emplace_back(Matrix::zeros(entries, pairs.width)).data();
  }
  run(pairs);
  for (std::size_t at = 0; at < checked.sources.size(); ++at) {
    if (checked.sources[at].kind != Kind::Numbers) continue;
    Matrix& found = results[1 + at];
    Matrix of_weight(found.columns(), found.rows());
    run(Transpose{found.in(), of_weight.out()});
    found = std::move(of_weight);
  }
  return results;
}

}  // namespace kernels
