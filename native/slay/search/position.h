#pragma once

#include <cstdint>

#include "slay/run/run.h"

// What a search knows of a fight: which positions are the same, and where chance comes in. An
// action is one of slay/Combat-v2, whose numbers do not depend on the draw pile's order.
namespace slay::search {

// A decision in a fight, and all that the search may know of its run.
struct Position {
  explicit Position(const Run& run);
  Position() = default;

  Combat combat;
  int act = 1, floor = 0;
  bool ends_run = false;  // whether winning this fight wins the run
};

// Several times as quick as `to = from`, since it leaves out the empty ends of the lists.
void copy_fight(const Combat& from, Combat& to);

// Equal for fights that differ only in their streams, in the order of unseen cards, or in what is
// hardly ever of use, such as the order in which powers were gained.
std::uint64_t key_of(const Combat& combat);

// Makes `world` one of the fights that `known` may be. Worlds with consecutive numbers deal
// different parts of one shuffle, so that a few of them draw each card about equally often.
void draw_world(const Combat& known, std::uint64_t seed, int number, Combat& world);

// Whether a move has shown an unseen card, and whether it has done that or drawn on a stream.
bool showed_a_card(const Combat& before, const Combat& after);
bool met_chance(const Combat& before, const Combat& after);

// Whether the player can do nothing of use but end the turn.
bool must_end_turn(const Combat& combat);

// The same action with the first of the cards in hand, or of the potions, that are like its own.
int with_first_copy(const Combat& combat, int action);

// Returns false for an illegal action, and for one that overflows the fight, which is then of no
// more use.
bool try_action(Combat& combat, int action);

// Plays the moves of a turn whose results a player can foresee.
class Foresight {
 public:
  // Returns false if the action ends the turn or may turn out in more ways than one. `after` is
  // then of no use.
  bool play(const Combat& before, int action, Combat& after);

 private:
  Combat other_;
};

}  // namespace slay::search
