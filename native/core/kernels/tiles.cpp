#include "core/kernels/tiles.h"

#include <cstdlib>
#include <functional>
#include <iterator>

#include "core/kernels/blocks.h"
#include "core/kernels/convolution.h"

namespace kernels {
namespace {

Size tiles_of(Size height, Size width) {
  require(height > 0 && width > 0, "A board has no tiles.");
  return times(height, width);
}

// An encoder that has been checked, with room for a chunk of boards.
class Boards {
 public:
  explicit Boards(const TileEncoder& encoder)
      : count(encoder.planes.rows),
        tiles(tiles_of(encoder.height, encoder.width)),
        channels(encoder.stem.rows),
        convolver(encoder.height, encoder.width, channels),
        chunk(convolver.chunk()),
        encoder_(encoder) {
    const Records& planes = encoder.planes;
    require(channels > 0 && encoder.stem.columns > 0 && planes.slots == 1 &&
                planes.columns == times(encoder.stem.columns, tiles) &&
                std::ssize(encoder.scales) == planes.columns,
            "The planes do not fit the board, the stem or the scales.");
    require(planes.column_stride == 1 || planes.columns == 1 || count == 0,
            "A board's planes are not contiguous. Copy them.");
    require(same_shape(encoder.biases, count, channels), "The biases do not fit the boards.");
    for (const Convolution& convolution : encoder.convolutions) convolver.check(convolution);
    planes_ = Matrix(encoder.stem.columns, tiles);
  }

  // [plane, tile]
  In planes(Size board) const {
    const Records& all = encoder_.planes;
    const Size bytes = all.type == Type::Float ? 4 : all.type == Type::Int16 ? 2 : 1;
    run(Scale{static_cast<const char*>(all.data) + board * all.row_stride * bytes, all.type,
              all.columns, encoder_.scales.data(), planes_.data()});
    return planes_.in();
  }

  const Size count, tiles, channels;
  const Convolver convolver;
  const Size chunk;

 private:
  const TileEncoder& encoder_;
  Matrix planes_;
};

// A pointer that has been checked.
class Pointing {
 public:
  explicit Pointing(const TilePointer& pointer)
      : tiles(tiles_of(pointer.height, pointer.width)),
        channels(pointer.tiles.columns / tiles),
        pointer_(pointer) {
    const Size count = pointer.queries.rows;
    require(channels > 0 && channels * tiles == pointer.tiles.columns,
            "The tiles' vectors do not fit the board.");
    require(pointer.others >= 0 && pointer.others <= pointer.queries.columns - channels,
            "The queries are too narrow.");
    const Size distances = pointer.queries.columns - channels - pointer.others;
    require((distances > 0) == pointer.rows.has_value() &&
                (distances > 0) == pointer.columns.has_value(),
            "Queries have origins if they score distances, and otherwise none.");
    const auto all_below = [count](Indices values, Size end) {
      return std::ssize(values) == count &&
             std::ranges::all_of(values, [=](Size value) { return value >= 0 && value < end; });
    };
    require(all_below(pointer.boards, pointer.tiles.rows) && std::ranges::is_sorted(pointer.boards),
            "The queries' boards are not in order, or are not among those given.");
    if (distances == 0) return;
    require(all_below(*pointer.rows, pointer.height) && all_below(*pointer.columns, pointer.width),
            "An origin is not a tile of the board.");
    for (Size down = 1 - pointer.height; down < pointer.height; ++down) {
      for (Size right = 1 - pointer.width; right < pointer.width; ++right) {
        const Size diagonal = pointer.hexagonal ? std::abs(down + right) : 0;
        const Size steps = std::max({std::abs(down), std::abs(right), diagonal});
        columns_.push_back(channels + pointer.others + std::min(steps, distances - 1));
      }
    }
  }

  // Calls `visit(board, first query, queries)` for each board that has any.
  template <class Visit>
  void each_board(const Visit& visit) const {
    const Indices boards = pointer_.boards;
    for (Size first = 0, end = 1; end <= std::ssize(boards); ++end) {
      if (end < std::ssize(boards) && boards[end] == boards[first]) continue;
      visit(boards[first], first, end - first);
      first = end;
    }
  }

