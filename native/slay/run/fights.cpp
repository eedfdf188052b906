// Going into a fight, and what it pays.

#include "slay/run/rules.h"

namespace slay {
namespace rules {
namespace {

constexpr int kPotionOddsStep = 10;
constexpr int kMostRewards = 4;  // with so many on the screen, no potion drops

void roll_potion_drop(Run& run, const FightResult& result) {
  Rewards& rewards = run.rewards;
  int chance = result.all_fled ? 0 : run.odds.potion;
  if (run.has(RelicId::WhiteBeastStatue)) chance = 100;
  const int listed = rewards.gold.size() + rewards.relics.size() + (rewards.key != Key::None);
  if (listed >= kMostRewards) chance = 0;
  const bool drops = run.rng.potion.percent() < chance;
  if (drops) rewards.potions.push(random_potion(run.rng.potion, run.hero.character));
  run.odds.potion += drops ? -kPotionOddsStep : kPotionOddsStep;
}

void roll_elite_spoils(Run& run) {
  add_gold_reward(run, run.rng.treasure.between(25, 35));
  run.rewards.relics.push(draw_relic(run, roll_relic_tier(run)));
  if (run.has(RelicId::BlackStar)) {
    run.rewards.relics.push(draw_black_star_relic(run, roll_relic_tier(run)));
  }
  if (run.map.burns(run.x, run.y)) run.rewards.key = Key::Emerald;
}

void roll_boss_gold(Run& run) {
  const int gold = run.rng.misc.between(95, 105);
  add_gold_reward(run, from_ascension(run, 13) ? rounded(static_cast<float>(gold) * 0.75f) : gold);
}

// After a boss that leaves no rewards: those of Acts 3 and 4, and the run's last.
void pass_boss(Run& run) {
  if (run.pools.second_boss != EncounterId::None) {
    begin_floor(run, Room::Boss);
    return begin_fight(run, std::exchange(run.pools.second_boss, EncounterId::None));
  }
  if (run.act == run.setup.final_act) return end_run(run, RunOutcome::Won);
  begin_floor(run, Room::None);  // the door to Act 4 is a floor of its own
  if (run.has(Key::Ruby) && run.has(Key::Emerald) && run.has(Key::Sapphire)) {
    return begin_act(run, kLastAct);
  }
  end_run(run, RunOutcome::Won);
}

}  // namespace

int with_idol(const Run& run, int gold) {
  return gold + (run.has(RelicId::GoldenIdol) ? rounded(static_cast<float>(gold) * 0.25f) : 0);
}

void add_gold_reward(Run& run, int gold) { run.rewards.gold.push(with_idol(run, gold)); }

void begin_fight(Run& run, EncounterId encounter) {
  const RunStreams& rng = run.rng;
  const bool burns = run.map.burns(run.x, run.y);
  run.encounter = encounter;
  run.screen = Screen::Combat;
  run.combat.start(run.hero,
                   {.encounter = encounter,
                    .ascension = run.setup.ascension,
                    .act = run.act,
                    .after_rest = std::exchange(run.tea_brewed, false),
                    .burning = burns ? static_cast<Burning>(run.map.burning.buff) : Burning::None,
                    .streams = {rng.ai, rng.monster_hp, rng.shuffle, rng.card_random, rng.misc,
                                rng.potion, rng.card}});
}

void after_fight(Run& run, const FightResult& result) {
  if (run.room == Room::Boss && run.act >= std::min(3, run.setup.final_act)) return pass_boss(run);
  if (run.room == Room::Boss) roll_boss_gold(run);
  if (run.room == Room::Elite) roll_elite_spoils(run);
  if (run.room == Room::Monster && !result.all_fled) {
    add_gold_reward(run, run.rng.treasure.between(10, 20));
  }
  if (result.stolen_gold > 0) run.rewards.gold.push(result.stolen_gold);
  roll_potion_drop(run, result);
  if (run.encounter == EncounterId::ColosseumSlavers && run.event.id == EventId::Colosseum) {
    run.screen = Screen::Event;
    return;
  }
  if (result.smoke_bomb) return leave_room(run);
  const int offers = run.room == Room::Monster && run.has(RelicId::PrayerWheel) ? 2 : 1;
  for (int offer = 0; offer < offers; ++offer) run.rewards.cards.push(roll_card_reward(run));
  run.screen = Screen::Rewards;
}

}  // namespace rules

void Run::finish_fight() {
  combat.finish(hero);
  const FightStreams& used = combat.streams;
  rng.ai = used.ai;
  rng.monster_hp = used.monster_hp;
  rng.shuffle = used.shuffle;
  rng.card_random = used.card_random;
  rng.misc = used.misc;
  rng.potion = used.potion;
  rng.card = used.card;
  if (combat.outcome == Outcome::Loss) return rules::end_run(*this, RunOutcome::Lost);
  rules::after_fight(*this, {.smoke_bomb = combat.outcome == Outcome::Escape,
                             .all_fled = combat.monsters_fled(),
                             .stolen_gold = combat.stolen_gold()});
}

}  // namespace slay
