#include "slay/search/stakes.h"

#include <algorithm>

#include "slay/combat/rules.h"

namespace slay::search {
namespace {

constexpr double kSurvival = 60;
// A loss that took most of the monsters' HP was nearly a win, which few samples may not show.
constexpr double kNearMiss = 60;
constexpr double kLowHpBonus = 0.5;  // on top, for each point up to kLowHp
constexpr int kLowHp = 30;
constexpr double kPotion = 9, kFairy = 30, kLizardTail = 40;
constexpr double kMaxHp = 1.5, kGold = 0.06, kDaggerDamage = 1.5, kParasite = 15;
constexpr double kAlgorithmBlock = 1.5, kUpgrade = 12;
constexpr double kTurn = 0.1;  // so that it never stalls
constexpr double kHallwayRewards = 20, kEliteRewards = 45;
// The next act heals, and the last boss only has to die. HP left still says how safe the win was.
constexpr double kHpAfterBoss = 0.7;

constexpr int kFirstActThreeBossFloor = 50;

int monster_hp(const Combat& combat) {
  int total = 0;
  for (const Monster& monster : combat_rules::monsters(combat)) {
    if (monster.present() && !monster.powers.has(Power::Minion)) total += std::max(monster.hp, 0);
    if (monster.id == MonsterId::AwakenedOne && !monster.used_once) total += monster.max_hp;
  }
  return total;
}

double belongings(const Combat& end) {
  double worth = kMaxHp * end.player.max_hp + kGold * (end.player.gold + end.stolen_gold()) +
                 kLizardTail * end.relics.counter(RelicId::LizardTail) -
                 kParasite * end.player.implanted + kUpgrade * end.player.lessons;
  for (const PotionId potion : end.potions) {
    if (potion != PotionId::None) worth += potion == PotionId::FairyInABottle ? kFairy : kPotion;
  }
  for (const Card& card : end.exhaust_pile) {
    if (card.id == CardId::RitualDagger) worth += kDaggerDamage * card.extra;
    if (card.id == CardId::GeneticAlgorithm) worth += kAlgorithmBlock * card.extra;
  }
  return worth;
}

}  // namespace

Stakes::Stakes(const Run& run) : monster_hp_(std::max(monster_hp(run.combat), 1)) {
  const EncounterInfo& encounter = info(run.combat.encounter);
  escape_ = encounter.kind == EncounterKind::Elite ? kEliteRewards : kHallwayRewards;
  const bool ends_act = encounter.kind == EncounterKind::Boss && encounter.act == run.act;
  const bool second_boss_follows =
      run.act == 3 && run.setup.ascension == kMaxAscension && run.floor <= kFirstActThreeBossFloor;
  if (ends_act && !second_boss_follows) {
    hp_ = kHpAfterBoss;
    if (run.act >= run.setup.final_act) lasting_ = 0;
  }
  const Player& player = run.combat.player;
  had_ = kMaxHp * player.max_hp + kGold * player.gold;
}

double Stakes::worth(const Combat& end) const {
  if (end.outcome != Outcome::Win && end.outcome != Outcome::Escape) {
    return -kNearMiss * std::min(1.0, static_cast<double>(monster_hp(end)) / monster_hp_);
  }
  const int hp = std::min(end.player.hp + end.player.powers[Power::Repair], end.player.max_hp);
  return kSurvival + hp_ * (hp + kLowHpBonus * std::min(hp, kLowHp)) +
         lasting_ * (belongings(end) - had_) - kTurn * end.turn -
         (end.outcome == Outcome::Escape ? escape_ : 0);
}

}  // namespace slay::search
