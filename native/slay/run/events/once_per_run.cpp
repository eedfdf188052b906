#include "slay/run/events/script.h"

namespace slay::rules {
namespace {

EventPage ominous_forge(const Run& run) {
  return page({{.label = "Forge", .enabled = can_smith(run), .perk = Perk::Upgrade},
               {.label = "Rummage", .relic = RelicId::WarpedTongs, .card = CardId::Pain},
               kLeave});
}

void approach_bonfire(Run& run) {
  leave_room(run);  // unless there is a card to offer
  open_grid(run, GridKind::Bonfire);
}

// The rolls say whether the upgrade is chosen and whether the clean-up is a removal.
void plan_designs(Run& run) {
  run.event.rolls[0] = run.rng.misc.coin();
  run.event.rolls[1] = run.rng.misc.coin();
}

EventPage designer(const Run& run) {
  const bool chosen = run.event.rolls[0] != 0;
  const bool removes = run.event.rolls[1] != 0;
  EventPage options = page({{.label = "Adjustments",
                             .enabled = can_smith(run),
                             .gold = -by_ascension(run, 40, 50),
                             .perk = chosen ? Perk::Upgrade : Perk::UpgradeRandom,
                             .count = chosen ? 1 : 2},
                            {.label = "Clean up",
                             .enabled = can_remove(run, removes ? 1 : 2),
                             .gold = -by_ascension(run, 60, 75),
                             .perk = removes ? Perk::Remove : Perk::Transform,
                             .count = removes ? 1 : 2},
                            {.label = "Full service",
                             .enabled = can_remove(run),
                             .gold = -by_ascension(run, 90, 110),
                             .perk = Perk::Remove,
                             .note = "then upgrade a random card",
                             .then = [](Run& now) { now.grid.then = AfterGrid::UpgradeRandom; }},
                            {.label = "Punch", .damage = by_ascension(run, 3, 5)}});
  for (EventOption& option : options) option.enabled &= run.hero.gold + option.gold >= 0;
  return options;
}

EventPage duplicator(const Run&) {
  return page({{.label = "Pray", .perk = Perk::Duplicate}, kLeave});
}

void trade_face(Run& run) {
  using enum RelicId;
  core::FixedList<RelicId, 5> faces;
  for (RelicId face :
       {CultistHeadpiece, FaceOfCleric, GremlinVisage, NlothsHungryFace, SsserpentHead}) {
    if (!run.has(face)) faces.push(face);
  }
  if (faces.empty()) faces.push(Circlet);
  run.rng.misc.shuffle(faces);
  gain_relic(run, faces[0]);
}

EventPage face_trader(const Run& run) {
  return page(
      {{.label = "Touch",
        .damage = std::max(1, run.hero.max_hp / 10),
        .gold = by_ascension(run, 75, 50),
        .paid_first = true},
       {.label = "Trade", .note = "gain one of five faces, good or bad", .then = trade_face},
       kLeave});
}

bool is_washable(DeckCard card) {
  return info(card.id).type == CardType::Curse && is_purgeable(card);
}

EventPage divine_fountain(const Run&) {
  return page({{.label = "Drink",
                .note = "remove every curse that can be removed",
                .then = [](Run& now) { remove_cards_where(now, is_washable); }},
               kLeave});
}

// The rolls count how often each wish has been made, since each makes the next dearer.
void grant_wish(Run& run) {
  const int wish = run.event.chosen;
  ++run.event.rolls[static_cast<unsigned>(wish)];
  if (wish == 1) run.hero.add_card({shuffled_colorless(run)});
  if (wish == 2) gain_potion(run.hero, any_potion(run.rng.potion, run.hero.character));
}

EventPage knowing_skull(const Run& run) {
  constexpr int kPrice = 6;
  const auto& wishes = run.event.rolls;
  return page({{.label = "Riches",
                .damage = kPrice + wishes[0],
                .gold = 90,
                .stays = true,
                .then = grant_wish},
               {.label = "Success",
                .damage = kPrice + wishes[1],
                .stays = true,
                .note = "gain an uncommon colourless card",
                .then = grant_wish},
               {.label = "A pick-me-up",
                .damage = kPrice + wishes[2],
                .stays = true,
                .note = "gain a potion",
                .then = grant_wish},
               {.label = "Leave", .damage = kPrice}});
}

void search_lab(Run& run) { offer_potions(run, by_ascension(run, 3, 2)); }

void pick_nloths_relics(Run& run) {
  core::FixedList<RelicId, kRelicCount> relics;
  for (RelicId relic : run.hero.relics) relics.push(relic);
  run.rng.misc.shuffle(relics);
  run.event.rolls = {static_cast<int>(relics[0]), static_cast<int>(relics[1])};
}

EventPage nloth(const Run& run) {
  const auto offer = [](int relic) -> EventOption {
    return {
        .label = "Offer", .lose_relic = static_cast<RelicId>(relic), .relic = RelicId::NlothsGift};
  };
  return page({offer(run.event.rolls[0]), offer(run.event.rolls[1]), kLeave});
}

// The card is the one left in an earlier run. A new profile has Iron Wave.
EventPage note_for_yourself(const Run&) {
  return page({{.label = "Take and give",
                .card = CardId::IronWave,
                .note = "then leave a card of your own",
                .then = [](Run& now) { open_grid(now, GridKind::Remove); }},
               kLeave});
}

EventPage secret_portal(const Run&) {
  return page(
      {{.label = "Enter", .note = "go straight to the boss", .then = walk_to_boss}, kLeave});
}

void watch_joust(Run& run) {
  const bool owner_wins = run.rng.misc.chance(0.3f);
  const bool bet_on_owner = run.event.chosen == 1;
  if (owner_wins == bet_on_owner) run.hero.gain_gold(owner_wins ? 250 : 100);
}

EventPage joust(const Run&) {
  return page({{.label = "Bet on the murderer",
                .gold = -50,
                .note = "70% to win 100 gold",
                .then = watch_joust},
               {.label = "Bet on the owner",
                .gold = -50,
                .note = "30% to win 250 gold",
                .then = watch_joust}});
}

int first_after_shuffle(DeckIndexes indexes, Rng& rng) {
  if (indexes.empty()) return -1;
  rng.shuffle(indexes);
  return indexes[0];
}

// Which of several equal cards goes decides the deck's order, and so every later shuffle.
int earliest_copy(const Hero& hero, DeckCard card) {
  return cards_where(hero, [&](DeckCard held) {
    return held.id == card.id && held.upgrades == card.upgrades && held.misc == card.misc;
  })[0];
}

// The rolls are the potion's slot, the gold and the card's deck index, or -1.
void name_wants(Run& run) {
  const Hero& hero = run.hero;
  DeckIndexes slots;
  for (int slot = 0; slot < hero.potion_slots; ++slot) {
    if (hero.potion(slot) != PotionId::None) slots.push(static_cast<std::uint8_t>(slot));
  }
  const auto is_prized = [](DeckCard card) {
    return info(card.id).rarity != CardRarity::Basic && info(card.id).type != CardType::Curse;
  };
  Rng& rng = run.rng.misc;
  run.event.rolls[0] = first_after_shuffle(slots, rng);
  run.event.rolls[1] = hero.gold < 50 ? -1 : rng.between(50, std::min(150, hero.gold));
  const int card = first_after_shuffle(cards_where(hero, is_prized), rng);
  run.event.rolls[2] = card < 0 ? card : earliest_copy(hero, hero.deck[card]);
}

EventPage we_meet_again(const Run& run) {
  const auto [slot, gold, card, unused] = run.event.rolls;
  return page(
      {{.label = "Give a potion",
        .enabled = slot >= 0,
        .lose_potion = slot,
        .perk = Perk::RandomRelic},
       {.label = "Give gold",
        .enabled = gold >= 0,
        .gold = -std::max(0, gold),
        .perk = Perk::RandomRelic},
       {.label = "Give a card", .enabled = card >= 0, .lose_card = card, .perk = Perk::RandomRelic},
       {.label = "Attack"}});
}

EventPage woman_in_blue(const Run& run) {
  return page({{.label = "Buy", .gold = -20, .perk = Perk::Potions, .count = 1},
               {.label = "Buy", .gold = -30, .perk = Perk::Potions, .count = 2},
               {.label = "Buy", .gold = -40, .perk = Perk::Potions, .count = 3},
               {.label = "Leave", .damage = share(run, 0.0f, 0.05f, Rounding::Up)}});
}

constexpr EventScript kScripts[] = {
    {EventId::OminousForge, ominous_forge},
    {EventId::BonfireSpirits, nullptr, approach_bonfire},
    {EventId::Designer, designer, plan_designs,
     [](const Run& run) { return run.act > 1 && has_gold<75>(run); }},
    {EventId::Duplicator, duplicator, nullptr, [](const Run& run) { return run.act > 1; }},
    {EventId::FaceTrader, face_trader, nullptr, [](const Run& run) { return run.act < 3; }},
    {EventId::DivineFountain, divine_fountain, nullptr,
     [](const Run& run) { return any_card(run.hero, is_washable); }},
    {EventId::KnowingSkull, knowing_skull, nullptr,
     [](const Run& run) { return run.act == 2 && run.hero.hp > 12; }},
    {EventId::Lab, nullptr, search_lab},
    {EventId::Nloth, nloth, pick_nloths_relics,
     [](const Run& run) { return run.act == 2 && run.hero.relics.size() >= 2; }},
    {EventId::NoteForYourself, note_for_yourself, nullptr,
     [](const Run& run) { return !from_ascension(run, 15); }},
    {EventId::SecretPortal, secret_portal, nullptr, [](const Run& run) { return run.act == 3; }},
    {EventId::TheJoust, joust, nullptr,
     [](const Run& run) { return run.act == 2 && has_gold<50>(run); }},
    {EventId::WeMeetAgain, we_meet_again, name_wants},
    {EventId::TheWomanInBlue, woman_in_blue, nullptr, has_gold<50>},
};

}  // namespace

std::span<const EventScript> once_per_run_scripts() { return kScripts; }

}  // namespace slay::rules
