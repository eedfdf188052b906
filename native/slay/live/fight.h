#pragma once

#include <optional>
#include <string>
#include <vector>

#include "slay/live/piles.h"
#include "slay/run/run.h"

namespace slay::live {

inline constexpr int kLongestFight = 999;  // turns

// Starts a fight as the engine would, for what only its opening sets, such as the energy.
void begin_for_reading(Combat& combat, const Run& run, EncounterId encounter, std::uint64_t seed);
// Then empties it of all that is to be read.
void clear_for_reading(Combat& combat, const Run& run, int turn);

// One fight, followed from message to message.
//
// All that a message reports is read from it. The rest (the stance, cards played, lasting costs,
// the known top of the draw pile, a monster's memory, what is queued behind a selection) comes from
// playing the last move on the last rebuilt state under many random streams, and taking the outcome
// most like the message. With no last state it is inferred.
class Fight {
 public:
  // `run` holds the progress read from the same state.
  Fight(const Json& state, const Run& run);

  // Whether a later message is of this same fight.
  bool goes_on_in(const Json& state, const Run& run) const;

  // A command that needs no decision; or nothing, and then `run.combat` awaits one.
  std::optional<std::string> read(const Json& message, Run& run, Notes& notes);

  // The same for a fight that a person plays. True if `run.combat` awaits a decision.
  bool follow(const Json& message, Run& run, Notes& notes);

  EncounterId encounter() const { return encounter_; }

  // The command that makes, or begins, a legal move of the combat that `read` rebuilt.
  std::string command_for(Move move);

 private:
  std::optional<std::string> forced_command(const Json& message);
  // `run.combat` holds what the new message shows, with its new cards numbered from `first_new`.
  std::vector<Combat> outlooks(const Run& run, std::uint16_t first_new) const;
  std::vector<Combat> unseen_outlooks(const Combat& shown, std::uint16_t first_new,
                                      std::span<const Monster> listed, Task task) const;
  void draw_world(Combat& world, const Combat& shown, std::uint16_t first_new,
                  std::uint64_t seed) const;
  void rebuild(const Json& state, Run& run, Notes& notes);
  void note_hand(const Json& state, Combat& combat);
  std::string next_pick();

  int floor_;
  EncounterId encounter_;
  std::vector<MonsterId> first_seen_;
  Serials serials_;

  std::optional<Combat> last_;
  std::optional<Move> move_;  // made on `last_`
  bool is_told_moves_ = true;

  // Where the message lists what the engine numbers.
  std::array<int, kMaxMonsters> monster_places_{};
  std::vector<int> choice_places_;
  // What the game may want a target for, whether or not the engine does. A bit an index.
  unsigned aimed_cards_ = 0, thrown_potions_ = 0;

  // A pick of several cards takes a command for each, from the right, and then `confirm`.
  std::vector<int> picks_left_;
  int cards_selected_ = 0;
  bool picking_ = false;

  int turn_waited_ = 0;  // the latest on which a DEBUG intent was given time
  int escape_waits_ = 0;
};

}  // namespace slay::live
