// Gives the networks' operators random shapes and indices, some of them wrong, on every level.
#include "core/kernels/encoding.h"
#include "core/kernels/layers.h"
#include "core/kernels/pointer.h"
#include "core/kernels/policy.h"
#include "draws.h"

namespace {

using namespace kernels;
using driver::Draws;

void try_layers(Draws& draws) {
  const Size rows = draws.below(20), width = draws.width(), inner = draws.width();
  const In input = draws.matrix(rows, width);
  const Layer layers[] = {{draws.matrix(inner, width), draws.floats(inner), true, Skip::None},
                          {draws.matrix(width, inner), std::nullopt, draws.flag(), Skip::Block},
                          {draws.matrix(width, width), std::nullopt, draws.flag(), Skip::After}};
  const std::vector<Matrix> outputs = mlp(input, layers, draws.matrix(rows, inner));
  std::vector<In> activations;
  for (const Matrix& output : outputs) activations.push_back(output.in());
  mlp_backward(input, layers, activations, draws.matrix(rows, width), draws.flag(), draws.flag());
}

void try_rows(Draws& draws) {
  const Size count = draws.below(20), width = draws.width();
  add_rows(draws.matrix(3, width), draws.indices(count, 0, 3), draws.indices(count, 0, 4),
           draws.floats(count), 4);
  dots(draws.matrix(count, width), draws.matrix(3, width), draws.indices(count, 0, 3));
}

void try_encoding(Draws& draws) {
  using Entry = Summand::Entry;
  const bool is_listed = draws.flag();
  const Size rows = 1 + draws.below(6), slots = is_listed ? 1 : 1 + draws.below(3);
  const Size width = draws.width(), numbers = draws.width();
  const Size count = is_listed ? draws.below(20) : rows * slots;
  Encoding encoding{};
  encoding.records = draws.records(rows, slots, numbers + 2 * is_listed);
  if (is_listed) encoding.rows = draws.indices(count, 0, rows);
  if (is_listed) encoding.starts = draws.indices(count, -1, 3);
  encoding.weight = draws.matrix(width, numbers), encoding.bias = draws.floats(width);
  encoding.scale = draws.floats(numbers), encoding.limit = 4;
  encoding.relu = draws.flag(), encoding.only_occupied = !is_listed && draws.flag();
  const In ids = draws.matrix(3, width), own = draws.matrix(2 * rows, width);
  encoding.terms = {{ids.data,
                     std::nullopt,
                     ids.rows,
                     ids.columns,
                     0,
                     ids.stride,
                     Entry::Column,
                     draws.about(numbers - 1),
                     {},
                     draws.about(1)},
                    {own.data, own.rows / 2, 2, own.columns, 2 * own.stride, own.stride,
                     Entry::Listed, 0, draws.indices(count, -1, 2)}};
  const std::vector<Matrix> outputs = encode(encoding);
  encode_backward(encoding, outputs[0].in(), draws.matrix(count, width), draws.matrix(rows, width));
  if (is_listed && encoding.records.type != Type::Float) {
    pick(encoding.records, *encoding.rows, draws.indices(count, 0, 3), draws.about(numbers));
  }
}

void try_pointer(Draws& draws) {
  using Kind = Source::Kind;
  const Size width = draws.width(), count = draws.below(150);
  const In shared = draws.matrix(3, width), own = draws.matrix(4 * 3, width);
  const In weight = draws.matrix(width, 2);
  const Pointer pointer{
      draws.records(4, 1, 4),
      draws.indices(count, 0, 4),
      draws.indices(count, 0, 5),
      draws.table<std::int32_t>(5, 3, -1, 6),
      draws.table<std::int32_t>(6, 2, 0, 4),
      draws.table<std::int32_t>(6, 4, -1, 3),
      draws.matrix(4, 2 * width),
      {{Kind::Entry, shared.data, 1, shared.rows, shared.columns, 0, shared.stride, {}, 0},
       {Kind::Id, shared.data, 1, shared.rows, shared.columns, 0, shared.stride, {}, 0},
       {Kind::Slot, own.data, own.rows / 3, 3, own.columns, 3 * own.stride, own.stride, {}, 0},
       {Kind::Numbers, weight.data, 1, weight.columns, weight.rows, 0, weight.stride,
        draws.floats(2), 4}}};
  point(pointer);
  point_backward(pointer, draws.floats(count));
}

void try_policy(Draws& draws) {
  const Size rows = draws.below(6), a = 1 + draws.below(9), b = draws.width();
  const auto use = [&](const Categoricals& categoricals, Size components) {
    categoricals.sample(draws.table<float>(rows, components, 0, 2));
    const Actions actions = draws.table<std::int64_t>(rows, components, -1, a);
    categoricals.evaluate(actions);
    categoricals.backward(actions, draws.floats(rows), draws.floats(rows));
  };
  const Size bits = a + b + 2 + a * b + b * 2;
  const Masks masks = draws.table<std::uint8_t>(rows, (bits + 7) / 8, 0, 256);
  use(Categoricals({{a, -1}, {b, draws.about(0)}, {2, 1}}, draws.matrix(rows, bits), masks), 3);

  const Array<std::int64_t> pairs = legal_pairs(draws.table<std::uint8_t>(rows, 3, 0, 256));
  const auto count = static_cast<std::size_t>(pairs.columns());
  const Indices of_rows(pairs.data(), count), of_bits(pairs.data() + count, count);
  const Floats scores = draws.floats(pairs.columns());
  use(Categoricals({{a, -1}, {24 - a, -1}}, scores, of_rows, of_bits, draws.about(rows)), 2);
  clipped_loss(draws.floats(rows), draws.floats(rows), draws.floats(rows), draws.floats(rows),
               draws.floats(rows), draws.floats(rows), 0.2, 0.5, 0.01);
}

}  // namespace

int main(int count, char** arguments) {
  constexpr std::int64_t kActionsInRound = 500;
  const std::int64_t actions = driver::actions_wanted(count, arguments);
  const std::int64_t rounds = std::max<std::int64_t>(actions / kActionsInRound, 200);
  driver::try_draws({try_layers, try_rows, try_encoding, try_pointer, try_policy}, rounds);
  driver::report_clean("kernels", actions);
}
