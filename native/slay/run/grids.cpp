// Screens on which cards are picked: to remove, upgrade, transform, copy, bottle or obtain.

#include <limits>

#include "slay/run/rules.h"

namespace slay::rules {
namespace {

void remove_picked(Run& run) {
  // From the back, so that the other indexes stay true.
  for (int index = run.hero.deck.size() - 1; index >= 0; --index) {
    if (run.grid.picked.contains(static_cast<std::uint8_t>(index))) run.hero.remove_card(index);
  }
}

void transform_picked(Run& run, bool upgraded) {
  core::FixedList<CardId, 3> before;
  for (int index : run.grid.picked) before.push(run.hero.deck[index].id);
  remove_picked(run);
  give_neows_curse(run);
  const bool by_neow = run.event.id == EventId::Neow && !upgraded;
  for (CardId card : before) {
    DeckCard after{transformed(run, card, by_neow ? run.rng.neow : run.rng.misc)};
    if (upgraded && is_upgradable(after)) upgrade(after);
    run.hero.add_card(after);
  }
}

void burn_in_bonfire(Run& run, int index) {
  Hero& hero = run.hero;
  switch (info(hero.deck[index].id).rarity) {
    case CardRarity::Curse: gain_relic(run, RelicId::SpiritPoop); break;
    case CardRarity::Basic: break;
    case CardRarity::Common:
    case CardRarity::Special: hero.heal(5); break;
    case CardRarity::Uncommon: hero.heal(hero.max_hp); break;
    case CardRarity::Rare:
      hero.gain_max_hp(10);
      hero.heal(hero.max_hp);
      break;
  }
  run.hero.remove_card(index);
}

void use_picked(Run& run) {
  const int first = run.grid.picked[0];
  switch (run.grid.kind) {
    case GridKind::Remove: return remove_picked(run);
    case GridKind::Transform: return transform_picked(run, false);
    case GridKind::TransformUpgrade: return transform_picked(run, true);
    case GridKind::Upgrade: return upgrade(run.hero.deck[first]);
    case GridKind::Duplicate: return run.hero.add_card(run.hero.deck[first]);
    case GridKind::Bottle: run.hero.deck[first].bottled = true; return;
    case GridKind::Bonfire: return burn_in_bonfire(run, first);
    case GridKind::Obtain: return run.hero.add_card(run.grid.new_cards[first]);
  }
}

}  // namespace

bool is_upgradable(DeckCard card) { return can_upgrade(card.id, card.upgrades); }

bool is_purgeable(DeckCard card) {
  return card.id != CardId::AscendersBane && card.id != CardId::CurseOfTheBell &&
         card.id != CardId::Necronomicurse;
}

bool is_removable(DeckCard card) { return is_purgeable(card) && !card.bottled; }

bool is_strike_or_defend(const Hero& hero, DeckCard card) {
  return card.id == info(hero.character).strike || card.id == info(hero.character).defend;
}

void upgrade(DeckCard& card) {
  if (card.upgrades == std::numeric_limits<decltype(card.upgrades)>::max()) {
    throw core::Overflow("Searing Blow outgrew its count of upgrades");
  }
  ++card.upgrades;
}

void upgrade_random(Run& run, DeckIndexes candidates, int count) {
  run.rng.misc.shuffle(candidates);
  for (int at = 0; at < std::min(count, candidates.size()); ++at) {
    upgrade(run.hero.deck[candidates[at]]);
  }
}

void open_grid(Run& run, GridKind kind, int count, const DeckIndexes& candidates) {
  if (candidates.empty()) return;
  run.grid = {.kind = kind,
              .remaining = std::min(count, candidates.size()),
              .deck_indexes = candidates,
              .then = run.screen == Screen::Rewards ? AfterGrid::Rewards : AfterGrid::Nothing};
  run.screen = Screen::Grid;
}

void open_grid(Run& run, GridKind kind, int count) {
  const auto fits = [kind](DeckCard card) {
    if (kind == GridKind::Upgrade) return is_upgradable(card);
    if (kind == GridKind::TransformUpgrade) return is_purgeable(card);
    return kind == GridKind::Duplicate || is_removable(card);
  };
  open_grid(run, kind, count, cards_where(run.hero, fits));
}

void pick_from_grid(Run& run, int index) {
  Grid& grid = run.grid;
  const bool from_deck = grid.kind != GridKind::Obtain;
  grid.picked.push(from_deck ? grid.deck_indexes.take(index) : static_cast<std::uint8_t>(index));
  if (--grid.remaining > 0) return;
  use_picked(run);
  if (grid.then == AfterGrid::UpgradeRandom) {
    upgrade_random(run, cards_where(run.hero, is_upgradable), 1);
  }
  if (grid.then == AfterGrid::Rewards) {
    run.screen = Screen::Rewards;
  } else {
    close_screen(run);
  }
}

}  // namespace slay::rules
