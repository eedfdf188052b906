#include "royale/network/operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <iterator>
#include <limits>

#include "core/kernels/blocks.h"

namespace royale {
namespace {

using namespace kernels;

constexpr int kCellTiles = kCellHeight * kCellWidth;
constexpr int kCellRows = kRows / kCellHeight, kCellColumns = kColumns / kCellWidth;
constexpr int kCells = kCellRows * kCellColumns;
// A card has three maps: of the cells, of the bumps and of the units' pull. Their rows are
// numbered one after another, and so are their columns.
constexpr int kFirstBumpRow = kCellRows, kFirstPullRow = kFirstBumpRow + kBumpRows;
constexpr int kFirstBumpColumn = kCellColumns, kFirstPullColumn = kFirstBumpColumn + kBumpColumns;
constexpr int kMapRows = kFirstPullRow + kRows, kMapColumns = kFirstPullColumn + kColumns;

// The rows that one `AddRows` adds up.
class Terms {
 public:
  struct Term {
    std::int64_t from, to;
    float scale;
  };

  // `term(amount)` says what each amount adds to `out`.
  template <class Make>
  void add(std::span<const Amount> amounts, In in, Out out, const Make& term) {
    from_.resize(amounts.size()), to_.resize(amounts.size()), scales_.resize(amounts.size());
    for (std::size_t at = 0; at < amounts.size(); ++at) {
      const Term own = term(amounts[at]);
      from_[at] = own.from, to_[at] = own.to, scales_[at] = own.scale;
    }
    run(AddRows{std::ssize(amounts), in, from_.data(), to_.data(), scales_.data(), out});
  }

 private:
  std::vector<std::int64_t> from_, to_;
  std::vector<float> scales_;
};

int cell_of(const Amount& amount) {
  return amount.row / kCellHeight * kCellColumns + amount.column / kCellWidth;
}

// Its column of the stem.
int input_of(const Amount& amount) {
  return amount.plane * kCellTiles + amount.row % kCellHeight * kCellWidth +
         amount.column % kCellWidth;
}

Convolver checked_convolver(const Trunk& trunk) {
  require(trunk.stem.columns == kAmountPlanes * kCellTiles &&
              same_shape(trunk.biases, kCells, trunk.stem.rows) &&
              trunk.convolutions.size() % 2 == 0,
          "The stem, its biases or the blocks do not fit the arena.");
  Convolver convolver(kCellRows, kCellColumns, trunk.stem.rows);
  for (const Convolution& convolution : trunk.convolutions) convolver.check(convolution);
  return convolver;
}

void add_to(float* sums, const float* values, Size count) {
  std::transform(sums, sums + count, values, sums, std::plus{});
}

// In separate lanes, which a compiler may put in one vector without reordering any.
template <class Combine>
float fold(const float* values, Size count, float first, const Combine& combine) {
  constexpr Size kLanes = 16;
  std::array<float, kLanes> lanes;
  lanes.fill(first);
  Size at = 0;
  for (; at + kLanes <= count; at += kLanes) {
    for (Size lane = 0; lane < kLanes; ++lane)
      lanes[lane] = combine(lanes[lane], values[at + lane]);
  }
  for (; at < count; ++at) first = combine(first, values[at]);
  for (const float lane : lanes) first = combine(first, lane);
  return first;
}

float sum_of(const float* values, Size count) { return fold(values, count, 0, std::plus{}); }

float max_of(const float* values, Size count) {
  return fold(values, count, std::numeric_limits<float>::lowest(),
              [](float a, float b) { return a > b ? a : b; });
}

Matrix turned(In in) {
  Matrix out(in.columns, in.rows);
  run(Transpose{in, out.out()});
  return out;
}

// A card's legal tiles, of which there is at least one.
struct Legal {
  explicit Legal(std::span<const Run> all)
      : runs(all),
        top(all.front().first / kColumns),
        height((all.back().first + all.back().count - 1) / kColumns + 1 - top) {}

  // Calls `visit(tile, its place among the legal ones)` for each, and returns their number.
  template <class Visit>
  Size each(const Visit& visit) const {
    Size place = 0;
    for (const auto [first, count] : runs) {
      for (Size at = 0; at < count; ++at) visit(first + at, place + at);
      place += count;
    }
    return place;
  }

