#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>

#include "slay/combat/card.h"
#include "slay/combat/powers.h"
#include "slay/content/monster_moves.h"
#include "slay/content/monsters.h"

namespace slay {

inline constexpr int kMaxMonsters = 5;

enum class Stance : std::uint8_t { Neutral, Calm, Wrath, Divinity };

inline constexpr int kMantraForDivinity = 10;

inline constexpr int kMaxOrbs = 10;

enum class OrbKind : std::uint8_t { Lightning, Frost, Dark, Plasma };

struct Orb {
  OrbKind kind;
  std::int16_t charge;  // the damage that a Dark orb holds
};

constexpr Orb new_orb(OrbKind kind) {
  constexpr std::int16_t kDarkCharge = 6;
  return {kind, kind == OrbKind::Dark ? kDarkCharge : std::int16_t{0}};
}

inline constexpr int kMaxNightmares = 16;

struct Player {
  std::int32_t hp, max_hp, block, energy, gold;
  std::int32_t energy_per_turn;  // with relics, without Berserk
  PlayerPowers powers;
  PowerMarks fresh;                   // only just given, so they skip their next tick
  std::array<std::int32_t, 3> bombs;  // damage due after 1, 2 and 3 more turn ends
  std::int32_t combust_hp_loss;
  std::int32_t panache_countdown;
  std::int32_t times_hurt;  // in this fight: Blood for Blood, Centennial Puzzle
  std::int32_t cards_played, attacks_played, skills_played;  // in this turn
  std::uint8_t pellet_types;  // the card types played towards Orange Pellets, a bit each
  std::int8_t facing;         // the monster last targeted, while Surrounded
  bool necronomicon_used;     // in this turn
  bool red_skull_active;
  bool emotion_chip_ready;
  bool implanted;  // Writhing Mass has put a Parasite in the deck

  Stance stance;
  std::optional<CardType> last_type;  // of the card last played, in any turn
  std::int32_t orb_slots;
  core::FixedList<Orb, kMaxOrbs> orbs;  // the first is evoked next
  std::int32_t discards;                // in this turn
  std::int32_t echoes;                  // cards that Echo Form has doubled in this turn
  // In this fight.
  std::int32_t powers_played, lightning_channeled, frost_channeled, mantra_gained;
  std::int32_t deva_energy;                          // what Deva Form gives next turn
  std::int32_t lessons;                              // upgrades that Lesson Learned has earned
  core::FixedList<Card, kMaxNightmares> nightmares;  // each comes three times next turn
};

// Empty is a position that nobody has stood in. HalfDead will come back: it acts, but is no target.
enum class Life : std::uint8_t { Empty, Alive, HalfDead, Dead, Fled };

struct Monster {
  MonsterId id;
  Life life;
  std::int8_t slot;
  MonsterMove move;       // the one it intends
  MonsterMove last_move;  // the one it intended before that
  bool used_once;         // its once-a-fight move or second phase has come
  PowerMarks fresh;       // only just given, so they skip their next tick
  std::int32_t hp, max_hp, block;
  std::int32_t own;    // the damage or hits that the move table leaves to it (kOwn)
  std::int32_t count;  // its own tally: charges, stolen gold, a place in a cycle
  Card held;           // the card in Stasis
  // Giant Head always has Slow and Time Eater Time Warp; the amount is the cards counted so far.
  MonsterPowers powers;

  constexpr bool alive() const { return life == Life::Alive; }
  constexpr bool present() const { return life == Life::Alive || life == Life::HalfDead; }

  constexpr void intend(MonsterMove next) {
    last_move = move;
    move = next;
  }

  // For choosing the next move, when `move` is the one just made.
  constexpr bool first_move() const { return move == MonsterMove::None; }
  constexpr bool just(MonsterMove made) const { return move == made; }
  constexpr bool twice(MonsterMove made) const { return move == made && last_move == made; }
  constexpr bool lately(MonsterMove made) const { return move == made || last_move == made; }

  constexpr void heal(int amount) { hp = std::min(max_hp, hp + amount); }
  constexpr void gain_block(int amount) { block = std::min(kMaxStack, block + amount); }
};

}  // namespace slay
