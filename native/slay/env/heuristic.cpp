#include "slay/env/heuristic.h"

#include <algorithm>
#include <array>
#include <bit>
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

class Planner {
 public:
  explicit Planner(const Combat& combat)
      : combat_(combat), forecast_(combat, /*playable_only=*/rates_cards_alone(combat)) {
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

  void size_up(int slot, float usual) {
    const Monster& monster = combat_.monsters[slot];
    const auto threat = static_cast<float>(forecast_.threat[slot]);
    const auto life = static_cast<float>(std::max(monster.hp + monster.block, 1));
    float worth = kTurnsSaved * (usual + threat) / 2 / life;
    const float urgency = worth * (monster.powers.has(Power::Minion) ? kMinionShare : 1);
    worth = std::clamp(worth, kLeastDamageWorth, kMostDamageWorth) + urgency / 100;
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

  Rated rate(int index) const {
    const Card& card = combat_.hand[index];
    Rated rated{kNoTarget, 0};
    if (card.is(kHitsAll)) {
      for (const int slot : core::Bits(forecast_.options.targets)) {
        rated.worth += worth_against(index, slot);
      }
    } else if (card.is(kTargeted)) {
      for (const int slot : core::Bits(forecast_.options.targets)) {
        const float worth = worth_against(index, slot);
        if (rated.target == kNoTarget || worth > rated.worth) rated = {slot, worth};
      }
    } else if (card.type() == CardType::Attack && focus_ != kNoTarget) {
      rated.worth = worth_against(index, focus_);
    }
    rated.worth += effect_worth(combat_, forecast_, card, monster_hp_);
    if (card.type() == CardType::Skill) rated.worth -= static_cast<float>(enraged_ * 3);
    return rated;
  }

  float block_worth(int block, int unblocked) const {
    const int useful = std::min(block, unblocked);
    const float spare = combat_.player.powers.has(Power::Barricade) ? kSpareBlock : 0.01f;
    return static_cast<float>(useful) * (unblocked >= combat_.player.hp ? kLifeSaving : 1) +
           static_cast<float>(block - useful) * spare;
  }

  // Spends the energy on the best worth for its cost, then leads with what helps the rest most.
  std::optional<Move> best_card() const {
    std::array<Rated, kMaxHand> rated;
    for (const int index : core::Bits(forecast_.options.cards)) rated[index] = rate(index);
    int energy = forecast_.energy, unblocked = unblocked_, lead = -1;
    for (unsigned left = forecast_.options.cards; left != 0;) {
      int best = -1;
      float best_rate = 0;
      for (const int index : core::Bits(left)) {
        const Forecast::OfCard& numbers = forecast_.cards[index];
        if (numbers.energy > energy) continue;
        const float worth = rated[index].worth + block_worth(numbers.block, unblocked);
        const float rate = worth / (static_cast<float>(numbers.energy) + kFreeCardCost);
        if (rate > best_rate) best = index, best_rate = rate;
      }
      if (best < 0) break;
      left &= ~(1u << best);
      energy -= forecast_.cards[best].energy;
      unblocked = std::max(unblocked - forecast_.cards[best].block, 0);
      if (lead < 0 || opinion(combat_.hand[best]).order < opinion(combat_.hand[lead]).order)
        lead = best;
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
  return combat.selecting() ? heuristic_pick(combat) : Planner(combat).choose();
}

}  // namespace slay::env
