#include "slay/combat/combat.h"

#include "slay/combat/rules.h"

namespace slay {
namespace {

using namespace combat_rules;

constexpr int kBaseEnergy = 3;
constexpr int kMeatOnTheBoneHeal = 12;

// Far more than any one decision sets off. Only a loop that never asks the player reaches it, such
// as a dozen Mayhems that let Time Eater end every turn.
constexpr int kMaxEffectsPerDecision = 1'000'000;

bool unceasing_top_draws(Combat& combat) {
  if (!combat.has(RelicId::UnceasingTop) || !combat.hand.empty()) return false;
  draw(combat, 1);
  return !combat.effects.empty();
}

// Effects come before the next queued card, and cards before the next part of the turn.
void run_to_decision(Combat& combat) {
  for (int steps = 0; steps < kMaxEffectsPerDecision; ++steps) {
    if (combat.selecting() || combat.outcome == Outcome::Loss) return;
    if (!combat.effects.empty()) {
      steps += run_effects(combat, kMaxEffectsPerDecision - steps);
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

// A Surrounded player turns to what they aim at themselves, be it with a card or a potion.
void face_target(Player& player, Move move) {
  if (player.powers.has(Power::Surrounded) && move.target != kNoTarget)
    player.facing = static_cast<std::int8_t>(move.target);
}

// A copy made by Dual Wield or Nightmare has a serial beyond the deck, so what it gains is lost.
void keep_growth(const Combat& combat, Hero& hero) {
  const auto keep = [&](const Card& card) {
    if (starting_misc(card.id) == 0 || card.serial >= hero.deck.size()) return;
    hero.deck[card.serial].misc = narrow(starting_misc(card.id) + card.extra);
  };
  for_each_card(combat, keep);
  for (const Card& card : combat.exhaust_pile) keep(card);
}

// Nothing else draws on this stream once a fight has begun, so the roll can wait for its end.
void learn_lesson(Hero& hero, Rng& misc) {
  core::FixedList<DeckCard*, kMaxDeck> upgradable;
  for (DeckCard& card : hero.deck) {
    if (can_upgrade(card.id, card.upgrades) && card.upgrades < Card::kMaxUpgrades)
      upgradable.push(&card);
  }
  if (!upgradable.empty()) ++upgradable[misc.below(upgradable.size())]->upgrades;
}

}  // namespace

void Combat::start(const Hero& hero, const FightSetup& fight) {
  outcome = Outcome::Undecided;
  character = hero.character;
  encounter = fight.encounter;
  ascension = fight.ascension;
  turn = 1;
  extra_turns = 0;
  player = {};
  player.hp = hero.hp;
  player.max_hp = hero.max_hp;
  player.gold = hero.gold;
  player.energy_per_turn = kBaseEnergy;
  player.orb_slots = std::max<int>(info(character).orb_slots, hero.has(RelicId::PrismaticShard));
  selection = {};
  potions = hero.potions;
  potion_slots = hero.potion_slots;
  streams = fight.streams;
  relics = hero.relics;
  relic_triggers = 0;
  for (const RelicId relic : relics) relic_triggers |= kRelicHooks.waits_for(relic);
  after_rest = fight.after_rest;
  vaulting = false;
  drawn.clear();
  phase = Phase::Player;
  yet_to_act = 0;
  current = {};
  plays.clear();
  effects.clear();

  set_up_monsters(*this, fight);
  open_fight(*this, deal_deck(*this, hero));
  run_to_decision(*this);
}

void Combat::apply(Move move) try {
  face_target(player, move);
  if (effects.empty()) effects.clear();  // so that every move uses the same few cache lines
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
} catch (const core::Overflow&) {
  // A list does not know its own name.
  if (hand.size() + draw_pile.size() + discard_pile.size() >= kMaxPile || exhaust_pile.full())
    throw core::Overflow("a fight made more cards than a pile's capacity of 320");
  if (plays.full()) throw core::Overflow("more than 32 cards were waiting to be played");
  if (player.nightmares.full()) throw core::Overflow("more than 16 Nightmares were waiting");
  throw;
}

void Combat::finish(Hero& hero) {
  if (outcome != Outcome::Loss) {
    // Before any other healing, wherever it stands among the relics.
    if (has(RelicId::MeatOnTheBone) && player.hp <= player.max_hp / 2)
      heal(*this, kMeatOnTheBoneHeal);
    fire_relics(*this, Trigger::Victory);
    fire_powers(*this, Trigger::Victory);
  }
  hero.hp = player.hp;
  hero.max_hp = player.max_hp;
  hero.gold = player.gold;
  hero.potions = potions;
  hero.relics = relics;
  keep_growth(*this, hero);
  for (int lesson = 0; lesson < player.lessons; ++lesson) learn_lesson(hero, streams.misc);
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
