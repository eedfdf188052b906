#include "slay/live/fight.h"

#include <bit>

#include "core/bits.h"
#include "slay/combat/monster_rules.h"
#include "slay/env/imagine.h"
#include "slay/env/observation.h"
#include "slay/live/commands.h"
#include "slay/live/intents.h"
#include "slay/live/lineup.h"
#include "slay/live/player.h"
#include "slay/live/powers.h"
#include "slay/live/selection.h"
#include "slay/live/unseen_moves.h"

namespace slay::live {
namespace {

using namespace combat_rules;

constexpr int kOutlooks = 32, kUnseenOutlooks = 16;
constexpr int kMostListed = 200;  // monsters, the dead included
constexpr int kEscapeWaits = 10;
constexpr MonsterId kStandIn = MonsterId::RedLouse;  // it bites for whatever it was last seen to

int turn_of(const Json& state) { return state["combat_state"]["turn"].within(1, kLongestFight); }

std::vector<MonsterId> listed_ids(const Json& state) {
  std::vector<MonsterId> ids;
  for (const Json& monster : state["combat_state"]["monsters"]) {
    ids.push_back(monster_with_id(monster["id"].text()));
  }
  if (ids.size() > kMostListed) throw Unreadable("the fight has too many monsters");
  return ids;
}

// A half-dead monster is `is_gone` as well.
Life life_of(const Json& monster) {
  if (monster["half_dead"].flag()) return Life::HalfDead;
  if (monster["current_hp"].within(0, 1) == 0) return Life::Dead;
  return monster["is_gone"].flag() ? Life::Fled : Life::Alive;
}

Monster read_monster(const Json& listed, Serials& serials, Combat& combat, Notes& notes) {
  MonsterId id = monster_with_id(listed["id"].text());
  if (id == MonsterId::None) {
    notes.add("monster", listed["id"].text(), "taken at its shown intent");
    id = kStandIn;
  }
  Monster monster = build_monster(combat, id);
  monster.life = life_of(listed);
  monster.hp = listed["current_hp"].within(0, kLargest);
  monster.max_hp = std::max(monster.hp, listed["max_hp"].within(1, kLargest));
  monster.block = listed["block"].within(0, kMaxStack);
  read_powers(listed["powers"], monster, notes);
  if (monster.powers.has(Power::Stasis)) {
    monster.held = read_loose_card(listed_power(listed, "Stasis")["card"], serials, notes);
  }
  return monster;
}

// How much of what the message reports an outlook has right.
int agreement(const Combat& outlook, const Combat& shown, std::span<const Monster> listed,
              Task task) {
  constexpr int kDecisive = 100, kWeighty = 4;
  const Player &expected = outlook.player, &player = shown.player;
  int score = kDecisive * ((outlook.turn == shown.turn) + (outlook.selection.task == task));
  score += kWeighty * ((expected.energy == player.energy) + (expected.block == player.block) +
                       (expected.hp == player.hp) + (outlook.potions == shown.potions) +
                       (expected.powers.amounts == player.powers.amounts) +
                       (outlook.hand.size() == shown.hand.size()) +
                       (outlook.discard_pile.size() == shown.discard_pile.size()) +
                       (outlook.exhaust_pile.size() == shown.exhaust_pile.size()));
  const auto same_orb = [](Orb one, Orb other) { return one.kind == other.kind; };
  score += kWeighty * (std::ranges::equal(expected.orbs, player.orbs, same_orb) +
                       (expected.discards == player.discards));
  const auto alike = [](const Card& one, const Card& other) {
    return one.id == other.id && one.upgrades == other.upgrades && one.turn_cost == other.turn_cost;
  };
  for (const Card& card : shown.hand) {
    score += std::ranges::any_of(outlook.hand, [&](const Card& twin) { return alike(twin, card); });
  }
  // These two piles keep the order in which cards were played.
  for (const auto pile : {&Combat::discard_pile, &Combat::exhaust_pile}) {
    for (int at = 0; at < std::min((outlook.*pile).size(), (shown.*pile).size()); ++at)
      score += alike((outlook.*pile)[at], (shown.*pile)[at]);
  }
  const std::vector<int> slots = slots_as_in(outlook, listed);
  for (std::size_t at = 0; at < slots.size(); ++at) {
    if (slots[at] >= 0) score += kWeighty + (monster_at(outlook, slots[at]).hp == listed[at].hp);
  }
  return score;
}

// The player has seen which cards left the draw pile, so an outlook draws those. Half of the
// outlooks draw the ones that are in the hand first.
void stack_draw_pile(Combat& outlook, const Combat& shown, bool hand_first) {
  const auto depth = [&](const Card& card) {
    if (index_of(shown.draw_pile, card.serial) >= 0) return 0;
    return hand_first && index_of(shown.hand, card.serial) >= 0 ? 2 : 1;
  };
  Pile& pile = outlook.draw_pile;
  std::ranges::stable_sort(pile.begin(), pile.end() - env::known_on_top(outlook), {}, depth);
}

// A pick from the draw pile follows its card, once that pile has another order.
Move same_move(Move move, const Combat& made_in, const Combat& outlook) {
  if (move.kind != Move::Kind::Pick || made_in.selection.source != Source::Draw) return move;
  return Move::pick(index_of(outlook.draw_pile, made_in.draw_pile[move.index].serial));
}

bool looks_unchanged(const Combat& last, const Combat& shown) {
  return last.turn == shown.turn && last.player.energy == shown.player.energy &&
         last.hand.size() == shown.hand.size() &&
         last.discard_pile.size() == shown.discard_pile.size();
}

int cards_picked(const Json& screen) {
  return screen["selected"].size() + screen["selected_cards"].size();
}

}  // namespace

void begin_for_reading(Combat& combat, const Run& run, EncounterId encounter, std::uint64_t seed) {
  const Rng rng = Rng::seeded(seed);
  combat.start(run.hero, {.encounter = encounter,
                          .ascension = run.setup.ascension,
                          .act = run.act,
                          .streams = {rng, rng, rng, rng, rng, rng}});
}

void clear_for_reading(Combat& combat, const Run& run, int turn) {
  combat.outcome = Outcome::Undecided;
  combat.turn = turn;
  combat.selection = {};
  combat.potions = run.hero.potions;
  combat.relics = run.hero.relics;
  combat.monsters = {};
  combat.monster_slots = 0;
  combat.phase = Combat::Phase::Player;
  combat.drawn.clear();
  combat.current = {};
  combat.area_damage = {};
  combat.plays.clear();
  combat.effects.clear();
}

Fight::Fight(const Json& state, const Run& run)
    : floor_(run.floor), first_seen_(listed_ids(state)) {
  encounter_ = encounter_of(first_seen_, run.room, run.act);
}

bool Fight::goes_on_in(const Json& state, const Run& run) const {
  if (run.floor != floor_ || (last_ && turn_of(state) < last_->turn)) return false;
  // The dead stay listed.
  const std::vector<MonsterId> ids = listed_ids(state);
  return std::ranges::all_of(first_seen_,
                             [&](MonsterId id) { return std::ranges::count(ids, id) > 0; });
}

std::optional<std::string> Fight::read(const Json& message, Run& run, Notes& notes) {
  if (auto command = forced_command(message)) return command;
  rebuild(message["game_state"], run, notes);
  return std::nullopt;
}

bool Fight::follow(const Json& message, Run& run, Notes& notes) {
  is_told_moves_ = false;
  turn_waited_ = turn_of(message["game_state"]);  // nobody waits for a person
  if (forced_command(message)) return false;
  rebuild(message["game_state"], run, notes);
  return true;
}

std::optional<std::string> Fight::forced_command(const Json& message) {
  const Json& state = message["game_state"];
  const Json& screen = state["screen_state"];
  const std::string& type = state["screen_type"].text();
  const bool picks_many = type == "HAND_SELECT" || (type == "GRID" && screen["any_number"].flag());
  if (picks_many && picking_ && cards_picked(screen) == cards_selected_) return next_pick();
  picking_ = false;
  cards_selected_ = cards_picked(screen);
  if (type != "NONE") {
    // A grid goes on listing the cards that are picked.
    const bool all_picked =
        type == "GRID" && picks_many && cards_selected_ >= screen["cards"].size();
    if (offers(message, "choose") && !all_picked) return std::nullopt;
    return right_button(message).empty() ? kWait : right_button(message);
  }
  const Json& monsters = state["combat_state"]["monsters"];
  const auto stands = [](const Json& monster) { return life_of(monster) <= Life::HalfDead; };
  const auto undrawn = [&](const Json& monster) {
    return stands(monster) && monster["intent"].text() == "DEBUG";
  };
  if (std::ranges::none_of(monsters, stands)) return kWait;
  // The room goes on saying COMBAT for some seconds after a Smoke Bomb.
  if (escape_waits_ > 0 && last_ && move_ &&
      potion_with_id(state["potions"].at(move_->index)["id"].text()) != PotionId::SmokeBomb) {
    --escape_waits_;
    return kWait;
  }
  if (std::ranges::any_of(monsters, undrawn) && turn_waited_ != turn_of(state)) {
    turn_waited_ = turn_of(state);
    return kWait;
  }
  return std::nullopt;
}

void Fight::draw_world(Combat& world, const Combat& shown, std::uint16_t first_new,
                       std::uint64_t seed) const {
  // Under Runic Dome the last intents were guesses too.
  (last_->has(RelicId::RunicDome) && seed > 2 ? env::imagine : env::resample_hidden)(world, seed);
  stack_draw_pile(world, shown, seed % 2 == 1);
  world.next_serial = first_new;
}

std::vector<Combat> Fight::unseen_outlooks(const Combat& shown, std::uint16_t first_new,
                                           std::span<const Monster> listed, Task task) const {
  std::vector<Combat> worlds(kUnseenOutlooks, *last_);
  std::uint64_t seed = 0;
  for (Combat& world : worlds) draw_world(world, shown, first_new, ++seed);
  return after_unseen_moves(worlds, shown,
                            [&](const Combat& way) { return agreement(way, shown, listed, task); });
}

std::vector<Combat> Fight::outlooks(const Run& run, std::uint16_t first_new) const {
  const int turn = run.combat.turn;
  std::vector<Combat> all;
  all.reserve(kOutlooks + 1);
  for (std::uint64_t seed = 1; seed <= kOutlooks && (last_ ? move_.has_value() : turn == 1);
       ++seed) {
    try {
      if (last_) {
        Combat& outlook = all.emplace_back(*last_);
        draw_world(outlook, run.combat, first_new, seed);
        outlook.apply(same_move(*move_, *last_, outlook));
      } else {
        begin_for_reading(all.emplace_back(), run, encounter_, seed);
      }
    } catch (const core::Overflow&) {
      all.pop_back();
      break;
    }
  }
  // The command may have been lost.
  if (last_ && (all.empty() || last_->selecting() || looks_unchanged(*last_, run.combat)))
    all.push_back(*last_);
  return all;
}

void Fight::rebuild(const Json& state, Run& run, Notes& notes) {
  const Json& fight = state["combat_state"];
  const Task task = task_of(state);
  Combat& combat = run.combat;
  begin_for_reading(combat, run, encounter_, 1);
  clear_for_reading(combat, run, turn_of(state));
  read_player(fight, combat, notes);
  combat.player.gold = run.hero.gold;
  const std::uint16_t first_new = serials_.next;
  read_piles(state, serials_, combat, notes);
  std::vector<Monster> listed;
  for (const Json& monster : fight["monsters"]) {
    listed.push_back(read_monster(monster, serials_, combat, notes));
  }
  if (std::ranges::none_of(listed, &Monster::present)) throw Unreadable("no monster is left");

  const std::vector<Combat> all = last_ && !is_told_moves_
                                      ? unseen_outlooks(combat, first_new, listed, task)
                                      : outlooks(run, first_new);
  std::vector<std::pair<int, const Combat*>> rated;
  for (const Combat& outlook : all)
    rated.emplace_back(-agreement(outlook, combat, listed, task), &outlook);
  std::ranges::sort(rated);
  std::vector<const Combat*> likeliest;
  for (const auto& entry : rated) likeliest.push_back(entry.second);
  const Combat* expected = likeliest.empty() ? nullptr : likeliest[0];

  std::vector<int> slots = expected ? slots_as_in(*expected, listed) : std::vector<int>{};
  const bool as_expected = !slots.empty();
  if (!as_expected) slots = slots_for(listed);
  if (as_expected) {
    for (const Monster& monster : monsters(*expected)) {
      if (!monster.present()) place_monster(combat, monster, monster.slot);
    }
  }
  if (expected) {
    recall_player(*expected, combat);
    match_new_cards(*expected, first_new, serials_, combat);
  }
  if (!last_) infer_history(run.hero, combat);
  for (std::size_t at = 0; at < listed.size(); ++at) {
    if (slots[at] < 0) continue;
    place_monster(combat, listed[at], slots[at]);
    monster_places_[static_cast<std::size_t>(slots[at])] = static_cast<int>(at);
  }
  for (Monster& monster : monsters(combat)) {
    if (!monster.present()) continue;
    const Json& shown =
        fight["monsters"].at(monster_places_[static_cast<std::size_t>(monster.slot)]);
    read_intent(shown, combat, monster, likeliest, notes);
    if (listed_power(shown, "BackAttack").present()) combat.player.facing = monster.slot == 0;
  }
  check_stance(fight["monsters"], monster_places_, likeliest, combat);

  const bool rerolled = last_ && std::ranges::count(last_->potions, PotionId::SneckoOil) >
                                     std::ranges::count(combat.potions, PotionId::SneckoOil);
  recall_cards(combat, expected, rerolled);
  read_play_counts(state["relics"], combat.player);
  combat.next_serial = serials_.next;
  if (task == Task::None) {
    note_hand(state, combat);
  } else {
    const bool paused_alike = as_expected && expected->selection.task == task;
    choice_places_ =
        read_selection(state, task, paused_alike ? expected : nullptr, serials_, combat, notes);
  }
  combat.next_serial = serials_.next = std::max(serials_.next, combat.next_serial);
  run.screen = Screen::Combat;
  run.encounter = encounter_;
  last_ = combat;
  move_.reset();
  forget_serials(combat, run.hero);
}

// The game has the last word on what can be played or drunk now.
void Fight::note_hand(const Json& state, Combat& combat) {
  aimed_cards_ = thrown_potions_ = 0;
  for (int index = 0; index < combat.hand.size(); ++index) {
    const Json& listed = state["combat_state"]["hand"].at(index);
    Card& card = combat.hand[index];
    aimed_cards_ |= unsigned{listed["has_target"].flag()} << index;
    if (listed["is_playable"].flag() && combat.energy_cost(card) > combat.player.energy)
      card.free_once = true;
    const bool refused = listed["is_playable"].denied() ||
                         (listed["has_target"].flag() && living_monsters(combat) == 0);
    if (refused && (combat.options().cards >> index & 1)) {
      if (card.type() == CardType::Attack) combat.player.powers.remove(Power::FreeAttack);
      card.free_once = false;
      if (card.cost == kXCost) card.cost = 0;
      card.turn_cost = static_cast<std::int8_t>(std::min(combat.player.energy + 1, INT8_MAX));
    }
  }
  for (const int slot : core::Bits(combat.options().held_potions)) {
    const Json& listed = state["potions"].at(slot);
    PotionId& potion = combat.potions[static_cast<std::size_t>(slot)];
    thrown_potions_ |= unsigned{listed["requires_target"].flag()} << slot;
    const bool known = potion_with_id(listed["id"].text()) != PotionId::None;
    if (!known || (listed["can_use"].denied() && can_drink(combat, potion)))
      potion = PotionId::None;
  }
}

std::string Fight::next_pick() {
  picking_ = !picks_left_.empty();
  if (!picking_) return "confirm";
  const int place = picks_left_.back();
  picks_left_.pop_back();
  ++cards_selected_;
  return choose(place);
}

std::string Fight::command_for(Move move) {
  if (!last_ || !last_->is_legal(move)) throw Unreadable("the move is not legal in this fight");
  const Combat& combat = *last_;
  move_ = move;
  escape_waits_ = 0;
  const auto aim = [&](unsigned aimed) -> std::string {
    const unsigned targets = combat.options().targets;
    if (move.target == kNoTarget && ((aimed >> move.index & 1) == 0 || targets == 0)) return "";
    const int slot = move.target == kNoTarget ? std::countr_zero(targets) : move.target;
    return ' ' + std::to_string(monster_places_[static_cast<std::size_t>(slot)]);
  };
  switch (move.kind) {
    case Move::Kind::Play: return "play " + std::to_string(move.index + 1) + aim(aimed_cards_);
    case Move::Kind::Potion:
      if (combat.potions[move.index] == PotionId::SmokeBomb) escape_waits_ = kEscapeWaits;
      return "potion use " + std::to_string(move.index) + aim(thrown_potions_);
    case Move::Kind::DiscardPotion: return "potion discard " + std::to_string(move.index);
    case Move::Kind::EndTurn: return "end";
    case Move::Kind::Skip: return "skip";
    case Move::Kind::Pick:
      if (choice_places_[move.index] < 0) throw Unreadable("the card to pick is not on the screen");
      return choose(choice_places_[move.index]);
    case Move::Kind::PickMany: break;
  }
  picks_left_.clear();
  for (const int index : core::Bits(move.index)) {
    picks_left_.push_back(choice_places_[static_cast<std::size_t>(index)]);
  }
  return next_pick();
}

}  // namespace slay::live
