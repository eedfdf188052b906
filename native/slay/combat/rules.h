#pragma once

#include <span>

#include "slay/combat/combat.h"
#include "slay/combat/effects.h"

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

// Every card that is still in play: not exhausted, in Stasis or being played.
template <class AnyCombat, class Visit>
void for_each_card(AnyCombat& combat, Visit visit) {
  for (auto& card : combat.hand) visit(card);
  for (auto& card : combat.draw_pile) visit(card);
  for (auto& card : combat.discard_pile) visit(card);
}

// numbers.cpp
int base_damage(const Combat& combat, const Card& card);
int modified_damage(const Combat& combat, const Card& card, int base, int target);
int x_effect(const Combat& combat, int energy);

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
void update_red_skull(Combat& combat);

// monster_damage.cpp
void attack_monster(Combat& combat, Monster& monster, int damage);
void damage_monster(Combat& combat, Monster& monster, int damage);
void inflict(Combat& combat, Monster& monster, Power power, int amount);
void kill(Combat& combat, Monster& monster);
int random_target(const Combat& combat, Rng& rng);  // kNoTarget, with no draw, if none lives

// piles.cpp
void deal_deck(Combat& combat, const Hero& hero);
std::uint16_t new_serial(Combat& combat);
Card printed_card(CardId id, int upgrades = 0);  // not yet in the fight
Card new_card(Combat& combat, CardId id, bool upgraded = false);
CardId random_card(Combat& combat, Pool pool);
void put(Combat& combat, Card card, Place place);
int draw_per_turn(const Combat& combat);
void draw(Combat& combat, int count);
void reshuffle(Combat& combat);
void exhaust(Combat& combat, Card card);
void exhaust_from_hand(Combat& combat, std::uint16_t serial);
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
void play_again(Combat& combat, const Play& play);

// selections.cpp
void select(Combat& combat, Task task, int amount, Pool pool);
void answer_selection(Combat& combat, Move move);

// turns.cpp
void advance_phase(Combat& combat);
void exhaust_ethereal(Combat& combat);
void discard_hand(Combat& combat);
void pass_turn(Combat& combat);
void ready_monsters(Combat& combat);

// relics.cpp
void relics_at_fight_start(Combat& combat, const Hero& hero, const FightSetup& fight);
void relics_at_turn_start(Combat& combat);
void relics_after_turn_draw(Combat& combat);
void relics_at_turn_end(Combat& combat);
void relics_on_play(Combat& combat, Play& play);
void relics_on_shuffle(Combat& combat);
void relics_on_victory(Combat& combat);

// potions.cpp
bool can_drink(const Combat& combat, PotionId potion);
void drink(Combat& combat, int slot, int target);
bool drink_fairy(Combat& combat);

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
