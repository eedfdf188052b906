#include "slay/env/heuristic.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <limits>
#include <optional>

#include "core/bits.h"
#include "slay/env/card_worth.h"
#include "slay/env/forecast.h"
#include "slay/env/picks.h"
#include "slay/env/turn_plan.h"

namespace slay::env {
namespace {

// Worth is counted in HP saved.
constexpr float kLifeSaving = 5;       // block's worth while the attack would kill
constexpr float kKillBonus = 4;        // on top of the attack that a kill stops
constexpr float kMinionShare = 0.6f;   // minions die with their leader
constexpr float kFreeCardCost = 0.1f;  // so that free cards rank first
constexpr int kHeavyHit = 12;

// A point of damage is worth its share of this many turns of a monster's attacks, within limits.
constexpr float kTurnsSaved = 2.2f, kLeastDamageWorth = 0.55f, kMostDamageWorth = 1.3f;

// The Ironclad's cards hardly change one another's worth, which allows a much quicker choice.
bool rates_cards_alone(const Combat& combat) { return combat.character == Character::Ironclad; }

// Positive floats are in the order of their bits, and integers are compared without a branch.
std::int32_t rank_of(float worth) { return std::bit_cast<std::int32_t>(worth); }

float within_limits(float damage_worth) {
  const std::int32_t raised = std::max(rank_of(damage_worth), rank_of(kLeastDamageWorth));
  return std::bit_cast<float>(std::min(raised, rank_of(kMostDamageWorth)));
}

class Planner {
 public:
  Planner(const Combat& combat, Options open)
      : combat_(combat), forecast_(combat, open, rates_cards_alone(combat) ? open.cards : ~0u) {
    const int act = info(combat.encounter).act;
    unblocked_ = forecast_.unblocked;
    if (combat.has(RelicId::RunicDome)) {
      unblocked_ = std::max(unblocked_ + kHiddenAttackPerAct * act - combat.player.block, 0);
    }
    for (const int slot : core::Bits(forecast_.options.targets)) size_up(slot, usual_threat(act));
  }

  Move choose() const {
    const TurnPlan plan = rates_cards_alone(combat_) ? TurnPlan{best_card(), 0, winning_}
                                                     : plan_turn(combat_, forecast_);
    if (forecast_.options.potions != 0 && !plan.wins) {
      if (const std::optional<Move> potion = best_potion()) return *potion;
    }
    return plan.first.value_or(Move::end_turn());
  }

 private:
  struct Rated {
    int target;
    float worth;  // apart from its block
  };
  using Ratings = std::array<Rated, kMaxHand>;

  void size_up(int slot, float usual) {
    const Monster& monster = combat_.monsters[slot];
    const auto threat = static_cast<float>(forecast_.threat[slot]);
    const auto life = static_cast<float>(std::max(monster.hp + monster.block, 1));
    float worth = kTurnsSaved * (usual + threat) / 2 / life;
    const float urgency = worth * (monster.powers.has(Power::Minion) ? kMinionShare : 1);
    worth = within_limits(worth) + urgency / 100;
    if (monster.powers.has(Power::Shifting)) worth = kMostDamageWorth;
    if (forecast_.can_kill(monster)) {
      winning_ = std::has_single_bit(forecast_.options.targets);
      worth += winning_ ? kLifeSaving * kLifeSaving : (threat + kKillBonus) / life;
    }
    damage_worth_[slot] = worth;
    monster_hp_ += monster.hp;
    enraged_ += monster.powers[Power::Enrage];
    if (focus_ == kNoTarget || worth > damage_worth_[focus_]) focus_ = slot;
  }

  float worth_against(int index, int slot) const {
    const Monster& monster = combat_.monsters[slot];
    const Forecast::OfCard& numbers = forecast_.cards[index];
    const int damage = std::min(numbers.damage[slot], monster.hp + monster.block);
    const int spikes = numbers.hits * monster.powers[Power::Thorns] +
                       (numbers.hits > 0 ? monster.powers[Power::SharpHide] : 0);
    const float worth =
        static_cast<float>(damage) * damage_worth_[slot] - static_cast<float>(spikes);
    const Card& card = combat_.hand[index];
    if (damage >= monster.hp + monster.block) return worth + kill_worth(card);
    return worth + debuff_worth(card, monster, forecast_.threat[slot]);
  }

  // Adds what the cards do to monsters. Those of a kind go together, since a card's kind cannot be
  // predicted.
  void rate_aims(Ratings& rated, unsigned hit_all) const {
    const Options& open = forecast_.options;
    for (const int index : core::Bits(hit_all)) {
      for (const int slot : core::Bits(open.targets))
        rated[index].worth += worth_against(index, slot);
    }
    for (const int index : core::Bits(open.targeted_cards & ~hit_all)) {
      Rated best{kNoTarget, std::numeric_limits<float>::lowest()};
      for (const int slot : core::Bits(open.targets)) {
        const float worth = worth_against(index, slot);
        best.target += (slot - best.target) & -static_cast<int>(worth > best.worth);
        best.worth = std::max(best.worth, worth);
      }
      rated[index] = best;
    }
    if (focus_ == kNoTarget) return;
    for (const int index : core::Bits(forecast_.attacks & ~(hit_all | open.targeted_cards))) {
      rated[index].worth = worth_against(index, focus_);
    }
  }

