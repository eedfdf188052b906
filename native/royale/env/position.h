#pragma once

#include <array>
#include <string_view>
#include <vector>

#include "core/fixed_list.h"
#include "royale/env/arena.h"
#include "royale/env/catalogue.h"

namespace royale {

// The engine gives units and spells as rows with these columns first.
inline constexpr std::array kUnitColumns{"uid",
                                         "team",
                                         "kind",
                                         "card_id",
                                         "tower_slot",
                                         "x",
                                         "y",
                                         "hp",
                                         "max_hp",
                                         "radius",
                                         "flying",
                                         "deploy_ticks",
                                         "stun_ticks",
                                         "knockback_ticks",
                                         "footprint",
                                         "target_uid",
                                         "attack_phase",
                                         "facing",
                                         "shield",
                                         "buffs",
                                         "status_flags",
                                         "level",
                                         "mount_uid",
                                         "charge",
                                         "dest_x",
                                         "dest_y",
                                         "ability_ticks",
                                         "unit_type"};
inline constexpr std::array kSpellColumns{"team", "card_id", "motion", "x", "y", "aim_x", "aim_y"};
// The bits of `status_flags`, lowest first.
inline constexpr std::array kStatusBits{
    "underground", "invisible",      "hidden",         "evolved", "hero",
    "clone",       "ability_windup", "ability_active", "charged", "grounded"};

struct Box {
  Point low, high;
  bool operator==(const Box&) const = default;
};

struct Unit {
  enum class Kind { Troop, Building, KingTower, PrincessTower };

  Kind kind = Kind::Troop;
  int uid = 0;
  int target = -1;  // its uid
  int seat = 0;
  int card = kNoCard;  // the one that brought it
  int fighter = 0;
  Form form = Form::Plain;
  float strength = 1;  // of its level
  Point place, facing;
  Box footprint;      // of all but troops
  int hitpoints = 0;  // with its shield
  int full_hitpoints = 0;
  bool airborne = false;
  bool attacking = false;
  bool held = false;  // arriving or stunned
  bool uses_ability = false;
  bool invisible = false;
  bool rides = false;  // on another unit, with which it came

  bool is_tower() const { return kind == Kind::KingTower || kind == Kind::PrincessTower; }
  bool seen_by(int viewer) const { return seat == viewer || !invisible; }
};

struct Spell {
  int seat = 0;
  int card = kNoCard;
  Point place, aim;

  // Only its caster knows where it will land.
  Point place_for(int viewer) const { return seat == viewer ? aim : place; }
};

struct Ability {
  bool ready = false;  // but for its cost
  int cost = 0;
  int card = kNoCard;
};

struct Player {
  float elixir = 0;
  std::array<int, kHandSize> hand{};
  std::array<int, kHandSize> costs{};  // negative where a card cannot be played
  Deck deck{};
  int next_card = kNoCard;
  int mirrored_card = kNoCard;
  int crowns = 0;
  std::array<int, kTowers> towers{};  // their hitpoints
  bool king_awake = false;
  // The cards whose next play is their evolution.
  core::FixedList<int, kDeckSize> evolving;
  core::FixedList<Ability, kButtons> abilities;

  // The card that a slot of the hand puts down, which for a Mirror is another. It may be kNoCard.
  int played_by(int hand_slot, const Catalogue& catalogue) const {
    const int id = hand[static_cast<std::size_t>(hand_slot)];
    const bool copies = id != kNoCard && catalogue.card(id).placement == Card::kCopiesPlacement;
    return copies ? mirrored_card : id;
  }
};

// A battle as the engine reports it, with all that is hidden from its players.
struct Position {
  int tick = 0;
  int tick_ms = 0;
  int last_tick = 0;  // of regular time, or of overtime once that has begun
  int elixir_rate = 1;
  bool overtime = false;
  bool over = false;
  int winner = -1;  // a seat, or anything else for none
  std::array<Player, kSeats> players;
  std::vector<Unit> units;
  std::vector<Spell> spells;
  // Set as the battle starts, since the engine does not report the levels.
  Loadouts loadouts;

  // From the engine's JSON. Every id in it is then in the catalogue. Throws core::Overflow if
  // it cannot be read.
  void read(std::string_view json, const Catalogue& catalogue);

  const Player& player(int seat) const { return players[static_cast<std::size_t>(seat)]; }
  float seconds(int ticks) const {
    return static_cast<float>(ticks) * static_cast<float>(tick_ms) / 1000;
  }
};

// The elixir that what is left of a unit stands for.
float worth(const Unit& unit, const Catalogue& catalogue);

}  // namespace royale
