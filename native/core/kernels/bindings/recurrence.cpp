#include "core/kernels/recurrence.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/tuple.h>

#include "core/bindings/games.h"
#include "core/kernels/bindings/arrays.h"

namespace kernels {
namespace {

// (is an LSTM, weight, length, follows)
using SequencesTuple = std::tuple<bool, nb::object, Size, nb::object>;

Sequences read_sequences(Borrowed& arrays, const SequencesTuple& given) {
  const auto& [is_lstm, weight, length, follows] = given;
  return {is_lstm ? Cell::Lstm : Cell::Gru, arrays.matrix(weight, "weight"), length,
          arrays.vector<std::uint8_t>(follows, "flags")};
}

void bind(nb::module_ module) {
  module.def("recur", [](const SequencesTuple& given, nb::handle inputs, nb::handle states) {
    Borrowed arrays;
    const Sequences sequences = read_sequences(arrays, given);
    const In added = arrays.matrix(inputs, "input"), own = arrays.matrix(states, "state");
    return to_numpy(without_gil([&] { return recur(sequences, added, own); }));
  });
  module.def("recur_backward", [](const SequencesTuple& given, nb::handle after, nb::handle before,
                                  nb::handle gates, nb::handle gradient) {
    Borrowed arrays;
    const Sequences sequences = read_sequences(arrays, given);
    const In found[] = {arrays.matrix(after, "state"), arrays.matrix(before, "state"),
                        arrays.matrix(gates, "gates"), arrays.matrix(gradient, "gradient")};
    return to_numpy(without_gil(
        [&] { return recur_backward(sequences, found[0], found[1], found[2], found[3]); }));
  });
}

const core::GameModule registered("recurrence", "The native LSTM and GRU", bind);

}  // namespace
}  // namespace kernels