  std::span<const Run> runs;
  // The rows that hold them all. No other is worked out.
  Size top, height;
};

// A head that has been checked, with room for one sample's work.
class Cards {
 public:
  explicit Cards(const Head& head)
      : samples(head.seen.samples()),
        channels(head.cells.columns / kCells),
        first_plane(1 + channels),
        first_bump(first_plane + kAmountPlanes),
        plan_size(first_bump + kBumpRows * kBumpColumns),
        head_(head) {
    require(channels > 0 && same_shape(head.cells, samples, kCells * channels) &&
                same_shape(head.plans, samples, kHandSize * plan_size) &&
                same_shape(head.wait, samples, 1),
            "The cells, the plans or the logit of waiting do not fit the observations.");
    require(same_shape(head.to_rows, kRows, kMapRows) &&
                same_shape(head.cell_columns, kCellColumns, kColumns) &&
                same_shape(head.bump_columns, kBumpColumns, kColumns) &&
                same_shape(head.column_pull, kColumns, kColumns),
            "The head's spreads do not fit the arena.");
    row_spreads = turned(head.to_rows);
    float* to = column_spreads.data();
    for (const In spread : {head.cell_columns, head.bump_columns, head.column_pull}) {
      for (Size row = 0; row < spread.rows; ++row) {
        to = std::copy_n(spread.data + row * spread.stride, kColumns, to);
      }
    }
  }

  // Calls `visit(card, its plan, its legal tiles)` for each card of a sample that can be played.
  template <class Visit>
  void each_playable(Size sample, const Visit& visit) const {
    for (int card = 0; card < kHandSize; ++card) {
      const std::span<const Run> runs = head_.seen.legal(sample, card);
      if (!runs.empty()) visit(card, plans(sample).data + card * plan_size, Legal(runs));
    }
  }

  In cells(Size sample) const {
    return shaped(head_.cells.data + sample * head_.cells.stride, kCells, channels);
  }

  In plans(Size sample) const {
    return shaped(head_.plans.data + sample * head_.plans.stride, kHandSize, plan_size);
  }

  // [card, channel]
  In queries(Size sample) const { return columns_of(plans(sample), 1, channels); }

  Out cell_map(int card) const {
    return shaped(by_cell.data() + card * kCells, kCellRows, kCellColumns);
  }

  const Size samples, channels, first_plane, first_bump, plan_size;
  // [row of the maps, row of tiles] and [column of the maps, column of tiles]
  Matrix row_spreads;
  const Matrix column_spreads{kMapColumns, kColumns};
  const Matrix by_cell{kHandSize, kCells}, tiles{kRows, kColumns};
  const Matrix by_legal{1, kTiles}, shares{1, kTiles};

