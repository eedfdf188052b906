#include "royale/env/observation.h"

#include <algorithm>
#include <cmath>
#include <cstring>

namespace royale {
namespace {

std::uint8_t byte(float value) {
  return static_cast<std::uint8_t>(std::clamp(std::ceil(value), 0.0f, float{kFullByte}));
}

std::uint8_t byte(int value) { return static_cast<std::uint8_t>(std::clamp(value, 0, kFullByte)); }

void draw_units(const Position& position, const Catalogue& catalogue, int seat,
                std::uint8_t* planes) {
  std::array<int, kSeats * kTiles> sturdiest{};
  for (const Unit& unit : position.units) {
    if (!unit.seen_by(seat)) continue;
    const int side = unit.seat != seat, tile = tile_for(seat, unit.place);
    const auto cell = [&](Plane plane) -> std::uint8_t& {
      return planes[(side * kSidePlanes + static_cast<int>(plane)) * kTiles + tile];
    };
    const auto add = [&](Plane plane, float amount) {
      cell(plane) = byte(cell(plane) + byte(amount));
    };
    const Fighter& fighter = catalogue.fighter(unit.fighter);
    const float hitpoints = static_cast<float>(unit.hitpoints) / kHitpointStep;
    const bool troop = unit.kind == Unit::Kind::Troop;
    add(!troop ? Plane::BuildingHp : unit.airborne ? Plane::AirHp : Plane::GroundHp, hitpoints);
    if (unit.is_tower()) continue;
    if (fighter.seeks_buildings) add(Plane::SiegeHp, hitpoints);
    add(Plane::Count, 1);
    add(Plane::Damage, fighter.damage_per_second * unit.strength / kDamageStep);
    cell(Plane::Range) = std::max(cell(Plane::Range), byte(fighter.range));
    if (int& most = sturdiest[static_cast<std::size_t>(side * kTiles + tile)];
        unit.hitpoints > most) {
      most = unit.hitpoints;
      planes[(kFirstCardPlane + side) * kTiles + tile] = byte(unit.card + 1);
    }
  }
}

void draw_spells(const Position& position, const Catalogue& catalogue, int seat,
                 std::uint8_t* planes) {
  for (const Spell& spell : position.spells) {
    const int plane = (spell.seat != seat) * kSidePlanes + static_cast<int>(Plane::Spell);
    std::uint8_t& cell = planes[plane * kTiles + tile_for(seat, spell.place_for(seat))];
    cell = std::max(cell, byte(spell.card == kNoCard ? 1 : catalogue.card(spell.card).elixir));
  }
}

void draw_tiles(const Tiles& tiles, std::uint8_t* plane) {
  static constexpr auto kBitsAsBytes = [] {
    std::array<std::array<std::uint8_t, 8>, 256> table{};
    for (std::size_t bits = 0; bits < table.size(); ++bits) {
      for (std::size_t bit = 0; bit < 8; ++bit) table[bits][bit] = (bits >> bit) & 1;
    }
    return table;
  }();
  for (std::uint64_t word : tiles.words) {
    for (std::uint8_t* at = plane; word != 0; word >>= 8, at += 8) {
      std::memcpy(at, kBitsAsBytes[word & 0xFF].data(), 8);
    }
    plane += 64;
  }
}

}  // namespace

void write_numbers(const Position& position, const Memory& memory, int seat, std::uint8_t* out) {
  const Player& own = position.player(seat);
  const std::array sides{&own, &position.player(1 - seat)};
  const auto cards = [&](const auto& ids) {
    for (const int id : ids) *out++ = byte(id + 1);
  };
  // Rounded down, so that a card that looks affordable is.
  *out++ = byte(std::floor(own.elixir * kStepsPerElixir));
  *out++ = byte(position.seconds(position.last_tick - position.tick));
  *out++ = position.overtime;
  *out++ = byte(position.elixir_rate);
  for (const Player* side : sides) *out++ = byte(side->crowns);
  for (const int side : {seat, 1 - seat}) {
    for (std::size_t tower = 0; tower < kTowers; ++tower) {
      *out++ = byte(static_cast<float>(position.player(side).towers[tower]) /
                    static_cast<float>(memory.full_towers[side][tower]) * kFullByte);
    }
  }
  for (const Player* side : sides) *out++ = side->king_awake;
  for (const int cost : own.costs) *out++ = byte(cost);
  cards(own.hand);
  *out++ = byte(own.next_card + 1);
  // Sorted, so that it cannot give away the order of the cards to come.
  Deck deck = own.deck;
  std::ranges::sort(deck);
  cards(deck);
  cards(memory.plays[static_cast<std::size_t>(1 - seat)]);
}

void Memory::begin(const Position& position) {
  full_towers = {position.player(0).towers, position.player(1).towers};
  for (auto& towers : full_towers) {
    for (int& hitpoints : towers) hitpoints = std::max(hitpoints, 1);
  }
  for (Deck& cards : plays) cards.fill(kNoCard);
  // Both start with as much, so each seat counts the other's from its own.
  elixir = {position.player(1).elixir, position.player(0).elixir};
  tick = position.tick;
}

void Memory::note_time(const Position& position) {
  constexpr float kSecondsPerElixir = 2.8f, kFullElixir = 10;
  const float gained = position.seconds(position.tick - tick) / kSecondsPerElixir *
                       static_cast<float>(position.elixir_rate);
  for (float& counted : elixir) counted = std::clamp(counted + gained, 0.0f, kFullElixir);
  tick = position.tick;
}

void Memory::note_play(int seat, int card, int cost) {
  float& counted = elixir[static_cast<std::size_t>(seat)];
  counted = std::max(counted - static_cast<float>(cost), 0.0f);
  if (card == kNoCard) return;
  Deck& cards = plays[static_cast<std::size_t>(seat)];
  const auto place = std::find(cards.begin(), cards.end() - 1, card);
  std::rotate(cards.begin(), place, place + 1);
  cards[0] = card;
}

void observe(const Position& position, const Memory& memory, const HandTiles& legal,
             const Catalogue& catalogue, int seat, std::uint8_t* features) {
  draw_units(position, catalogue, seat, features);
  draw_spells(position, catalogue, seat, features);
  std::uint8_t* next = features + kFirstLegalPlane * kTiles;
  for (const Tiles& tiles : legal) {
    draw_tiles(tiles, next);
    next += kTiles;
  }
  write_numbers(position, memory, seat, next);
}

}  // namespace royale