  Ratings rate_cards(unsigned hit_all) const {
    Ratings rated;
    rated.fill({kNoTarget, 0});
    rate_aims(rated, hit_all);
    const float fight_left = share_left(monster_hp_);
    for (const int index : core::Bits(forecast_.options.cards)) {
      const Card& card = combat_.hand[index];
      rated[index].worth += effect_worth(combat_, forecast_, card, fight_left);
      rated[index].worth -= static_cast<float>(enraged_ * 3 * (card.type() == CardType::Skill));
    }
    return rated;
  }

  float block_worth(int block, int unblocked) const {
    const int useful = std::min(block, unblocked);
    const float spare = combat_.player.powers.has(Power::Barricade) ? kSpareBlock : 0.01f;
    return static_cast<float>(useful) * (unblocked >= combat_.player.hp ? kLifeSaving : 1) +
           static_cast<float>(block - useful) * spare;
  }

  // The first of the cards that is worth most for its cost, or -1 if none is worth anything.
  int best_buy(const Ratings& rated, unsigned cards, int energy, int unblocked) const {
    // With a card's index below its rank, one number says both.
    constexpr int kIndexes = 16;
    std::int64_t most = 0;
    for (const int index : core::Bits(cards)) {
      const Forecast::OfCard& numbers = forecast_.cards[index];
      const float worth = rated[index].worth + block_worth(numbers.block, unblocked);
      const float rate = worth / (static_cast<float>(numbers.energy) + kFreeCardCost);
      const std::int64_t rank = rank_of(rate) & -int{numbers.energy <= energy};
      most = std::max(most, rank * kIndexes + (kIndexes - 1 - index));
    }
    return most < kIndexes ? -1 : kIndexes - 1 - static_cast<int>(most % kIndexes);
  }

  // Spends the energy on the best worth for its cost, then leads with what helps the rest most.
  std::optional<Move> best_card() const {
    unsigned left = forecast_.options.cards, hit_all = 0;
    const auto order = [&](int index) { return opinion(combat_.hand[index]).order; };
    Order earliest = Order::Ends;
    for (const int index : core::Bits(left)) {
      hit_all |= unsigned{combat_.hand[index].is(kHitsAll)} << index;
      earliest = std::min(earliest, order(index));
    }
    const Ratings rated = rate_cards(hit_all);
    int energy = forecast_.energy, unblocked = unblocked_, lead = -1;
    for (int best; (best = best_buy(rated, left, energy, unblocked)) >= 0;) {
      if (lead < 0 || order(best) < order(lead)) lead = best;
      if (order(lead) == earliest) break;  // no later choice can take the lead
      left &= ~(1u << best);
      energy -= forecast_.cards[best].energy;
      unblocked = std::max(unblocked - forecast_.cards[best].block, 0);
    }
    if (lead < 0) return std::nullopt;
    return Move::play(lead, rated[lead].target);
  }

  std::optional<Move> best_potion() const {
    const Player& player = combat_.player;
    const EncounterKind kind = info(combat_.encounter).kind;
    const bool worrying = unblocked_ >= std::min(player.hp, kHeavyHit);
    const int unblockable = worrying ? unblocked_ - forecast_.best_block() : 0;
    const bool danger = unblockable >= player.hp;
    const bool full = std::popcount(forecast_.options.held_potions) == combat_.potion_slots;
    const bool hard = kind == EncounterKind::Boss || player.hp * 3 < player.max_hp ||
                      (kind == EncounterKind::Elite && (full || combat_.turn > 1));
    for (const int slot : core::Bits(forecast_.options.potions)) {
      const PotionId potion = combat_.potions[slot];
      const bool wanted = hard || (full && unblockable >= kHeavyHit);
      if (!danger && potion != PotionId::FruitJuice && !(wanted && suits_now(potion))) continue;
      if (!info(potion).needs_target) return Move::potion(slot);
      if (focus_ != kNoTarget) return Move::potion(slot, focus_);
    }
    return std::nullopt;
  }

  bool suits_now(PotionId potion) const {
    const Player& player = combat_.player;
    switch (potion) {
      case PotionId::SmokeBomb: return false;
      case PotionId::BlockPotion:
      case PotionId::SpeedPotion:
      case PotionId::WeakPotion: return unblocked_ >= kHeavyHit;
      case PotionId::GhostInAJar: return unblocked_ >= 2 * kHeavyHit;
      case PotionId::BloodPotion:
      case PotionId::RegenPotion: return player.hp * 3 < player.max_hp * 2;
      case PotionId::Ambrosia:
      case PotionId::FlexPotion:
      case PotionId::FearPotion: return std::popcount(forecast_.attacks) >= 2;
      case PotionId::EntropicBrew: return std::has_single_bit(forecast_.options.held_potions);
      case PotionId::LiquidMemories: return !combat_.discard_pile.empty();
      default: return player.cards_played == 0;
    }
  }

  const Combat& combat_;
  const Forecast forecast_;
  std::array<float, kMaxMonsters> damage_worth_{};
  int unblocked_ = 0;
  int monster_hp_ = 0;
  int enraged_ = 0;
  int focus_ = kNoTarget;
  bool winning_ = false;
};

}  // namespace

Move heuristic_move(const Combat& combat) {
  if (combat.selecting()) return heuristic_pick(combat);
  const Options open = combat.options();
  return (open.cards | open.potions) == 0 ? Move::end_turn() : Planner(combat, open).choose();
}

}  // namespace slay::env
