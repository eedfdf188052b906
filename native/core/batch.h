#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/large_pages.h"
#include "core/slot.h"
#include "core/thread_pool.h"

namespace core {

// A game's slots, stepped on a thread pool. No slot reads another, so results do not depend on
// the thread count. Every `where` is a flag by slot, or null for all of them.
template <Game G>
class Batch {
 public:
  using Actions = typename Slot<G>::Actions;
  static constexpr std::size_t kValuesPerSlot = G::kSeats * G::Space::kComponents;
  static constexpr int kRandomAgent = core::kRandomAgent;

  Batch(int slots, int threads, const Settings<G>& settings)
      : settings_(settings),
        slots_(slots),
        actions_(slots),
        chosen_(slots),
        pool_(threads, WrapsEngine<G> ? 1 : ThreadPool::kChunk) {
    for (int slot = 0; slot < slots; ++slot) slots_[slot].reseed(slot);
  }

  int size() const { return static_cast<int>(slots_.size()); }
  void write_to(const Outputs<G>& outputs) {
    outputs_ = outputs;
    outputs_.features = feature_count<G>(settings_.options);
  }

  const Slot<G>& slot(int index) const {
    if (index < 0 || index >= size()) {
      throw std::invalid_argument("There is no slot " + std::to_string(index) +
                                  ". Use one from 0 to " + std::to_string(size() - 1) + ".");
    }
    return slots_[index];
  }

  // `options`, if given, start a new game in place of the batch's own, this once.
  void reset(const std::uint8_t* where, const std::uint64_t* seeds,
             const typename G::Options* options) {
    choose(where);
    if (options != nullptr && feature_count<G>(*options) != outputs_.features) {
      throw std::invalid_argument(
          "reset's options would change the observation's size. Give them when the env is made.");
    }
    each_chosen([&](int index, Slot<G>& slot) {
      if constexpr (Prefetches<G>) prefetch_next(index);
      if (seeds != nullptr) {
        slot.reseed(seeds[index]);
      } else if (options != nullptr && slot.phase() != Phase::Unstarted) {
        slot.reseed(next_seed(slot.seed()));
      }
      slot.reset(settings_, options != nullptr ? *options : settings_.options, outputs_.row(index));
    });
  }

  // `values` is [slot, seat, component]. All are checked, and copied, before any slot moves.
  // With `seating`, a slot plays on until the caller's seat is to act.
  void step(const std::uint8_t* where, const std::int64_t* values, Seating* seating = nullptr) {
    choose(where);
    const auto check = [&](int index) {
      if (!chosen_[index]) return;
      if constexpr (Prefetches<G>) slots_[index].prefetch_history();
      actions_[index] = checked(index, values + index * kValuesPerSlot, seat_in(index, seating));
    };
    try {
      pool_.for_each(size(), check);  // Each slot's mask is still in the cache of its own thread.
    } catch (const std::invalid_argument&) {
      // Again in order, so that the slot named does not depend on the threads.
      for (int index = 0; index < size(); ++index) check(index);
      throw;
    }
    each_chosen([&](int index, Slot<G>& slot) {
      if constexpr (Prefetches<G>) prefetch_next(index);
      if constexpr (G::kSeats > 1) {
        if (seat_in(index, seating) != kEverySeat) return play_on(index, *seating);
      }
      slot.step(settings_, actions_[index], outputs_.row(index));
    });
  }

  void show_every_seat() {
    choose(nullptr);
    each_chosen([&](int index, Slot<G>& slot) { slot.show_every_seat(outputs_.row(index)); });
  }

  // Writes [slot, seat, component] for the seats that act.
  void agent_actions(const std::uint8_t* where, int agent, std::uint16_t* values) {
    choose(where);
    each_chosen([&](int index, const Slot<G>& slot) {
      for (int seat = 0; seat < G::kSeats; ++seat) {
        if (!slot.acts(seat)) continue;
        const auto action = action_of(agent, slot, seat);
        std::ranges::copy(action, values + index * kValuesPerSlot + seat * action.size());
      }
    });
  }

