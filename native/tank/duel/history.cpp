#include "tank/duel/history.h"

#include <bit>

#include "core/vectorized.h"

namespace tank {
namespace {

constexpr int kQuarters = 4;
// Of a gun's pages, one in this many is for its shots.
constexpr int kPagesPerShotPage = 5;
constexpr int kMostPages = std::tuple_size_v<BattlePages> / 2;
constexpr int kMostEntries = kMostPages * Page::kSize;
constexpr int kAgingShift = 4;
constexpr auto kBits = [] {
  std::array<std::uint32_t, Page::kSize> bits{};
  for (int at = 0; at < Page::kSize; ++at) bits[at] = std::uint32_t{1} << at;
  return bits;
}();
constexpr float kForgetting = 0.998f;
constexpr int kLongestLead = 100;

// A nearest-neighbour model. Its distance is Manhattan's.
struct Neighbours {
  Model model;
  std::array<std::int16_t, kTraits> weights;
  int least, per_root;  // it takes so many, and so many more for each square root of the log's size
  int aging;            // the distance that an entry gains with 16 newer ones
  int newest;           // it looks no further back
};

constexpr std::array<Neighbours, 3> kOfVisits{{
    {kVisitsSimilar, {4, 4, 2, 3, 2, 2, 4, 2, 2, 1, 1, 1}, 2, 2, 1, kMostEntries},
    {kVisitsSimple, {3, 5, 0, 2, 0, 0, 3, 0, 0, 0, 0, 0}, 4, 3, 1, 1024},
    {kVisitsRecent, {1, 3, 1, 2, 1, 1, 2, 1, 1, 0, 1, 0}, 12, 0, 48, 160},
}};
constexpr std::array<Neighbours, 2> kOfShots{{
    {kShotsSimilar, {3, 5, 2, 3, 2, 2, 3, 1, 2, 0, 0, 1}, 2, 1, 16, kMostEntries},
    {kShotsRecent, {1, 3, 0, 1, 0, 0, 1, 0, 0, 0, 0, 0}, 4, 0, 800, 24},
}};
// By model: the share of a bin's chance that blurs into the next.
constexpr ByModel kBlur{0.5f, 0.5f, 0.55f, 0.62f, 0.7f, 0.6f, 0.6f, 0};

std::uint8_t trait(double share) {
  return static_cast<std::uint8_t>(bounded(share, 0.0, 1.0) * 255);
}

void add(Pages pages, int& count, const Traits& traits, float bin) {
  const int at = count++ % static_cast<int>(pages.size() * Page::kSize);
  Page& page = pages[at / Page::kSize];
  if (count <= static_cast<int>(pages.size() * Page::kSize) && at % Page::kSize == 0) page = {};
  for (int index = 0; index < kTraits; ++index)
    page.traits[index][at % Page::kSize] = traits[index];
  page.factors[at % Page::kSize] = static_cast<std::uint8_t>(bin * kQuarters);
}

// Shares a weight between the two bins whose middles are nearest.
void vote(Density& density, Model model, float bin, float weight) {
  const float from_middle = bounded(bin - 0.5f, 0.0f, kBins - 1.001f);
  const int lower = static_cast<int>(from_middle);
  density[lower][model] += weight * (1 - (from_middle - lower));
  density[lower + 1][model] += weight * (from_middle - lower);
}

void vote_by(const Neighbours& rule, Pages pages, int count, const Traits& wanted_traits,
             Density& density) {
  std::array<std::int16_t, kTraits> traits;
  std::ranges::copy(wanted_traits, traits.begin());
  constexpr std::int16_t kFar = 0x3FFF;
  if (count == 0) return;
  const int room = static_cast<int>(pages.size()), newest_page = (count - 1) / Page::kSize;
  const int read = std::min({newest_page + 1, room, rule.newest / Page::kSize + 2});
  const int kept = std::min({count, room * Page::kSize, rule.newest});

  using Row = std::array<std::int16_t, Page::kSize>;
  alignas(64) std::array<Row, kMostPages> distances;
  const std::int16_t aging = rule.aging, oldest = kept - 1;
  for (int back = 0, index = newest_page % room; back < read; ++back) {
    const Page& page = pages[index];
    index = (index == 0 ? room : index) - 1;
    const std::int16_t first_age = count - 1 - (newest_page - back) * Page::kSize;
    Row row;
    SPARRING_KEEP_LOOP
    for (std::int16_t at = 0; at < Page::kSize; ++at) {
      const std::int16_t age = first_age - at;
      std::int16_t distance = static_cast<std::int16_t>(age * aging) >> kAgingShift;
      SPARRING_UNROLL_LOOP
      for (int each = 0; each < kTraits; ++each) {
        const std::int16_t apart = page.traits[each][at] - traits[each];
        distance += std::max<std::int16_t>(apart, -apart) * rule.weights[each];
      }
      row[at] = (age >= 0) & (age <= oldest) ? distance : kFar;
    }
    distances[back] = row;
  }

  // Bisects for a radius that holds the neighbours. Each counts by how far inside it lies.
  const int wanted = std::min(kept, rule.least + rule.per_root * static_cast<int>(std::sqrt(kept)));
  constexpr int kPrecision = 16;
  std::int16_t radius = kFar;
  for (std::int16_t step = kFar / 2; step >= kPrecision; step = (step + 1) / 2) {
    const std::int16_t tried = radius - step;
    Row within{};
    for (int back = 0; back < read; ++back) {
      SPARRING_KEEP_LOOP
      for (int at = 0; at < Page::kSize; ++at) within[at] += distances[back][at] < tried;
    }
    std::int16_t total = 0;
    SPARRING_KEEP_LOOP
    for (const std::int16_t each : within) total += each;
    if (total >= wanted) radius = tried;
  }
  radius = std::min<int>(radius + radius / 16, kFar);
  for (int back = 0, index = newest_page % room; back < read; ++back) {
    const Page& page = pages[index];
    index = (index == 0 ? room : index) - 1;
    std::uint32_t near = 0;
    SPARRING_KEEP_LOOP
    for (int at = 0; at < Page::kSize; ++at) near |= distances[back][at] < radius ? kBits[at] : 0;
    for (; near != 0; near &= near - 1) {
      const int at = std::countr_zero(near);
      vote(density, rule.model, (page.factors[at] + 0.5f) / kQuarters,
           radius - distances[back][at]);
    }
  }
}

// Where a target that keeps its speed and this turn rate meets the wave, or a wall before that.
Point led(const Setup& setup, const Wave& wave, const Motion& target, double turn_rate) {
  const Point curve = turn_rate == 0 ? Point{1, 0} : unit(turn_rate);
  Point place = target.place, velocity = target.way * target.speed;
  for (int turn = wave.fired_on - 1; turn < wave.fired_on + kLongestLead; ++turn) {
    const Point next = place + velocity;
    place = inside(setup, next);
    if (place != next || within(place, wave.origin, wave.radius(turn + 1))) break;
    velocity = rotated(velocity, curve);
  }
  return place;
}

void blur(Density& density) {
  Density rising;
  ByModel carried{};
  for (int bin = 0; bin < kBins; ++bin) {
    SPARRING_KEEP_LOOP
    for (int model = 0; model < kModels; ++model) {
      rising[bin][model] = carried[model] = density[bin][model] + carried[model] * kBlur[model];
    }
  }
  carried = {};
  for (int bin = kBins - 1; bin >= 0; --bin) {
    SPARRING_KEEP_LOOP
    for (int model = 0; model < kModels; ++model) {
      const float falling = carried[model] * kBlur[model];
      carried[model] = density[bin][model] + falling;
      density[bin][model] = rising[bin][model] + falling;
    }
  }
}

// A model with no votes becomes uniform.
void normalize(Density& density, bool sharp) {
  constexpr float kTrace = 1e-6f;
  const ByModel squared = sharp ? ByModel{1, 1, 1} : ByModel{};
  ByModel totals{};
  for (ByModel& chances : density) {
    SPARRING_KEEP_LOOP
    for (int model = 0; model < kModels; ++model) {
      const float chance = chances[model] + kTrace;
      chances[model] = chance * (squared[model] * chance + (1 - squared[model]));
      totals[model] += chances[model];
    }
  }
  for (float& total : totals) total = 1 / total;
  for (ByModel& chances : density) {
    SPARRING_KEEP_LOOP
    for (int model = 0; model < kModels; ++model) chances[model] *= totals[model];
  }
}

}  // namespace

Traits traits_of(const Wave& wave, const Motion& target, const Wave* earlier) {
  constexpr double kLongFlight = 70;
  const double flight = std::max(length(target.place - wave.origin) / wave.speed(), 1.0);
  const double open_escape = kTopSpeed / wave.speed();
  const auto signed_speed = [](double speed) { return trait(0.5 + speed / (2 * kTopSpeed)); };
  const double dodged = earlier ? earlier->factor_at(earlier->offset_of(target.place)) *
                                      std::copysign(1.0, dot(earlier->side, wave.side))
                                : 0;
  return {trait(flight / kLongFlight),
          trait(std::abs(target.lateral) / kTopSpeed),
          signed_speed(dot(wave.bearing, target.way) * target.speed),
          trait(0.5 + target.acceleration / 2),
          trait(target.since_reversal / (target.since_reversal + flight / 2)),
          trait(target.since_braking / (target.since_braking + flight / 2)),
          trait(wave.ahead / open_escape),
          trait(wave.behind / open_escape),
          signed_speed(target.short_drift * target.direction),
          signed_speed(target.long_drift * target.direction),
          trait(0.5 + dodged / 2),
          trait(wave.power / kMostPower)};
}

void Trust::found(const ByModel& chances) {
  const float total = blend(chances, weights_);
  if (!(total > 0)) return;
  for (int model = 0; model < kModels; ++model) {
    credit_[model] += weights_[model] * chances[model] / total;
  }
  refit();
}

void Trust::looked(const ByModel& chances) {
  for (int model = 0; model < kModels; ++model) {
    credit_[model] *= kForgetting;
    exposure_[model] = exposure_[model] * kForgetting + chances[model];
  }
  refit();
}

void Trust::refit() {
  float total = 0;
  for (int model = 0; model < kModels; ++model) {
    total += weights_[model] =
        (credit_[model] + prior_waves_ * prior_[model]) / (exposure_[model] + prior_waves_);
  }
  for (float& weight : weights_) weight /= total;
}

Pages History::shot_pages(Pages pages) const {
  return pages.subspan(half_ * pages.size() / 2, pages.size() / 2 / kPagesPerShotPage);
}

Pages History::visit_pages(Pages pages) const {
  return pages.subspan(half_ * pages.size() / 2, pages.size() / 2)
      .subspan(shot_pages(pages).size());
}

void History::add_visit(Pages pages, const Traits& traits, float bin) {
  add(visit_pages(pages), visits_, traits, bin);
}

void History::add_shot(Pages pages, const Traits& traits, float bin) {
  add(shot_pages(pages), shots_, traits, bin);
}

void History::guess(Pages pages, const Setup& setup, const Wave& wave, const Motion& target,
                    const Traits& traits, bool sharp, Density& density) const {
  density = {};
  vote(density, kHeadOn, wave.bin_at(0), 1);
  vote(density, kLead, wave.bin_at(wave.offset_of(led(setup, wave, target, target.turn_rate))), 1);
  // Our own gun knows better, but another may leave out the turning.
  if (sharp) vote(density, kLead, wave.bin_at(wave.offset_of(led(setup, wave, target, 0))), 1);
  core::vectorized([&] {
    for (const auto& rule : kOfVisits) vote_by(rule, visit_pages(pages), visits_, traits, density);
    for (const auto& rule : kOfShots) vote_by(rule, shot_pages(pages), shots_, traits, density);
    blur(density);
    normalize(density, sharp);
  });
}

}  // namespace tank
