#include "tank/duel/expert.h"

#include <tuple>

#include "tank/env/actions.h"

namespace tank {
namespace {

using Action = Duelist::Space::Action;

float fraction(core::Random& random) { return static_cast<float>(random.next() >> 40) * 0x1p-24f; }

// From 0 to 1, and seldom near 1, so that it now and then lifts even a poor guess above the best.
float lucky(core::Random& random) {
  const float drawn = fraction(random), square = drawn * drawn;
  return square * square * square * square;
}

template <class Score>
std::uint16_t best_of(int count, const Score& score) {
  int best = 0;
  float top = score(0);
  for (int index = 1; index < count; ++index) {
    if (const float tried = score(index); tried > top)
      std::tie(best, top) = std::pair(index, tried);
  }
  return best;
}

bool is_disabled(const Track* target) { return target && target->energy < kLeastEnabledEnergy; }

std::uint16_t choose_move(const Scout& scout, const Style& style, core::Random& random) {
  const Tracker& tracker = scout.tracker();
  const auto [first, second] = scout.threats();
  // A ram finishes a disabled enemy for the larger bonus.
  if (is_disabled(tracker.target()) && !first) return kCharge;
  std::array<MoveFeatures, kMoves> moves;
  foresee_moves(scout, moves);
  const float next =
      second ? style.next_wave * bullet_damage(second->power) / bullet_damage(first->power) : 0;
  const float distance = length(focus(tracker) - tracker.self().place);
  return best_of(kMoves, [&](int index) {
    const MoveFeatures& move = moves[index];
    const float apart = std::max(distance + move.retreat * kRetreatScale, 20.0f) / style.distance;
    return style.move_noise * fraction(random) - style.blend_danger * move.blend -
           blend(move.danger, style.danger) - next * move.next_best - style.wall * move.wall -
           style.off_centre * move.off_centre - style.distancing * (1 / apart + apart);
  });
}

// Above the first hit rate a strong shot gains energy on the enemy, and above the second, plenty.
constexpr float kEvenHitRate = 0.125f, kPayingHitRate = 0.2f;

std::uint16_t choose_power(const Scout& scout, const Style& style, float chance) {
  const Tracker& tracker = scout.tracker();
  const double energy = tracker.self().energy, theirs = tracker.target()->energy;
  const Gun& gun = scout.own();
  const bool is_near = within(tracker.self().place, tracker.target()->place, 150);
  const bool pays = is_near || (gun.hit_rate() > kPayingHitRate && chance > kPayingHitRate);
  double power = pays                            ? kMostPower
                 : gun.hit_rate() > kEvenHitRate ? style.power
                                                 : style.frugal_power;
  if (!pays && energy < style.thrift) power *= energy * energy / (style.thrift * style.thrift);
  // It fires no more than would kill, and does not shoot away a last lead in energy.
  const double spare = energy > theirs && energy < 5 && !pays ? energy - theirs : energy - 0.05;
  std::uint16_t chosen = 0;
  for (std::uint16_t index = 1; index < Duelist::kPowers.size(); ++index) {
    const double offered = Duelist::kPowers[index], last = Duelist::kPowers[index - 1];
    if (offered >= spare) break;
    if (index > 1 && (offered + last > 2 * power || bullet_damage(last) > theirs)) break;
    chosen = index;
  }
  return chosen;
}

Action choose_shot(const Duelist& duelist, const Style& style, core::Random& random) {
  const Scout& scout = duelist.scout();
  std::array<AimFeatures, kAims> aims;
  foresee_aims(scout, duelist.refuge(), aims);
  const Gun& gun = scout.own();
  constexpr float kPriorHits = 6, kShortfallOfMostNoise = 0.6f;
  const float skill = (gun.hits + style.content * kPriorHits) / (gun.lucky_hits + kPriorHits);
  const float shortfall = bounded((style.content - skill) / kShortfallOfMostNoise, 0.0f, 1.0f);
  const float noise = style.aim_noise + shortfall * style.most_aim_noise;
  const std::uint16_t best = best_of(kAims, [&](int index) {
    const AimFeatures& aim = aims[index];
    if (is_disabled(scout.tracker().target())) return -aim.factor_squared;
    return noise * lucky(random) + style.blend_chance * aim.blend +
           blend(aim.chance, style.chance) + style.cover * aim.cover +
           style.next_cover * aim.next_cover - aim.out_of_reach;
  });
  return {0, best, choose_power(scout, style, aims[best].blend)};
}

}  // namespace

Style Style::drawn(std::uint64_t seed) {
  core::Random random(seed);
  const auto from = [&](float least, float most) {
    return least + (most - least) * fraction(random);
  };
  Style style;
  style.distance = random.below(16) == 0 ? from(10, 150) : from(300, 750);
  style.distancing = from(0.03f, 0.2f);
  style.next_wave = from(0, 1);
  style.power = from(0.8f, 2.8f);
  style.frugal_power = random.below(5) == 0 ? from(0.1f, 1) : style.power;
  style.thrift = from(10, 70);
  style.cover = random.below(3) == 0;
  style.next_cover = 0;

  // Most surf by where they were hit, with some of a flattener. The rest move at random.
  style.blend_danger = random.below(3) == 0;
  if (random.below(6) == 0) {
    style.move_noise = from(0.1f, 1);
  } else {
    style.danger[kShotsSimilar] = from(0.2f, 1);
    style.danger[kShotsRecent] = from(0, 0.5f);
    style.danger[kHeadOn] = from(0, 0.1f);
    style.danger[kUniform] = from(0, 0.5f);
    if (random.below(2) == 0) style.danger[kVisitsSimilar + random.below(3)] = from(0.1f, 0.8f);
  }

  // Most aim by one model of where the enemy went, and a few by a fixed rule or at random.
  constexpr std::array kGuns{kVisitsSimilar, kVisitsSimilar, kVisitsSimilar, kVisitsSimilar,
                             kVisitsSimple,  kVisitsSimple,  kVisitsRecent,  kVisitsRecent,
                             kVisitsRecent,  kHeadOn,        kLead,          kUniform};
  const Model gun = kGuns[random.below(kGuns.size())];
  style.blend_chance = gun <= kVisitsRecent ? from(0.05f, 0.5f) : 0;
  style.chance[gun] = 1;
  style.aim_noise = from(0, 0.25f);
  style.most_aim_noise = gun <= kVisitsRecent ? from(0.05f, 0.4f) : 0;
  if (gun == kUniform) style.aim_noise = 0.5f;
  if (gun <= kVisitsRecent && random.below(3) == 0) style.chance[kShotsRecent] = -from(0, 0.5f);
  return style;
}

Action choose_in_style(const Duelist& duelist, const Style& style, std::uint64_t seed) {
  const Scout& scout = duelist.scout();
  const std::uint64_t round = duelist.round(), turn = scout.tracker().turn();
  core::Random random(core::Random(seed + (round << 32) + turn).next());
  if (duelist.due() == Duelist::Decision::Shot) return choose_shot(duelist, style, random);
  return {choose_move(scout, style, random), 0, 0};
}

}  // namespace tank
