#pragma once

#include <span>

#include "slay/combat/combat.h"
#include "slay/combat/effects.h"
#include "slay/combat/triggers.h"

// What the files of the combat rules call in one another. These act at once; `effect::` queues.
namespace slay::combat_rules {

inline constexpr int kPanacheCards = 5;

inline std::span<Monster> monsters(Combat& combat) {
  return {combat.monsters.data(), static_cast<std::size_t>(combat.monster_slots)};
}
inline std::span<const Monster> monsters(const Combat& combat) {
  return {combat.monsters.data(), static_cast<std::size_t>(combat.monster_slots)};
}
inline Monster& monster_at(Combat& combat, int slot) {
  return combat.monsters[static_cast<std::size_t>(slot)];
}
inline const Monster& monster_at(const Combat& combat, int slot) {
  return combat.monsters[static_cast<std::size_t>(slot)];
}

inline int living_monsters(const Combat& combat) {
  int count = 0;
  for (const Monster& monster : monsters(combat)) count += monster.alive();
  return count;
}

inline int copies_in_hand(const Combat& combat, CardId id) {
  int count = 0;
  for (const Card& card : combat.hand) count += card.id == id;
  return count;
}

template <class Cards>
int count_type(const Cards& cards, CardType type) {
  return static_cast<int>(std::ranges::count(cards, type, &Card::type));
}

// -1 if the card is not there.
template <class Cards>
int index_of(const Cards& cards, std::uint16_t serial) {
  const auto found = std::ranges::find(cards, serial, &Card::serial);
  return found == cards.end() ? -1 : static_cast<int>(found - cards.begin());
}

// Whether the end of the turn discards nothing.
inline bool keeps_hand(const Combat& combat) {
  return combat.has(RelicId::RunicPyramid) || combat.player.powers.has(Power::Equilibrium);
}

// Every card that is still in play: not exhausted, in Stasis or being played.
template <class AnyCombat, class Visit>
void for_each_card(AnyCombat& combat, Visit visit) {
  for (auto& card : combat.hand) visit(card);
  for (auto& card : combat.draw_pile) visit(card);
  for (auto& card : combat.discard_pile) visit(card);
}

// numbers.cpp
int x_effect(const Combat& combat, int energy);
int printed_block(const Combat& combat, const Card& card);  // once, with Dexterity and Frail

// player.cpp
void gain_block(Combat& combat, int amount);
void gain_energy(Combat& combat, int amount);
void gain_gold(Combat& combat, int amount);
void gain_max_hp(Combat& combat, int amount);
void heal(Combat& combat, int amount);
void lose_hp(Combat& combat, int amount, Cause cause);
void hurt(Combat& combat, int amount, Cause cause);
int take_attack(Combat& combat, const Monster& attacker, int damage);  // returns the HP lost
void buff(Combat& combat, Power power, int amount = 1);
void debuff(Combat& combat, Power power, int amount = 1, Tick tick = Tick::Delayed);
void enter_stance(Combat& combat, Stance stance);
void update_red_skull(Combat& combat);

// orbs.cpp
void channel(Combat& combat, Orb orb);
void evoke(Combat& combat, bool keep);
void trigger_orb(Combat& combat, Orb& orb, int times);  // its passive effect
void trigger_orbs(Combat& combat, Orbs which);
void lightning(Combat& combat, int damage);
void add_orb_slots(Combat& combat, int count);

// monster_damage.cpp
int attack_monster(Combat& combat, Monster& monster, int damage);  // returns the HP lost
void damage_monster(Combat& combat, Monster& monster, int damage);
void drain_monster(Combat& combat, Monster& monster, int amount);  // past its block
void inflict(Combat& combat, Monster& monster, Power power, int amount);
void kill(Combat& combat, Monster& monster);
int random_target(const Combat& combat, Rng& rng);  // kNoTarget, with no draw, if none lives

// piles.cpp
int deal_deck(Combat& combat, const Hero& hero);  // returns how many cards are innate or bottled
std::uint16_t new_serial(Combat& combat);
Card printed_card(CardId id, int upgrades = 0);  // not yet in the fight
Card new_card(Combat& combat, CardId id, bool upgraded = false);
Card copy_of(Combat& combat, Card card);
CardId random_card(Combat& combat, Pool pool);
int random_cost(Combat& combat);
void put(Combat& combat, Card card, Place place);
void move(Combat& combat, Card card, Place place);  // the same, but this turn's discount is lost
Card take_from_draw_pile(Combat& combat, int index);
int draw_per_turn(const Combat& combat);
void draw(Combat& combat, int count, bool then_resolve = false);
void reshuffle(Combat& combat);  // the discard pile, onto the draw pile
void shuffle_draw_pile(Combat& combat);
void discard(Combat& combat, int index);
// The same for Unload and Gambling Chip, where the relics answer before the card does.
void discard_named(Combat& combat, int index);
void recall(Combat& combat, int index);  // from the discard pile, if the hand has room
void exhaust(Combat& combat, Card card);
void exhaust_from_hand(Combat& combat, int index);
void exhaust_random(Combat& combat);
void upgrade(Card& card);
void upgrade_hand(Combat& combat);
void upgrade_random(Combat& combat);
void randomize_costs(Combat& combat);

// plays.cpp
bool plays_used_up(const Combat& combat);
bool conditions_met(const Combat& combat, const Card& card);  // all but energy and a target
void play_from_hand(Combat& combat, int index, int target);
void play_top(Combat& combat, int target, bool exhausts);
void queue_play_top(Combat& combat, bool exhausts);
void play_next(Combat& combat);
void resolve_card(Combat& combat, int amount);
void finish_play(Combat& combat);
void play_again(Combat& combat);
void end_turn_early(Combat& combat);

// selections.cpp
void select(Combat& combat, Task task, int amount, Pool pool);
void answer_selection(Combat& combat, Move move);

// turns.cpp
void open_fight(Combat& combat, int innate_cards);
void advance_phase(Combat& combat);
void exhaust_ethereal(Combat& combat);
void discard_hand(Combat& combat);
void pass_turn(Combat& combat);
void ready_monsters(Combat& combat);

// potions.cpp
bool can_drink(const Combat& combat, PotionId potion);
void drink(Combat& combat, int slot, int target);
bool drink_fairy(Combat& combat);
void gain_potion(Combat& combat, PotionId potion);

// monsters.cpp
void take_turn(Combat& combat, Monster& monster);
void monster_attack(Combat& combat, Effect attack);
void monster_step(Combat& combat, Monster& monster, MonsterMove move, int step);
void roll_move(Combat& combat, Monster& monster);

// monsters_react.cpp
// To any attack, before it loses the HP. `hp_loss` is 0 if none gets through.
void react_to_attack(Combat& combat, Monster& monster, int hp_loss);
void react_to_hp_loss(Combat& combat, Monster& monster, int amount);  // one that it has survived
// It dies, or half dies and sheds its powers. This may win the fight.
void fall(Combat& combat, Monster& monster);
void react(Combat& combat, Monster& monster, Reaction reaction);

// encounters.cpp
void set_up_monsters(Combat& combat, const FightSetup& fight);

}  // namespace slay::combat_rules