 private:
  const Head& head_;
};

}  // namespace

std::vector<Matrix> encode_cells(const Trunk& trunk) {
  const Convolver convolver = checked_convolver(trunk);
  const Size samples = trunk.seen.samples(), channels = trunk.stem.rows;
  const Size size = kCells * channels;
  std::vector<Matrix> outputs, weights;
  outputs.emplace_back(samples, size);
  for (const Convolution& convolution : trunk.convolutions) {
    outputs.emplace_back(samples, size);
    weights.push_back(convolver.forward_weights(convolution));
  }
  const Matrix stem = turned(trunk.stem), zeros = Matrix::zeros(convolver.chunk(), size);

  Terms terms;
  for (Size first = 0; first < samples; first += convolver.chunk()) {
    const Size count = std::min(convolver.chunk(), samples - first);
    for (Size sample = first; sample < first + count; ++sample) {
      float* const cells = outputs[0].data() + sample * size;
      for (Size cell = 0; cell < kCells; ++cell) {
        std::copy_n(trunk.biases.data + cell * trunk.biases.stride, channels,
                    cells + cell * channels);
      }
      terms.add(trunk.seen.amounts(sample), stem.in(), shaped(cells, kCells, channels),
                [](const Amount& each) {
                  return Terms::Term{input_of(each), cell_of(each), each.value};
                });
      for (Size at = 0; at < size; ++at) cells[at] = cells[at] < 0 ? 0 : cells[at];
    }
    const auto output = [&](std::size_t layer) { return outputs[layer].data() + first * size; };
    for (std::size_t layer = 0; layer < weights.size(); ++layer) {
      convolver.forward(weights[layer], trunk.convolutions[layer].bias.data(), count, output(layer),
                        layer % 2 == 0 ? zeros.data() : output(layer - 1), output(layer + 1));
    }
  }
  return outputs;
}

std::vector<Matrix> encode_cells_backward(const Trunk& trunk, std::span<const In> outputs,
                                          In gradient) {
  const Convolver convolver = checked_convolver(trunk);
  const Size samples = trunk.seen.samples(), channels = trunk.stem.rows;
  const Size size = kCells * channels, chunk = convolver.chunk();
  const std::size_t layers = trunk.convolutions.size();
  const auto fits = [&](In in) {
    return same_shape(in, samples, size) && (in.stride == size || in.rows < 2);
  };
  require(outputs.size() == 1 + layers && std::ranges::all_of(outputs, fits) &&
              same_shape(gradient, samples, size),
          "The activations or the gradient are not those of this trunk.");
  std::vector<Matrix> results, weights, of_weights;
  results.emplace_back(channels, trunk.stem.columns);
  results.push_back(Matrix::zeros(kCells, channels));
  for (const Convolution& convolution : trunk.convolutions) {
    results.emplace_back();
    results.push_back(Matrix::zeros(1, channels));
    weights.push_back(convolver.backward_weights(convolution));
    of_weights.push_back(convolver.no_weights());
  }
  // The gradients between the blocks, and within one.
  const Matrix outer(chunk, size), inner(chunk, size), sums(1, size);
  const Matrix of_stem = Matrix::zeros(trunk.stem.columns, channels);

  Terms terms;
  for (Size first = 0; first < samples; first += chunk) {
    const Size count = std::min(chunk, samples - first);
    for (Size at = 0; at < count; ++at) {
      std::copy_n(gradient.data + (first + at) * gradient.stride, size, outer.data() + at * size);
    }
    const auto output = [&](std::size_t layer) { return outputs[layer].data + first * size; };
    for (std::size_t layer = layers; layer-- > 0;) {
      const bool is_second = layer % 2 == 1;
      const Out own = shaped((is_second ? outer : inner).data(), count * kCells, channels);
      run(Gate{readable(own), shaped(output(layer + 1), own.rows, channels), own, sums.data()});
      add_to(results[3 + 2 * layer].data(), sums.data(), channels);
      if (is_second) std::fill_n(inner.data(), count * size, 0.f);
      convolver.backward(weights[layer], count, output(layer), own.data, of_weights[layer],
                         (is_second ? inner : outer).data());
    }
    const Out own = shaped(outer.data(), count, size);
    run(Gate{readable(own), shaped(output(0), count, size), own, sums.data()});
    add_to(results[1].data(), sums.data(), size);
    for (Size at = 0; at < count; ++at) {
      terms.add(trunk.seen.amounts(first + at),
                readable(shaped(own.data + at * size, kCells, channels)), of_stem.out(),
                [](const Amount& each) {
                  return Terms::Term{cell_of(each), input_of(each), each.value};
                });
    }
  }
  run(Transpose{of_stem.in(), results[0].out()});
  for (std::size_t layer = 0; layer < layers; ++layer) {
    results[2 + 2 * layer] = convolver.weight_gradient(of_weights[layer]);
  }
  return results;
}

Matrix score_plays(const Head& head) {
  const Cards cards(head);
  Matrix logits(cards.samples, kActions);
  // The three maps, spread over the rows of tiles alone.
  const Matrix halfway(kMapColumns, kRows);
  const In spreads = cards.row_spreads.in();
  const Out pulls = rows_of(halfway.out(), kFirstPullColumn, kColumns);
  float *const tiles = cards.tiles.data(), *const scores = cards.by_legal.data();
  Terms terms;
  for (Size sample = 0; sample < cards.samples; ++sample) {
    float* const own = logits.data() + sample * kActions;
    std::fill_n(own, kActions, 0.f);
    own[kWait] = head.wait.data[sample * head.wait.stride];
    multiply(cards.queries(sample), transposed(cards.cells(sample)), cards.by_cell.out());
    cards.each_playable(sample, [&](int card, const float* plan, const Legal& legal) {
      multiply(transposed(cards.cell_map(card)), rows_of(spreads, 0, kCellRows),
               rows_of(halfway.out(), 0, kCellColumns));
      multiply(transposed(shaped(plan + cards.first_bump, kBumpRows, kBumpColumns)),
               rows_of(spreads, kFirstBumpRow, kBumpRows),
               rows_of(halfway.out(), kFirstBumpColumn, kBumpColumns));
      std::fill_n(pulls.data, kTiles, 0.f);
      terms.add(head.seen.amounts(sample), spreads, pulls, [&](const Amount& each) {
        return Terms::Term{kFirstPullRow + each.row, each.column,
                           plan[cards.first_plane + each.plane] * each.value};
      });
      multiply(transposed(columns_of(halfway.in(), legal.top, legal.height)),
               cards.column_spreads.in(), rows_of(cards.tiles.out(), legal.top, legal.height));

      const Size count = legal.each([=](Size tile, Size at) { scores[at] = tiles[tile]; });
      const float best = max_of(scores, count);
      for (Size at = 0; at < count; ++at) scores[at] -= best;
      run(Exponentials{scores, count, cards.shares.data()});
      const float shift = plan[0] - std::log(sum_of(cards.shares.data(), count));
      float* const plays = own + play_action(card, 0);
      legal.each([=](Size tile, Size at) { plays[tile] = scores[at] + shift; });
    });
  }
  return logits;
}

std::vector<Matrix> score_plays_backward(const Head& head, In logits, In gradient) {
  const Cards cards(head);
  const Size samples = cards.samples, channels = cards.channels;
  require(same_shape(logits, samples, kActions) && same_shape(gradient, samples, kActions),
          "The logits or their gradient have the wrong shape.");
  std::vector<Matrix> results;
  const Out of_cells = results.emplace_back(samples, kCells * channels).out();
  const Out of_plans = results.emplace_back(Matrix::zeros(samples, head.plans.columns)).out();
  const Out of_wait = results.emplace_back(samples, 1).out();
  const Matrix from_columns = turned(cards.column_spreads.in());
  const Matrix halfway(kRows, kMapColumns), pulls(kRows, kColumns);
  float *const tiles = cards.tiles.data(), *const scores = cards.by_legal.data();
  float* const shares = cards.shares.data();

  for (Size sample = 0; sample < samples; ++sample) {
    const float* const given = gradient.data + sample * gradient.stride;
    const Out own = shaped(of_plans.data + sample * of_plans.stride, kHandSize, cards.plan_size);
    of_wait.data[sample] = given[kWait];
    std::fill_n(cards.by_cell.data(), kHandSize * kCells, 0.f);
    cards.each_playable(sample, [&](int card, const float* plan, const Legal& legal) {
      const float* const plays = logits.data + sample * logits.stride + play_action(card, 0);
      const float* const of_plays = given + play_action(card, 0);
      const float logit = plan[0];
      const Size count = legal.each([=](Size tile, Size at) {
        const float score = plays[tile] - logit;
        scores[at] = score > 0 ? 0 : score;
      });
      run(Exponentials{scores, count, shares});
      legal.each([=](Size tile, Size at) { scores[at] = of_plays[tile]; });
      const float total = sum_of(scores, count);
      const Out of_tiles = rows_of(cards.tiles.out(), legal.top, legal.height);
      std::fill_n(of_tiles.data, legal.height * kColumns, 0.f);
      legal.each([=](Size tile, Size at) { tiles[tile] = scores[at] - total * shares[at]; });

      const Out of_halfway = rows_of(halfway.out(), 0, legal.height);
      multiply(of_tiles, from_columns.in(), of_halfway);
      const auto to_map = [&](Size first_row, Size first_column, Out map) {
        const In spreads = rows_of(cards.row_spreads.in(), first_row, map.rows);
        multiply(columns_of(spreads, legal.top, legal.height),
                 columns_of(of_halfway, first_column, map.columns), map);
      };
      float* const of_plan = own.data + card * own.stride;
      of_plan[0] = total;
      to_map(0, 0, cards.cell_map(card));
      to_map(kFirstBumpRow, kFirstBumpColumn,
             shaped(of_plan + cards.first_bump, kBumpRows, kBumpColumns));
      to_map(kFirstPullRow, kFirstPullColumn, pulls.out());
      for (const Amount& each : head.seen.amounts(sample)) {
        of_plan[cards.first_plane + each.plane] +=
            pulls.data()[each.row * kColumns + each.column] * each.value;
      }
    });
    multiply(cards.by_cell.in(), cards.cells(sample), columns_of(own, 1, channels));
    multiply(transposed(cards.by_cell.in()), cards.queries(sample),
             shaped(of_cells.data + sample * of_cells.stride, kCells, channels));
  }
  return results;
}

}  // namespace royale
