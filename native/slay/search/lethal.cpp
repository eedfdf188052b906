#include "slay/search/lethal.h"

#include <algorithm>

#include "slay/env/actions.h"
#include "slay/search/network.h"

namespace slay::search {
namespace {

constexpr int kMaxDepth = 12;
constexpr std::size_t kMaxActions = 64;  // of one position, which a selection of many can pass
constexpr float kMoveCost = 1e-5f;

// This only chooses among wins. The critic then judges the one that is found.
float kept(const Combat& won, int moves) {
  return rough_worth(won) - kMoveCost * static_cast<float>(moves);
}

}  // namespace

LethalFinder::Found LethalFinder::find(const Combat& root, int moves) {
  stack_.resize(kMaxDepth + 2);
  copy_fight(root, stack_[0]);
  found_ = {};
  path_.clear();
  most_hp_ = 0;
  const bool faces_death = !root.selecting() && hp_after_turn(root) == 0;
  const bool has_potions = std::ranges::count(root.potions, PotionId::None) < kMaxPotionSlots;
  for (const bool with_potions : {false, true}) {
    if (!found_.win.empty() || (with_potions && !has_potions)) break;
    with_potions_ = with_potions;
    seeks_survival_ = faces_death && found_.survival.empty();
    seen_.clear();
    left_ = moves;
    explore(0);
  }
  return found_;
}

int LethalFinder::hp_after_turn(const Combat& combat) {
  Combat& after = stack_.back();
  copy_fight(combat, after);
  const bool lives = try_action(after, env::kEndTurn) && after.outcome != Outcome::Loss;
  return lives ? after.player.hp : 0;
}

void LethalFinder::explore(int depth) {
  const Combat& combat = stack_[depth];
  Combat& after = stack_[depth + 1];
  env::Space::Mask mask;
  env::allow_legal(combat, mask);
  core::FixedList<int, kMaxActions> actions;
  mask.each([&](const env::Space::Action& each) {
    const int action = each[0];
    const bool is_play = action < (with_potions_ ? env::kFirstDiscard : env::kFirstPotion);
    if (!actions.full() &&
        (is_play ? with_first_copy(combat, action) == action : action > env::kEndTurn))
      actions.push(action);
  });
  // A potion tends to help the cards that follow it.
  std::stable_partition(actions.begin(), actions.end(),
                        [](int action) { return action >= env::kFirstPotion; });
  for (const int action : actions) {
    if (left_-- <= 0) return;
    if (!foresight_.play(combat, action, after)) continue;
    path_.push_back(action);
    if (after.outcome == Outcome::Win && (found_.win.empty() || kept(after, depth) > most_kept_)) {
      found_.win = path_;
      most_kept_ = kept(after, depth);
    }
    if (!after.over() && seen_.insert(key_of(after)).second) {
      if (const int hp = seeks_survival_ ? hp_after_turn(after) : 0; hp > most_hp_) {
        most_hp_ = hp;
        found_.survival = path_;
        found_.survival.push_back(env::kEndTurn);
      }
      if (depth + 1 < kMaxDepth) explore(depth + 1);
    }
    path_.pop_back();
  }
}

}  // namespace slay::search
