// The choices of cards that pause a fight.

#include <bit>

#include "slay/combat/rules.h"
#include "slay/content/table.h"

namespace slay::combat_rules {
namespace {

bool any_card(const Card&) { return true; }
bool upgradable(const Card& card) { return card.upgradable(); }
bool not_exhume(const Card& card) { return card.id != CardId::Exhume; }
bool is_skill(const Card& card) { return card.type() == CardType::Skill; }
bool is_attack(const Card& card) { return card.type() == CardType::Attack; }
bool wieldable(const Card& card) { return is_attack(card) || card.type() == CardType::Power; }

// The game's screen lifts out the cards that cannot be picked, and puts them back on the right.
// Returns where they start.
int regroup_hand(Combat& combat, bool (*fits)(const Card&)) {
  int fitting = 0;
  for (Card& card : combat.hand) {
    if (fits(card)) std::rotate(combat.hand.begin() + fitting++, &card, &card + 1);
  }
  return fitting;
}

// In each of these, `asked` says whether the player had a choice.

void armaments(Combat& combat, int index, bool asked) {
  if (!asked) return upgrade(combat.hand[index]);
  Card card = combat.hand.take(index);
  upgrade(card);
  combat.hand.insert(regroup_hand(combat, upgradable), card);
}

void dual_wield(Combat& combat, int index, bool asked) {
  Card card = combat.hand[index];
  if (asked) {
    // The card that comes back from the screen is itself a copy.
    combat.hand.take(index);
    regroup_hand(combat, wieldable);
  }
  for (int copy = 0; copy < combat.selection.amount + asked; ++copy) {
    card.serial = new_serial(combat);
    put(combat, card, Place::InHand);
  }
}

template <Place place>
void take_offer(Combat& combat, int index, bool) {
  const CardId id = combat.selection.offer[index].id;
  for (int copy = 0; copy < combat.selection.amount; ++copy)
    put(combat, new_card(combat, id), place);
}

void exhaust_card(Combat& combat, int index, bool) { exhaust(combat, combat.hand.take(index)); }

void exhume(Combat& combat, int index, bool) {
  put(combat, combat.exhaust_pile.take(index), Place::InHand);
}

void forethought(Combat& combat, int index, bool) {
  Card card = combat.hand.take(index);
  if (card.cost > 0) card.free_once = true;
  combat.draw_pile.insert(0, card);
}

void gamble(Combat& combat, int index, bool) { combat.discard_pile.push(combat.hand.take(index)); }

void headbutt(Combat& combat, int index, bool) {
  combat.draw_pile.push(combat.discard_pile.take(index));
}

void liquid_memories(Combat& combat, int index, bool) {
  const Card card = combat.discard_pile.take(index);
  put(combat, card, Place::FreeInHand);
  if (combat.selection.amount > 1 && !combat.discard_pile.empty()) {
    interrupt(combat, effect::select(Task::LiquidMemories, combat.selection.amount - 1));
  }
}

void fetch(Combat& combat, int index, bool) {
  put(combat, combat.draw_pile.take(index), Place::InHand);
}

void warcry(Combat& combat, int index, bool asked) {
  if (!asked) combat.streams.card_random.below(1);  // the game picks the sole card at random
  combat.draw_pile.push(combat.hand.take(index));
}

struct TaskRule {
  Task key;
  Source source;
  bool (*fits)(const Card&);
  void (*take)(Combat&, int index, bool asked);
  bool many = false;
};

constexpr std::array<TaskRule, kIroncladTaskCount> kTasks{{
    {Task::None, Source::Hand, any_card, nullptr},
    {Task::Armaments, Source::Hand, upgradable, armaments},
    {Task::Codex, Source::Offer, any_card, take_offer<Place::InDraw>},
    {Task::Discovery, Source::Offer, any_card, take_offer<Place::FreeInHand>},
    {Task::DualWield, Source::Hand, wieldable, dual_wield},
    {Task::ExhaustOne, Source::Hand, any_card, exhaust_card},
    {Task::ExhaustMany, Source::Hand, any_card, exhaust_card, true},
    {Task::Exhume, Source::Exhaust, not_exhume, exhume},
    {Task::Forethought, Source::Hand, any_card, forethought},
    {Task::ForethoughtMany, Source::Hand, any_card, forethought, true},
    {Task::Gamble, Source::Hand, any_card, gamble, true},
    {Task::Headbutt, Source::Discard, any_card, headbutt},
    {Task::LiquidMemories, Source::Discard, any_card, liquid_memories},
    {Task::SecretTechnique, Source::Draw, is_skill, fetch},
    {Task::SecretWeapon, Source::Draw, is_attack, fetch},
    {Task::Toolbox, Source::Offer, any_card, take_offer<Place::InHand>},
    {Task::Warcry, Source::Hand, any_card, warcry},
}};
static_assert(in_key_order(kTasks));

const TaskRule& rule_for(Task task) { return kTasks[static_cast<std::size_t>(task)]; }

// Three different cards.
void roll_offer(Combat& combat, Pool pool) {
  auto& offer = combat.selection.offer;
  for (offer.clear(); offer.size() < 3;) {
    const CardId id = random_card(combat, pool);
    if (std::ranges::none_of(offer, [id](const Card& card) { return card.id == id; }))
      offer.push(printed_card(id));
  }
}

}  // namespace

void select(Combat& combat, Task task, int amount, Pool pool) {
  if (combat.over() || (task == Task::Exhume && combat.hand.full())) return;
  const TaskRule& rule = rule_for(task);
  Selection& selection = combat.selection;
  selection.source = rule.source;
  selection.many = rule.many;
  // An offer of one type of card, which only a potion makes, can be skipped.
  const bool of_one_type = pool == Pool::Attacks || pool == Pool::Skills || pool == Pool::Powers;
  selection.min = !rule.many && task != Task::Codex && !of_one_type;
  selection.max = static_cast<std::uint8_t>(rule.many ? std::min(amount, combat.hand.size()) : 1);
  selection.amount = static_cast<std::uint8_t>(amount);
  if (rule.source == Source::Offer) roll_offer(combat, pool);

  const std::span<const Card> cards = combat.choices();
  int candidates = 0;
  int last = 0;
  for (const Card& card : cards) {
    if (!rule.fits(card)) continue;
    // The game lists the draw pile's candidates in a random order.
    if (rule.source == Source::Draw && candidates > 0) combat.streams.card_random.below(candidates);
    ++candidates;
    last = static_cast<int>(&card - cards.data());
  }
  if (candidates == 0) return;
  if (candidates == 1 && !rule.many) return rule.take(combat, last, false);
  selection.task = task;
}

void answer_selection(Combat& combat, Move move) {
  const TaskRule& rule = rule_for(combat.selection.task);
  combat.selection.task = Task::None;
  if (move.kind == Move::Kind::Pick) return rule.take(combat, move.index, true);
  if (move.kind == Move::Kind::Skip) return;
  if (rule.key == Task::Gamble && move.index != 0)
    interrupt(combat, effect::draw(std::popcount(move.index)));
  for (int index = combat.hand.size() - 1; index >= 0; --index) {
    if (move.index >> index & 1) rule.take(combat, index, true);
  }
}

}  // namespace slay::combat_rules

namespace slay {

std::span<const Card> Combat::choices() const {
  switch (selection.source) {
    case Source::Hand: return {hand.begin(), hand.end()};
    case Source::Draw: return {draw_pile.begin(), draw_pile.end()};
    case Source::Discard: return {discard_pile.begin(), discard_pile.end()};
    case Source::Exhaust: return {exhaust_pile.begin(), exhaust_pile.end()};
    case Source::Offer:
    case Source::Scry: break;
  }
  return selection.offer;
}

bool Combat::can_pick(const Card& card) const {
  return combat_rules::rule_for(selection.task).fits(card);
}

}  // namespace slay
