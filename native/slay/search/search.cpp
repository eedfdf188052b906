#include "slay/search/search.h"

#include <algorithm>

namespace slay::search {
namespace {

constexpr int kReportShare = 8;  // each line is reported from the budget over this many worlds

std::uint64_t key_in_run(const Combat& combat, const Position& position) {
  return core::search::mix(key_of(combat), 2u * position.floor + position.ends_run);
}

}  // namespace

void Plan::set(const TurnSearch& done, const Position& position) {
  steps_.clear();
  Combat combat;
  copy_fight(done.root(), combat);
  for (const int action : done.best().actions) {
    steps_.push_back({key_in_run(combat, position), action});
    if (steps_.size() == done.best().actions.size() || !try_action(combat, action)) break;
  }
}

int Plan::action_in(const Position& position) const {
  const Combat& combat = position.combat;
  const auto step = std::ranges::find(steps_, key_in_run(combat, position), &Step::key);
  const bool holds = step != steps_.end() && combat.is_legal(env::decode(combat, step->action));
  return holds ? step->action : kUnforeseen;
}

std::vector<int> Plan::actions_from(const Position& position) const {
  std::vector<int> actions;
  auto step = std::ranges::find(steps_, key_in_run(position.combat, position), &Step::key);
  for (; step != steps_.end(); ++step) actions.push_back(step->action);
  return actions;
}

TurnSearch& Planner::search(std::size_t index) {
  if (!searches_[index]) searches_[index] = std::make_unique<TurnSearch>();
  return *searches_[index];
}

void Planner::choose(std::span<Decision> decisions, const Critic& critic, const Effort& effort,
                     const Network& network) {
  questions_.by_rules = !network;
  auto next = decisions.begin();
  const auto take_open = [&]() -> Decision* {
    for (; next != decisions.end(); ++next) {
      const Position& position = *next->position;
      next->action = position.combat.over() ? env::kEndTurn : next->plan->action_in(position);
      if (next->action == Plan::kUnforeseen) return &*next++;
    }
    return nullptr;
  };
  std::array<Decision*, kSideBySide> open{};
  for (bool busy = true; std::exchange(busy, false);) {
    questions_.clear();
    for (std::size_t index = 0; index < open.size(); ++index) {
      Decision*& decision = open[index];
      while (decision == nullptr || !search(index).ask(questions_)) {
        if (decision != nullptr) {
          decision->plan->set(search(index), *decision->position);
          decision->action = search(index).best().actions[0];
        }
        if ((decision = take_open()) == nullptr) break;
        search(index).start(*decision->position, critic, effort);
      }
      busy = busy || decision != nullptr;
    }
    questions_.answer_with(network);
    for (std::size_t index = 0; index < open.size(); ++index) {
      if (open[index] != nullptr) search(index).hear(questions_);
    }
  }
}

std::vector<Line> Planner::lines(const Position& position, int turns, const Critic& critic,
                                 const Effort& effort, const Network& network) {
  questions_.by_rules = !network;
  TurnSearch& only = search(0);
  const auto finish = [&] {
    for (questions_.clear(); only.ask(questions_); questions_.clear()) {
      questions_.answer_with(network);
      only.hear(questions_);
    }
  };
  only.start(position, critic, effort);
  finish();
  only.measure(turns, std::max(effort.budget / kReportShare, 1));
  finish();
  return only.lines();
}

}  // namespace slay::search
