#include "royale/bindings/network.h"

#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/kernels/bindings/arrays.h"
#include "royale/network/operators.h"

namespace royale {
namespace {

using namespace kernels;
using Object = nb::object;

// Each has its struct's fields after the first, in order.
using TrunkTuple = std::tuple<Object, Object, std::vector<std::pair<Object, Object>>>;
using HeadTuple = std::tuple<Object, Object, Object, Object, Object, Object, Object>;

Trunk read(Borrowed& arrays, const Seen& seen, const TrunkTuple& given) {
  const auto& [stem, biases, layers] = given;
  std::vector<Convolution> convolutions;
  for (const auto& [weight, bias] : layers) {
    convolutions.push_back({arrays.matrix(weight, "weight"), arrays.vector(bias, "bias")});
  }
  return {seen, arrays.matrix(stem, "weight"), arrays.matrix(biases, "bias"),
          std::move(convolutions)};
}

Head read(Borrowed& arrays, const Seen& seen, const HeadTuple& given) {
  const auto& [cells, plans, wait, rows, of_cells, of_bumps, pull] = given;
  return {seen,
          arrays.matrix(cells, "cells"),
          arrays.matrix(plans, "plans"),
          arrays.matrix(wait, "logit"),
          arrays.matrix(rows, "spread"),
          arrays.matrix(of_cells, "spread"),
          arrays.matrix(of_bumps, "spread"),
          arrays.matrix(pull, "spread")};
}

}  // namespace

void bind_network(nb::module_ module) {
  module.attr("cell") = nb::make_tuple(kCellHeight, kCellWidth);
  module.attr("bumps") = nb::make_tuple(kBumpRows, kBumpColumns);
  nb::class_<Seen>(module, "Seen");
  module.def("read_seen", [](const Object& observations, const Object& scales) {
    Borrowed arrays;
    const auto bytes = arrays.matrix<std::uint8_t>(observations, "observation");
    const Floats by_plane = arrays.vector(scales, "scale");
    return without_gil([&] { return Seen(bytes, by_plane); });
  });
  module.def("encode_cells", [](const Seen& seen, const TrunkTuple& given) {
    Borrowed arrays;
    const Trunk trunk = read(arrays, seen, given);
    return to_numpy(without_gil([&] { return encode_cells(trunk); }));
  });
  module.def("encode_cells_backward", [](const Seen& seen, const TrunkTuple& given,
                                         const nb::list& activations, const Object& of_cells) {
    Borrowed arrays;
    const Trunk trunk = read(arrays, seen, given);
    std::vector<In> outputs;
    for (const nb::handle each : activations) {
      outputs.push_back(arrays.matrix(each, "activation"));
    }
    const In gradient = arrays.matrix(of_cells, "gradient");
    return to_numpy(without_gil([&] { return encode_cells_backward(trunk, outputs, gradient); }));
  });
  module.def("score_plays", [](const Seen& seen, const HeadTuple& given) {
    Borrowed arrays;
    const Head head = read(arrays, seen, given);
    return to_numpy(without_gil([&] { return score_plays(head); }));
  });
  module.def("score_plays_backward", [](const Seen& seen, const HeadTuple& given,
                                        const Object& scores, const Object& of_scores) {
    Borrowed arrays;
    const Head head = read(arrays, seen, given);
    const In logits = arrays.matrix(scores, "logits");
    const In gradient = arrays.matrix(of_scores, "gradient");
    return to_numpy(without_gil([&] { return score_plays_backward(head, logits, gradient); }));
  });
}

}  // namespace royale
