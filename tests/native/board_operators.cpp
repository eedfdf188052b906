// Runs the operators for boards, forward and backward, on arrays of many shapes that are exactly as
// large as they need be, on every instruction set that this CPU has.

#include <cmath>
#include <cstdio>

#include "core/kernels/attention.h"
#include "core/kernels/tiles.h"
#include "core/seeds.h"
#include "driver.h"

namespace {

using namespace kernels;

class Trial {
 public:
  explicit Trial(std::uint64_t seed) : random_(seed) {}

  bool attends() {
    std::vector<std::int64_t> starts{0};
    for (Size group = size(20); group > 0; --group) starts.push_back(starts.back() + size(45));
    const Size tokens = starts.back(), width = size(40), keys = size(9), values = size(20);
    const Attention attention{matrix(tokens, width),
                              matrix(2, tokens),
                              starts,
                              keys,
                              matrix(2 * keys + values, width),
                              vector(2 * keys + values),
                              matrix(width, width + values),
                              vector(width)};
    const std::vector<Matrix> out = attend(attention);
    return finite(out) && finite(attend_backward(attention, out[1].in(), out[2].in(), out[3].in(),
                                                 matrix(tokens, width)));
  }

  bool encodes() {
    const Size boards = size(11), height = size(10), width = size(10), channels = size(35);
    const Size planes = size(6), values = planes * height * width;
    const std::vector<std::uint8_t> bytes(boards * values, 1);
    TileEncoder encoder{{bytes.data(), Type::UInt8, boards, 1, values, values, 0, 1},
                        vector(values),
                        height,
                        width,
                        matrix(channels, planes),
                        matrix(boards, channels),
                        {}};
    for (int layer = random_.below(3); layer > 0; --layer) {
      encoder.convolutions.push_back({matrix(channels, channels * 9), vector(channels)});
    }
    const std::vector<Matrix> out = encode_tiles(encoder);
    std::vector<In> layers;
    for (std::size_t at = 1; at < out.size(); ++at) layers.push_back(out[at].in());
    return finite(out) && finite(encode_tiles_backward(encoder, layers, out[0].in(), layers[0]));
  }

  bool points() {
    const Size boards = size(5), height = size(10), width = size(10), channels = size(35);
    const Size count = size(12), others = random_.below(3);
    std::vector<std::int64_t> owners(count), rows(count), columns(count);
    for (Size at = 0; at < count; ++at) {
      owners[at] = size(boards) - 1, rows[at] = size(height) - 1, columns[at] = size(width) - 1;
    }
    std::ranges::sort(owners);
    const TilePointer pointer{matrix(boards, height * width * channels),
                              matrix(count, channels + others + size(12)),
                              owners,
                              rows,
                              columns,
                              height,
                              width,
                              others,
                              random_.below(2) == 0};
    const Matrix logits = point_at_tiles(pointer);
    return finite(point_at_tiles_backward(pointer, logits.in()));
  }

 private:
  Size size(Size most) { return 1 + random_.below(static_cast<int>(most)); }

  Floats vector(Size count) {
    std::vector<float>& values = held_.emplace_back(count);
    for (float& value : values) value = static_cast<float>(random_.below(9) - 4) / 8;
    return values;
  }

  In matrix(Size rows, Size columns) {
    return {vector(rows * columns).data(), rows, columns, columns};
  }

  static bool finite(const std::vector<Matrix>& results) {
    return std::ranges::all_of(results, [](const Matrix& each) {
      return std::all_of(each.data(), each.data() + each.rows() * each.columns(),
                         [](float value) { return std::isfinite(value); });
    });
  }

  core::Random random_;
  std::vector<std::vector<float>> held_;
};

}  // namespace

int main(int count, char** arguments) {
  constexpr long kActionsPerTrial = 20'000;
  const long trials = 1 + driver::actions_wanted(count, arguments, 200'000) / kActionsPerTrial;
  bool clean = true;
  for (int level = 0; level <= static_cast<int>(best_level()); ++level) {
    set_level(static_cast<Level>(level));
    for (long seed = 0; seed < trials; ++seed) {
      Trial trial(seed);
      clean &= trial.attends() && trial.encodes() && trial.points();
    }
  }
  std::printf("board_operators: %ld trials, %s\n", trials, clean ? "clean" : "FAILED");
  return !clean;
}