  // Calls `look(index, state)` on the batch's threads, for each of the slots that are playing.
  template <class Look>
  void look_at(const std::uint8_t* where, const Look& look) {
    choose(where);
    each_chosen([&](int index, const Slot<G>& slot) {
      if (slot.phase() == Phase::Playing) look(index, slot.state());
    });
  }

  // Makes each slot a copy of `source`'s slot `origins[slot]`, unless that is negative. With
  // `seeds`, what `seats[slot]` cannot see is drawn anew. All is checked before any slot changes.
  void copy_from(Batch& source, std::span<const std::int64_t> origins,
                 std::span<const std::int64_t> seats, std::span<const std::uint64_t> seeds) {
    choose(nullptr);
    if (&source == this || source.outputs_.features != outputs_.features) {
      throw std::invalid_argument("Slots are copied from another batch with the same options.");
    }
    std::map<std::int64_t, std::shared_ptr<const typename Slot<G>::History>> pasts;
    for (int index = 0; index < size(); ++index) {
      const std::int64_t origin = origins[index];
      chosen_[index] = origin >= 0;
      if (origin < 0) continue;
      if (!seeds.empty() && (seats[index] < 0 || seats[index] >= G::kSeats)) {
        throw std::invalid_argument("There is no seat " + std::to_string(seats[index]) + ".");
      }
      if (pasts.contains(origin)) continue;
      const Slot<G>& from = source.shown_slot(origin, !seeds.empty());
      pasts[origin] =
          seeds.empty() ? std::make_shared<typename Slot<G>::History>(from.history()) : nullptr;
    }
    each_chosen([&](int index, Slot<G>& slot) {
      const auto origin = static_cast<std::size_t>(origins[index]);
      const Outputs<G> shown = source.outputs_.row(origin), out = outputs_.row(index);
      if (seeds.empty()) {
        slot.copy_from(source.slots_[origin], shown, out, pasts.at(origins[index]));
      } else if constexpr (Resampled<G>) {
        const auto seat = static_cast<int>(seats[index]);
        slot.resample_from(source.slots_[origin], shown, out, seat, seeds[index]);
      } else {
        throw std::invalid_argument("This game cannot draw anew what a seat cannot see.");
      }
    });
  }

  // Plays a slot's saved game again, checking each step, so no saved bytes are ever trusted.
  void replay(int index, std::uint64_t seed, Phase phase, std::span<const std::int64_t> values) {
    slot(index);
    Slot<G>& game = slots_[index];
    const auto carry_on = [&] { game.reset(settings_, settings_.options, outputs_.row(index)); };
    game.reseed(seed);
    if (phase == Phase::Unstarted) return;
    carry_on();
    for (; values.size() >= kValuesPerSlot; values = values.subspan(kValuesPerSlot)) {
      if (game.phase() == Phase::BetweenEpisodes) carry_on();
      game.step(settings_, checked(index, values.data()), outputs_.row(index));
    }
    if (game.phase() == Phase::BetweenEpisodes && phase == Phase::Playing) carry_on();
  }

 private:
  static constexpr int kSlotsInCache = 64;  // So few stay there, and prefetching only costs time.

  const Slot<G>& shown_slot(std::int64_t index, bool must_be_playing) {
    if (index >= size() || (must_be_playing && slots_[index].phase() != Phase::Playing)) {
      throw std::invalid_argument("Slot " + std::to_string(index) +
                                  " has no game in progress to copy. Reset the env first.");
    }
    slots_[index].show_every_seat(outputs_.row(index));
    return slots_[index];
  }

  static typename Slot<G>::Action action_of(int agent, const Slot<G>& slot, int seat) {
    if (agent == kRandomAgent) return slot.random_action(seat);
    if (agent >= 0 && agent < static_cast<int>(G::kAgents.size())) {
      return G::choose(slot.state(), seat, agent);
    }
    throw std::invalid_argument("There is no built-in agent " + std::to_string(agent) + ".");
  }

