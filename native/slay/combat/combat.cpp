#include "slay/combat/combat.h"

#include "slay/combat/rules.h"

namespace slay {
namespace {

using namespace combat_rules;

constexpr int kBaseEnergy = 3;

// Far more than any one decision sets off. Only a loop that never asks the player reaches it, such
// as a dozen Mayhems that let Time Eater end every turn.
constexpr int kMaxEffectsPerDecision = 1'000'000;

bool unceasing_top_draws(Combat& combat) {
  if (!combat.hand.empty() || !combat.has(RelicId::UnceasingTop)) return false;
  draw(combat, 1);
  return !combat.effects.empty();
}

// Effects come before the next queued card, and cards before the next part of the turn.
void run_to_decision(Combat& combat) {
  for (int steps = 0; steps < kMaxEffectsPerDecision; ++steps) {
    if (combat.selecting() || combat.outcome == Outcome::Loss) return;
    if (!combat.effects.empty()) {
      run_effect(combat, combat.effects.pop_front());
    } else if (combat.over()) {
      return;
    } else if (!combat.plays.empty()) {
      play_next(combat);
    } else if (combat.phase != Combat::Phase::Player) {
      advance_phase(combat);
    } else if (!unceasing_top_draws(combat)) {
      return;
    }
  }
  throw core::Overflow("a fight went on and on with no decision for the player");
}

// A copy made by Dual Wield has a serial beyond the deck, so what it gains is lost.
void keep_ritual_daggers(const Combat& combat, Hero& hero) {
  const auto keep = [&](const Card& card) {
    if (card.id != CardId::RitualDagger || card.serial >= hero.deck.size()) return;
    hero.deck[card.serial].misc = narrow(base_damage(combat, card));
  };
  for_each_card(combat, keep);
  for (const Card& card : combat.exhaust_pile) keep(card);
}

}  // namespace

void Combat::start(const Hero& hero, const FightSetup& fight) {
  outcome = Outcome::Undecided;
  character = hero.character;
  known_top = 0;
  encounter = fight.encounter;
  ascension = fight.ascension;
  turn = 1;
  player = {};
  player.hp = hero.hp;
  player.max_hp = hero.max_hp;
  player.gold = hero.gold;
  player.energy_per_turn = kBaseEnergy;
  selection = {};
  potions = hero.potions;
  potion_slots = hero.potion_slots;
  streams = fight.streams;
  relics = hero.relics;
  phase = Phase::Player;
  yet_to_act = 0;
  current = {};
  plays.clear();
  effects.clear();

  set_up_monsters(*this, fight);
  deal_deck(*this, hero);
  relics_at_fight_start(*this, hero, fight);
  player.energy += player.energy_per_turn;
  run_to_decision(*this);
}

void Combat::apply(Move move) {
  switch (move.kind) {
    case Move::Kind::Play: play_from_hand(*this, move.index, move.target); break;
    case Move::Kind::Potion: drink(*this, move.index, move.target); break;
    case Move::Kind::DiscardPotion: potions[move.index] = PotionId::None; break;
    case Move::Kind::EndTurn: phase = Phase::TurnEnding; break;
    case Move::Kind::Pick:
    case Move::Kind::Skip:
    case Move::Kind::PickMany: answer_selection(*this, move); break;
  }
  run_to_decision(*this);
}

void Combat::finish(Hero& hero) {
  if (outcome != Outcome::Loss) relics_on_victory(*this);
  hero.hp = player.hp;
  hero.max_hp = player.max_hp;
  hero.gold = player.gold;
  hero.potions = potions;
  hero.relics = relics;
  keep_ritual_daggers(*this, hero);
  if (player.implanted) hero.deck.push({.id = CardId::Parasite});
}

int Combat::stolen_gold() const {
  int gold = 0;
  for (const Monster& monster : combat_rules::monsters(*this)) {
    if (monster.life == Life::Dead && monster.powers.has(Power::Thievery)) gold += monster.count;
  }
  return gold;
}

bool Combat::monsters_fled() const {
  return std::ranges::all_of(combat_rules::monsters(*this),
                             [](const Monster& monster) { return monster.life == Life::Fled; });
}

}  // namespace slay
