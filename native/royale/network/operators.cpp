#include "royale/network/operators.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <iterator>
#include <numeric>
#include <utility>

#include "core/kernels/blocks.h"
#include "royale/env/observation.h"

namespace royale {
namespace {

using namespace kernels;

constexpr int kAmountPlanes = kFirstCardPlane, kCellTiles = kCellHeight * kCellWidth;
constexpr int kCellRows = kRows / kCellHeight, kCellColumns = kColumns / kCellWidth;
constexpr int kCells = kCellRows * kCellColumns;
// A card's three maps lie one under another: of the cells, of the bumps and of the units' pull.
constexpr int kFirstBumpRow = kCellRows, kFirstPullRow = kFirstBumpRow + kBumpRows;
constexpr int kMapRows = kFirstPullRow + kRows;

void check(const Seen& seen) {
  require(seen.observations.columns == kFeatureCount && std::ssize(seen.scales) == kAmountPlanes,
          "The observations or their scales are not Clash Royale's.");
}

// Calls `visit(index)` for each byte that is not zero. Nearly all are.
template <class Visit>
void each_nonzero(const std::uint8_t* bytes, int count, const Visit& visit) {
  std::array<std::uint64_t, 4> words;
  static_assert(kTiles % sizeof words == 0);
  for (int first = 0; first < count; first += int{sizeof words}) {
    std::memcpy(words.data(), bytes + first, sizeof words);
    if ((words[0] | words[1] | words[2] | words[3]) == 0) continue;
    for (int word = 0; word < 4; ++word) {
      for (int at = first + 8 * word; words[word] != 0 && at < first + 8 * word + 8; ++at) {
        if (bytes[at] != 0) visit(at);
      }
    }
  }
}

// The values of one sample's planes that are not zero.
struct Amounts {
  std::vector<int> planes, tiles;
  std::vector<float> values;
  // Of each: its cell, and its column of the stem.
  std::vector<std::int64_t> cells, inputs;

  Size size() const { return std::ssize(values); }

