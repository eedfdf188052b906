#include "slay/run/events/script.h"

namespace slay::rules {
namespace {

// The rolls are the deck indexes of an attack, a skill and a power, or -1.
void pick_falling_cards(Run& run) {
  for (CardType type : {CardType::Attack, CardType::Skill, CardType::Power}) {
    const DeckIndexes loose = cards_where(
        run.hero, [&](DeckCard card) { return info(card.id).type == type && !card.bottled; });
    const int index = loose.empty() ? -1 : pick(loose, run.rng.misc);
    run.event.rolls[static_cast<unsigned>(type)] = index;
  }
}

EventPage falling(const Run& run) {
  const auto drop = [&](std::string_view label, CardType type) -> EventOption {
    const int index = run.event.rolls[static_cast<unsigned>(type)];
    return {.label = label, .enabled = index >= 0, .lose_card = index};
  };
  EventPage options = page({drop("Land", CardType::Skill), drop("Channel", CardType::Power),
                            drop("Strike", CardType::Attack)});
  const bool stuck = !options[0].enabled && !options[1].enabled && !options[2].enabled;
  options.push({.label = "Land on your head", .enabled = stuck});
  return options;
}

void fight_old_boss(Run& run) {
  const EncounterId boss = shuffled_bosses(1, run.rng.misc)[0];
  fight_for(run, boss, {by_ascension(run, 50, 25)}, draw_relic(run, RelicTier::Rare));
}

void upgrade_all(Run& run) {
  for (int index : cards_where(run.hero, is_upgradable)) upgrade(run.hero.deck[index]);
}

EventPage mind_bloom(const Run& run) {
  const bool early = run.floor <= 40;
  return page(
      {{.label = "War", .note = "fight a boss of Act 1 for a rare relic", .then = fight_old_boss},
       {.label = "Awake",
        .relic = RelicId::MarkOfTheBloom,
        .note = "upgrade every card",
        .then = upgrade_all},
       {.label = "Rich", .enabled = early, .gold = 999, .card = CardId::Normality, .count = 2},
       {.label = "Healthy", .enabled = !early, .heal = run.hero.max_hp, .card = CardId::Doubt}});
}

bool moai_appears(const Run& run) {
  return run.has(RelicId::GoldenIdol) || 2 * run.hero.hp <= run.hero.max_hp;
}

EventPage moai_head(const Run& run) {
  return page({{.label = "Jump inside",
                .max_hp = -share(run, 0.125f, 0.18f, Rounding::Nearest),
                .heal = run.hero.max_hp},
               {.label = "Offer the idol",
                .enabled = run.has(RelicId::GoldenIdol),
                .gold = 333,
                .lose_relic = RelicId::GoldenIdol},
               kLeave});
}

void open_sphere(Run& run) {
  fight_for(run, EncounterId::TwoOrbWalkers, {45, 55}, draw_gift_relic(run, RelicTier::Rare));
}

EventPage mysterious_sphere(const Run&) {
  return page(
      {{.label = "Open", .note = "fight 2 Orb Walkers for a rare relic", .then = open_sphere},
       kLeave});
}

void recall_memories(Run& run) {
  Rewards rewards;
  while (rewards.cards.size() <= run.event.chosen) rewards.cards.push(roll_colorless_reward(run));
  open_rewards(run, rewards);
}

EventPage sensory_stone(const Run&) {
  return page({{.label = "Recall", .note = "1 colourless card reward", .then = recall_memories},
               {.label = "Recall",
                .damage = 5,
                .note = "2 colourless card rewards",
                .then = recall_memories},
               {.label = "Recall",
                .damage = 10,
                .note = "3 colourless card rewards",
                .then = recall_memories}});
}

EventPage tomb(const Run& run) {
  const bool masked = run.has(RelicId::RedMask);
  return page({{.label = "Don the mask", .enabled = masked, .gold = 222},
               {.label = "Offer gold",
                .enabled = !masked,
                .gold = -run.hero.gold,
                .relic = RelicId::RedMask},
               kLeave});
}

EventPage winding_halls(const Run& run) {
  using enum Rounding;
  return page(
      {{.label = "Embrace madness",
        .damage = share(run, 0.125f, 0.18f, Nearest),
        .card = CardId::Madness,
        .count = 2},
       {.label = "Focus", .heal = share(run, 0.25f, 0.2f, Nearest), .card = CardId::Writhe},
       {.label = "Retrace your steps", .max_hp = -share_of_max_hp(run.hero, 0.05f, Nearest)}});
}

constexpr EventScript kScripts[] = {
    {EventId::Falling, falling, pick_falling_cards},
    {EventId::MindBloom, mind_bloom},
    {EventId::TheMoaiHead, moai_head, nullptr, moai_appears},
    {EventId::MysteriousSphere, mysterious_sphere},
    {EventId::SensoryStone, sensory_stone},
    {EventId::TombOfLordRedMask, tomb},
    {EventId::WindingHalls, winding_halls},
};

}  // namespace

std::span<const EventScript> act3_scripts() { return kScripts; }

}  // namespace slay::rules
