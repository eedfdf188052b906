#include "slay/env/forecast.h"

#include <algorithm>

#include "core/bits.h"
#include "slay/env/sketch.h"

namespace slay::env {
namespace {

constexpr int kMostEnergyPlanned = 9;
constexpr int kOrichalcumBlock = 6;

// The knapsack for up to 3 energy, which is most hands', without a branch to mispredict.
template <class Gain>
int best_small_sum(const Forecast& forecast, unsigned cards, const Gain& gain) {
  int free = 0, one = 0, two = 0, three = 0;  // the best for so much energy
  for (const int index : core::Bits(cards)) {
    const Forecast::OfCard& card = forecast.cards[index];
    const int cost = std::min(card.energy, forecast.energy);
    const auto at = [&](int price) { return gain(card) & -static_cast<int>(cost == price); };
    free += at(0);
    three = std::max(std::max(three, two + at(1)), std::max(one + at(2), at(3)));
    two = std::max(two, std::max(one + at(1), at(2)));
    one = std::max(one, at(1));
  }
  return free + std::array{0, one, two, three}[forecast.energy];
}

// The knapsack over energy: the highest sum of `gain(card)` that the cards can be paid for.
template <class Gain>
int best_sum(const Forecast& forecast, unsigned cards, const Gain& gain) {
  if (forecast.energy <= 3) return best_small_sum(forecast, cards, gain);
  const int energy = std::min(forecast.energy, kMostEnergyPlanned);
  std::array<int, kMostEnergyPlanned + 1> best{};
  for (const int index : core::Bits(cards)) {
    const Forecast::OfCard& card = forecast.cards[index];
    const int gained = gain(card);
    if (gained <= 0) continue;
    const int cost = std::min(card.energy, energy);
    for (int spent = energy; spent >= cost; --spent) {
      best[spent] = std::max(best[spent], best[spent - cost] + gained);
    }
  }
  return best[energy];
}

int block_at_turn_end(const Combat& combat) {
  const Player& player = combat.player;
  const int held =
      player.block == 0 && combat.has(RelicId::Orichalcum) ? kOrichalcumBlock : player.block;
  int gained = player.powers[Power::Metallicize] + player.powers[Power::PlatedArmor];
  if (!player.orbs.empty() || player.stance == Stance::Calm)
    gained += Sketch(combat).block_at_turn_end();
  return held + gained + (combat.has(RelicId::CloakClasp) ? combat.hand.size() : 0);
}

}  // namespace

Forecast::Forecast(const Combat& combat)
    : Forecast(combat, combat.over() || combat.selecting() ? Options{} : combat.options(), ~0u) {}

Forecast::Forecast(const Combat& combat, Options open, unsigned previewed)
    : options(open), energy(combat.player.energy) {
  unsigned living = 0;
  for (int slot = 0; slot < combat.monster_slots; ++slot) {
    const Monster& monster = combat.monsters[slot];
    if (!monster.alive()) continue;
    living |= 1u << slot;
    if (combat.has(RelicId::RunicDome)) continue;
    intents[slot] = {combat.intent_damage(monster), combat.intent_hits(monster)};
    threat[slot] = intents[slot].damage * intents[slot].hits;
    if (!dies_of_poison(monster)) attacked += threat[slot];
  }
  incoming = attacked;
  options.targets = static_cast<std::uint8_t>(living);

  all_attacks = preview_cards(combat, previewed, living, cards);
  attacks = all_attacks & options.cards;
  for (const Card& card : combat.hand) {
    if (card.id == CardId::Burn || card.id == CardId::Decay) incoming += card.magic();
  }
  held_block = block_at_turn_end(combat);
  unblocked = std::max(incoming - held_block, 0);
}

int Forecast::best_damage(int monster) const {
  return best_sum(*this, attacks, [&](const OfCard& card) { return card.damage[monster]; });
}

bool Forecast::can_kill(const Monster& monster) const {
  int at_any_cost = 0;
  for (const int index : core::Bits(attacks)) at_any_cost += cards[index].damage[monster.slot];
  const int needed = monster.hp + monster.block;
  return at_any_cost >= needed && best_damage(monster.slot) >= needed;
}

int Forecast::best_block() const {
  return best_sum(*this, options.cards, [](const OfCard& card) { return card.block; });
}

}  // namespace slay::env
