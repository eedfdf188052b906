#pragma once

#include <algorithm>
#include <cstdint>

#include "core/fixed_list.h"
#include "slay/run/run.h"

// What an evaluation reports of a run, by encounter and by card. No run fills these lists.
namespace slay::env {

class FightLedger {
 public:
  struct Entry {
    EncounterId encounter;
    bool died;
    // Between its first decision and its end, so before Burning Blood heals. It may be below 0.
    std::int16_t hp_lost;
  };

  void clear() { entries_.clear(); }
  void begin(const Combat& combat) { hp_ = combat.player.hp; }
  void end(const Combat& combat) {
    const bool died = combat.outcome == Outcome::Loss;
    const int lost = std::max(hp_, 0) - (died ? 0 : combat.player.hp);
    if (!entries_.full()) entries_.push({combat.encounter, died, static_cast<std::int16_t>(lost)});
  }
  const auto& entries() const { return entries_; }

 private:
  int hp_ = 0;
  core::FixedList<Entry, 64> entries_{};
};

// The cards of card rewards.
class PickLedger {
 public:
  struct Entry {
    std::uint16_t card : 15;  // a CardId
    std::uint16_t picked : 1;
  };

  void clear() { entries_.clear(); }
  // Before the choice is made. A reward counts once it is settled: taken, traded or left behind.
  void note(const Run& run, Choice choice) {
    if (run.screen != Screen::Rewards) return;
    const auto& offers = run.rewards.cards;
    if (choice.kind == ChoiceKind::Card) add(offers[choice.index], choice.second);
    if (choice.kind == ChoiceKind::Bowl) add(offers[choice.index], kNone);
    if (choice.kind != ChoiceKind::Leave) return;
    for (const CardOffer& offer : offers) add(offer, kNone);
  }
  const auto& entries() const { return entries_; }

 private:
  static constexpr int kNone = -1;

  void add(const CardOffer& offer, int picked) {
    for (int at = 0; at < offer.size() && !entries_.full(); ++at) {
      const auto card = static_cast<std::uint16_t>(offer[at].id);
      entries_.push({card, at == picked});
    }
  }

  core::FixedList<Entry, 512> entries_{};
};

}  // namespace slay::env
