#pragma once

#include <array>
#include <cstdint>

#include "slay/combat/combat.h"
#include "slay/env/forecast.h"

// What the heuristic player thinks of each card, in HP saved, apart from its damage and block.
namespace slay::env {

inline constexpr float kSpareBlock = 0.6f;     // block's worth beyond the attack, if it will stay
inline constexpr int kHiddenAttackPerAct = 8;  // what to expect under Runic Dome

// What a monster usually deals in a turn, whatever it intends now.
constexpr float usual_threat(int act) { return std::array<float, 5>{0, 8, 11, 15, 25}[act]; }

// Among cards that will all be played this turn, the lowest goes first.
enum class Order : std::uint8_t {
  Prepare,
  Draw,
  Debuff,
  Plain,
  AfterBlock,
  Last,
  Calms,   // as Either, and it opens before those do
  Either,  // it may open the turn or close it, as a change of stance may
  Ends,    // nothing is played after it
};

struct Opinion {
  CardId card = CardId::None;
  float now = 0;      // worth in this turn
  float lasting = 0;  // worth over a long fight; less when it is nearly won
  Order order = Order::Plain;
  std::uint8_t vulnerable = 0, weak = 0;  // 1 if it gives its magic number of these
};

extern const std::array<Opinion, kCardCount> kOpinions;

inline const Opinion& opinion(const Card& card) {
  return kOpinions[static_cast<std::size_t>(card.id)];
}

// Of each point of an orb: of its passive in each turn to come, and of what evoking it would give.
struct OrbTaste {
  float passive, held;
};

// How turn_plan.cpp weighs the end of a turn.
struct Taste {
  // A point of damage is worth its share of so many turns of a monster's attacks, within limits.
  float turns_saved = 2.2f, least_damage = 0.55f, most_damage = 1.3f;
  float block_broken = 0.5f;  // as a share of that
  float kill = 4;
  float pace = 18, pace_per_act = 10;   // the damage of a usual turn, which tells the turns left
  float caution = 0.5f;                 // what a loss costs extra, as it nears all of the HP
  float draw = 2.5f, late_draw = 0.2f;  // with energy left, and without
  float debuff = 1, strength = 1, enrage = 3;
  float poison = 0.8f, poison_turns = 0.8f;
  float calm = 5, wrath = -2, wrath_per_turn = -1, trapped = 0.5f, mantra = 1.5f;
  std::array<OrbTaste, 4> orbs = {{{0.3f, 0.3f}, {0.4f, 0.3f}, {0.2f, 0.45f}, {2, 2}}};
};

const Taste& taste(Character character);

// Of what it does to a monster that survives it. `threat` is the monster's attack this turn.
float debuff_worth(const Card& card, const Monster& monster, int threat);

// Of killing with it.
float kill_worth(const Card& card);

// How much of a long fight is left against monsters with so much HP, from 0 to 1.
float share_left(int monster_hp);

// Of what it does for the player, with so much of the fight left.
float effect_worth(const Combat& combat, const Forecast& forecast, const Card& card, float left);

// How much it is wanted in the hand or the deck: 0 or less for a card that is better gone.
int keep_worth(const Card& card);

}  // namespace slay::env