  // The one seat that the caller plays, or kEverySeat.
  static int seat_in(int index, const Seating* seating) {
    if (G::kSeats == 1 || seating == nullptr || seating->agents[index] == kNoAgent)
      return kEverySeat;
    return std::clamp(seating->seats[index], 0, G::kSeats - 1);
  }

  void play_on(int index, Seating& seating) {
    Slot<G>& slot = slots_[index];
    const int own = seat_in(index, &seating);
    Actions actions = actions_[index];
    for (bool last = false; !last; actions = {}) {
      for (int seat = 0; seat < G::kSeats; ++seat) {
        if (seat == own || !slot.acts(seat)) continue;
        // An agent that takes a move over may have choices that the mask does not show.
        if (kHandOvers<G> == 0 && slot.mask(seat).only(actions[seat])) continue;
        actions[seat] = action_of(seating.agents[index], slot, seat);
      }
      const bool took_part = slot.acts(own);
      slot.step(settings_, actions, outputs_.row(index), own);
      last = slot.phase() != Phase::Playing || slot.acts(own);
      seating.moved(static_cast<std::size_t>(index), took_part, last);
    }
  }

  void prefetch_next(int index) const {
    if (size() <= kSlotsInCache) return;
    do ++index;
    while (index < size() && !chosen_[index]);
    if (index < size()) slots_[index].prefetch(outputs_.row(index));
  }

  void choose(const std::uint8_t* where) {
    if (outputs_.masks == nullptr) throw std::invalid_argument("The batch has no buffers yet.");
    for (int index = 0; index < size(); ++index) chosen_[index] = !where || where[index] != 0;
  }

  template <class Work>
  void each_chosen(const Work& work) {
    pool_.for_each(size(), [&](int index) {
      if (chosen_[index]) work(index, slots_[index]);
    });
  }

  Actions checked(int index, const std::int64_t* values, int own = kEverySeat) const {
    const Slot<G>& slot = slots_[index];
    if (slot.phase() != Phase::Playing) {
      const bool fresh = slot.phase() == Phase::Unstarted;
      throw std::invalid_argument("Slot " + std::to_string(index) +
                                  (fresh ? " has not started" : "'s episode has ended") +
                                  ". Call reset() before step().");
    }
    Actions actions{};
    for (int seat = 0; seat < G::kSeats; ++seat, values += G::Space::kComponents) {
      if (!slot.acts(seat) || (own != kEverySeat && seat != own)) continue;
      if (values[0] >= kFirstHandOver && values[0] < kFirstHandOver + kHandOvers<G>) {
        actions[seat][0] = static_cast<std::uint16_t>(values[0]);
        continue;
      }
      bool in_range = true;
      for (std::size_t part = 0; part < G::Space::kComponents; ++part) {
        const std::int64_t value = values[part];
        in_range = in_range && value >= 0 && value < G::Space::kParts[part].size;
        actions[seat][part] = static_cast<std::uint16_t>(value);
      }
      if (!in_range || !slot.mask(seat).has(actions[seat])) refuse(index, values, in_range);
    }
    return actions;
  }

  [[noreturn]] static void refuse(int index, const std::int64_t* values, bool in_range) {
    std::string action;
    for (std::size_t part = 0; part < G::Space::kComponents; ++part) {
      action.append(part == 0 ? "" : ", ").append(std::to_string(values[part]));
    }
    throw std::invalid_argument("Action " + action + " is " +
                                (in_range ? "illegal" : "out of range") + " in slot " +
                                std::to_string(index) + ". Choose one that its mask allows.");
  }

  Settings<G> settings_;
  Outputs<G> outputs_;
  std::vector<Slot<G>, LargePages<Slot<G>>> slots_;
  std::vector<Actions> actions_;
  std::vector<std::uint8_t> chosen_;
  ThreadPool pool_;
};

}  // namespace core
