#pragma once

#include <optional>
#include <string>
#include <vector>

#include "slay/live/progress.h"

namespace slay::live {

// The screens between fights, followed through one floor. It remembers what was declined, since
// the game goes on offering it.
class Floor {
 public:
  explicit Floor(int number) : number_(number) {}
  int number() const { return number_; }

  // A command that needs no decision; or nothing, and then `run` is on the screen and awaits one.
  std::optional<std::string> read(const Json& message, Run& run, Notes& notes);

  // The same for a floor that a person plays. True if `run` awaits a decision.
  bool follow(const Json& message, Run& run, Notes& notes);

  // Whether the game takes this choice of the run that `read` rebuilt.
  bool takes(Choice choice) const;
  // The command for such a choice.
  std::string command_for(Choice choice, const Run& run, RunMemory& memory);

 private:
  struct Offer {
    Choice choice;
    std::string command;
    std::string uuid;  // of a card to pick
  };
  using Step = std::optional<std::string>;

  void offer(Choice choice, std::string command, std::string uuid = {});
  void offer_potions(const Json& message, const Run& run);
  Step read_screen(const Json& message, Run& run, Notes& notes);
  Step on_map(const Json& state, Run& run);
  Step on_event(const Json& state, Run& run);
  Step on_rewards(const Json& message, Run& run, Notes& notes);
  Step on_card_reward(const Json& message, Run& run, Notes& notes);
  Step on_chest(const Json& message, Run& run);
  Step on_boss_relics(const Json& message, Run& run, Notes& notes);
  Step on_campfire(const Json& message, Run& run);
  Step on_shop(const Json& message, Run& run, Notes& notes);
  Step on_grid(const Json& message, Run& run, Notes& notes);
  GridKind grid_kind(const Json& screen, const Run& run, bool from_deck) const;

  int number_;
  std::vector<Offer> offers_;
  std::string screen_;  // the latest `screen_type`

  bool declined_ = false;  // the shop, or the boss's relics
  int cards_skipped_ = 0;
  bool skipping_ = false;  // counts once the screen has closed
  int removal_price_ = 0;  // the game charges it only once the card is picked
  bool settling_ = false;  // what was just gained may show up a reply late

  EventId event_ = EventId::None;
  int event_choices_ = 0;
  std::string event_page_;                 // the latest that `follow` has seen
  std::optional<GridKind> promised_grid_;  // by the option taken: the game does not always say
  std::vector<int> board_places_;
  int second_card_ = -1;  // of Match and Keep, as listed once the first is face up
};

}  // namespace slay::live
