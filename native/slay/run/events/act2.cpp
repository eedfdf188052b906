#include "slay/run/events/script.h"

namespace slay::rules {
namespace {

EventPage pleading_vagrant(const Run& run) {
  return page({{.label = "Offer gold",
                .enabled = has_gold<85>(run),
                .gold = -85,
                .perk = Perk::RandomRelic},
               {.label = "Rob", .card = CardId::Shame, .perk = Perk::RandomRelic},
               kLeave});
}

void upgrade_basics(Run& run) {
  for (DeckCard& card : run.hero.deck) {
    if (is_strike_or_defend(run.hero, card) && is_upgradable(card)) upgrade(card);
  }
}

EventPage ancient_writing(const Run&) {
  return page(
      {{.label = "Elegance", .perk = Perk::Remove},
       {.label = "Simplicity", .note = "upgrade every Strike and Defend", .then = upgrade_basics}});
}

EventPage old_beggar(const Run&) {
  return page({{.label = "Offer gold", .gold = -75, .perk = Perk::Remove}, kLeave});
}

void fight_nobs(Run& run) {
  run.rewards = {};
  run.rewards.relics.push(draw_relic(run, RelicTier::Rare));
  fight_for(run, EncounterId::ColosseumNobs, {100}, draw_relic(run, RelicTier::Uncommon));
}

EventPage colosseum(const Run& run) {
  if (run.event.stage == 0) {
    return page({{.label = "Fight",
                  .stays = true,
                  .note = "fight two Slavers, for no reward",
                  .then = [](Run& now) { begin_fight(now, EncounterId::ColosseumSlavers); }}});
  }
  return page({{.label = "Flee"},
               {.label = "Fight on",
                .note = "fight Gremlin Nob and a Taskmaster for 2 relics and 100 gold",
                .then = fight_nobs}});
}

void offer_book(Run& run) {
  core::FixedList<RelicId, 3> books;
  for (RelicId book : {RelicId::Necronomicon, RelicId::Enchiridion, RelicId::NilrysCodex}) {
    if (!run.has(book)) books.push(book);
  }
  if (books.empty()) books.push(RelicId::Circlet);
  Rewards rewards;
  rewards.relics.push(pick(books, run.rng.misc));
  open_rewards(run, rewards);
}

EventPage cursed_tome(const Run& run) {
  constexpr int kPages = 3;
  const int stage = run.event.stage;
  if (stage == 0) {
    return page({{.label = "Read",
                  .stays = true,
                  .note = "three pages cost 6 HP, then a relic is on offer"},
                 kLeave});
  }
  if (stage <= kPages) return page({{.label = "Continue", .damage = stage, .stays = true}});
  return page({{.label = "Take",
                .damage = by_ascension(run, 10, 15),
                .note = "gain one of the three books",
                .then = offer_book},
               {.label = "Stop", .damage = 3}});
}

EventPage augmenter(const Run& run) {
  return page({{.label = "Test J.A.X.", .card = CardId::Jax},
               {.label = "Become test subject",
                .enabled = can_remove(run, 2),
                .perk = Perk::Transform,
                .count = 2},
               {.label = "Ingest mutagens", .relic = RelicId::MutagenicStrength}});
}

EventPage forgotten_altar(const Run& run) {
  return page(
      {{.label = "Offer the idol",
        .enabled = run.has(RelicId::GoldenIdol),
        .note = "Golden Idol becomes Bloody Idol",
        .then =
            [](Run& now) { now.hero.relics.replace(RelicId::GoldenIdol, RelicId::BloodyIdol); }},
       {.label = "Sacrifice", .max_hp = 5, .damage = share(run, 0.25f, 0.35f, Rounding::Nearest)},
       {.label = "Desecrate", .card = CardId::Decay}});
}

EventPage council_of_ghosts(const Run& run) {
  return page({{.label = "Accept",
                .max_hp = -share_of_max_hp(run.hero, 0.5f, Rounding::Up),
                .card = CardId::Apparition,
                .count = by_ascension(run, 5, 3)},
               kLeave});
}

void fight_bandits(Run& run) {
  fight_for(run, EncounterId::MaskedBandits, {25, 35}, RelicId::RedMask);
}

EventPage masked_bandits(const Run& run) {
  return page(
      {{.label = "Pay", .gold = -run.hero.gold},
       {.label = "Fight", .note = "fight the three bandits for Red Mask", .then = fight_bandits}});
}

EventPage nest(const Run& run) {
  return page({{.label = "Smash and grab", .gold = by_ascension(run, 99, 50)},
               {.label = "Stay in line", .damage = 6, .card = CardId::RitualDagger}});
}

void browse_library(Run& run) {
  run.grid = {.kind = GridKind::Obtain, .remaining = 1};
  auto& cards = run.grid.new_cards;
  while (!cards.full()) {
    add_distinct(cards, [&] { return random_card(run, run.rng.card, roll_rarity(run)); });
  }
  std::reverse(cards.begin(), cards.end());
  for (DeckCard& card : cards) card = run.hero.with_eggs(card);
  run.screen = Screen::Grid;
}

EventPage library(const Run& run) {
  return page({{.label = "Read", .note = "choose 1 of 20 cards", .then = browse_library},
               {.label = "Sleep", .heal = share(run, 0.33f, 0.2f, Rounding::Nearest)}});
}

void open_coffin(Run& run) {
  const bool cursed = run.rng.misc.coin() || from_ascension(run, 15);
  gain_random_relic(run, cursed ? CardId::Writhe : CardId::None);
}

EventPage mausoleum(const Run& run) {
  const auto note = by_ascension<std::string_view>(
      run, "gain a random relic, and Writhe half the time", "gain a random relic and Writhe");
  return page({{.label = "Open the coffin", .note = note, .then = open_coffin}, kLeave});
}

void remove_strikes(Run& run) {
  const CardId strike = info(run.hero.character).strike;
  remove_cards_where(run, [&](DeckCard card) { return card.id == strike; });
}

EventPage vampires(const Run& run) {
  EventOption vial{.label = "Give the vial",
                   .card = CardId::Bite,
                   .count = 5,
                   .note = "lose every Strike",
                   .then = remove_strikes};
  EventOption accept = vial;
  vial.enabled = run.has(RelicId::BloodVial);
  vial.lose_relic = RelicId::BloodVial;
  accept.label = "Accept";
  accept.max_hp = -share_of_max_hp(run.hero, 0.3f, Rounding::Up);
  return page({vial, accept, kLeave});
}

bool in_upper_half(const Run& run) { return run.y > kMapRows / 2; }

constexpr EventScript kScripts[] = {
    {EventId::PleadingVagrant, pleading_vagrant},
    {EventId::AncientWriting, ancient_writing},
    {EventId::OldBeggar, old_beggar, nullptr, has_gold<75>},
    {EventId::Colosseum, colosseum, nullptr, in_upper_half},
    {EventId::CursedTome, cursed_tome},
    {EventId::Augmenter, augmenter},
    {EventId::ForgottenAltar, forgotten_altar},
    {EventId::CouncilOfGhosts, council_of_ghosts},
    {EventId::MaskedBandits, masked_bandits},
    {EventId::TheNest, nest},
    {EventId::TheLibrary, library},
    {EventId::TheMausoleum, mausoleum},
    {EventId::Vampires, vampires},
};

}  // namespace

std::span<const EventScript> act2_scripts() { return kScripts; }

}  // namespace slay::rules
