#include "core/kernels/pointer.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/bindings/games.h"
#include "core/kernels/bindings/arrays.h"

namespace kernels {
namespace {

// (kind, table, scale, limit)
using PartTuple = std::tuple<int, nb::object, nb::object, float>;
// (records, rows, actions, items, selectors, cases, projected, parts)
using PointerTuple = std::tuple<nb::object, nb::object, nb::object, nb::object, nb::object,
                                nb::object, nb::object, std::vector<PartTuple>>;

Part read_part(Borrowed& arrays, const PartTuple& given) {
  using Kind = Source::Kind;
  const auto& [number, table, scale, limit] = given;
  const auto kind = static_cast<Kind>(number);
  if (kind == Kind::Slot) {
    const Borrowed::Any slots = arrays.typed<float>(table, "table", 3);
    const auto size = [&](std::size_t axis) { return Borrowed::size(slots, axis); };
    const auto* data = static_cast<const float*>(slots.data());
    return {kind, data, size(0), size(1), size(2), slots.stride(0), slots.stride(1), {}, 0};
  }
  const In in = arrays.matrix(table, "table");
  if (kind == Kind::Numbers) {
    return {kind, in.data, 1, in.columns, in.rows, 0, in.stride, arrays.vector(scale, "scale"),
            limit};
  }
  if (kind != Kind::Entry && kind != Kind::Id) Borrowed::wrong("part", "of a known kind");
  return {kind, in.data, 1, in.rows, in.columns, 0, in.stride, {}, 0};
}

Pointer read_pointer(Borrowed& arrays, const PointerTuple& given) {
  const auto& [records, rows, actions, items, selectors, cases, projected, parts] = given;
  Pointer pointer{read_records(arrays, records),
                  arrays.vector<std::int64_t>(rows, "rows"),
                  arrays.vector<std::int64_t>(actions, "actions"),
                  arrays.matrix<std::int32_t>(items, "items"),
                  arrays.matrix<std::int32_t>(selectors, "selectors"),
                  arrays.matrix<std::int32_t>(cases, "cases"),
                  arrays.matrix(projected, "shift and query"),
                  {}};
  for (const PartTuple& part : parts) pointer.parts.push_back(read_part(arrays, part));
  return pointer;
}

void bind(nb::module_ module) {
  module.def("point", [](const PointerTuple& given) {
    Borrowed arrays;
    const Pointer pointer = read_pointer(arrays, given);
    return to_numpy(without_gil([&] { return point(pointer); }), /*flat=*/true);
  });
  module.def("point_backward", [](const PointerTuple& given, nb::handle gradient) {
    Borrowed arrays;
    const Pointer pointer = read_pointer(arrays, given);
    const Floats of_scores = arrays.vector(gradient, "gradient");
    return to_numpy(without_gil([&] { return point_backward(pointer, of_scores); }));
  });
}

const core::GameModule registered("pointer", "The native operator that scores legal actions", bind);

}  // namespace
}  // namespace kernels
