// The operators for boards: of tiles, and of tokens that have places.
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/bindings/games.h"
#include "core/kernels/attention.h"
#include "core/kernels/bindings/arrays.h"
#include "core/kernels/tiles.h"

namespace kernels {
namespace {

using namespace nb::literals;
using Object = nb::object;
using Index = std::int64_t;

// Each has its struct's fields, in order.
using AttentionTuple = std::tuple<Object, Object, Object, Size, Object, Object, Object, Object>;
using EncoderTuple =
    std::tuple<Object, Object, Size, Size, Object, Object, std::vector<std::pair<Object, Object>>>;
using PointerTuple = std::tuple<Object, Object, Object, Object, Object, Size, Size, Size, bool>;

Attention read(Borrowed& arrays, const AttentionTuple& given) {
  const auto& [vectors, points, starts, keys, project, project_bias, mix, mix_bias] = given;
  return {arrays.matrix(vectors, "vectors"),      arrays.matrix(points, "points"),
          arrays.vector<Index>(starts, "starts"), keys,
          arrays.matrix(project, "weight"),       arrays.vector(project_bias, "bias"),
          arrays.matrix(mix, "weight"),           arrays.vector(mix_bias, "bias")};
}

TileEncoder read(Borrowed& arrays, const EncoderTuple& given) {
  const auto& [planes, scales, height, width, stem, biases, layers] = given;
  std::vector<Convolution> convolutions;
  for (const auto& [weight, bias] : layers) {
    convolutions.push_back({arrays.matrix(weight, "weight"), arrays.vector(bias, "bias")});
  }
  return {read_records(arrays, planes),
          arrays.vector(scales, "scale"),
          height,
          width,
          arrays.matrix(stem, "weight"),
          arrays.matrix(biases, "bias"),
          std::move(convolutions)};
}

TilePointer read(Borrowed& arrays, const PointerTuple& given) {
  const auto& [tiles, queries, boards, rows, columns, height, width, others, hexagonal] = given;
  return {arrays.matrix(tiles, "tiles"),
          arrays.matrix(queries, "queries"),
          arrays.vector<Index>(boards, "boards"),
          arrays.optional_vector<Index>(rows, "rows"),
          arrays.optional_vector<Index>(columns, "columns"),
          height,
          width,
          others,
          hexagonal};
}

void bind(nb::module_ module) {
  module.def("attend", [](const AttentionTuple& given) {
    Borrowed arrays;
    const Attention attention = read(arrays, given);
    return to_numpy(without_gil([&] { return attend(attention); }));
  });
  module.def("attend_backward", [](const AttentionTuple& given, Object projections, Object values,
                                   Object activations, Object of_result) {
    Borrowed arrays;
    const Attention attention = read(arrays, given);
    const In projected = arrays.matrix(projections, "activation");
    const In heard = arrays.matrix(values, "activation");
    const In mixed = arrays.matrix(activations, "activation");
    const In gradient = arrays.matrix(of_result, "gradient");
    return to_numpy(
        without_gil([&] { return attend_backward(attention, projected, heard, mixed, gradient); }));
  });
  module.def("encode_tiles", [](const EncoderTuple& given) {
    Borrowed arrays;
    const TileEncoder encoder = read(arrays, given);
    return to_numpy(without_gil([&] { return encode_tiles(encoder); }));
  });
  module.def(
      "encode_tiles_backward",
      [](const EncoderTuple& given, const nb::list& activations, Object means, Object tiles) {
        Borrowed arrays;
        const TileEncoder encoder = read(arrays, given);
        std::vector<In> outputs;
        for (const nb::handle each : activations)
          outputs.push_back(arrays.matrix(each, "activation"));
        const In of_means = arrays.matrix(means, "gradient");
        std::optional<In> of_tiles;
        if (!tiles.is_none()) of_tiles = arrays.matrix(tiles, "gradient");
        return to_numpy(without_gil(
            [&] { return encode_tiles_backward(encoder, outputs, of_means, of_tiles); }));
      },
      "encoder"_a, "outputs"_a, "of_means"_a, "of_tiles"_a.none());
  module.def("point_at_tiles", [](const PointerTuple& given) {
    Borrowed arrays;
    const TilePointer pointer = read(arrays, given);
    return to_numpy(without_gil([&] { return point_at_tiles(pointer); }));
  });
  module.def("point_at_tiles_backward", [](const PointerTuple& given, Object of_logits) {
    Borrowed arrays;
    const TilePointer pointer = read(arrays, given);
    const In gradient = arrays.matrix(of_logits, "gradient");
    return to_numpy(without_gil([&] { return point_at_tiles_backward(pointer, gradient); }));
  });
}

const core::GameModule registered("boards", "The native operators for boards", bind);

}  // namespace
}  // namespace kernels
