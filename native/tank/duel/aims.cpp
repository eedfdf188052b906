#include "tank/duel/aims.h"

#include "core/vectorized.h"

namespace tank {
namespace {

// A shadow counts for less the further it falls from the refuge, and for nothing this far off: on
// the next wave, and on the one after it.
constexpr std::array<double, 2> kCoverReach{1.5 * kBotRadius, 5 * kBotRadius};
constexpr double kCosineOfGunRate = 0.9397;

void add_cover(const Scout& scout, int rank, Point refuge, const std::array<Point, kAims>& ways,
               std::array<AimFeatures, kAims>& aims) {
  const Shot& wave = *scout.threats()[rank];
  const Shot& sight = scout.sight();
  const float offset = wave.offset_of(refuge);
  const float per_reach = length(refuge - wave.origin) / kCoverReach[rank];
  const Chances chances = wave.chances();
  for (int aim = 0; aim < kAims; ++aim) {
    const Span span = shadow_on(wave, sight, ways[aim], sight.fired_on).span;
    const float nearness = 1 - std::abs(span.middle() - offset) * per_reach;
    if (span.empty() || !(nearness > 0)) continue;
    const float cover = nearness * blend(chances.of(span), scout.enemy().trust.weights());
    (rank == 0 ? aims[aim].cover : aims[aim].next_cover) = cover;
  }
}

}  // namespace

void foresee_aims(const Scout& scout, Point refuge, std::array<AimFeatures, kAims>& aims) {
  core::vectorized([&] {
    const Shot& sight = scout.sight();
    const Motion& target = scout.enemy_motion();
    const float distance = std::max(length(target.place - sight.origin), kBotRadius);
    const float half = kBotRadius / distance, turns = distance / sight.speed() + 1;
    const float lateral = std::abs(target.lateral);
    const float ahead = reach_in(turns, lateral) / distance + half;
    const float behind = reach_in(turns, -lateral) / distance + half;
    const Point gun = unit(scout.tracker().self().gun_heading);
    const Chances chances = sight.chances();

    std::array<Point, kAims> ways;
    float best = 1e-6f;
    for (int aim = 0; aim < kAims; ++aim) {
      const float factor = aim_factor(aim), offset = sight.offset_at(factor);
      const ByModel chance = chances.of({offset - half, offset + half});
      ways[aim] = sight.way_at(offset);
      aims[aim] = {.chance = chance,
                   .blend = blend(chance, scout.own().trust.weights()),
                   .cover = 0,
                   .next_cover = 0,
                   .factor = factor / kWidestFactor,
                   .factor_squared = factor * factor / (kWidestFactor * kWidestFactor),
                   .out_of_reach = static_cast<float>(offset > ahead || offset < -behind),
                   .late = static_cast<float>(dot(gun, ways[aim]) < kCosineOfGunRate),
                   .log_of_best = 0};
      best = std::max(best, aims[aim].blend);
    }
    for (AimFeatures& aim : aims)
      aim.log_of_best = std::log(std::max(aim.blend / best, 0.01f)) / kLogScale;
    for (const int rank : {0, 1}) {
      if (scout.threats()[rank]) add_cover(scout, rank, refuge, ways, aims);
    }
  });
}

}  // namespace tank
