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

// Each has its struct's fields, in order.
using TrunkTuple =
    std::tuple<Object, Object, Object, Object, std::vector<std::pair<Object, Object>>>;
using HeadTuple =
    std::tuple<Object, Object, Object, Object, Object, Object, Object, Object, Object>;

Seen read_seen(Borrowed& arrays, const Object& observations, const Object& scales) {
  return {arrays.matrix<std::uint8_t>(observations, "observation"), arrays.vector(scales, "scale")};
}

Trunk read(Borrowed& arrays, const TrunkTuple& given) {
  const auto& [observations, scales, stem, biases, layers] = given;
  std::vector<Convolution> convolutions;
  for (const auto& [weight, bias] : layers) {
    convolutions.push_back({arrays.matrix(weight, "weight"), arrays.vector(bias, "bias")});
  }
  return {read_seen(arrays, observations, scales), arrays.matrix(stem, "weight"),
          arrays.matrix(biases, "bias"), std::move(convolutions)};
}

Head read(Borrowed& arrays, const HeadTuple& given) {
  const auto& [cells, plans, wait, observations, scales, rows, of_cells, of_bumps, pull] = given;
  return {arrays.matrix(cells, "cells"),     arrays.matrix(plans, "plans"),
          arrays.matrix(wait, "logit"),      read_seen(arrays, observations, scales),
          arrays.matrix(rows, "spread"),     arrays.matrix(of_cells, "spread"),
          arrays.matrix(of_bumps, "spread"), arrays.matrix(pull, "spread")};
}

}  // namespace

void bind_network(nb::module_ module) {
  module.attr("cell") = nb::make_tuple(kCellHeight, kCellWidth);
  module.attr("bumps") = nb::make_tuple(kBumpRows, kBumpColumns);
  module.def("encode_cells", [](const TrunkTuple& given) {
    Borrowed arrays;
    const Trunk trunk = read(arrays, given);
    return to_numpy(without_gil([&] { return encode_cells(trunk); }));
  });
  module.def("encode_cells_backward", [](const TrunkTuple& given, const nb::list& activations,
                                         const Object& of_cells) {
    Borrowed arrays;
    const Trunk trunk = read(arrays, given);
    std::vector<In> outputs;
    for (const nb::handle each : activations) {
      outputs.push_back(arrays.matrix(each, "activation"));
    }
    const In gradient = arrays.matrix(of_cells, "gradient");
    return to_numpy(without_gil([&] { return encode_cells_backward(trunk, outputs, gradient); }));
  });
  module.def("score_plays", [](const HeadTuple& given) {
    Borrowed arrays;
    const Head head = read(arrays, given);
    return to_numpy(without_gil([&] { return score_plays(head); }));
  });
  module.def("score_plays_backward", [](const HeadTuple& given, const Object& scores,
                                        const Object& of_scores) {
    Borrowed arrays;
    const Head head = read(arrays, given);
    const In logits = arrays.matrix(scores, "logits");
    const In gradient = arrays.matrix(of_scores, "gradient");
    return to_numpy(without_gil([&] { return score_plays_backward(head, logits, gradient); }));
  });
}

}  // namespace royale
