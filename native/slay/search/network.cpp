#include "slay/search/network.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <stdexcept>
#include <utility>

#include "slay/combat/rules.h"
#include "slay/env/heuristic.h"
#include "slay/env/worth.h"

namespace slay::search {
namespace {

constexpr float kSurvival = 0.5f, kHp = 0.006f, kPotion = 0.06f;
constexpr float kHeuristicsLead = 2;  // of its move's score over the others'
constexpr int kMaxRollout = 300;

int heuristic_action(const Combat& combat) {
  return env::encode(combat, env::heuristic_move(combat));
}

// As a critic of stakes would answer: without the gains that the fight already holds.
float rollout_value(const Combat& from) {
  Combat combat;
  copy_fight(from, combat);
  for (int moves = 0; !combat.over(); ++moves) {
    if (moves == kMaxRollout || !try_action(combat, heuristic_action(combat))) return 0;
  }
  return rough_worth(combat) - env::lasting_gains(from);
}

// Returns the row's number.
int add_row(const Combat& combat, const Position& root, std::vector<env::Feature>& rows) {
  const auto width = static_cast<std::size_t>(env::feature_count(combat.character));
  const std::size_t start = rows.size();
  rows.resize(start + width);
  env::observe(combat, root.act, root.floor, rows.data() + start);
  return static_cast<int>(start / width);
}

}  // namespace

float rough_worth(const Combat& ended) {
  if (ended.outcome == Outcome::Loss) return env::lasting_gains(ended) + env::near_miss(ended);
  const auto potions = kMaxPotionSlots - std::ranges::count(ended.potions, PotionId::None);
  return env::lasting_gains(ended) + kSurvival + kHp * static_cast<float>(ended.player.hp) +
         kPotion * static_cast<float>(potions);
}

Questions::Pairs Questions::ask_scores(const Combat& combat, const Position& root) {
  const int row = add_row(combat, root, to_score), first = static_cast<int>(actions.size());
  env::Space::Mask mask;
  env::allow_legal(combat, mask);
  mask.each([&](const env::Space::Action& action) { actions.push_back(action[0]); });
  rows.resize(actions.size(), row);
  scores.resize(actions.size());
  if (by_rules) {
    const auto liked = std::find(actions.begin() + first, actions.end(), heuristic_action(combat));
    if (liked != actions.end()) scores[liked - actions.begin()] = kHeuristicsLead;
  }
  return {first, static_cast<int>(actions.size()) - first};
}

int Questions::ask_value(const Combat& combat, const Position& root) {
  values.push_back(by_rules ? rollout_value(combat) : 0);
  return add_row(combat, root, to_value);
}

bool Questions::take_answers(const void* bytes, std::size_t size) {
  if (size != (scores.size() + values.size()) * sizeof(float)) return false;
  const auto* next = static_cast<const std::byte*>(bytes);
  for (std::vector<float>* answers : {&scores, &values}) {
    const auto room = std::as_writable_bytes(std::span(*answers));
    std::copy_n(std::exchange(next, next + room.size()), room.size(), room.begin());
  }
  return true;
}

void Questions::answer_with(const Network& network) {
  if (empty() || !network) return;
  network(*this);
  const auto is_finite = [](float number) { return std::isfinite(number); };
  if (!std::ranges::all_of(scores, is_finite) || !std::ranges::all_of(values, is_finite)) {
    throw std::invalid_argument(
        "The search's policy gave a number that is not finite. Train or export it again.");
  }
}

void Questions::clear() {
  to_score.clear(), to_value.clear();
  rows.clear(), actions.clear();
  scores.clear(), values.clear();
}

Network network_of(tower::FightTower& tower, Character character) {
  if (tower.character != character)
    throw std::invalid_argument("The search's policy is another character's. Load this one's.");
  return [&tower](Questions& asked) {
    tower.score(asked.to_score, asked.rows, asked.actions, asked.scores);
    tower.value(asked.to_value, asked.values);
  };
}

Appraiser::Appraiser(const Critic& critic, const Position& root) : critic_(critic), root_(&root) {
  for (const Monster& monster : combat_rules::monsters(root.combat)) {
    if (monster.life != Life::Empty) monster_hp_ += monster.max_hp;
  }
  at_root_ = counted(root.combat);
}

float Appraiser::counted(const Combat& combat) const {
  if (!critic_.weights) {
    return env::lasting_gains(combat) +
           (combat.outcome == Outcome::Loss ? env::near_miss(combat) : 0);
  }
  const auto totals = env::fight_totals(combat, combat.outcome, monster_hp_);
  return std::inner_product(totals.begin(), totals.end(), critic_.weights->begin(), 0.0f);
}

Appraiser::Worth Appraiser::ask(Combat& combat, Questions& questions) const {
  const float known = counted(combat) - at_root_;
  if (!combat.over()) return {known, questions.ask_value(combat, *root_)};
  if (critic_.weights || combat.outcome == Outcome::Loss) return {known, kNoRow};
  // With no monster in sight, the critic gives the bare stakes.
  const int slots = std::exchange(combat.monster_slots, 0);
  const int row = questions.ask_value(combat, *root_);
  combat.monster_slots = slots;
  return {known, row};
}

float Appraiser::of_lost() const { return critic_.weights ? -1.0f : 0.0f; }

}  // namespace slay::search