  void read(const Seen& seen, Size sample) {
    planes.clear(), tiles.clear(), values.clear(), cells.clear(), inputs.clear();
    const std::uint8_t* bytes = seen.observations.data + sample * seen.observations.stride;
    each_nonzero(bytes, kAmountPlanes * kTiles, [&](int at) {
      const int plane = at / kTiles, row = at % kTiles / kColumns, column = at % kColumns;
      planes.push_back(plane);
      tiles.push_back(at % kTiles);
      values.push_back(static_cast<float>(bytes[at]) * seen.scales[plane]);
      cells.push_back(row / kCellHeight * kCellColumns + column / kCellWidth);
      inputs.push_back(plane * kCellTiles + row % kCellHeight * kCellWidth + column % kCellWidth);
    });
  }
};

Convolver checked_convolver(const Trunk& trunk) {
  check(trunk.seen);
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

// A head that has been checked, with room for one card's maps.
class Cards {
 public:
  explicit Cards(const Head& head)
      : samples(head.seen.observations.rows),
        channels(head.cells.columns / kCells),
        first_plane(1 + channels),
        first_bump(first_plane + kAmountPlanes),
        plan_size(first_bump + kBumpRows * kBumpColumns),
        head_(head) {
    check(head.seen);
    require(channels > 0 && same_shape(head.cells, samples, kCells * channels) &&
                same_shape(head.plans, samples, kHandSize * plan_size) &&
                same_shape(head.wait, samples, 1),
            "The cells, the plans or the logit of waiting do not fit the observations.");
    require(same_shape(head.to_rows, kRows, kMapRows) &&
                same_shape(head.cell_columns, kCellColumns, kColumns) &&
                same_shape(head.bump_columns, kBumpColumns, kColumns) &&
                same_shape(head.column_pull, kColumns, kColumns),
            "The head's spreads do not fit the arena.");
  }

  // Calls `visit(card, its plan)` for each card of a sample that can be played, after setting
  // `legal` and `amounts`.
  template <class Visit>
  void each_playable(Size sample, const Visit& visit) {
    const auto& seen = head_.seen.observations;
    bool has_amounts = false;
    for (int card = 0; card < kHandSize; ++card) {
      legal.clear();
      each_nonzero(seen.data + sample * seen.stride + (kFirstLegalPlane + card) * kTiles, kTiles,
                   [&](int tile) { legal.push_back(tile); });
      if (legal.empty()) continue;
      if (!std::exchange(has_amounts, true)) amounts.read(head_.seen, sample);
      visit(card, head_.plans.data + sample * head_.plans.stride + card * plan_size);
    }
  }

  In cells(Size sample) const {
    return shaped(head_.cells.data + sample * head_.cells.stride, kCells, channels);
  }

  const Size samples, channels, first_plane, first_bump, plan_size;
  std::vector<int> legal;
  Amounts amounts;
  const Matrix maps{kMapRows, kColumns}, tiles{kRows, kColumns}, pulls{kRows, kColumns};
  const Matrix by_cell{kCellRows, kCellColumns}, by_legal{1, kTiles}, shares{1, kTiles};

 private:
  const Head& head_;
};

}  // namespace

std::vector<Matrix> encode_cells(const Trunk& trunk) {
  const Convolver convolver = checked_convolver(trunk);
  const Size samples = trunk.seen.observations.rows, channels = trunk.stem.rows;
  const Size size = kCells * channels;
  std::vector<Matrix> outputs, weights;
  outputs.emplace_back(samples, size);
  for (const Convolution& convolution : trunk.convolutions) {
    outputs.emplace_back(samples, size);
    weights.push_back(convolver.forward_weights(convolution));
  }
  const Matrix stem(trunk.stem.columns, channels), zeros = Matrix::zeros(convolver.chunk(), size);
  run(Transpose{trunk.stem, stem.out()});

  Amounts amounts;
  for (Size first = 0; first < samples; first += convolver.chunk()) {
    const Size count = std::min(convolver.chunk(), samples - first);
    for (Size sample = first; sample < first + count; ++sample) {
      float* const cells = outputs[0].data() + sample * size;
      for (Size cell = 0; cell < kCells; ++cell) {
        std::copy_n(trunk.biases.data + cell * trunk.biases.stride, channels,
                    cells + cell * channels);
      }
      amounts.read(trunk.seen, sample);
      run(AddRows{amounts.size(), stem.in(), amounts.inputs.data(), amounts.cells.data(),
                  amounts.values.data(), shaped(cells, kCells, channels)});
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
  const Size samples = trunk.seen.observations.rows, channels = trunk.stem.rows;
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

  Amounts amounts;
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
      amounts.read(trunk.seen, first + at);
      run(AddRows{amounts.size(), readable(shaped(own.data + at * size, kCells, channels)),
                  amounts.cells.data(), amounts.inputs.data(), amounts.values.data(),
                  of_stem.out()});
    }
  }
  run(Transpose{of_stem.in(), results[0].out()});
  for (std::size_t layer = 0; layer < layers; ++layer) {
    results[2 + 2 * layer] = convolver.weight_gradient(of_weights[layer]);
  }
  return results;
}

Matrix score_plays(const Head& head) {
  Cards cards(head);
  Matrix logits = Matrix::zeros(cards.samples, kActions);
  const Out maps = cards.maps.out();
  for (Size sample = 0; sample < cards.samples; ++sample) {
    float* const own = logits.data() + sample * kActions;
    own[kWait] = head.wait.data[sample * head.wait.stride];
    cards.each_playable(sample, [&](int card, const float* plan) {
      // A stride of 0 gives every cell the same query.
      run(Dots{cards.cells(sample), In{plan + 1, kCells, cards.channels, 0}, nullptr,
               cards.by_cell.data()});
      multiply(cards.by_cell.in(), head.cell_columns, rows_of(maps, 0, kCellRows));
      multiply(shaped(plan + cards.first_bump, kBumpRows, kBumpColumns), head.bump_columns,
               rows_of(maps, kFirstBumpRow, kBumpRows));
      const Amounts& amounts = cards.amounts;
      std::fill_n(cards.pulls.data(), kTiles, 0.f);
      for (Size at = 0; at < amounts.size(); ++at) {
        cards.pulls.data()[amounts.tiles[at]] +=
            plan[cards.first_plane + amounts.planes[at]] * amounts.values[at];
      }
      multiply(cards.pulls.in(), head.column_pull, rows_of(maps, kFirstPullRow, kRows));
      multiply(head.to_rows, readable(maps), cards.tiles.out());

      const Size count = std::ssize(cards.legal);
      float *const scores = cards.by_legal.data(), *const shares = cards.shares.data();
      for (Size at = 0; at < count; ++at) scores[at] = cards.tiles.data()[cards.legal[at]];
      const float best = *std::max_element(scores, scores + count);
      for (Size at = 0; at < count; ++at) scores[at] -= best;
      run(Exponentials{scores, count, shares});
      const float shift = plan[0] - std::log(std::reduce(shares, shares + count));
      for (Size at = 0; at < count; ++at)
        own[1 + card * kTiles + cards.legal[at]] = scores[at] + shift;
    });
  }
  return logits;
}

std::vector<Matrix> score_plays_backward(const Head& head, In logits, In gradient) {
  Cards cards(head);
  const Size samples = cards.samples, channels = cards.channels;
  require(same_shape(logits, samples, kActions) && same_shape(gradient, samples, kActions),
          "The logits or their gradient have the wrong shape.");
  std::vector<Matrix> results;
  const Out of_cells = results.emplace_back(Matrix::zeros(samples, kCells * channels)).out();
  const Out of_plans = results.emplace_back(Matrix::zeros(samples, head.plans.columns)).out();
  const Out of_wait = results.emplace_back(samples, 1).out();
  const auto turned = [](In in) {
    Matrix out(in.columns, in.rows);
    run(Transpose{in, out.out()});
    return out;
  };
  const Matrix from_rows = turned(head.to_rows), from_cells = turned(head.cell_columns);
  const Matrix from_bumps = turned(head.bump_columns), from_pull = turned(head.column_pull);
  const In of_maps = cards.maps.in();

  for (Size sample = 0; sample < samples; ++sample) {
    const float* given = gradient.data + sample * gradient.stride;
    of_wait.data[sample] = given[kWait];
    cards.each_playable(sample, [&](int card, const float* plan) {
      const Size count = std::ssize(cards.legal), first = 1 + card * kTiles;
      float *const scores = cards.by_legal.data(), *const shares = cards.shares.data();
      float* const of_plan = of_plans.data + sample * of_plans.stride + card * cards.plan_size;
      float total = 0;
      for (Size at = 0; at < count; ++at) {
        const Size action = first + cards.legal[at];
        scores[at] = std::min(logits.data[sample * logits.stride + action] - plan[0], 0.f);
        total += given[action];
      }
      run(Exponentials{scores, count, shares});
      of_plan[0] = total;
      std::fill_n(cards.tiles.data(), kTiles, 0.f);
      for (Size at = 0; at < count; ++at) {
        cards.tiles.data()[cards.legal[at]] = given[first + cards.legal[at]] - total * shares[at];
      }

      multiply(from_rows.in(), cards.tiles.in(), cards.maps.out());
      multiply(rows_of(of_maps, kFirstPullRow, kRows), from_pull.in(), cards.pulls.out());
      const Amounts& amounts = cards.amounts;
      for (Size at = 0; at < amounts.size(); ++at) {
        of_plan[cards.first_plane + amounts.planes[at]] +=
            cards.pulls.data()[amounts.tiles[at]] * amounts.values[at];
      }
      multiply(rows_of(of_maps, kFirstBumpRow, kBumpRows), from_bumps.in(),
               shaped(of_plan + cards.first_bump, kBumpRows, kBumpColumns));
      multiply(rows_of(of_maps, 0, kCellRows), from_cells.in(), cards.by_cell.out());
      const float* by_cell = cards.by_cell.data();
      multiply(shaped(by_cell, 1, kCells), cards.cells(sample), shaped(of_plan + 1, 1, channels));
      const Out own = shaped(of_cells.data + sample * of_cells.stride, kCells, channels);
      multiply(shaped(by_cell, kCells, 1), shaped(plan + 1, 1, channels), own, readable(own));
    });
  }
  return results;
}

}  // namespace royale
