#include "slay/live/follower.h"

#include "slay/live/future.h"

namespace slay::live {
namespace {

const Json& reward_of(const Json& state, std::string_view type) {
  const Json& rewards = state["screen_state"]["rewards"];
  const auto found = std::ranges::find(rewards, type, [](const Json& reward) -> std::string_view {
    return reward["reward_type"].text();
  });
  return rewards.at(static_cast<int>(found - rewards.begin()));
}

}  // namespace

bool Follower::read(std::string_view text) {
  const Json message = Json::parse(text);
  const Json& state = message["game_state"];
  if (!state["screen_type"].present()) throw Unreadable("the message has no screen");
  const int floor = state["floor"].within(0, kLargest);
  if (floor < floor_.number()) *this = Follower(final_act_);  // another run
  notes_ = {};
  remember_step(state);
  remember_keys(state);
  read_progress(state, final_act_ == kUsualFinalAct ? kLastAct : final_act_, memory_, run_, notes_);
  if (std::exchange(act_, run_.act) != run_.act) met_.clear();
  if (run_.floor != floor_.number()) {
    floor_ = Floor(run_.floor);
    fight_.reset();
  }

  // A person may open the map in a fight. After a Smoke Bomb, the rewards come before it.
  const std::string& screen = state["screen_type"].text();
  const bool reported = state["combat_state"].present();
  if (reported && screen == "MAP" && fight_) return false;
  if (reported && screen != "MAP" && screen != "COMBAT_REWARD") {
    if (!read_fight(message)) return false;
  } else {
    fight_.reset();
    if (!floor_.follow(message, run_, notes_)) return false;
    last_ = state;
  }
  plan_future(run_, final_act_, met_);
  return true;
}

bool Follower::read_fight(const Json& message) {
  const Json& state = message["game_state"];
  if (!fight_ || !fight_->goes_on_in(state, run_)) {
    fight_.emplace(state, run_);
    if (std::ssize(met_) < 2 * kMapRows) met_.push_back(fight_->encounter());
  }
  return fight_->follow(message, run_, notes_);
}

// The room tells which of the next nodes was taken. Between two alike, the next map will.
void Follower::remember_step(const Json& state) {
  const int floor = state["floor"].within(0, kLargest);
  if (floor == memory_.floor || floor != last_["floor"].within(0, kLargest) + 1) return;
  const Room room = room_named(state["room_type"].text());
  int best = 0;
  for (const Json& node : last_["screen_state"]["next_nodes"]) {
    const Room mapped = room_named(node["symbol"].text());
    const int fit = mapped == room ? 2 : mapped == Room::Unknown;
    if (fit <= best) continue;
    best = fit;
    memory_.floor = floor;
    memory_.x = node["x"].within(0, kMapColumns - 1);
    memory_.y = node["y"].within(0, kMapRows - 1);
  }
}

// For a release of the mod that reports no keys: one has been taken once it is offered no more.
void Follower::remember_keys(const Json& state) {
  const auto gain = [&](Key key) { memory_.keys |= static_cast<std::uint8_t>(key); };
  const std::string& screen = state["screen_type"].text();
  if (screen == "REST" && state["choice_list"].size() > 0) {
    const bool offered = state["choice_list"].lists("recall");
    if (std::exchange(recall_offered_, offered) && !offered) gain(Key::Ruby);
  }
  if (screen != "COMBAT_REWARD" || state["floor"].bits() != last_["floor"].bits()) return;
  const auto is_gone = [&](std::string_view type) {
    return reward_of(last_, type).present() && !reward_of(state, type).present();
  };
  const std::string& linked = reward_of(last_, "SAPPHIRE_KEY")["link"]["id"].text();
  const auto is_linked = [&](const Json& relic) { return relic["id"].text() == linked; };
  if (is_gone("EMERALD_KEY")) gain(Key::Emerald);
  if (is_gone("SAPPHIRE_KEY") && std::ranges::none_of(state["relics"], is_linked))
    gain(Key::Sapphire);
}

}  // namespace slay::live
