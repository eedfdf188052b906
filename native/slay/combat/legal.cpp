// Which moves the player has: generated fast, and checked plainly.

#include <bit>

#include "slay/combat/rules.h"

namespace slay {
namespace {

template <class Visit>
void for_each_bit(unsigned bits, Visit visit) {
  for (; bits != 0; bits &= bits - 1) visit(std::countr_zero(bits));
}

void add_uses(MoveList& moves, Move::Kind kind, unsigned usable, unsigned targeted,
              unsigned targets) {
  for_each_bit(usable, [&](int index) {
    // The lowest bit stands for kNoTarget, which spares a branch that could not be predicted.
    const unsigned aims = (targeted >> index & 1) != 0 ? targets << 1 : 1;
    for_each_bit(aims, [&](int aim) {
      moves.push(
          {kind, static_cast<std::int8_t>(aim + kNoTarget), static_cast<std::uint16_t>(index)});
    });
  });
}

bool size_fits(const Selection& selection, unsigned subset) {
  return std::popcount(subset) >= selection.min && std::popcount(subset) <= selection.max;
}

void add_answers(const Combat& combat, MoveList& moves) {
  const Selection& selection = combat.selection;
  if (selection.many) {
    const auto choices = static_cast<int>(combat.choices().size());
    if (selection.min == 1 && selection.max == 1) {  // much the commonest
      for (int index = 0; index < choices; ++index) moves.push(Move::pick_many(1 << index));
      return;
    }
    for (unsigned subset = 0; subset < 1u << choices; ++subset) {
      if (size_fits(selection, subset)) moves.push(Move::pick_many(static_cast<int>(subset)));
    }
    return;
  }
  int index = 0;
  for (const Card& card : combat.choices()) {
    if (combat.can_pick(card)) moves.push(Move::pick(index));
    ++index;
  }
  if (selection.min == 0) moves.push(Move::skip());
}

bool target_fits(const Combat& combat, bool needs_target, int target) {
  if (!needs_target) return target == kNoTarget;
  return target >= 0 && target < combat.monster_slots &&
         combat_rules::monster_at(combat, target).alive();
}

bool is_legal_answer(const Combat& combat, Move move) {
  const Selection& selection = combat.selection;
  if (move.target != kNoTarget) return false;
  switch (move.kind) {
    case Move::Kind::Pick:
      return !selection.many && move.index < combat.choices().size() &&
             combat.can_pick(combat.choices()[move.index]);
    case Move::Kind::Skip: return !selection.many && selection.min == 0 && move.index == 0;
    case Move::Kind::PickMany:
      return selection.many && move.index >> combat.choices().size() == 0 &&
             size_fits(selection, move.index);
    default: return false;
  }
}

}  // namespace

Options Combat::options() const {
  unsigned targets = 0;
  for (const Monster& monster : combat_rules::monsters(*this))
    targets |= unsigned{monster.alive()} << monster.slot;

  unsigned cards = 0;
  unsigned targeted_cards = 0;
  if (!combat_rules::plays_used_up(*this)) {
    // Most cards need only energy, so the loop has no branch and the others are looked at after it.
    unsigned doubtful = player.powers.has(Power::Entangled) ? ~0u : 0;
    for (int index = 0; index < hand.size(); ++index) {
      const Card& card = hand[index];
      const int flags = info(card.id).flags[card.upgraded()];
      cards |= (unsigned{card.turn_cost <= player.energy} | card.free_once) << index;
      targeted_cards |= unsigned{(flags & kTargeted) != 0} << index;
      doubtful |= (unsigned{(flags & kConditional) != 0} | unsigned{card.cost == kUnplayable})
                  << index;
    }
    for (int index = 0; player.powers.has(Power::FreeAttack) && index < hand.size(); ++index)
      cards |= unsigned{hand[index].type() == CardType::Attack} << index;
    for_each_bit(cards & doubtful, [&](int index) {
      if (!combat_rules::conditions_met(*this, hand[index])) cards &= ~(1u << index);
    });
  }

  unsigned held = 0;
  unsigned drinkable = 0;
  unsigned thrown = 0;
  for (int slot = 0; slot < potion_slots; ++slot) {
    const PotionId potion = potions[static_cast<std::size_t>(slot)];
    if (potion == PotionId::None) continue;
    held |= 1u << slot;
    drinkable |= unsigned{combat_rules::can_drink(*this, potion)} << slot;
    thrown |= unsigned{info(potion).needs_target} << slot;
  }

  // Nothing can be targeted while the Awakened One, alone, is between lives.
  if (targets == 0) {
    cards &= ~targeted_cards;
    drinkable &= ~thrown;
  }
  return {static_cast<std::uint16_t>(cards),    static_cast<std::uint16_t>(cards & targeted_cards),
          static_cast<std::uint8_t>(drinkable), static_cast<std::uint8_t>(drinkable & thrown),
          static_cast<std::uint8_t>(held),      static_cast<std::uint8_t>(targets)};
}

void Combat::legal_moves(MoveList& moves) const {
  moves.clear();
  if (over()) return;
  if (selecting()) return add_answers(*this, moves);
  const Options open = options();
  add_uses(moves, Move::Kind::Play, open.cards, open.targeted_cards, open.targets);
  add_uses(moves, Move::Kind::Potion, open.potions, open.targeted_potions, open.targets);
  for_each_bit(open.held_potions, [&](int slot) { moves.push(Move::discard_potion(slot)); });
  moves.push(Move::end_turn());
}

bool Combat::is_legal(Move move) const {
  if (over()) return false;
  if (selecting()) return is_legal_answer(*this, move);
  const PotionId potion = move.index < potion_slots ? potions[move.index] : PotionId::None;
  switch (move.kind) {
    case Move::Kind::Play: {
      if (move.index >= hand.size() || combat_rules::plays_used_up(*this)) return false;
      const Card& card = hand[move.index];
      return energy_cost(card) <= player.energy && combat_rules::conditions_met(*this, card) &&
             target_fits(*this, card.is(kTargeted), move.target);
    }
    case Move::Kind::Potion:
      return potion != PotionId::None && combat_rules::can_drink(*this, potion) &&
             target_fits(*this, info(potion).needs_target, move.target);
    case Move::Kind::DiscardPotion: return potion != PotionId::None && move.target == kNoTarget;
    case Move::Kind::EndTurn: return move == Move::end_turn();
    default: return false;
  }
}

}  // namespace slay
