// What the checks in this folder share. Each is a program that the sanitizers watch, and its first
// argument says about how many actions to play.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "core/batch.h"

namespace driver {

template <class... Words>
[[noreturn]] void fail(const Words&... words) {
  ((std::cerr << "FAILED: ") << ... << words) << '\n';
  std::exit(1);
}

inline void require(bool holds, std::string_view what) {
  if (!holds) fail(what);
}

inline std::int64_t actions_wanted(int count, char** arguments, std::int64_t usual = 100'000) {
  return count > 1 ? std::atoll(arguments[1]) : usual;
}

inline void report_clean(std::string_view check, std::int64_t actions) {
  std::cout << check << ": " << actions << " actions, clean\n";
}

// A batch, with the arrays that it writes. It is too large for the stack.
template <core::Game G, int Slots>
struct Table {
  static constexpr int kRows = Slots * G::kSeats;
  using Flags = std::array<std::uint8_t, Slots>;

  Table(int threads, const core::Settings<G>& settings, bool resets = true)
      : batch(Slots, threads, settings), seen(kRows * core::feature_count<G>(settings.options)) {
    batch.write_to({seen.data(), routes, masks, acting, rewards, terms, elapsed, terminated,
                    truncated, failed, game_over, outcomes, stats, seat_moves});
    if (resets) batch.reset(nullptr, nullptr, nullptr);
  }

  // One of the game's agents plays the slots that are `guided`, and chance the others.
  void step(const Flags& guided = {}, int agent = 0) {
    std::vector<std::uint16_t> actions(Slots * core::Batch<G>::kValuesPerSlot);
    batch.agent_actions(nullptr, core::Batch<G>::kRandomAgent, actions.data());
    batch.agent_actions(guided.data(), agent, actions.data());
    batch.step(nullptr, std::vector<std::int64_t>(actions.begin(), actions.end()).data());
  }

  void reset_ended() {
    Flags ended;
    for (int slot = 0; slot < Slots; ++slot) ended[slot] = terminated[slot] || truncated[slot];
    batch.reset(ended.data(), nullptr, nullptr);
  }

  core::Batch<G> batch;
  std::vector<typename G::Feature> seen;
  std::uint8_t routes[kRows], masks[kRows * core::kShownMaskBytes<G>];
  bool acting[kRows], terminated[Slots], truncated[Slots], failed[Slots], game_over[Slots];
  float rewards[kRows], terms[kRows * G::kTerms.size()], stats[Slots * G::kStats.size()];
  std::int32_t elapsed[Slots], seat_moves[kRows];
  std::int8_t outcomes[kRows];
};

// Copies a table's games into memory that holds rubbish. Exact copies must go on as they do.
template <core::Game G, int Slots>
void check_copies(Table<G, Slots>& table, const core::Settings<G>& settings) {
  constexpr int kSteps = 12;
  std::vector<std::int64_t> origins(Slots), seats(Slots);
  std::vector<std::uint64_t> seeds(Slots);
  for (int slot = 0; slot < Slots; ++slot) {
    origins[slot] = slot;
    seeds[slot] = core::Random(slot).next();
    const bool* acting = table.acting + slot * G::kSeats;
    seats[slot] = std::max_element(acting, acting + G::kSeats) - acting;
  }
  for (const bool resamples : {core::Resampled<G>, false}) {
    core::LargePages<core::Slot<G>> pages;
    core::Slot<G>* used = pages.allocate(Slots);
    std::memset(static_cast<void*>(used), 0xA5, Slots * sizeof *used);
    pages.deallocate(used, Slots);
    const auto copies = std::make_unique<Table<G, Slots>>(2, settings, false);
    copies->batch.copy_from(table.batch, origins, seats, std::span(seeds).first(resamples * Slots));
    for (int step = 0; step < kSteps; ++step) {
      copies->step({1});
      copies->reset_ended();
      if (resamples) continue;
      table.step({1});
      table.reset_ended();
      require(copies->seen == table.seen, "a copy went on differently");
    }
  }
}

// Plays a game through its batch on two threads, and fails if a slot does. Random play often ends
// early, so a quarter of the slots are the first agent's.
template <core::Game G>
void play_batch(std::string_view check, std::int64_t actions,
                const core::Settings<G>& settings = {}) {
  constexpr int kSlots = 72;  // Enough for a batch to prefetch.
  const auto table = std::make_unique<Table<G, kSlots>>(2, settings);
  typename Table<G, kSlots>::Flags guided{};
  std::fill_n(guided.begin(), kSlots / 4, std::uint8_t{1});
  for (std::int64_t played = 0; played < actions; played += kSlots) {
    table->step(guided);
    for (int slot = 0; slot < kSlots; ++slot) {
      require(!table->failed[slot], table->batch.slot(slot).failure());
    }
    table->reset_ended();
  }
  if constexpr (core::Copied<G>) check_copies(*table, settings);
  report_clean(check, actions);
}

}  // namespace driver
