#include "core/kernels/encoding.h"

#include <iterator>

namespace kernels {
namespace {

using Entry = Summand::Entry;

Size padded(Size floats) { return (floats + 15) / 16 * 16; }

// An encoding that has been checked, as the kernel takes it.
struct Checked {
  explicit Checked(const Encoding& encoding) {
    const auto& [records, rows, starts, given, bias, scales, limit, terms, relu, only_occupied] =
        encoding;
    require(given || !terms.empty(), "An encoding needs a projection or a term.");
    require(records.row_stride >= 0 && records.slot_stride >= 0 && records.column_stride >= 0,
            "The records have a negative stride. Copy them.");
    require(rows ? records.slots == 1 && !only_occupied : !starts,
            "Listed records need rows, and observations of two axes.");
    require(!starts || starts->size() == rows->size(), "The rows and the starts differ in number.");
    require(limit >= 0, "The limit is not 0 or more.");
    const Size count = rows ? std::ssize(*rows) : times(records.rows, records.slots);
    const Size numbers = given ? given->columns : 0;
    width = given ? given->rows : terms[0].width;
    require(!bias || std::ssize(*bias) == width, "A bias does not fit its weight.");
    require(!scales || std::ssize(*scales) == numbers, "The scales do not fit the weight.");

    Size reach = std::max<Size>(numbers, only_occupied);
    for (const Term& term : terms) {
      require(term.width == width, "A term's vectors have the wrong width.");
      require(!term.rows || *term.rows == records.rows, "A term has the wrong number of rows.");
      require((term.entry != Entry::Listed || std::ssize(term.index) == count) &&
                  (term.entry != Entry::Token || term.entries == count),
              "A term does not have one entry for each token.");
      if (term.entry == Entry::Column) {
        require(
            term.column >= 0 && term.columns > 0 && term.column <= records.columns - term.columns,
            "A record has no such column.");
        reach = std::max(reach, term.column + term.columns);
      }
      summands.push_back({const_cast<float*>(term.table), term.rows ? term.row_stride : 0,
                          term.entry_stride, term.entries, term.entry, term.column, term.columns,
                          term.index.data()});
    }
    require(reach <= records.columns, "The records are shorter than the weight.");

    weight = Matrix::zeros(numbers + 1, padded(width));
    scale = Matrix::zeros(1, padded(numbers));
    for (Size at = 0; at < numbers; ++at) scale.data()[at] = scales ? (*scales)[at] : 1;
    // A block's numbers stay in the nearest cache, beside the weights.
    constexpr Size kFloatsInBlock = 2048;
    tokens.block =
        std::clamp<Size>(kFloatsInBlock / (padded(numbers) + 1), 1, Tokens::kMostInBlock);
    scaled = Matrix(tokens.block, padded(numbers));
    words = Array<std::uint64_t>(tokens.block, (numbers + 63) / 64);
    tokens.scaled = scaled.data(), tokens.words = words.data();
    tokens.records = records;
    tokens.rows = rows ? rows->data() : nullptr;
    tokens.starts = starts ? starts->data() : nullptr;
    tokens.count = count, tokens.reach = reach, tokens.numbers = numbers;
    tokens.weight = weight.out(), tokens.scale = scale.data(), tokens.limit = limit;
    tokens.summands = summands.data(), tokens.summand_count = std::ssize(summands);
    tokens.relu = relu, tokens.only_occupied = only_occupied;
  }

  float* bias_row() const { return weight.data() + tokens.numbers * weight.columns(); }

  Size width;
  Matrix weight, scale, scaled;
  Array<std::uint64_t> words;
  std::vector<Summand> summands;
  Tokens tokens{};
};

// The backward pass only reads these.
Out writable(In in) { return {const_cast<float*>(in.data), in.rows, in.columns, in.stride}; }

template <class Value>
void pick_from(const Records& records, Indices rows, Indices columns, View<std::int64_t> out) {
  const auto* data = static_cast<const Value*>(records.data);
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const Size row = rows[k], column = columns[k];
    require(
        row >= 0 && row < records.rows && column >= 0 && column <= records.columns - out.columns,
        "A value lies outside the observations. Check its row and its column.");
    const Value* from = data + row * records.row_stride + column * records.column_stride;
    for (Size at = 0; at < out.columns; ++at) *out.data++ = from[at * records.column_stride];
  }
}

}  // namespace

std::vector<Matrix> encode(const Encoding& encoding) {
  Checked checked(encoding);
  Tokens& tokens = checked.tokens;
  if (encoding.weight) run(Transpose{*encoding.weight, tokens.weight});
  if (encoding.bias) std::ranges::copy(*encoding.bias, checked.bias_row());
  std::vector<Matrix> results;
  tokens.vectors = results.emplace_back(tokens.count, checked.width).out();
  if (encoding.only_occupied) {
    tokens.pooled = results.emplace_back(Matrix::zeros(encoding.records.rows, checked.width)).out();
  }
  if (tokens.count > 0) run(tokens);
  return results;
}

std::vector<Matrix> encode_backward(const Encoding& encoding, In vectors, In gradient,
                                    In pooled_gradient) {
  Checked checked(encoding);
  Tokens& tokens = checked.tokens;
  const Size width = checked.width;
  require(
      same_shape(gradient, tokens.count, width) &&
          (!encoding.relu || same_shape(vectors, tokens.count, width)) &&
          (!encoding.only_occupied || same_shape(pooled_gradient, encoding.records.rows, width)),
      "A gradient has the wrong shape.");
  std::vector<Matrix> results;
  const Out of_weight = results.emplace_back(width, tokens.numbers).out();
  float* const of_bias = results.emplace_back(1, width).data();
  for (std::size_t at = 0; at < encoding.terms.size(); ++at) {
    const Term& term = encoding.terms[at];
    Summand& summand = checked.summands[at];
    const Size entries = times(term.rows.value_or(1), term.entries);
    summand.table = results.emplace_back(Matrix::zeros(entries, width)).data();
    summand.row_stride = term.rows ? times(term.entries, width) : 0, summand.entry_stride = width;
  }
  tokens.backward = true, tokens.gradient = gradient;
  tokens.vectors = writable(encoding.relu ? vectors : gradient);
  tokens.pooled = writable(pooled_gradient);
  if (tokens.count > 0) run(tokens);
  run(Transpose{{checked.weight.data(), tokens.numbers, width, tokens.weight.stride}, of_weight});
  std::copy_n(checked.bias_row(), width, of_bias);
  return results;
}

Array<std::int64_t> pick(const Records& records, Indices rows, Indices columns, Size length) {
  require(rows.size() == columns.size(), "The rows and the columns differ in number.");
  require(records.slots == 1, "Listed records need observations of two axes.");
  Array<std::int64_t> values(std::ssize(rows), length);
  switch (records.type) {
    case Type::Int8: pick_from<std::int8_t>(records, rows, columns, values.out()); break;
    case Type::UInt8: pick_from<std::uint8_t>(records, rows, columns, values.out()); break;
    case Type::Int16: pick_from<std::int16_t>(records, rows, columns, values.out()); break;
    default: refuse("Only whole numbers can be picked.");
  }
  return values;
}

}  // namespace kernels
