#include "royale/env/imagine.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

namespace royale {
namespace {

constexpr int kQueueSize = kDeckSize - kHandSize;

// The cards of `deck` in the order of the hand and then the queue. A played card goes to the back,
// so the last plays are known to be there. `known` has the other places that are, or kNoCard.
Deck deal(Deck deck, Deck known, const Deck& plays, core::Random& random) {
  const auto is_placed = [&](int card) { return std::ranges::count(known, card) > 0; };
  for (int back = 0; back < kQueueSize; ++back) {
    int& place = known[kDeckSize - 1 - back];
    if (place == kNoCard && !is_placed(plays[back])) place = plays[back];
  }
  // Sorted first, since the engine's own order is no part of what a seat sees.
  std::ranges::sort(deck);
  shuffle(deck, random);
  for (int& place : known) {
    if (place != kNoCard) continue;
    const auto spare = std::ranges::find_if_not(deck, is_placed);
    place = spare == deck.end() ? deck[0] : *spare;
  }
  return known;
}

// The same cards, dealt.
Loadout dealt(const Loadout& loadout, const Deck& known, const Deck& plays, core::Random& random) {
  Deck cards;
  std::ranges::transform(loadout.entries, cards.begin(), &Entry::card);
  Loadout ordered = loadout;
  std::ranges::transform(deal(cards, known, plays, random), ordered.entries.begin(),
                         [&](int card) { return loadout.entry(card); });
  return ordered;
}

Loadout own_cards(const Position& position, int seat, const Deck& plays, core::Random& random) {
  const Player& own = position.player(seat);
  Deck known;
  known.fill(kNoCard);
  std::ranges::copy(own.hand, known.begin());
  // For a moment after a play, the next card has yet to reach the hand.
  *std::ranges::find(known, kNoCard) = own.next_card;
  return dealt(position.loadouts[seat], known, plays, random);
}

Loadout enemy_cards(const DeckSource& source, const Deck& plays, const Catalogue& catalogue,
                    core::Random& random) {
  Deck known;
  known.fill(kNoCard);
  const std::span seen(plays.begin(), std::ranges::find(plays, kNoCard));
  return dealt(source.draw_with(seen, random, catalogue), known, plays, random);
}

// The card whose own units are most like this one, or kNoCard.
int stand_in(const Unit& unit, const Catalogue& catalogue) {
  constexpr float kAnotherKind = 4, kAnotherCard = 0.01f;
  const Fighter& fighter = catalogue.fighter(unit.fighter);
  const auto kind = unit.kind == Unit::Kind::Troop ? Card::Kind::Troop : Card::Kind::Building;
  const auto apart = [](auto one, auto other) {
    const float a = std::abs(static_cast<float>(one)), b = std::abs(static_cast<float>(other));
    return std::abs(a - b) / (a + b + 1);
  };
  int best = kNoCard;
  float least = std::numeric_limits<float>::max();
  for (int id = 0; id < std::ssize(catalogue.cards); ++id) {
    const Card& card = catalogue.card(id);
    if (card.kind != kind || card.hitpoints <= 0) continue;
    const int unlike =
        (card.flies != unit.airborne) + (card.fighter.seeks_buildings != fighter.seeks_buildings);
    const float gap =
        kAnotherKind * static_cast<float>(unlike) + kAnotherCard * (id != unit.card) +
        apart(card.hitpoints, static_cast<float>(unit.full_hitpoints) / unit.strength) +
        apart(card.fighter.damage_per_second, fighter.damage_per_second) +
        apart(card.fighter.range, fighter.range);
    if (gap < least) best = id, least = gap;
  }
  return best;
}

// The nearest place off the water. The engine puts no ground unit there, not even on its very edge,
// though one that jumps or tunnels can be.
Point ashore(Point place, const Catalogue& catalogue) {
  constexpr int kSide = kTileSide / 2, kAcross = 2 * kColumns, kMargin = 20;
  Point nearest = place;
  float least = std::numeric_limits<float>::max();
  const auto consider = [&](int quarter) {
    if (catalogue.wet[quarter]) return;
    const int x = quarter % kAcross * kSide, y = quarter / kAcross * kSide;
    const Point inside{std::clamp(place.x, x + kMargin, x + kSide - kMargin),
                       std::clamp(place.y, y + kMargin, y + kSide - kMargin)};
    const float gap = distance(spot_for(0, inside), spot_for(0, place));
    if (gap < least) nearest = inside, least = gap;
  };
  bool is_dry = true;
  for (const int across : {-kMargin, kMargin}) {
    for (const int along : {-kMargin, kMargin}) {
      const auto [x, y] = within_arena({place.x + across, place.y + along});
      is_dry = is_dry && !catalogue.wet[y / kSide * kAcross + x / kSide];
    }
  }
  for (int quarter = 0; !is_dry && quarter < std::ssize(catalogue.wet); ++quarter)
    consider(quarter);
  return nearest;
}

}  // namespace

Scene imagine(const Position& position, const Memory& memory, const DeckSource& enemy_decks,
              const Catalogue& catalogue, int seat, core::Random& random) {
  const int enemy = 1 - seat;
  Scene scene;
  scene.tick = position.tick;
  scene.sides[seat].loadout = own_cards(position, seat, memory.plays[seat], random);
  scene.sides[seat].elixir = position.player(seat).elixir;
  scene.sides[enemy].loadout = enemy_cards(enemy_decks, memory.plays[enemy], catalogue, random);
  scene.sides[enemy].elixir = memory.elixir[enemy];
  for (const Unit& unit : position.units) {
    if (unit.is_tower()) {
      const bool is_high = unit.place.x > kColumns * kTileSide / 2;
      const int tower = unit.kind == Unit::Kind::KingTower ? 0 : 1 + is_high;
      scene.sides[unit.seat].towers[tower] = unit.hitpoints;
    } else if (unit.seen_by(seat) && !unit.rides && unit.hitpoints > 0) {
      const int card = stand_in(unit, catalogue);
      if (card == kNoCard) continue;
      Point place = within_arena(unit.place);
      if (!catalogue.card(card).flies) place = ashore(place, catalogue);
      scene.pieces.push_back({unit.seat, card, place, unit.hitpoints});
    }
  }
  return scene;
}

void keep_in_view(const Position& real, int seat, Position& imagined) {
  imagined.players[seat] = real.player(seat);
  Player& enemy = imagined.players[1 - seat];
  enemy.crowns = real.player(1 - seat).crowns;
  enemy.king_awake = real.player(1 - seat).king_awake;
  imagined.units = real.units;
  std::erase_if(imagined.units, [&](const Unit& unit) { return !unit.seen_by(seat); });
  imagined.spells = real.spells;
  for (Spell& spell : imagined.spells) spell.aim = spell.place_for(seat);
}

}  // namespace royale
