#include "slay/search/steps.h"

#include <algorithm>

#include "core/bits.h"
#include "slay/env/actions.h"
#include "slay/search/position.h"

namespace slay::search {
namespace {

using Kind = Move::Kind;

std::span<const Card> cards_for(const Combat& combat, Kind kind) {
  return kind == Kind::Play ? std::span(combat.hand.begin(), combat.hand.end()) : combat.choices();
}

}  // namespace

Step::Step(const Combat& combat, int action)
    : move(env::decode(combat, action)),
      task(action == env::kEndTurn ? Task::None : combat.selection.task) {
  if (move.kind == Kind::Potion || move.kind == Kind::DiscardPotion)
    potion = combat.potions[move.index];
  if (move.kind == Kind::Play || move.kind == Kind::Pick)
    cards.push(cards_for(combat, move.kind)[move.index]);
  if (move.kind == Kind::PickMany) {
    for (const int index : core::Bits(move.index)) cards.push(combat.choices()[index]);
  }
  if (move.kind != Kind::Play) return;
  has_namesake = std::ranges::any_of(combat.hand, [&](const Card& other) {
    return other.id == cards[0].id && other.upgrades == cards[0].upgrades &&
           other.turn_cost != cards[0].turn_cost;
  });
}

int Step::action_in(const Combat& combat) const {
  if (combat.over() || combat.selection.task != task) return kImpossible;
  if (potion != PotionId::None && combat.potions[move.index] != potion) return kImpossible;
  Move own = move;
  if (!cards.empty()) own.index = 0;
  for (const Card& card : cards) {
    const bool many = move.kind == Kind::PickMany;
    const std::span<const Card> held = cards_for(combat, move.kind);
    std::size_t at = 0;
    while (at < held.size() && (!held[at].plays_like(card) || (many && own.index >> at & 1))) ++at;
    if (at == held.size()) return kImpossible;
    own.index = static_cast<std::uint16_t>(many ? own.index | 1u << at : at);
  }
  return combat.is_legal(own) ? env::encode(combat, own) : kImpossible;
}

bool try_step(Combat& combat, const Step& step) {
  const int action = step.action_in(combat);
  return action != Step::kImpossible && try_action(combat, action);
}

Steps play_as_steps(Combat& combat, std::span<const int> actions) {
  Steps steps;
  for (const int action : actions) {
    if (combat.over() || !combat.is_legal(env::decode(combat, action))) break;
    steps.emplace_back(combat, action);
    if (!try_action(combat, action)) break;
  }
  return steps;
}

}  // namespace slay::search
