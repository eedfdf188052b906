#include "slay/run/rules.h"

namespace slay::rules {
namespace {

// Percentages, all read from the chest's one roll.
struct ChestOdds {
  int common;
  int uncommon;
  int has_gold;
  float gold;
};
constexpr ChestOdds kChestOdds[] = {{75, 25, 50, 25}, {35, 50, 35, 50}, {0, 75, 50, 75}};

constexpr int kSmallPercent = 50;
constexpr int kMediumPercent = 33;

}  // namespace

void find_chest(Run& run) {
  const int roll = run.rng.treasure.percent();
  run.chest.size = roll < kSmallPercent                    ? ChestSize::Small
                   : roll < kSmallPercent + kMediumPercent ? ChestSize::Medium
                                                           : ChestSize::Large;
  run.chest.roll = run.rng.treasure.percent();
  run.screen = Screen::Chest;
}

void open_chest(Run& run) {
  const ChestOdds& odds = kChestOdds[static_cast<int>(run.chest.size)];
  Rewards rewards;
  if (run.hero.relics.spend(RelicId::Matryoshka)) {
    const bool common = run.rng.relic.chance(0.75f);
    rewards.relics.push(draw_relic(run, common ? RelicTier::Common : RelicTier::Uncommon));
  }
  if (run.has(RelicId::CursedKey)) run.hero.add_card({random_curse(run)});
  if (run.chest.roll < odds.has_gold) {
    rewards.gold.push(rounded(run.rng.treasure.float_between(odds.gold * 0.9f, odds.gold * 1.1f)));
  }
  rewards.relics.push(draw_relic(run, tier_of(run.chest.roll, odds.common, odds.uncommon)));
  if (run.hero.relics.spend(RelicId::NlothsHungryFace)) rewards.relics.pop();
  if (run.can_take(Key::Sapphire)) rewards.key = Key::Sapphire;
  open_rewards(run, rewards);
}

void find_boss_chest(Run& run) {
  begin_floor(run, Room::BossChest);
  run.boss_relics.clear();
  while (!run.boss_relics.full()) run.boss_relics.push(draw_relic(run, RelicTier::Boss));
  run.screen = Screen::BossRelic;
}

void take_boss_relic(Run& run, int index) {
  gain_relic(run, run.boss_relics[index]);
  if (run.screen == Screen::BossRelic) leave_room(run);
}

}  // namespace slay::rules
