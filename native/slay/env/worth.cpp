#include "slay/env/worth.h"

#include <algorithm>
#include <utility>

namespace slay::env {
namespace {

constexpr float kMaxHp = 0.006f, kGold = 0.0004f, kUpgrade = 0.025f, kParasite = 0.06f;
constexpr float kGrowth = 0.004f;  // a point of Ritual Dagger's damage or Genetic Algorithm's block
constexpr float kHallwayRewards = 0.05f, kEliteRewards = 0.2f;
constexpr float kNearestMiss = 0.1f;

// Of the one that has grown most, in any pile, so that a copy made in the fight adds nothing.
int growth(const Combat& combat) {
  int most = 0;
  const auto look = [&](const auto& cards) {
    for (const Card& card : cards) {
      if (starting_misc(card.id) != 0) most = std::max<int>(most, card.extra);
    }
  };
  look(combat.hand), look(combat.draw_pile), look(combat.discard_pile), look(combat.exhaust_pile);
  return most;
}

}  // namespace

float lasting_gains(const Combat& combat) {
  const Player& player = combat.player;
  const bool elite = info(combat.encounter).kind == EncounterKind::Elite;
  const float rewards = elite ? kEliteRewards : kHallwayRewards;
  return kMaxHp * player.max_hp + kGold * (player.gold + combat.stolen_gold()) +
         kUpgrade * player.lessons + kGrowth * growth(combat) - kParasite * player.implanted -
         (combat.outcome == Outcome::Escape ? rewards : 0);
}

namespace {

// The monsters' HP that has been taken, and all that they had.
std::pair<float, float> hp_taken(const Combat& combat) {
  int left = 0, whole = 0;
  for (int slot = 0; slot < combat.monster_slots; ++slot) {
    const Monster& monster = combat.monsters[slot];
    if (monster.life == Life::Empty || monster.powers.has(Power::Minion)) continue;
    const int second_life = monster.id == MonsterId::AwakenedOne ? monster.max_hp : 0;
    whole += monster.max_hp + second_life;
    if (monster.present()) left += std::max(monster.hp, 0) + (monster.used_once ? 0 : second_life);
  }
  return {static_cast<float>(whole - left), static_cast<float>(std::max(whole, 1))};
}

}  // namespace

float share_dealt(const Combat& combat) {
  const auto [taken, whole] = hp_taken(combat);
  return taken / whole;
}

float near_miss(const Combat& combat) {
  const auto [taken, whole] = hp_taken(combat);
  return kNearestMiss * taken / whole;
}

}  // namespace slay::env
