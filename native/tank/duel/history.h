#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "tank/duel/wave.h"

// What a battle's waves have shown, and the nearest-neighbour guesses that follow from it.
namespace tank {

// So many past waves, laid out for vector instructions.
struct Page {
  static constexpr int kSize = 32;
  std::array<std::array<std::uint8_t, kSize>, kTraits> traits;
  std::array<std::uint8_t, kSize> factors;  // in quarters of a bin
};

// Room for both bots' logs. Once it is full, a wave takes the place of the oldest.
using Pages = std::span<Page>;
using RoundPages = std::array<Page, 10>;
using BattlePages = std::array<Page, 160>;

// How a wave's target was moving when it was aimed. `earlier` is the same gun's wave that will
// reach the target first, if there is one.
Traits traits_of(const Wave& wave, const Motion& target, const Wave* earlier);

// How well each model has guessed, as the weights of a mixture that is fitted by online EM.
class Trust {
 public:
  explicit Trust(const ByModel& prior = {}, float prior_waves = 1)
      : prior_(prior), weights_(prior), prior_waves_(prior_waves) {}

  // A bullet, or a target, turned up where the models gave these chances.
  void found(const ByModel& chances);
  // It would have been found with these chances, whether or not it was.
  void looked(const ByModel& chances);
  const ByModel& weights() const { return weights_; }

 private:
  void refit();

  ByModel prior_, weights_, credit_{}, exposure_{};
  float prior_waves_;
};

// The waves of one of the two guns.
class History {
 public:
  // `half` is which half of the pages it writes to.
  explicit History(int half = 0) : half_(half) {}

  void add_visit(Pages pages, const Traits& traits, float bin);
  void add_shot(Pages pages, const Traits& traits, float bin);
  // A gun fires at its likeliest factor, so the danger from one is `sharp`er than its guesses.
  void guess(Pages pages, const Setup& setup, const Wave& wave, const Motion& target,
             const Traits& traits, bool sharp, Density& density) const;
  int visits() const { return visits_; }

 private:
  Pages visit_pages(Pages pages) const;
  Pages shot_pages(Pages pages) const;

  int half_, visits_ = 0, shots_ = 0;
};

}  // namespace tank