  // Calls `visit(tile, column)` with the query's column for each tile's distance.
  template <class Visit>
  void each_distance(Size query, const Visit& visit) const {
    if (!pointer_.rows) return;
    const Size height = pointer_.height, width = pointer_.width;
    const Size* columns = columns_.data() +
                          (height - 1 - (*pointer_.rows)[query]) * (2 * width - 1) +
                          (width - 1 - (*pointer_.columns)[query]);
    for (Size row = 0; row < height; ++row) {
      const Size* own = columns + row * (2 * width - 1);
      for (Size column = 0; column < width; ++column) visit(row * width + column, own[column]);
    }
  }

  In board(Size at) const {
    return shaped(pointer_.tiles.data + at * pointer_.tiles.stride, tiles, channels);
  }

  const Size tiles, channels;

 private:
  const TilePointer& pointer_;
  std::vector<Size> columns_;  // By the rows and the columns from the origin.
};

}  // namespace

std::vector<Matrix> encode_tiles(const TileEncoder& encoder) {
  const Boards boards(encoder);
  const Size tiles = boards.tiles, channels = boards.channels, size = times(tiles, channels);
  std::vector<Matrix> results, weights;
  const Out means = results.emplace_back(boards.count, channels).out();
  results.emplace_back(boards.count, size);
  for (const Convolution& convolution : encoder.convolutions) {
    results.emplace_back(boards.count, size);
    weights.push_back(boards.convolver.forward_weights(convolution));
  }
  const Matrix stem(encoder.stem.columns, channels);
  run(Transpose{encoder.stem, stem.out()});

  for (Size first = 0; first < boards.count; first += boards.chunk) {
    const Size count = std::min(boards.chunk, boards.count - first);
    const auto output = [&](std::size_t layer, Size board) {
      return shaped(results[1 + layer].data() + board * size, tiles, channels);
    };
    for (Size board = first; board < first + count; ++board) {
      multiply(transposed(boards.planes(board)), stem.in(), output(0, board), {},
               encoder.biases.data + board * encoder.biases.stride, true);
    }
    for (std::size_t layer = 0; layer < weights.size(); ++layer) {
      const float* given = output(layer, first).data;
      boards.convolver.forward(weights[layer], encoder.convolutions[layer].bias.data(), count,
                               given, given, output(layer + 1, first).data);
    }
    for (Size board = first; board < first + count; ++board) {
      float* const mean = means.data + board * channels;
      run(Gate{readable(output(weights.size(), board)), {}, {}, mean});
      for (Size at = 0; at < channels; ++at) mean[at] /= static_cast<float>(tiles);
    }
  }
  return results;
}

std::vector<Matrix> encode_tiles_backward(const TileEncoder& encoder, std::span<const In> outputs,
                                          In of_means, std::optional<In> of_tiles) {
  const Boards boards(encoder);
  const Size tiles = boards.tiles, channels = boards.channels, size = times(tiles, channels);
  const std::size_t layers = encoder.convolutions.size();
  const auto fits = [&](In in) {
    return same_shape(in, boards.count, size) && (in.stride == size || in.rows < 2);
  };
  require(outputs.size() == 1 + layers && std::ranges::all_of(outputs, fits),
          "The activations are not those of this encoder.");
  require(same_shape(of_means, boards.count, channels) &&
              (!of_tiles || same_shape(*of_tiles, boards.count, size)),
          "A gradient has the wrong shape.");
  std::vector<Matrix> results, weights, of_weights;
  const Out of_stem = results.emplace_back(channels, encoder.stem.columns).out();
  const Out of_biases = results.emplace_back(boards.count, channels).out();
  for (const Convolution& convolution : encoder.convolutions) {
    results.emplace_back();
    results.push_back(Matrix::zeros(1, channels));
    weights.push_back(boards.convolver.backward_weights(convolution));
    of_weights.push_back(boards.convolver.no_weights());
  }
  const Matrix of_planes = Matrix::zeros(encoder.stem.columns, channels);
  const Matrix gradients(boards.chunk * tiles, channels), sums(1, channels);
  const Matrix gated(boards.chunk * tiles, channels);

  for (Size first = 0; first < boards.count; first += boards.chunk) {
    const Size count = std::min(boards.chunk, boards.count - first);
    const Out gradient = rows_of(gradients.out(), 0, count * tiles);
    const auto output = [&](std::size_t layer) {
      return shaped(outputs[layer].data + first * size, count * tiles, channels);
    };
    for (Size board = first; board < first + count; ++board) {
      const float* of_mean = of_means.data + board * of_means.stride;
      for (Size at = 0; at < channels; ++at)
        sums.data()[at] = of_mean[at] / static_cast<float>(tiles);
      // A product of no depth adds a bias to each row.
      multiply(In{nullptr, tiles, 0, 0}, In{nullptr, 0, channels, 0},
               rows_of(gradient, (board - first) * tiles, tiles),
               of_tiles ? shaped(of_tiles->data + board * of_tiles->stride, tiles, channels) : In{},
               sums.data());
    }
    for (std::size_t layer = layers; layer-- > 0;) {
      run(Gate{readable(gradient), output(layer + 1), gradient, sums.data()});
      float* const of_bias = results[3 + 2 * layer].data();
      std::transform(of_bias, of_bias + channels, sums.data(), of_bias, std::plus{});
      // What stays in `gradient` is the residual's share.
      std::copy_n(gradient.data, count * size, gated.data());
      boards.convolver.backward(weights[layer], count, output(layer).data, gated.data(),
                                of_weights[layer], gradient.data);
    }
    for (Size board = 0; board < count; ++board) {
      const Out own = rows_of(gradient, board * tiles, tiles);
      run(Gate{readable(own), rows_of(output(0), board * tiles, tiles), own,
               of_biases.data + (first + board) * channels});
      multiply(boards.planes(first + board), own, of_planes.out(), of_planes.in());
    }
  }
  run(Transpose{of_planes.in(), of_stem});
  for (std::size_t layer = 0; layer < layers; ++layer) {
    results[2 + 2 * layer] = boards.convolver.weight_gradient(of_weights[layer]);
  }
  return results;
}

Matrix point_at_tiles(const TilePointer& pointer) {
  const Pointing pointing(pointer);
  const In queries = pointer.queries;
  const Size tiles = pointing.tiles, channels = pointing.channels;
  Matrix logits(queries.rows, tiles + pointer.others);
  pointing.each_board([&](Size board, Size first, Size count) {
    multiply(columns_of(rows_of(queries, first, count), 0, channels),
             transposed(pointing.board(board)),
             columns_of(rows_of(logits.out(), first, count), 0, tiles));
    for (Size at = first; at < first + count; ++at) {
      const float* query = queries.data + at * queries.stride;
      float* const own = logits.data() + at * logits.columns();
      pointing.each_distance(at, [=](Size tile, Size column) { own[tile] += query[column]; });
      std::copy_n(query + channels, pointer.others, own + tiles);
    }
  });
  return logits;
}

std::vector<Matrix> point_at_tiles_backward(const TilePointer& pointer, In gradient) {
  const Pointing pointing(pointer);
  const In queries = pointer.queries;
  const Size tiles = pointing.tiles, channels = pointing.channels;
  require(same_shape(gradient, queries.rows, tiles + pointer.others),
          "A gradient has the wrong shape.");
  std::vector<Matrix> results;
  const Out of_tiles =
      results.emplace_back(Matrix::zeros(pointer.tiles.rows, tiles * channels)).out();
  const Out of_queries = results.emplace_back(Matrix::zeros(queries.rows, queries.columns)).out();
  pointing.each_board([&](Size board, Size first, Size count) {
    // Most queries have none, since most have no choice of tile.
    bool any = false;
    for (Size at = first; at < first + count; ++at) {
      const float* own = gradient.data + at * gradient.stride;
      float* const of_query = of_queries.data + at * of_queries.stride;
      std::copy_n(own + tiles, pointer.others, of_query + channels);
      if (std::count(own, own + tiles, 0.f) == tiles) continue;
      any = true;
      pointing.each_distance(at, [=](Size tile, Size column) { of_query[column] += own[tile]; });
    }
    if (!any) return;
    const In of_logits = columns_of(rows_of(gradient, first, count), 0, tiles);
    multiply(of_logits, pointing.board(board),
             columns_of(rows_of(of_queries, first, count), 0, channels));
    multiply(transposed(of_logits), columns_of(rows_of(queries, first, count), 0, channels),
             shaped(of_tiles.data + board * of_tiles.stride, tiles, channels));
  });
  return results;
}

}  // namespace kernels
