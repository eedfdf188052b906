#include <nanobind/nanobind.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "core/bindings/games.h"
#include "core/kernels/bindings/arrays.h"
#include "core/kernels/encoding.h"
#include "core/kernels/layers.h"
#include "core/kernels/policy.h"

namespace kernels {
namespace {

using namespace nb::literals;
using Object = nb::handle;
using Index = std::int64_t;

// Each is (table, index).
using TermList = std::vector<std::pair<nb::object, nb::object>>;
// (records, rows, starts, weight, bias, scale, limit, terms, add, relu, only_occupied)
using EncodingTuple = std::tuple<nb::object, nb::object, nb::object, nb::object, nb::object,
                                 nb::object, float, TermList, nb::object, bool, bool>;

Term shared_table(In table, Summand::Entry entry) {
  return {table.data, std::nullopt, table.rows, table.columns, 0, table.stride, entry, 0, {}};
}

Term read_term(Borrowed& arrays, Object table, Object index) {
  using Entry = Summand::Entry;
  if (index.is_none()) {
    const In rows = arrays.matrix(table, "table");
    return {rows.data, rows.rows, 1, rows.columns, rows.stride, 0, Entry::None, 0, {}};
  }
  // Ids are in (column, columns).
  if (nb::isinstance<nb::tuple>(index)) {
    Term term = shared_table(arrays.matrix(table, "table"), Entry::Column);
    std::pair<Size, Size> span;
    if (!nb::try_cast(index, span)) Borrowed::wrong("column", "inside a record");
    term.column = span.first, term.columns = span.second;
    return term;
  }
  const Indices listed = arrays.vector<Index>(index, "index");
  if (arrays.any(table, "table").ndim() != 3) {
    Term term = shared_table(arrays.matrix(table, "table"), Entry::Listed);
    term.index = listed;
    return term;
  }
  const Borrowed::Any slots = arrays.typed<float>(table, "table", 3);
  return {static_cast<const float*>(slots.data()),
          Borrowed::size(slots, 0),
          Borrowed::size(slots, 1),
          Borrowed::size(slots, 2),
          slots.stride(0),
          slots.stride(1),
          Entry::Listed,
          0,
          listed};
}

Encoding read_encoding(Borrowed& arrays, const EncodingTuple& given) {
  const auto& [records, rows, starts, weight, bias, scale, limit, terms, add, relu, occupied] =
      given;
  Encoding encoding{read_records(arrays, records),
                    arrays.optional_vector<Index>(rows, "rows"),
                    arrays.optional_vector<Index>(starts, "starts"),
                    std::nullopt,
                    arrays.optional_vector(bias, "bias"),
                    arrays.optional_vector(scale, "scale"),
                    limit,
                    {},
                    relu,
                    occupied};
  if (!weight.is_none()) encoding.weight = arrays.matrix(weight, "weight");
  for (const auto& [table, index] : terms)
    encoding.terms.push_back(read_term(arrays, table, index));
  if (!add.is_none()) {
    encoding.terms.push_back(shared_table(arrays.matrix(add, "add"), Summand::Entry::Token));
  }
  return encoding;
}

void bind_layers(nb::module_& module) {
  module.def(
      "add_rows",
      [](Object vectors, Object sources, Object targets, Object scales, Size count) {
        Borrowed arrays;
        const In in = arrays.matrix(vectors, "table");
        const auto from = arrays.optional_vector<Index>(sources, "index");
        const auto to = arrays.optional_vector<Index>(targets, "index");
        const auto factors = arrays.optional_vector(scales, "scale");
        return to_numpy(without_gil([&] { return add_rows(in, from, to, factors, count); }));
      },
      "vectors"_a, "sources"_a.none(), "targets"_a.none(), "scales"_a.none(), "count"_a);
  module.def(
      "dots",
      [](Object vectors, Object queries, Object rows) {
        Borrowed arrays;
        const In a = arrays.matrix(vectors, "vectors"), b = arrays.matrix(queries, "queries");
        const auto index = arrays.optional_vector<Index>(rows, "rows");
        return to_numpy(without_gil([&] { return dots(a, b, index); }), true);
      },
      "vectors"_a, "queries"_a, "rows"_a.none());
}

void bind_encoding(nb::module_& module) {
  module.def("encode", [](const EncodingTuple& given) {
    Borrowed arrays;
    const Encoding encoding = read_encoding(arrays, given);
    return to_numpy(without_gil([&] { return encode(encoding); }));
  });
  module.def(
      "encode_backward",
      [](const EncodingTuple& given, Object vectors, Object gradient, Object pooled_gradient) {
        Borrowed arrays;
        const auto optional = [&](Object object, const char* name) {
          return object.is_none() ? In{} : arrays.matrix(object, name);
        };
        const Encoding encoding = read_encoding(arrays, given);
        const In seen = optional(vectors, "output"),
                 of_vectors = arrays.matrix(gradient, "gradient");
        const In of_pooled = optional(pooled_gradient, "gradient");
        return to_numpy(
            without_gil([&] { return encode_backward(encoding, seen, of_vectors, of_pooled); }));
      },
      "encoding"_a, "vectors"_a.none(), "gradient"_a, "pooled_gradient"_a.none());
  module.def("pick", [](Object records, Object rows, Object columns, Size length) {
    Borrowed arrays;
    return to_numpy(pick(read_records(arrays, records), arrays.vector<Index>(rows, "rows"),
                         arrays.vector<Index>(columns, "columns"), length));
  });
}

void bind_policy(nb::module_& module) {
  using Space = Categoricals::Space;
  module.def("legal_pairs", [](Object masks) {
    Borrowed arrays;
    const Masks packed = arrays.matrix<std::uint8_t>(masks, "masks");
    return to_numpy(without_gil([&] { return legal_pairs(packed); }));
  });
  nb::class_<Categoricals>(module, "Categoricals")
      .def_static("of_logits",
                  [](const Space& space, Object logits, Object masks) {
                    Borrowed arrays;
                    const In scores = arrays.matrix(logits, "logits");
                    const Masks packed = arrays.matrix<std::uint8_t>(masks, "masks");
                    return without_gil([&] { return Categoricals(space, scores, packed); });
                  })
      .def_static("of_pairs",
                  [](const Space& space, Object scores, Object rows, Object bits, Size count) {
                    Borrowed arrays;
                    const Floats logits = arrays.vector(scores, "scores");
                    const Indices of_rows = arrays.vector<Index>(rows, "rows");
                    const Indices of_bits = arrays.vector<Index>(bits, "actions");
                    return without_gil(
                        [&] { return Categoricals(space, logits, of_rows, of_bits, count); });
                  })
      .def("sample",
           [](const Categoricals& self, Object uniforms) {
             auto [actions, log_probs] = self.sample(Borrowed().matrix(uniforms, "draws"));
             return nb::make_tuple(to_numpy(std::move(actions)),
                                   to_numpy(std::move(log_probs), true));
           })
      .def("evaluate",
           [](const Categoricals& self, Object actions) {
             return to_numpy(self.evaluate(Borrowed().matrix<Index>(actions, "actions")));
           })
      .def("backward",
           [](const Categoricals& self, Object actions, Object of_log_probs, Object of_entropies) {
             Borrowed arrays;
             return to_numpy(self.backward(arrays.matrix<Index>(actions, "actions"),
                                           arrays.vector(of_log_probs, "gradient"),
                                           arrays.vector(of_entropies, "gradient")));
           })
      // PPO's measures, and the gradients of `share` of its loss by the scores and by the values.
      .def("clipped_loss", [](const Categoricals& self, Object actions, Object values,
                              Object old_log_probs, Object advantages, Object targets, double clip,
                              double value_coef, double entropy_coef, float share,
                              float barrier_coef) {
        Borrowed arrays;
        const Actions taken = arrays.matrix<Index>(actions, "actions");
        const auto row = [](const Matrix& matrix, Size at) {
          return Floats(matrix.data() + at * matrix.columns(), matrix.columns());
        };
        const Matrix judged = self.evaluate(taken);
        Loss loss = clipped_loss(row(judged, 0), row(judged, 1), arrays.vector(values, "values"),
                                 arrays.vector(old_log_probs, "old_log_probs"),
                                 arrays.vector(advantages, "advantages"),
                                 arrays.vector(targets, "targets"), clip, value_coef, entropy_coef);
        const Matrix& slopes = loss.gradients;
        for (Size at = 0; at < slopes.rows() * slopes.columns(); ++at) slopes.data()[at] *= share;
        const float of_barriers = barrier_coef * share / static_cast<float>(slopes.columns());
        Matrix of_values(1, slopes.columns());
        std::ranges::copy(row(slopes, 2), of_values.data());
        return nb::make_tuple(
            to_numpy(std::move(loss.measures), true),
            to_numpy(self.backward(taken, row(slopes, 0), row(slopes, 1), of_barriers)),
            to_numpy(std::move(of_values), true));
      });
}

void bind(nb::module_ module) {
  module.def("best_level", [] { return static_cast<int>(best_level()); });
  module.def("level", [] { return static_cast<int>(level()); });
  module.def("set_level", [](int wanted) { set_level(static_cast<Level>(wanted)); });
  bind_layers(module);
  bind_encoding(module);
  bind_policy(module);
}

const core::GameModule registered("kernels", "The networks' native operators", bind);

}  // namespace
}  // namespace kernels
