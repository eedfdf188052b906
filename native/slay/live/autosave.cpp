#include "slay/live/autosave.h"

#include <utility>

#include "slay/live/future.h"
#include "slay/live/progress.h"
#include "slay/run/rules.h"

namespace slay::live {
namespace {

constexpr int kMostDraws = 1'000'000;
constexpr int kMostRarityShift = 100;
constexpr int kFirstRemovalPrice = 75, kRemovalPriceRise = 25;
constexpr int kThousandths = 1000;

void restore_streams(const Json& save, Run& run) {
  rules::seed_run_streams(run);
  RunStreams& rng = run.rng;
  const std::pair<std::string_view, Rng*> streams[] = {
      {"card_seed_count", &rng.card},         {"event_seed_count", &rng.event},
      {"merchant_seed_count", &rng.merchant}, {"monster_seed_count", &rng.monster},
      {"potion_seed_count", &rng.potion},     {"relic_seed_count", &rng.relic},
      {"treasure_seed_count", &rng.treasure}};
  for (const auto& [key, stream] : streams) {
    for (int draws = save[key].within(0, kMostDraws); draws > 0; --draws) stream->bits64();
  }
  if (const Json& shift = save["card_random_seed_randomizer"]; shift.present())
    run.odds.rarity_shift = shift.within(-kMostRarityShift, kMostRarityShift);
  // Each chance is a sum of its first value, and so is rebuilt with the same rounding.
  int place = 0;
  for (float* chance : {&run.odds.monster, &run.odds.shop, &run.odds.treasure}) {
    const float step = *chance;
    const auto saved =
        static_cast<float>(save["room_odds"].at(place++).within(0, 9 * kThousandths));
    while ((*chance + step / 2) * kThousandths < saved) *chance += step;
  }
}

void restore_pools(const Json& save, Run& run) {
  std::size_t tier = 0;
  for (const char* key :
       {"common_relics", "uncommon_relics", "rare_relics", "shop_relics", "boss_relics"}) {
    auto& pool = run.pools.relics[tier++];
    if (save[key].present()) pool.clear();
    for (const Json& id : save[key]) {
      const RelicId relic = relic_with_id(id.text());
      if (relic != RelicId::None && !pool.full()) pool.push(relic);
    }
  }
  for (const EventInfo& event : kEvents) {
    const Json& left =
        save[event.pool == EventPool::OncePerRun ? "one_time_event_list" : "event_list"];
    run.pools.event_met[static_cast<unsigned>(event.key)] =
        event.pool == EventPool::Shrine ? save["events_of_act"].lists(event.id)
                                        : left.present() && !left.lists(event.id);
  }
}

// A fight that the engine lacks is None, which `enter_room` refuses if it is this room's.
EncounterId first_of(const Json& list) { return encounter_with_id(list.at(0).text()); }

void enter_room(const Json& save, Run& run) {
  const Room room = run.room;
  const int x = run.x;
  const EncounterId hallway = first_of(save["monster_list"]);
  const EncounterId elite = first_of(save["elite_monster_list"]);
  run.pools.hallways[0] = hallway == EncounterId::None ? EncounterId::Cultist : hallway;
  run.pools.elites[0] = elite == EncounterId::None ? EncounterId::GremlinNob : elite;
  run.room = save["left_a_shop"].flag() ? Room::Shop : Room::None;
  --run.floor;
  if (room == Room::BossChest) return rules::find_boss_chest(run);
  if (room == Room::Boss) {
    if (run.boss == EncounterId::None) throw Unreadable("the engine lacks this boss");
    return rules::walk_to_boss(run);
  }
  // The step has been paid for, if it took Wing Boots.
  const Map map = run.map;
  if (--run.y >= 0) run.map.at(x, run.y).exits = static_cast<Columns>(1 << x);
  rules::walk_to(run, x);
  run.map = map;
  if ((run.room == Room::Monster && hallway == EncounterId::None) ||
      (run.room == Room::Elite && elite == EncounterId::None)) {
    throw Unreadable("the engine lacks the fight in this room");
  }
}

// The cards are not saved. The game rolls them again, from the count before it first did.
void show_rewards(const Json& save, Run& run, Notes& notes) {
  if (save["smoked"].flag()) return;
  Rewards& rewards = run.rewards;
  for (const Json& reward : save["combat_rewards"]) {
    const std::string& type = reward["type"].text();
    if (type == "GOLD" || type == "STOLEN_GOLD") {
      rewards.gold.push(reward["amount"].within(0, kLargest) +
                        reward["bonusGold"].within(0, kLargest));
    } else if (type == "RELIC") {
      rewards.relics.push(read_relic(reward, notes));
    } else if (type == "POTION") {
      const PotionId potion = read_potion(reward, notes);
      if (potion != PotionId::None) rewards.potions.push(potion);
    } else if (type == "EMERALD_KEY") {
      rewards.key = Key::Emerald;
    } else if (type != "CARD") {
      notes.add("reward", type, "left out");
    }
  }
  const int offers = run.room == Room::Monster && run.has(RelicId::PrayerWheel) ? 2 : 1;
  for (int offer = 0; offer < offers; ++offer) rewards.cards.push(rules::roll_card_reward(run));
  run.screen = Screen::Rewards;
}

void place_on_map(const Json& save, Run& run) {
  if (run.room == Room::Boss || run.room == Room::BossChest) return;
  run.x = save["room_x"].within(0, kMapColumns - 1);
  run.y = save["room_y"].within(0, kMapRows - 1);
  const Room mapped = run.map.at(run.x, run.y).room;
  const bool revealed = save["post_combat"].flag() && mapped == Room::Unknown;
  if (mapped != (run.room == Room::Event ? Room::Unknown : run.room) && !revealed) {
    throw Unreadable(
        "its room is not on the map that its seed gives. It may be of a daily or "
        "custom run, of a mod, or of a version before 2.0");
  }
}

}  // namespace

void read_autosave(const Json& state, const Json& save, Run& run, Notes& notes) {
  const int final_act = state["final_act"].within(kUsualFinalAct, kLastAct);
  read_progress(state, final_act, {}, run, notes);
  run.setup.seed = save["seed"].bits();
  run.setup.keys_unlocked = !save["is_final_act_on"].denied() || final_act == kLastAct;
  run.map = make_map(run.setup.seed, run.act, run.setup.ascension, run.can_take(Key::Emerald));
  run.screen = Screen::Map;
  run.cards_removed_in_shops =
      (save["purgeCost"].within(kFirstRemovalPrice, kLargest) - kFirstRemovalPrice) /
      kRemovalPriceRise;
  restore_streams(save, run);
  restore_pools(save, run);

  const std::string& stage = save["stage"].text();
  if (stage == "neow" || stage == "act_start") {
    run.x = run.y = -1;
    run.room = stage == "neow" ? Room::Event : Room::None;
    if (stage == "neow") rules::begin_event(run, EventId::Neow);
  } else if (stage == "act_end") {
    if (run.act == kLastAct) throw Unreadable("the run is over");
    rules::begin_act(run, run.act + 1);
  } else {
    place_on_map(save, run);
    if (stage == "rewards") show_rewards(save, run, notes);
    if (stage == "room") enter_room(save, run);
  }

  std::vector<EncounterId> met;
  for (const Json& id : save["fights_of_act"]) met.push_back(encounter_with_id(id.text()));
  if (run.screen == Screen::Combat) met.push_back(run.encounter);
  plan_future(run, final_act, met);
}

}  // namespace slay::live
