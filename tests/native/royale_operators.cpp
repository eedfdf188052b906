// Gives Clash Royale's operators random shapes and observations, some of them wrong, on every
// level.
#include <cmath>

#include "draws.h"
#include "royale/network/operators.h"

namespace {

using namespace kernels;
using namespace royale;
using driver::Draws;

constexpr Size kCellRows = kRows / kCellHeight, kCellColumns = kColumns / kCellWidth;
constexpr Size kCells = kCellRows * kCellColumns;

// Empty planes, full ones, and others with stretches of any length.
std::vector<std::uint8_t> draw_planes(Draws& draws, Size count) {
  std::vector<std::uint8_t> bytes(count);
  for (Size first = 0; first + kTiles <= count; first += kTiles) {
    for (Size stretch = draws.below(3); stretch > 0; --stretch) {
      const Size start = std::max<Size>(draws.below(kTiles + 50) - 50, 0);
      const Size length =
          std::min(1 + draws.below(draws.below(8) ? 3 : 2 * kTiles), kTiles - start);
      std::fill_n(bytes.begin() + first + start, length, 1 + draws.below(255));
    }
  }
  return bytes;
}

// The planes that it stands for.
std::vector<std::uint8_t> planes_of(const Seen& seen, Size sample) {
  std::vector<std::uint8_t> bytes(kPlanes * kTiles);
  for (const Amount& each : seen.amounts(sample)) {
    bytes[each.plane * kTiles + each.row * kColumns + each.column] =
        static_cast<std::uint8_t>(each.value * kFullByte + 0.5f);
  }
  for (int card = 0; card < kHandSize; ++card) {
    for (const auto [first, count] : seen.legal(sample, card)) {
      std::fill_n(bytes.begin() + (kFirstLegalPlane + card) * kTiles + first, count, 1);
    }
  }
  return bytes;
}

Seen draw_seen(Draws& draws, Size samples) {
  const Size columns = draws.about(kFeatureCount);
  const std::vector<std::uint8_t> bytes = draw_planes(draws, samples * columns);
  const std::vector<float> scales(draws.about(kAmountPlanes), 1.f / kFullByte);
  Seen seen({bytes.data(), samples, columns, columns}, scales);
  for (Size sample = 0; sample < samples; ++sample) {
    const std::vector<std::uint8_t> found = planes_of(seen, sample);
    for (int at = 0; at < kPlanes * kTiles; ++at) {
      const int plane = at / kTiles, byte = bytes[sample * columns + at];
      const int wanted = plane < kAmountPlanes ? byte : plane >= kFirstLegalPlane && byte != 0;
      driver::require(found[at] == wanted, "a tile was misread");
    }
  }
  return seen;
}

void try_trunk(Draws& draws) {
  const Size samples = draws.below(5), channels = 1 + draws.below(draws.below(8) ? 4 : 20);
  const Seen seen = draw_seen(draws, samples);
  Trunk trunk{seen,
              draws.matrix(channels, kAmountPlanes * kCellHeight * kCellWidth),
              draws.matrix(kCells, channels),
              {}};
  for (Size layer = draws.about(2 * draws.below(3)); layer > 0; --layer) {
    trunk.convolutions.push_back({draws.matrix(channels, channels * 9), draws.floats(channels)});
  }
  const std::vector<Matrix> outputs = encode_cells(trunk);
  std::vector<In> activations(draws.about(std::ssize(outputs)));
  for (In& each : activations) each = draws.matrix(samples, kCells * channels);
  encode_cells_backward(trunk, activations, draws.matrix(samples, kCells * channels));
}

void try_head(Draws& draws) {
  const Size samples = draws.below(4), channels = draws.width();
  const Size plan_size = 1 + channels + kAmountPlanes + kBumpRows * kBumpColumns;
  const Seen seen = draw_seen(draws, draws.about(samples));
  const Head head{seen,
                  draws.matrix(samples, kCells * channels),
                  draws.matrix(samples, kHandSize * plan_size),
                  draws.matrix(samples, 1),
                  draws.matrix(kRows, kCellRows + kBumpRows + kRows),
                  draws.matrix(kCellColumns, kColumns),
                  draws.matrix(kBumpColumns, kColumns),
                  draws.matrix(kColumns, kColumns)};
  const Matrix logits = score_plays(head);
  const In given = draws.flag() ? logits.in() : draws.matrix(samples, kActions);
  score_plays_backward(head, given, draws.matrix(samples, kActions));

  for (Size sample = 0; sample < samples && !draws.is_careless(); ++sample) {
    for (int card = 0; card < kHandSize; ++card) {
      const float logit = head.plans.data[(sample * kHandSize + card) * plan_size];
      const float* const plays = logits.data() + sample * kActions + play_action(card, 0);
      double total = 0;
      for (const auto [first, count] : seen.legal(sample, card)) {
        for (int tile = first; tile < first + count; ++tile) total += std::exp(plays[tile] - logit);
      }
      driver::require(std::abs(total - !seen.legal(sample, card).empty()) < 1e-3,
                      "a card's tiles do not share out its chance");
    }
  }
}

}  // namespace

int main(int count, char** arguments) {
  const std::int64_t actions = driver::actions_wanted(count, arguments);
  driver::try_draws({try_trunk, try_head}, std::max<std::int64_t>(actions / 10'000, 200));
  driver::report_clean("royale_operators", actions);
}
