#include "slay/run/events/script.h"

namespace slay::rules {
namespace {

EventPage big_fish(const Run& run) {
  return page({{.label = "Banana", .heal = run.hero.max_hp / 3},
               {.label = "Donut", .max_hp = 5},
               {.label = "Box", .card = CardId::Regret, .perk = Perk::RandomRelic}});
}

EventPage cleric(const Run& run) {
  const int price = by_ascension(run, 50, 75);
  return page(
      {{.label = "Heal", .heal = share_of_max_hp(run.hero, 0.25f), .gold = -35},
       {.label = "Purify", .enabled = run.hero.gold >= price, .gold = -price, .perk = Perk::Remove},
       kLeave});
}

// The rolls are what the three searches find, and then who killed him.
enum Find { kGold, kNothing, kRelic };
constexpr int kSearches = 3;
constexpr int kFoundGold = 30;
constexpr EncounterId kKillers[] = {EncounterId::ThreeSentries, EncounterId::GremlinNob,
                                    EncounterId::LagavulinEvent};

void hide_finds(Run& run) {
  auto& rolls = run.event.rolls;
  rolls = {kGold, kNothing, kRelic};
  run.rng.misc.shuffle(rolls.data(), rolls.data() + kSearches);
  rolls[kSearches] = run.rng.misc.below(3);
}

void search_body(Run& run) {
  const auto& rolls = run.event.rolls;
  const int search = run.event.stage;
  const auto next = rolls.begin() + search;
  if (run.rng.misc.percent() < by_ascension(run, 25, 35) + 25 * search) {
    const auto left = [&](Find find) {
      return std::count(next, rolls.begin() + kSearches, find) > 0;
    };
    const int gold = left(kGold) ? kFoundGold : 0;
    const RelicId relic = left(kRelic) ? draw_relic(run, roll_relic_tier(run)) : RelicId::None;
    return fight_for(run, kKillers[rolls[kSearches]], {25 + gold, 35 + gold}, relic);
  }
  if (*next == kGold) run.hero.gain_gold(kFoundGold);
  if (*next == kRelic) gain_random_relic(run);
}

EventPage dead_adventurer(const Run& run) {
  constexpr std::string_view kNotes[] = {"find gold, a relic or nothing; 3 Sentries may return",
                                         "find gold, a relic or nothing; Gremlin Nob may return",
                                         "find gold, a relic or nothing; Lagavulin may return"};
  return page({{.label = "Search",
                .stays = run.event.stage + 1 < kSearches,
                .note = kNotes[run.event.rolls[kSearches]],
                .then = search_body},
               kLeave});
}

EventPage golden_idol(const Run& run) {
  if (run.event.stage == 0) {
    return page(
        {{.label = "Take", .relic = RelicId::GoldenIdol, .stays = true, .note = "spring a trap"},
         kLeave});
  }
  return page({{.label = "Outrun", .card = CardId::Injury},
               {.label = "Smash", .damage = share(run, 0.25f, 0.35f)},
               {.label = "Hide", .max_hp = -std::max(1, share(run, 0.08f, 0.1f))}});
}

EventPage wing_statue(const Run& run) {
  const auto hits_hard = [](DeckCard card) {
    return info(card.id).type == CardType::Attack && info(card.id).damage[card.upgrades > 0] >= 10;
  };
  return page({{.label = "Pray", .damage = 7, .perk = Perk::Remove},
               {.label = "Destroy",
                .enabled = any_card(run.hero, hits_hard),
                .note = "gain 50 to 80 gold",
                .then = [](Run& now) { now.hero.gain_gold(now.rng.misc.between(50, 80)); }},
               kLeave});
}

void drop_gold(Run& run) {
  const int lost = run.rng.misc.between(by_ascension(run, 20, 35), by_ascension(run, 50, 75));
  run.event.rolls[0] = std::min(run.hero.gold, lost);
}

EventPage world_of_goop(const Run& run) {
  return page({{.label = "Gather gold", .damage = 11, .gold = 75},
               {.label = "Leave it", .gold = -run.event.rolls[0]}});
}

EventPage serpent(const Run& run) {
  return page(
      {{.label = "Agree", .gold = by_ascension(run, 175, 150), .card = CardId::Doubt}, kLeave});
}

EventPage living_wall(const Run& run) {
  return page({{.label = "Forget", .perk = Perk::Remove},
               {.label = "Change", .perk = Perk::Transform},
               {.label = "Grow", .enabled = can_smith(run), .perk = Perk::Upgrade}});
}

void stomp(Run& run) { fight_for(run, EncounterId::MushroomLair, {20, 30}, RelicId::OddMushroom); }

EventPage mushrooms(const Run& run) {
  return page(
      {{.label = "Stomp", .note = "fight 3 Fungi Beasts for Odd Mushroom", .then = stomp},
       {.label = "Eat", .heal = share_of_max_hp(run.hero, 0.25f), .card = CardId::Parasite}});
}

void reach_into_ooze(Run& run) {
  if (run.rng.misc.percent() < 99 - (25 + 10 * run.event.stage)) return;
  gain_random_relic(run);
  leave_room(run);
}

EventPage scrap_ooze(const Run& run) {
  return page({{.label = "Reach inside",
                .damage = by_ascension(run, 3, 5) + run.event.stage,
                .stays = true,
                .note = "a relic at 25%, and 10 points more for each try so far",
                .then = reach_into_ooze},
               kLeave});
}

EventPage shining_light(const Run& run) {
  return page({{.label = "Enter",
                .damage = share(run, 0.2f, 0.3f, Rounding::Nearest),
                .perk = Perk::UpgradeRandom,
                .count = 2},
               kLeave});
}

bool past_floor_six(const Run& run) { return run.floor > 6; }

constexpr EventScript kScripts[] = {
    {EventId::BigFish, big_fish},
    {EventId::TheCleric, cleric, nullptr, has_gold<35>},
    {EventId::DeadAdventurer, dead_adventurer, hide_finds, past_floor_six},
    {EventId::GoldenIdol, golden_idol},
    {EventId::WingStatue, wing_statue},
    {EventId::WorldOfGoop, world_of_goop, drop_gold},
    {EventId::TheSsssserpent, serpent},
    {EventId::LivingWall, living_wall},
    {EventId::Mushrooms, mushrooms, nullptr, past_floor_six},
    {EventId::ScrapOoze, scrap_ooze},
    {EventId::ShiningLight, shining_light},
};

}  // namespace

std::span<const EventScript> act1_scripts() { return kScripts; }

}  // namespace slay::rules
