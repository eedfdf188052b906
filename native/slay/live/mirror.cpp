#include "slay/live/mirror.h"

#include <cstring>

#include "slay/env/heuristic.h"
#include "slay/env/observation.h"
#include "slay/live/future.h"
#include "slay/macro/observation.h"
#include "slay/run/heuristic.h"

namespace slay::live {
namespace {

bool is_about_potions(Choice choice) { return choice.kind >= ChoiceKind::DrinkPotion; }

}  // namespace

Mirror::Need Mirror::read(std::string_view text) {
  need_ = Need::Command;
  command_.clear();
  const Json message = Json::parse(text);
  const Json& state = message["game_state"];
  if (!state["screen_type"].present()) throw Unreadable("the message has no screen");
  if (state["floor"].within(0, kLargest) < floor_.number()) memory_ = {};  // another run
  read_progress(state, final_act_, memory_, run_, notes_);
  if (run_.floor != floor_.number()) floor_ = Floor(run_.floor);

  // After a Smoke Bomb the fight is still reported, behind the screens that follow it.
  const std::string& screen = state["screen_type"].text();
  const bool in_fight =
      state["combat_state"].present() && screen != "COMBAT_REWARD" && screen != "MAP";
  const auto command = in_fight ? read_fight(message) : read_between_fights(message);
  command_ = command.value_or("");
  return need_ = command ? Need::Command : in_fight ? Need::FightAction : Need::MacroAction;
}

std::optional<std::string> Mirror::read_fight(const Json& message) {
  const Json& state = message["game_state"];
  if (fight_ && !fight_->goes_on_in(state, run_)) fight_.reset();
  if (!fight_) fight_.emplace(state, run_);
  return fight_->read(message, run_, notes_);
}

std::optional<std::string> Mirror::read_between_fights(const Json& message) {
  fight_.reset();
  if (auto command = floor_.read(message, run_, notes_)) return command;
  const auto keep_offered = [&](const auto& choices) {
    menu_.clear();
    for (const Choice choice : choices) {
      if (floor_.takes(choice) && !menu_.full()) menu_.push(choice);
    }
  };
  keep_offered(macro::menu(run_));
  if (std::ranges::all_of(menu_, is_about_potions)) keep_offered(run_.choices());
  return std::nullopt;
}

bool Mirror::fighting() const {
  if (need_ == Need::Command) throw Unreadable("no decision is pending");
  return need_ == Need::FightAction;
}

std::vector<std::int16_t> Mirror::observation() const {
  if (fighting()) return env::observation(run_.combat, run_.act, run_.floor, run_.combat.character);
  return macro::observation(run_, menu_);
}

std::vector<int> Mirror::legal_actions() const {
  env::Space::Mask mask;
  if (fighting()) env::allow_legal(run_.combat, mask);
  std::vector<int> actions;
  for (int action = 0; action < env::kActionCount; ++action) {
    if (fighting() ? mask.has(action) : action < menu_.size()) actions.push_back(action);
  }
  return actions;
}

// As in training, a choice that the menu has settled is its first entry. One that the game refuses
// is its last, which leaves.
int Mirror::heuristic_action() const {
  if (fighting()) return env::encode(run_.combat, env::heuristic_move(run_.combat));
  const Choice choice = heuristic_choice(run_);
  const Choice* found = std::ranges::find(menu_, choice);
  if (!floor_.takes(choice)) found = std::ranges::find_if(menu_, is_about_potions) - 1;
  return found == menu_.end() ? 0 : static_cast<int>(found - menu_.begin());
}

int Mirror::search_action(const search::Critic& critic, const search::Effort& effort,
                          const search::Network& network) {
  if (!fighting()) throw Unreadable("the search plays only fights");
  legal_actions();  // It throws for a selection that has too many cards.
  const search::Position position(run_);
  search::Decision decision{&position, &plan_};
  planner_.choose({&decision, 1}, critic, effort, network);
  return decision.action;
}

int Mirror::look_ahead_action(int budget, const search::ChoiceSearch::Networks& networks) {
  if (fighting() || menu_.empty()) throw Unreadable("there is no choice between fights to make");
  remove_seen_relics(run_);
  search::Crossroads decision{&run_, menu_, {}};
  choices_.weigh({&decision, 1}, budget, false, networks);
  return decision.prospects[0].action;
}

void Mirror::act(int action) {
  if (std::ranges::count(legal_actions(), action) == 0) throw Unreadable("the action is not legal");
  const bool in_fight = fighting();
  need_ = Need::Command;
  command_ = in_fight ? fight_->command_for(env::decode(run_.combat, action))
                      : floor_.command_for(menu_[action], run_, memory_);
}

}  // namespace slay::live
