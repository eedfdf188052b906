// Which moves the player has: generated fast, and checked plainly.

#include <bit>
#include <cstring>

#include "core/bits.h"
#include "slay/combat/rules.h"

namespace slay {
namespace {

// The plays of the first card in the hand, at each of some targets or at none.
struct Aims {
  std::array<std::uint32_t, 8> moves;  // as bits
  int count;
};

// By a bit for each target.
constexpr auto kAims = [] {
  std::array<Aims, 1 << kMaxMonsters> table{};
  table[0] = {{std::bit_cast<std::uint32_t>(Move::play(0))}, 1};
  for (unsigned targets = 1; targets < table.size(); ++targets) {
    Aims& aims = table[targets];
    for (const int slot : core::Bits(targets))
      aims.moves[static_cast<std::size_t>(aims.count++)] =
          std::bit_cast<std::uint32_t>(Move::play(0, slot));
  }
  return table;
}();

// Every card's plays are written, and the next card's go over those that are not wanted. That
// spares the branches on each card, which cannot be predicted.
void list_plays(MoveList& moves, const Options& open, int hand_size) {
  int size = 0;
  for (int index = 0; index < hand_size; ++index) {
    const Aims& aims = kAims[open.targets * (open.targeted_cards >> index & 1u)];
    auto plays = aims.moves;
    for (std::uint32_t& play : plays) play |= std::bit_cast<std::uint32_t>(Move::play(index, 0));
    std::memcpy(moves.begin() + size, plays.data(), sizeof plays);
    size += aims.count * (open.cards >> index & 1);
  }
  moves.resize(size);
}

void add_potions(MoveList& moves, const Options& open) {
  for (const int slot : core::Bits(open.potions)) {
    if ((open.targeted_potions >> slot & 1) == 0) {
      moves.push(Move::potion(slot));
      continue;
    }
    for (const int target : core::Bits(open.targets)) moves.push(Move::potion(slot, target));
  }
  for (const int slot : core::Bits(open.held_potions)) moves.push(Move::discard_potion(slot));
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
  for (std::size_t slot = 0; slot < monsters.size(); ++slot)
    targets |= unsigned{monsters[slot].alive()} << slot;

  unsigned cards = 0;
  unsigned targeted_cards = 0;
  if (!combat_rules::plays_used_up(*this)) {
    // Most cards need only energy, so the loop has no branch and the others are looked at after it.
    unsigned doubtful = 0;
    for (int index = hand.size() - 1; index >= 0; --index) {
      const Card& card = hand[index];
      const int flags = info(card.id).flags[card.upgraded()];
      cards = 2 * cards + (unsigned{card.turn_cost <= player.energy} | card.free_once);
      targeted_cards = 2 * targeted_cards + ((flags & kTargeted) != 0);
      doubtful = 2 * doubtful +
                 (unsigned{(flags & kConditional) != 0} | unsigned{card.turn_cost == kUnplayable});
    }
    if (player.powers.has(Power::Entangled)) doubtful = ~0u;
    for (int index = 0; player.powers.has(Power::FreeAttack) && index < hand.size(); ++index)
      cards |= unsigned{hand[index].type() == CardType::Attack} << index;
    for (const int index : core::Bits(cards & doubtful)) {
      if (!combat_rules::conditions_met(*this, hand[index])) cards &= ~(1u << index);
    }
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
  list_plays(moves, open, hand.size());
  if (open.held_potions != 0) add_potions(moves, open);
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
