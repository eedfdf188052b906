#include "slay/search/turn_lister.h"

#include <algorithm>

#include "core/search/hash.h"
#include "slay/combat/rules.h"
#include "slay/env/combat_game.h"
#include "slay/search/network.h"

namespace slay::search {
namespace {

using core::search::mix;

constexpr int kMaxDepth = 48;
// A level may use this share of the moves that are left, and always opens a few positions.
constexpr int kLevelShare = 3, kLuckyLevelShare = 8, kFewestOpened = 4;
constexpr int kMovesPerLine = 350;
constexpr std::size_t kFewestLines = 200;
// Of the wins and of the escapes from death: so many are kept that held in every further world, and
// so many that did not.
constexpr int kSureKept = 24, kLikelyKept = 4, kFurtherWorlds = 48, kMostChecked = 400;
// However much a line deals, it is listed after all that live.
constexpr float kDeath = 1e6f;
constexpr std::uint64_t kSplitSeed = 1, kCheckSeed = 2;

// With what the agent's key leaves out, since here the order of any two cards may matter.
std::uint64_t exact_key(const Combat& combat) {
  const Player& player = combat.player;
  std::uint64_t rest = 0;
  for (const int number : {player.panache_countdown, int{player.pellet_types}, player.echoes,
                           player.times_hurt, player.lightning_channeled, player.frost_channeled,
                           player.mantra_gained, player.combust_hp_loss})
    rest = rest * 257 + static_cast<std::uint64_t>(number);
  return mix(key_of(combat), rest);
}

// In points of damage: what has been dealt, and what is left to deal more with.
float attack_of(const Combat& combat) {
  const Player& player = combat.player;
  int points = 8 * player.energy + 3 * combat.hand.size() + 3 * player.powers[Power::Strength] +
               4 * player.orbs.size() + (player.stance == Stance::Neutral ? 0 : 16);
  for (const Monster& monster : combat_rules::monsters(combat)) {
    if (!monster.alive()) continue;
    points += monster.powers[Power::Poison] + 8 * monster.powers.has(Power::Vulnerable) -
              monster.hp - monster.block;
  }
  return static_cast<float>(points);
}

// The same, for a player who cares more for HP and potions.
float defence_of(const Combat& combat, int hp_after_turn) {
  const auto empty_slots = static_cast<int>(std::ranges::count(combat.potions, PotionId::None));
  return attack_of(combat) + static_cast<float>(3 * hp_after_turn - 30 * empty_slots);
}

bool is_won(const Combat& combat) { return combat.outcome == Outcome::Win; }

// Returns whether the hero has made the step and lives. A fight that is won needs no more.
bool lives_through(Combat& combat, const Step& step) {
  return is_won(combat) ||
         (try_step(combat, step) && combat.outcome != Outcome::Loss && !env::at_card_cap(combat));
}

}  // namespace

TurnLister::Listing TurnLister::list(const Combat& root, int moves) {
  root_ = &root;
  left_ = moves;
  whole_ = true;
  seen_ = {exact_key(root)};
  nodes_.clear(), wins_.clear(), escapes_.clear(), others_.clear();
  next_ = {};
  copy_fight(root, spare_);
  faces_death_ = !try_action(spare_, env::kEndTurn) || spare_.outcome == Outcome::Loss;
  copy_fight(root, after_[0]);
  close_turn(kRoot, 1);
  expand(kRoot);
  for (int depth = 1; depth < kMaxDepth; ++depth) {
    auto [plain, lucky] = std::exchange(next_, {});
    search_level(plain, left_ / kLevelShare);
    search_level(lucky, left_ / kLuckyLevelShare);
  }
  Listing listing{{}, whole_ && next_[false].empty()};
  add_lines(wins_, true, listing.lines);
  add_lines(escapes_, false, listing.lines);
  const std::size_t most = std::max<std::size_t>(moves / kMovesPerLine, kFewestLines);
  if (others_.size() > most) {
    std::ranges::stable_sort(others_, std::greater{}, &End::worth);
    others_.resize(most);
    listing.whole = false;
  }
  for (const End end : others_) listing.lines.push_back(steps_to(end));
  return listing;
}

// Takes the most promising by each guess in turn.
void TurnLister::search_level(std::vector<int>& level, int moves) {
  if (level.empty()) return;
  std::vector<int> by_defence = level;
  std::ranges::stable_sort(level, std::greater{}, [&](int at) { return nodes_[at].attack; });
  std::ranges::stable_sort(by_defence, std::greater{}, [&](int at) { return nodes_[at].defence; });
  std::vector<bool> opened(nodes_.size());
  const int stop = left_ - moves;
  for (std::size_t at = 0; at < level.size(); ++at) {
    for (const int node : {level[at], by_defence[at]}) {
      if (opened[node]) continue;
      if (left_ < stop && at >= kFewestOpened) {
        whole_ = whole_ && nodes_[node].lucky;
        return;
      }
      opened[node] = true;
      expand(node);
    }
  }
}

// Leaves the node's position in `before_`, and returns in how many worlds.
int TurnLister::replay(int node) {
  if (node == kRoot) return copy_fight(*root_, before_[0]), 1;
  const Node& own = nodes_[node];
  const int worlds = own.lucky ? kWorlds : 1;
  for (int world = replay(own.parent); world < worlds; ++world)
    draw_world(before_[0], kSplitSeed, world, before_[world]);
  play_in(std::span(before_).first(worlds), own.step);
  return worlds;
}

bool TurnLister::play_in(std::span<Combat> worlds, const Step& step) {
  return std::ranges::all_of(worlds,
                             [&](Combat& world) { return --left_, lives_through(world, step); });
}

void TurnLister::expand(int node) {
  const int worlds = replay(node);
  const Combat& combat = *std::ranges::find_if_not(before_, is_won);
  env::Space::Mask mask;
  env::allow_legal(combat, mask);
  mask.each([&](const env::Space::Action& each) {
    const int action = each[0];
    if (action < env::kFirstDiscard ? with_first_copy(combat, action) == action
                                    : action > env::kEndTurn)
      try_move(node, worlds, Step(combat, action));
  });
}

void TurnLister::try_move(int parent, int worlds, const Step& step) {
  const Combat& before = before_[0];
  Combat& after = after_[0];
  const bool was_lucky = worlds > 1;
  copy_fight(before, after);
  bool holds = play_in({&after, 1}, step), lucky = was_lucky;
  std::uint64_t key = exact_key(after);
  if (was_lucky || (after.turn == before.turn && met_chance(before, after))) {
    std::uint64_t keys = key;
    for (int world = 1; world < kWorlds && holds; ++world) {
      was_lucky ? copy_fight(before_[world], after_[world])
                : draw_world(before, kSplitSeed, world, after_[world]);
      holds = play_in({&after_[world], 1}, step);
      const std::uint64_t own = exact_key(after_[world]);
      lucky = lucky || own != key;
      keys = mix(keys, own);
    }
    key = lucky ? keys : key;
  }
  if ((was_lucky && !holds) || !seen_.insert(key).second) return;

  const int node = static_cast<int>(nodes_.size());
  const float defence = defence_of(after, before.player.hp);
  nodes_.push_back({parent, step, lucky, attack_of(after), defence});
  const auto reached = std::span(after_).first(lucky && holds ? kWorlds : 1);
  if (holds && std::ranges::all_of(reached, is_won))
    return wins_.push_back({node, false, rough_worth(after)});
  const auto is_done = [&](const Combat& world) {
    return world.turn != root_->turn || world.outcome == Outcome::Escape;
  };
  const bool done = std::ranges::any_of(reached, is_done);
  // The worlds may have agreed on a draw by luck, so the line that waits to see it is listed too.
  if (!was_lucky && (lucky || done || !holds || showed_a_card(before, after)))
    others_.push_back({node, false, holds ? defence : defence - kDeath});
  if (holds && done && faces_death_) escapes_.push_back({node, false, defence});
  if (!holds || done) return;
  next_[lucky].push_back(node);
  nodes_[node].defence = close_turn(node, static_cast<int>(reached.size()));
}

// Ends the turn in `after_`, where poison, orbs or thorns may yet win. Returns its defence.
float TurnLister::close_turn(int node, int worlds) {
  if (after_[0].selecting()) return defence_of(after_[0], after_[0].player.hp);
  const float kept = defence_of(after_[0], 0);
  const Step end(*root_, env::kEndTurn);
  bool wins = true, lives = true;
  for (int world = 0; world < worlds && (wins || (lives && faces_death_)); ++world) {
    lives = play_in({&after_[world], 1}, end);
    wins = wins && is_won(after_[world]);
  }
  const float worth = kept + 3 * static_cast<float>(after_[0].player.hp);
  if (wins) wins_.push_back({node, true, rough_worth(after_[0])});
  if (!wins && lives && faces_death_) escapes_.push_back({node, true, worth});
  if (!wins && worlds == 1) others_.push_back({node, true, lives ? worth : worth - kDeath});
  return worth;
}

void TurnLister::add_lines(std::vector<End>& ends, bool must_win, std::vector<Steps>& lines) {
  // They are in the order of their lengths, so of equals the shortest comes first.
  std::ranges::stable_sort(ends, std::greater{}, &End::worth);
  int sure = 0, likely = 0, checked = 0;
  for (const End end : ends) {
    if (sure == kSureKept || checked == 2 * kMostChecked) return;
    // Those that need no luck must not be crowded out by those that fail the check.
    if (checked >= kMostChecked && end.node != kRoot && nodes_[end.node].lucky) continue;
    ++checked;
    Steps steps = steps_to(end);
    const bool holds = holds_everywhere(steps, must_win);
    if (holds || likely++ < kLikelyKept) lines.push_back(std::move(steps));
    sure += holds;
  }
}

bool TurnLister::holds_everywhere(const Steps& steps, bool must_win) {
  const auto holds = [&] {
    return std::ranges::all_of(steps, [&](const Step& at) { return lives_through(spare_, at); }) &&
           (!must_win || is_won(spare_));
  };
  for (int world = 0; world < kFurtherWorlds; ++world) {
    draw_world(*root_, kCheckSeed, world, spare_);
    if (!holds()) return false;
  }
  return true;
}

Steps TurnLister::steps_to(End end) const {
  Steps steps;
  if (end.ends_turn) steps.emplace_back(*root_, env::kEndTurn);
  for (int node = end.node; node != kRoot; node = nodes_[node].parent)
    steps.push_back(nodes_[node].step);
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace slay::search
