#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "tank/rules/physics.h"

// Waves, guess factors and bullet shadows are ideas from RoboWiki (robowiki.net).
namespace tank {

// How a bot has been moving around the other one.
struct Motion {
  Point place{}, way{1, 0};
  double speed = 0, turn_rate = 0, acceleration = 0;
  // Its speed to the other's left: now, and averaged over a few turns and over many.
  double lateral = 0, short_drift = 0, long_drift = 0;
  int direction = 1;  // the sign of `lateral` when it last moved
  int since_reversal = 0, since_braking = 0;

  Motion next(Point to, Point new_way, double new_speed, double turning, Point other) const;
};

// The ways to guess where a wave's bullet or its target will be. `visits` go by where the target
// went, and `shots` by the bullets that both bots were told of: those that hit something.
inline constexpr std::array kModelNames{"visits_similar", "visits_simple", "visits_recent",
                                        "shots_similar",  "shots_recent",  "head_on",
                                        "lead",           "uniform"};
enum Model {
  kVisitsSimilar,
  kVisitsSimple,
  kVisitsRecent,
  kShotsSimilar,
  kShotsRecent,
  kHeadOn,
  kLead,
  kUniform,
  kModels
};
using ByModel = std::array<float, kModels>;

inline float blend(const ByModel& values, const ByModel& weights) {
  float sum = 0;
  for (int model = 0; model < kModels; ++model) sum += values[model] * weights[model];
  return sum;
}

inline constexpr int kBins = 64;
inline constexpr float kWidestFactor = 1.2f;
// By bin of the guess factor. Each model's chances add up to 1.
using Density = std::array<ByModel, kBins>;

inline constexpr int kTraits = 12;
using Traits = std::array<std::uint8_t, kTraits>;

// In this order a NaN, which only a server's nonsense could cause, becomes `least`.
template <class Number>
Number bounded(Number value, Number least, Number most) {
  const Number raised = value > least ? value : least;
  return raised < most ? raised : most;
}

inline Point direction_of(Point line) {
  const double distance = length(line);
  return distance > 0 ? line * (1 / distance) : Point{1, 0};
}

// Offsets on a wave. An offset is the sine of an angle from its bearing, which needs no arc
// tangent.
struct Span {
  float low = 1, high = -1;

  bool empty() const { return low > high; }
  float middle() const { return (low + high) / 2; }
};

// Every place at which a bullet could be. Guess factor 1 is as far as its target could get the way
// that it was going, within the walls, and -1 as far as it could get the other way.
struct Wave {
  Point origin{}, bearing{1, 0};
  Point side{0, 1};  // across the bearing, the way that the target was going
  double power = 1;
  int fired_on = 0;
  float ahead = 1, behind = 1;  // the sizes of the offsets of factors 1 and -1

  static Wave towards(const Setup& setup, Point origin, const Motion& target, double power,
                      int fired_on);

  double speed() const { return bullet_speed(power); }
  // On a turn, a bullet hits what lies between this and the next turn's radius.
  double radius(double turn) const { return speed() * (turn - fired_on + 1); }
  // The turns until it has passed the middle of a bot that stays there.
  double turns_to(Point place, int turn) const {
    return (length(place - origin) - radius(turn + 1)) / speed();
  }

  float offset_of(Point place) const { return dot(side, direction_of(place - origin)); }
  float offset_at(float factor) const { return factor * (factor < 0 ? behind : ahead); }
  float factor_at(float offset) const { return offset / (offset < 0 ? behind : ahead); }
  // From 0 to just under kBins.
  float bin_at(float offset) const {
    return bounded((factor_at(offset) + kWidestFactor) * (kBins / (2 * kWidestFactor)), 0.0f,
                   kBins - 0.001f);
  }
  Point way_at(double offset) const {
    return bearing * std::sqrt(std::max(1 - offset * offset, 0.0)) + side * offset;
  }
  // The bullets that would hit a bot that stays there.
  Span span_of(Point place) const {
    const float offset = offset_of(place);
    const float half = kBotRadius / std::max(length(place - origin), kBotRadius);
    return {offset - half, offset + half};
  }
};

// The part of a wave that a bullet of ours will sweep clear, and on which turn.
struct Shadow {
  Span span;
  int turn = 0;
  int fired_on = 0;  // that bullet's
};

// `own` is the bullet's wave, and `way` its direction. The span is empty if they never cross.
inline Shadow shadow_on(const Wave& wave, const Wave& own, Point way, int turn) {
  const Point step = way * own.speed(), from = own.origin + way * own.radius(turn) - wave.origin;
  const double radius = wave.radius(turn), speed = wave.speed();
  const double a = dot(step, step) - speed * speed, b = dot(from, step) - radius * speed;
  const double c = dot(from, from) - radius * radius, root = b * b - a * c;
  if (!(c > 0 && root > 0 && std::sqrt(root) - b > c / 1000)) return {};
  const int wait = static_cast<int>(c / (std::sqrt(root) - b));
  const Point start = from + step * wait;
  const double inner = radius + speed * wait, far = length(start), near = length(start + step);
  // The part of that turn's step which lies between the wave's two radii.
  const double closing = std::max(far - near, 1e-6);
  const auto offset = [&](double reach) -> float {
    return dot(wave.side, direction_of(start + step * bounded((far - reach) / closing, 0.0, 1.0)));
  };
  const float first = offset(inner + speed), last = offset(inner);
  return {{std::min(first, last), std::max(first, last)}, turn + wait, own.fired_on};
}

// How far a bot can get in so many turns, from a speed in that direction. It can stop at once.
inline float reach_in(float turns, float speed) {
  const float moving = std::max(speed < 0 ? turns - 1 : turns, 0.0f), from = std::max(speed, 0.0f);
  const float top = kTopSpeed, gaining = std::min(moving, top - from);
  return from * gaining + gaining * (gaining + 1) / 2 + top * (moving - gaining);
}

// Running sums of a density, from which the chance of any span is two look-ups.
class Chances {
 public:
  // `open` is the share of each bin that no shadow covers.
  Chances(const Wave& wave, const Density& density, const std::array<float, kBins>& open)
      : wave_(wave) {
    sums_[0] = {};
    for (int bin = 0; bin < kBins; ++bin) {
      for (int model = 0; model < kModels; ++model) {
        sums_[bin + 1][model] = sums_[bin][model] + density[bin][model] * open[bin];
      }
    }
  }

  ByModel between(float low, float high) const {
    const int first = static_cast<int>(low), last = static_cast<int>(high);
    const float into_first = low - first, into_last = high - last;
    ByModel chances;
    for (int model = 0; model < kModels; ++model) {
      const float below = sums_[first][model], above = sums_[last][model];
      chances[model] = above + (sums_[last + 1][model] - above) * into_last - below -
                       (sums_[first + 1][model] - below) * into_first;
    }
    return chances;
  }

  ByModel of(Span span) const { return between(wave_.bin_at(span.low), wave_.bin_at(span.high)); }

 private:
  const Wave& wave_;
  std::array<ByModel, kBins + 1> sums_;
};

}  // namespace tank
